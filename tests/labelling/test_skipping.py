"""One file that fails is named and left out, and the others are exported."""

import errno
import os
import pkgutil
from pathlib import Path

import pytest
import torch
from PIL import Image

from ait_osd import InputError
from ait_osd.labelling import worker
from tests.blobs import painted
from tests.labelling.folders import before_each_search, exported, fill
from tests.labelling.videos import write_clip


def assert_exported(stems):
    assert [Path(name).stem for name in exported()] == stems
    for folder in ("yolo/images", "yolo/labels"):
        assert sorted(path.stem for path in Path("out", folder).iterdir()) == stems


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    "fail",
    [raising(MemoryError()), raising(torch.OutOfMemoryError()), lambda: torch.empty(2**60, dtype=torch.uint8)],
    ids=["Python", "GPU", "CPU"],
)
@pytest.mark.parametrize(
    "step",
    [
        "ait_osd.labelling.worker.check_unchanged",
        "ait_osd.inference.OneShotInferencer.detect",
        "ait_osd.Detections.plot",
        "ait_osd.io.labels.writers.images.read_pil",
        "ait_osd.io.labels.writers.coco.pieces",
        "ait_osd.io.labels.writers.yolo.outline",
    ],
)
def test_a_file_for_which_memory_runs_out(detect, monkeypatch, capsys, step, fail):
    fill(2)
    failures, original = [fail], pkgutil.resolve_name(step)
    with monkeypatch.context() as patch:
        patch.setattr(step, lambda *a, **k: failures.pop()() if failures else original(*a, **k))
        assert detect("--masks", "--format", "yolo") == 1
    assert "0000.png: there is not enough memory" in capsys.readouterr().err
    assert_exported(["0001"])
    assert detect("--masks") == 0
    assert_exported(["0000", "0001"])


def test_a_frame_that_fails_leaves_no_gap_in_its_video(detect, monkeypatch):
    write_clip("photos/clip.mp4", 5)
    outcomes = iter([None, MemoryError()])
    before_each_search(monkeypatch, lambda _: (error := next(outcomes, None)) and raising(error)())
    assert (detect(), exported()) == (1, [])
    assert (detect(), len(exported())) == (0, 5)


def test_a_picture_too_long_for_a_jpeg(detect, capsys):
    fill(1)
    Image.new("RGB", (70_000, 100)).save("photos/strip.png")
    assert detect("--format", "yolo", "--tile", 0) == 1
    assert "strip.png: a JPEG is at most 65,500" in capsys.readouterr().err
    assert_exported(["0000"])


@pytest.mark.parametrize("change", [Path.unlink, painted((50, 50), []).save], ids=["deleted", "replaced"])
@pytest.mark.parametrize("name", ["0000", "0002"], ids=["searched", "waiting"])
def test_a_source_that_changes_during_the_run(detect, monkeypatch, capsys, change, name):
    fill(3)
    pending = [Path(f"photos/{name}.png")]
    before_each_search(monkeypatch, lambda _: pending and change(pending.pop()))
    assert detect("--format", "yolo") == 1
    assert f"{name}.png" in capsys.readouterr().err
    assert_exported(sorted({"0000", "0001", "0002"} - {name}))
    assert detect() == 0


def test_a_video_that_is_replaced_during_the_run(detect, monkeypatch, capsys):
    fill(1)
    write_clip("photos/clip.mp4", 3)
    write_clip("other.mp4", 2)
    write = worker.write_video
    monkeypatch.setattr(worker, "write_video", lambda *a: Path("other.mp4").replace("photos/clip.mp4") and write(*a))
    assert detect("--format", "yolo") == 1
    assert "clip.mp4 changed during the run" in capsys.readouterr().err
    assert_exported(["0000"])


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("ait_osd.inference.OneShotInferencer.detect", InputError("The model cannot be downloaded.")),
        ("ait_osd.labelling.journal.Journal.add", OSError(errno.ENOSPC, "No space left on device")),
    ],
)
def test_what_would_fail_for_every_file_stops_the_run(detect, monkeypatch, capsys, step, error):
    fill(2)
    monkeypatch.setattr(step, raising(error))
    assert detect() == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_system_folders_are_left_out_and_another_that_cannot_be_listed_is_named(detect, monkeypatch, capsys):
    fill(1)
    for name in ("lost+found", "@eaDir/0000.png", "#recycle", "$RECYCLE.BIN", "__MACOSX"):
        Path("photos", name).mkdir(parents=True)
        fill(1, f"photos/{name}")

    def scandir(path, real=os.scandir):  # permissions do not bind root
        if str(path).endswith(("lost+found", "private")):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert (detect(), exported()) == (0, ["0000.png"])
    Path("photos/private").mkdir()
    assert (detect(), exported()) == (1, ["0000.png"])
    assert "private: Permission denied" in capsys.readouterr().err
