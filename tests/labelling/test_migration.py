"""Output folders from before the ledger, which have a seal for each export and no record of single files."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from ait_osd import OneShotInferencer, label
from ait_osd.errors import InputError
from tests.blobs import CONFIG, painted
from tests.labelling.folders import contents, exported, fill, searches
from tests.labelling.videos import write_clip

OPTIONS = "--format", "yolo", "--format", "voc", "--save-frames"
STATE = Path("out/.ait-osd-progress/state.json")


def digest(*values):
    return sha256(ascii(values).encode()).hexdigest()


def stamp(path):
    return path.stat().st_size, path.stat().st_mtime_ns


def seal(path):
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return digest([(file.relative_to(path).as_posix(), stamp(file)) for file in files])


@pytest.fixture
def sealed(detect):
    fill(2)
    write_clip("photos/clip.mp4", 2)
    assert detect(*OPTIONS) == 0
    searches()
    for path in [STATE.with_name("files.json"), *Path("out").rglob("train.txt"), *Path("out").rglob("val.txt")]:
        path.unlink()
    Path("out/yolo/data.yaml").write_text("train: images\nval: images\nnc: 2\nnames:\n- red\n- blue\n")
    state = {key: json.loads(STATE.read_text())[key] for key in ("fingerprint", "results", "finished")}
    seals = {name: seal(Path("out", name)) for name in ("detections.json", "yolo", "voc")}
    STATE.write_text(json.dumps(state | {"seals": seals}))


def test_a_finished_folder_is_topped_up(sealed, detect):
    for name in ("yolo/labels.cache", "yolo/.gitignore", "pictures/notes.txt", "pictures/0001.png.jpg"):
        Path("out", name).write_text("mine")
    before = contents()
    Path("photos/0000.png").unlink()
    fill(1, start=2)
    assert (detect(*OPTIONS), searches(), len(exported())) == (0, 1, 4)
    changed = {name for name, content in before.items() if contents().get(name) != content}
    assert changed == {
        *("detections.json", "yolo/data.yaml", "voc/ImageSets/Main/all.txt"),
        *("yolo/images/0000.jpg", "yolo/labels/0000.txt", "voc/JPEGImages/0000.jpg", "voc/Annotations/0000.xml"),
    }
    assert not list(Path("out").rglob("*.bak"))


def test_an_interrupted_folder_carries_on(sealed, detect):
    shutil.rmtree("out/yolo")
    shutil.rmtree("out/voc")
    for name in ("detections.json", "pictures/clip.mp4"):
        Path("out", name).unlink()
    STATE.write_text(json.dumps(json.loads(STATE.read_text()) | {"finished": False, "seals": {}}))
    [video] = (path for path in STATE.parent.glob("journal/*") if path.read_text().count("\n") == 2)
    video.with_suffix(".partial").write_text(video.read_text()[:-20])
    video.unlink()
    assert (detect(*OPTIONS), searches(), len(exported())) == (0, 1, 4)


def test_a_picture_that_may_have_been_edited_is_renamed_when_its_name_is_needed(sealed, detect):
    Path("out/pictures/0000.png.jpg").write_text("mine")
    painted((120, 90), []).save("photos/0000.png")
    assert detect(*OPTIONS) == 0
    assert Path("out/pictures/0000.png.jpg.1.bak").read_text() == "mine"
    assert Path("out/pictures/0000.png.jpg").read_bytes().startswith(b"\xff\xd8")


def test_a_broken_seal_needs_overwrite_and_even_then_nothing_is_deleted(sealed, detect):
    for name in ("0000.txt", "classes.txt"):
        Path("out/yolo/labels", name).write_text("mine")
    before = contents()
    assert (detect(*OPTIONS), contents()) == (2, before)
    assert detect(*OPTIONS, "--overwrite") == 0
    assert detect(*OPTIONS) == 0
    mine = {name for name, content in contents().items() if content == b"mine"}
    assert mine == {"yolo/labels/0000.txt.1.bak", "yolo/labels/classes.txt"}


def test_the_same_command_goes_on_in_a_folder_of_the_last_release(sealed, detect):
    arguments = dict(
        sources=[Path("photos")], query=["red.png", "blue.png"], negatives=[], model=CONFIG, threshold=None
    )
    arguments |= dict(masks=False, multi_label=False, max_detections=100, no_draw=False, save_frames=True)
    Path("out/.ait-osd").write_text(digest(Path.cwd(), arguments))
    assert detect(*OPTIONS, "--masks") == 2
    assert detect(*OPTIONS) == 0


def test_so_does_the_same_call_from_python(call):
    fill(1)
    finder = OneShotInferencer(CONFIG)
    red, blue = (finder.encode(f"{colour}.png", name="spot") for colour in ("red", "blue"))
    label(finder, "photos", red, "out")
    STATE.write_text(json.dumps(json.loads(STATE.read_text()) | {"fingerprint": "of that release"}))
    options = None, False, False, 100, None, (), True, 1, False
    Path("out/.ait-osd").write_text(digest(Path.cwd(), [Path("photos")], options, "of that release"))
    with pytest.raises(InputError, match="different call"):
        label(finder, "photos", blue, "out")
    assert label(finder, "photos", red, "out", formats=["yolo"]).objects == {"spot": 1}
