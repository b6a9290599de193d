import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from pycocotools.coco import COCO

from ait_osd.cli.examples import parse_example
from tests.scenes import LAYOUTS, scene
from tests.support import command

PICTURE, BOXES = scene(LAYOUTS[0], 30)
CUP = "cup=scene.png@" + ",".join(map(str, BOXES[1]))


@pytest.fixture
def detect(checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scene.png", "photos/a/same.png", "photos/b/same.png", "photos/Été 1.JPG"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        PICTURE.save(name)
    Path("photos/notes.txt").touch()
    return lambda *arguments: command("detect", "--model", checkpoint, *arguments)


def file_names(folder):
    return [image["file_name"] for image in COCO(f"{folder}/detections.json").imgs.values()]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_folder_gives_a_coco_data_set_and_pictures(detect):
    assert detect("photos", "--query", CUP, "--out", "out") == 0
    assert file_names("out") == ["Été 1.JPG", "a/same.png", "b/same.png"]
    coco = COCO("out/detections.json")
    assert list(coco.cats.values()) == [{"id": 1, "name": "cup"}]
    for [annotation] in map(coco.imgToAnns.get, coco.imgs):
        x, y, width, height = annotation["bbox"]
        assert (x, y, x + width, y + height) == pytest.approx(BOXES[1], abs=12)
        assert 0.5 <= annotation["score"] <= 1
    assert {path.as_posix() for path in Path("out/pictures").rglob("*.*")} == {
        f"out/pictures/{name}" for name in ("Été 1.JPG", "a/same.png.jpg", "b/same.png.jpg")
    }


def test_names_are_relative_to_the_common_parent_and_nothing_found_is_fine(detect):
    PICTURE.crop(BOXES[1]).save("cup.png")
    assert (
        detect("photos/a", "scene.png", "photos/a/same.png", "--query", "cup.png", "--threshold", 1, "--no-draw") == 0
    )
    assert file_names("runs/detect1") == ["photos/a/same.png", "scene.png"]
    assert not COCO("runs/detect1/detections.json").anns
    assert not Path("runs/detect1/pictures").exists()


def test_a_rotated_photo_is_reported_as_it_is_seen(detect):
    exif = Image.Exif()
    exif[0x0112] = 6
    PICTURE.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    assert detect("turned.png", "--query", CUP.replace("scene", "turned"), "--out", "turned") == 0
    assert detect("scene.png", "--query", CUP, "--out", "upright") == 0
    assert COCO("turned/detections.json").anns == COCO("upright/detections.json").anns


def test_an_unreadable_file_is_named_and_the_rest_is_done(detect, capsys):
    Path("photos/a/broken.jpg").write_text("not a picture")
    assert detect("photos", "--query", CUP, "--out", "out") == 1
    assert "broken.jpg" in capsys.readouterr().err
    assert len(file_names("out")) == 3


def test_a_second_run_neither_reads_nor_destroys_the_first(detect):
    for _ in range(2):
        assert detect("photos", "--query", CUP, "--out", "photos/out") == 0
        assert len(file_names("photos/out")) == 3
    before = snapshot()
    assert detect("scene.png", "--query", CUP, "--out", "photos/out") == 2
    assert detect("scene.png", "--query", CUP, "--out", "photos/out", "--overwrite", "--masks") == 2
    assert detect("photos/out/pictures", "--query", CUP, "--out", "photos/out", "--overwrite") == 2
    assert snapshot() == before
    assert detect("scene.png", "--query", CUP, "--out", "photos/out", "--overwrite") == 0
    assert [path.name for path in Path("photos/out/pictures").iterdir()] == ["scene.png.jpg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone", "--query", CUP], "gone does not exist"),
        (["photos", "--query", "gone.jpg"], "gone.jpg"),
        (["photos", "--query", "scene.png@1,2,3"], "four numbers"),
        (["photos", "--query", "scene.png@0,0,500,50"], "outside scene.png"),
        (["photos", "--query", "scene.png@50,9,10,40"], "reversed"),
        (["photos", "--query", "photos/notes.txt"], "notes.txt"),
        (["photos", "--query", CUP, "--tile", "3"], "at least 64"),
        (["photos", "--query", CUP, "--not", "scene.png"], "negative examples"),
        (["photos", "--query", CUP, "--out", "scene.png/out"], "Cannot write"),
        (["photos", "--query", CUP, "--not", "mug=scene.png"], "'mug'"),
        (["photos", "--query", CUP, "--model", "scene.png"], "no weights file"),
        (["photos", "--query", CUP, "--device", "abacus"], "abacus"),
        (["photos", "--query", CUP, "--out", "mine"], "its own"),
    ],
)
def test_a_wrong_call_gives_one_line_and_changes_nothing(detect, capsys, arguments, message):
    Path("mine").mkdir()
    Path("mine/detections.json").write_text("my own labels")
    before = snapshot()
    assert detect(*arguments) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert snapshot() == before


def test_a_wrong_call_is_refused_before_pytorch_loads(detect):
    calls = [["gone"], ["photos", "--model", "scene.png"], ["photos", "--not", "scene.png@0,0,500,50"]]
    program = f"""
import sys
from ait_osd.cli import main
assert [main(["detect", *call, "--query", "scene.png"]) for call in {calls!r}] == [2, 2, 2]
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_closing_table_counts_each_name_and_says_what_was_cut(detect, capsys):
    assert detect("photos", "--query", CUP, "--threshold", 0, "--max-detections", 2, "--out", "out") == 0
    _device, *lines = capsys.readouterr().out.splitlines()
    assert lines[2].replace(" ", "") == "|cup|6|3|"
    assert "limit cut the result in 3" in lines[3]
    assert COCO("out/detections.json").imgs[1]["truncated"] == ["cup"]


def test_saved_queries_give_the_same_result(detect):
    assert detect("photos", "--query", CUP, "--out", "first") == 0
    assert detect("photos", "--query", "first/queries.safetensors", "--out", "second") == 0
    assert Path("first/detections.json").read_text() == Path("second/detections.json").read_text()
    assert detect("photos", "--query", "first/queries.safetensors", "--out", "first", "--overwrite") == 2


@pytest.mark.parametrize(
    ("text", "name", "path", "box"),
    [
        ("a=b@2x.png", None, "a=b@2x.png", None),
        ("my mug=a=b@2x.png", "my mug", "a=b@2x.png", None),
        ("a=b@2x.png@1,2,3.5,4", None, "a=b@2x.png", (1, 2, 3.5, 4)),
    ],
)
def test_a_path_may_hold_the_separators(tmp_path, monkeypatch, text, name, path, box):
    monkeypatch.chdir(tmp_path)
    Path(path).touch()
    assert parse_example(text) == (name, Path(path), box)
