"""The package as someone without the checkout has it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.scenes import LAYOUTS, scene, thing
from tests.support import ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_detects_with_a_config_that_inherits_from_ours(origin, checkpoint, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("projects", "configs", "requirements"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for file in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation", "--no-index")
    if origin == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
        [package] = tmp_path.glob("*.whl")
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
            run("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--target", site, package)
    shutil.rmtree(source)

    for ours, theirs in ((ROOT / "configs", site / "ait_osd/configs"), (ROOT / "projects/ait_osd", site / "ait_osd")):
        assert all((theirs / file.relative_to(ours)).exists() for file in ours.rglob("*.py"))
    assert (site / "ait_osd/models/propose_match/default/matcher.safetensors").is_file()
    assert (site / "ait_osd/models/weights/siamese_coco21_dino_voc.safetensors").is_file()
    page = [{file.name for file in (root / "ait_osd/web/static").iterdir()} for root in (ROOT / "projects", site)]
    assert page[0] == page[1]
    (site / "ait_osd/configs/only_here.py").write_text((ROOT / "tests/toy_config.py").read_text())
    (tmp_path / "mine.py").write_text(f"_base_ = 'ait_osd::only_here.py'\nload_from = {str(checkpoint)!r}")
    scene(LAYOUTS[0], 30)[0].save(tmp_path / "photo.jpg")
    thing("cup").save(tmp_path / "cup.jpg")
    arguments = "detect", "photo.jpg", "--query", "cup.jpg", "--model", "mine.py", "--out", "out"
    run(site / "bin/ait-osd", *arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert json.loads((tmp_path / "out/detections.json").read_text())["annotations"]
