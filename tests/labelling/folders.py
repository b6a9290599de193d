"""Photos to label, and ways to see what a run did."""

import json
from pathlib import Path

from ait_osd import OneShotInferencer
from tests.blobs import painted


def fill(count, folder="photos", start=0):
    for index in range(start, start + count):
        painted((120, 90), [(index % 60, 10, index % 60 + 40, 50)]).save(f"{folder}/{index:04d}.png")


def searches(log="log"):
    """How many images the model has read since the last look."""
    count = len(Path(log).read_text().split()) if Path(log).exists() else 0
    Path(log).unlink(missing_ok=True)
    return count


def contents(folder="out"):
    """The bytes of each file, without the run's own records."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".ait-osd" not in str(path))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def exported(folder="out"):
    return [image["file_name"] for image in json.loads(Path(folder, "detections.json").read_text())["images"]]


def before_each_search(monkeypatch, action):
    detect = OneShotInferencer.detect

    def patched(finder, image, *arguments, **options):
        action(image)
        return detect(finder, image, *arguments, **options)

    monkeypatch.setattr(OneShotInferencer, "detect", patched)
