"""A run deletes and replaces only what it wrote and nobody has changed."""

import os
import shutil
from pathlib import Path

import pytest

from ait_osd import InputError, OneShotInferencer
from ait_osd.io.files import atomic
from ait_osd.labelling.job import Job
from ait_osd.labelling.options import LabelOptions
from ait_osd.labelling.output import OutputFolder
from ait_osd.labelling.running import run
from tests.blobs import CONFIG, RED, painted, swatch
from tests.labelling.folders import before_each_search, contents, exported, fill, searches
from tests.labelling.videos import write_clip

EVERYTHING = "--format", "yolo", "--format", "voc", "--format", "csv", "--save-frames"


@pytest.fixture
def finished(detect):
    fill(2)
    write_clip("photos/clip.mp4", 2)
    assert detect(*EVERYTHING) == 0
    searches()


def test_files_that_someone_added_outlive_every_kind_of_run(finished, detect):
    added = ["pictures/notes.txt", "pictures/mine.jpg", "yolo/.gitignore", "yolo/labels.cache", "frames/clip.mp4/0.xml"]
    for name in added:
        Path("out", name).write_text(name)
    assert detect(*EVERYTHING) == 0
    swatch((250, 0, 0)).save("red.png")
    assert detect(*EVERYTHING) == 0
    assert detect("--no-draw", "--overwrite") == 0
    assert contents().keys() == {*added, "detections.json", "queries.safetensors"}
    assert all(Path("out", name).read_text() == name for name in added)
    assert detect(*EVERYTHING, "--overwrite") == 0


@pytest.mark.parametrize("place", ["pictures", "yolo/labels", "detections.json", ".ait-osd-progress/journal"])
def test_nothing_behind_a_link_is_touched(finished, detect, capsys, place):
    Path("elsewhere").mkdir()
    Path("out", place).symlink_to(Path("out", place).rename("elsewhere/moved").absolute())
    before = contents("elsewhere")
    assert detect(*EVERYTHING, "--threshold", 0.95, "--overwrite") == 2
    assert "link" in capsys.readouterr().err
    assert detect("--no-draw", "--overwrite") == (0 if place in ("pictures", "yolo/labels") else 2)
    assert contents("elsewhere") == before
    assert Path("out", place).is_symlink()


@pytest.mark.parametrize("name", ["pictures/0000.png.jpg", "yolo/images/0000.jpg"])
def test_an_edited_picture_stays_until_overwrite_even_with_its_old_size_and_time(finished, detect, capsys, name):
    path = Path("out", name)
    status, edited = path.stat(), path.read_bytes()[::-1]
    path.write_bytes(edited)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert detect(*EVERYTHING) == 0
    painted((120, 90), []).save("photos/0000.png")
    assert detect(*EVERYTHING) == 2
    assert f"{path} has been changed" in capsys.readouterr().err
    assert path.read_bytes() == edited
    assert detect(*EVERYTHING, "--overwrite") == 0
    assert path.read_bytes() != edited


def test_overwrite_does_not_reach_a_file_that_we_never_wrote(finished, detect, capsys):
    Path("out/yolo/labels/0002.txt").write_text("mine")
    fill(1, start=2)
    assert detect(*EVERYTHING, "--overwrite") == 2
    assert "did not write" in capsys.readouterr().err
    assert Path("out/yolo/labels/0002.txt").read_text() == "mine"
    assert "0002.png" in exported()


@pytest.mark.parametrize(("name", "status"), [("yolo/labels/0000.txt", 0), ("detections.json", 2)])
def test_a_label_that_is_edited_during_a_run_stays(finished, detect, monkeypatch, name, status):
    fill(1, start=2)
    before_each_search(monkeypatch, lambda _: Path("out", name).write_text("corrected"))
    assert detect(*EVERYTHING) == status
    assert Path("out", name).read_text() == "corrected"
    assert Path("out/yolo/labels/0002.txt").exists()


def test_of_two_calls_that_start_together_the_slower_is_refused(call):
    fill(1)
    finder = OneShotInferencer(CONFIG)
    fast, slow = (
        Job([Path("photos")], CONFIG, {name: []}, LabelOptions(), Path("out"), False, lambda _: ())
        for name in ("fast", "slow")
    )
    run(fast, finder, finder.encode(swatch(RED), name="fast"))
    before = contents()
    with pytest.raises(InputError, match="different call"):
        run(slow, finder, finder.encode(swatch(RED), name="slow"))
    assert contents() == before


def test_an_input_among_the_results_is_noticed_however_paths_are_spelt(finished, monkeypatch):
    monkeypatch.setattr(Path, "__format__", lambda path, _: str(path).replace("/", "\\"))  # as on Windows
    Path("alias").symlink_to("out/yolo")
    for source in ("out/yolo/images/0000.jpg", "alias/images/0000.jpg"):
        with pytest.raises(InputError, match="lies where"):
            OutputFolder(Path("out"), "another call", lambda _: (), [], [Path(source)], overwrite=True)


def test_a_copy_of_the_folder_can_be_topped_up(finished, detect):
    shutil.copytree(Path("out").rename("original"), "out", copy_function=shutil.copy)
    fill(1, start=2)
    assert (detect(*EVERYTHING), searches(), len(exported())) == (0, 1, 5)


def test_a_run_with_nothing_new_writes_and_decodes_nothing(finished, detect, monkeypatch):
    def versions():
        return {name: (Path("out", name).stat().st_ino, Path("out", name).stat().st_mtime_ns) for name in contents()}

    before = versions()
    monkeypatch.setattr("ait_osd.io.labels.writers.images.is_plain_jpeg", None)
    monkeypatch.setattr("ait_osd.io.labels.writers.images.read_video", None)
    assert detect(*EVERYTHING) == 0
    assert versions() == before


def test_a_file_that_appears_while_another_is_written_for_its_place_stays(tmp_path):
    def write(path):
        with atomic(path, replace=False) as partial:
            partial.write_text("ours")
            path.write_text("theirs")

    with pytest.raises(FileExistsError):
        write(tmp_path / "model.pth")
    assert contents(tmp_path) == {"model.pth": b"theirs"}
