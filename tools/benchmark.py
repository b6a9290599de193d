#!/usr/bin/env python
"""Time every model through every interface, and give its peak memory. A GPU is used if there is one."""

import json
import os
import re
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple
from unittest.mock import patch

_DETR = "ait_osd::detr_siamese.py"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the largest resident set of any of its processes
    cpu_seconds: float  # of all its threads, from start to exit
    gpu_gigabytes: float = 0


def cases(images: int, scale: float) -> Iterator[tuple[str, Callable[[], Cost]]]:
    yield "transformers' OWL-ViT, Python, a pair", partial(probe, "transformers_call")
    yield "default, Python, an image without int8", partial(probe, "without_int8")
    yield "default, Python, an image with 100 names", partial(probe, "python_call", "default", names=100)
    yield "default, Python, an image with masks", partial(probe, "python_call", "default", masks=True)
    yield "default, Python, a cached image", partial(probe, "python_call", "default", cached=True)
    yield "default, Python, 12 cached megapixels", partial(probe, "python_call", "default", "large.jpg", cached=True)
    yield f"default, Python, each of {images} JPEGs to JSON", partial(probe, "folder_search")
    yield "default, Python, a new example, a crop", partial(probe, "new_example", boxed=False)
    yield "default, Python, a new example, a box", partial(probe, "new_example", boxed=True)
    yield "default, command, one cached image from start to exit", cached_command
    served = min(10 * images, 100)
    rerank = partial(probe, "reranking", "small.jpg", images=served)
    yield f"default, serve, a new example, {served} images", rerank
    yield f"default, serve, a new threshold, {served} images", partial(rerank, draw=False)
    yield "default, serve, a new example, 10 of 12 megapixels", partial(probe, "reranking", "large.jpg", images=10)
    yield "AIT in eager fp32, Python, a pair", partial(probe, "eager_pair", "ait_voc.pth")
    yield "AIT, Python, an image with 8 names", partial(probe, "python_call", "ait_voc.pth", names=8)
    models = {"default": "default", "AIT": "ait_voc.pth", "CoAE": "coae_voc.pth", "DETR + Siamese": _DETR}
    for title, model in models.items():
        config = Path(model.removeprefix("ait_osd::")).stem
        detect = partial(command, "detect", "--model", model, "--query", "query.jpg")
        yield f"{title}, Python, an image", partial(probe, "python_call", model)
        yield f"{title}, Python, 12 megapixels in tiles", partial(probe, "python_call", model, "large.jpg")
        yield f"{title}, command, one image from start to exit", partial(detect, "small.jpg")
        yield f"{title}, command, {images} JPEGs to JSON", partial(detect, "data/coco/val2017", "--no-draw")
        checkpoint = model if model.endswith(".pth") else None
        yield f"{title}, tools/test.py, an image", partial(probe, "evaluation", config, checkpoint)
    for config in ("default", "ait_voc", "coae_voc", "detr_coco21", "siamese_coco21"):
        yield f"{config}.py, training, an item of a batch", partial(probe, "training", config)
    yield "ait-osd --help", partial(command, "--help")
    train, test = round(118_000 * scale), round(5000 * scale)
    yield f"annotations, building training pairs, {train:,} images", partial(probe, "training_pairs", train)
    yield f"annotations, building test pairs, {test:,} images", partial(probe, "published_pairs", test)
    yield f"annotations, scoring, {test:,} images", partial(probe, "scoring", test)


def command(*arguments: str) -> Cost:
    _provide(arguments)
    return _spawn(str(Path(sys.executable).with_name("ait-osd")), *arguments)[0]


def cached_command() -> Cost:
    """The second of two equal searches."""
    with patch.dict(os.environ, AIT_OSD_CACHE_GB="1"):
        return [command("detect", "small.jpg", "--query", "query.jpg", "--cache", "cache") for _ in range(2)][1]


def probe(function: str, *arguments: object, **options: object) -> Cost:
    """Call a function of `benchmarks.probes` in a process of its own."""
    _provide(arguments)
    cost, output = _call("probes", function, arguments, options)
    seconds, gpu_bytes = json.loads(output.splitlines()[-1])
    return cost._replace(seconds=seconds, gpu_gigabytes=gpu_bytes / 1e9)


def _provide(arguments: tuple) -> None:
    """Write the checkpoints and annotation files that these arguments name."""
    for argument in arguments:
        if isinstance(argument, int):
            _write("write_annotations_only", argument)
        elif str(argument).endswith(".pth"):
            _write("write_untrained", Path(argument).stem)


@cache
def _write(function: str, argument: object) -> None:
    _call("inputs", function, (argument,), {})


def _call(module: str, function: str, arguments: tuple, options: dict) -> tuple[Cost, str]:
    return _spawn(sys.executable, "-m", "benchmarks", json.dumps([module, function, arguments, options]))


def _spawn(*call: str) -> tuple[Cost, str]:
    paths = filter(None, [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")])
    start, environment = perf_counter(), os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    with Path("log.txt").open("w+") as log:
        with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=log, text=True, env=environment) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(call)} failed:\n{Path(log.name).read_text()}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(perf_counter() - start, gigabytes, usage.ru_utime + usage.ru_stime), output


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the rows to run")
    parser.add_argument("--images", type=int, default=10, help="in the folder; use 1000 on a GPU (default: 10)")
    parser.add_argument("--scale", type=float, default=1, help="of the annotations, relative to COCO's (default: 1)")
    parser.add_argument("--rows", type=int, help="stop after this many")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["AIT_OSD_CACHE_GB"] = "0"  # or else a repeated call would not encode
        _write("write_photos", args.images)
        print("| Case | Seconds | Peak GB | Peak GPU GB |\n|---|---:|---:|---:|")
        chosen = (case for case in cases(args.images, args.scale) if re.search(args.pattern, case[0]))
        for name, measure in islice(chosen, args.rows):
            seconds, memory, _, gpu_memory = measure()
            print(
                f"| {name} | {seconds:.3g} | {memory:.2f} | {f'{gpu_memory:.1f}' if gpu_memory else ''} |", flush=True
            )
