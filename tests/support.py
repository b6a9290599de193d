"""Ways to run the project as its users do."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from ait_osd.cli import main

ROOT = Path(__file__).parents[1]
TOY = str(ROOT / "tests/toy_config.py")
ON_GPU = bool(os.environ.get("AIT_OSD_TEST_GPU"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def start(*command, **options):
    """Start a program of tools/ in a process group of its own."""
    tool = str(ROOT / "tools" / command[0])
    return subprocess.Popen(
        [*([sys.executable] if tool.endswith(".py") else []), tool, *map(str, command[1:])],
        env={**os.environ, "PYTHON": sys.executable, "PORT": str(free_port()), **options.pop("env", {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **options,
    )


def finish(process):
    output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output[-4000:]
    return output


def command(*arguments):
    """Run `ait-osd` in this process, and return its exit status."""
    return main(list(map(str, arguments)))


def results(work_dir):
    return json.loads((work_dir / "results.json").read_text())


SMALLER = dict(
    scale=(288, 192),
    scales=[(288, 192)],
    crop_size=(96, 128),
    num_rois=4,
    num_workers=0,
    persistent_workers=False,
    batch_size=1,
    runs=1,
    max_epochs=1,
    max_iters=1,
)


def shrink(node):
    """Make a config quick: small images, one step, and no loader processes."""
    if isinstance(node, list | tuple):
        for item in node:
            shrink(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in SMALLER and node.get("type") not in ("AnchorGenerator", "SiameseEmbedder"):
                node[key] = SMALLER[key]
            else:
                shrink(value)
