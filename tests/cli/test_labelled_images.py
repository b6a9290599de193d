"""`detect --examples`, `--threshold NAME=T` and `evaluate`, with a model whose answers are known."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from ait_osd import InputError, OneShotInferencer, evaluate, label, read_labels
from tests.blobs import BLUE, CONFIG, RED, painted, swatch
from tests.labelling.folders import contents
from tests.support import command

SIZE = 200, 100


def boxes(index):
    return {"red": [10.1 + index, 20.7, 40.2, 40.1], "blue": [120, 30 + index, 50, 50]}


def write_labels(path, indices, edit=lambda annotations: None):
    annotations = [
        {"image_id": index, "category_id": number, "bbox": box}
        for index in indices
        for number, box in enumerate(boxes(index).values(), 1)
    ]
    edit(annotations)
    images = [{"id": index, "file_name": f"{index}.png", "width": SIZE[0], "height": SIZE[1]} for index in indices]
    categories = [{"id": number, "name": name} for number, name in enumerate(["red", "blue", "unused"], 1)]
    Path(path).write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for index in range(6):
        corners = [[round(value) for value in (x, y, x + w, y + h)] for x, y, w, h in boxes(index).values()]
        painted(SIZE, corners, [RED, BLUE]).save(f"photos/{index}.png")
    swatch(RED).save("red.png"), swatch(BLUE).save("blue.png")
    write_labels("two.json", [0, 1]), write_labels("photos/all.json", range(6))


def detect(*arguments):
    return command("detect", "photos", "--model", CONFIG, "--out", "out", *arguments)


def found():
    """Each photo's (name, bbox) pairs."""
    coco = json.loads(Path("out/detections.json").read_text())
    names = {entry["id"]: entry["name"] for entry in coco["categories"]}
    return [
        [(names[each["category_id"]], each["bbox"]) for each in coco["annotations"] if each["image_id"] == image["id"]]
        for image in coco["images"]
    ]


def test_labelled_images_come_back_as_given_and_teach_the_rest():
    write_labels("two.json", [0, 1], lambda annotations: annotations.pop())
    assert detect("--examples", "two.json") == 0
    assert found()[:2] == [list(boxes(0).items()), [("red", boxes(1)["red"])]]
    assert [dict(pairs) for pairs in found()[2:]] == [
        {name: pytest.approx(box, abs=2) for name, box in boxes(index).items()} for index in range(2, 6)
    ]


@pytest.mark.parametrize("export", ["out/detections.json", "out/voc"])
def test_a_crowd_comes_back_as_one(export):
    write_labels("two.json", [0, 1], lambda annotations: annotations[1].update(iscrowd=1))
    assert detect("--examples", "two.json", "--format", "voc") == 0
    flags = [file.images[0].detections.ignored.tolist() for file in read_labels(export, ["photos"]).files]
    assert flags == [[False, True]] + [[False, False]] * 5


def test_examples_combine_with_each_other_and_with_queries():
    write_labels("reds.json", [0], lambda annotations: annotations.pop())
    write_labels("more.json", [1], lambda annotations: annotations.pop())
    assert detect("--query", "ball=blue.png", "--examples", "reds.json", "--examples", "more.json") == 0
    assert [[name for name, _ in pairs] for pairs in found()] == [["red", "ball"]] * 6
    assert [pairs[0][1] for pairs in found()[:2]] == [boxes(0)["red"], boxes(1)["red"]]


def test_python_makes_the_same_call_and_changed_labels_are_noticed(monkeypatch):
    assert detect("--examples", "two.json", "--threshold", "red=0.5", "--threshold", "0") == 0
    finder = OneShotInferencer(CONFIG)
    queries = finder.learn(read_labels("two.json", ["photos"]))
    monkeypatch.setattr(finder, "detect", lambda *_, **__: pytest.fail("searched again"))
    assert label(finder, "photos", queries, "out", threshold={None: 0, "red": 0.5}).objects == {"red": 6, "blue": 6}

    write_labels("two.json", [0, 1], lambda annotations: annotations[0].update(bbox=[11, 21, 39, 39]))
    assert detect("--examples", "two.json", "--threshold", "red=0.5", "--threshold", "0") == 0
    assert found()[0][0] == ("red", [11, 21, 39, 39])
    assert detect("--examples", "two.json", "--threshold", "red=0.6", "--threshold", "0") == 2


@pytest.mark.parametrize("labels", ["out/detections.json", "out/yolo/data.yaml", "out/voc"])
def test_labels_in_the_output_folder_are_never_replaced(labels, capsys):
    assert detect("--query", "red.png", "--format", "yolo", "--format", "voc") == 0
    before = contents()
    assert detect("--examples", labels, "--overwrite") == 2
    assert command("evaluate", labels, "photos", "--model", CONFIG, "--out", "out", "--overwrite") == 2
    assert capsys.readouterr().err.count("lies where the results would go") == 2
    assert contents() == before


@pytest.mark.parametrize(
    ("thresholds", "names"), [(["a=b=1"], ["red"]), (["a=b=0.5", "1"], ["a=b"]), (["1", "0.5"], ["red", "a=b"])]
)
def test_a_names_own_threshold_comes_before_the_plain_one(thresholds, names):
    assert detect("--query", "red.png", "--query", "a=b=blue.png", *(f"--threshold={each}" for each in thresholds)) == 0
    assert [name for name, _ in found()[0]] == names


def test_an_unknown_name_has_no_threshold_in_python():
    finder = OneShotInferencer(CONFIG)
    with pytest.raises(InputError, match=r"'rde'.*Did you mean 'red'"):
        finder.detect("photos/0.png", finder.encode("red.png"), threshold={"rde": 0.5})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("detect photos", "--query or --examples"),
        ("detect gone --examples two.json", "gone does not exist"),
        ("detect red.png --examples two.json", "0.png, which is missing"),
        ("detect photos --examples cut.json", "Cannot read the image"),
        ("detect photos --examples two.json --threshold unused=0.5", "no class 'unused'"),
        ("detect photos --examples two.json --threshold red=2", "between 0 and 1"),
        ("detect photos --examples two.json --threshold red", "NAME=NUMBER"),
        ("detect photos --examples two.json --not green=red.png", "'green'"),
        ("evaluate photos/all.json --not red.png", "needs a --query"),
        ("evaluate photos/all.json --query rde=red.png", "Did you mean 'red'"),
        ("evaluate photos/all.json --threshold rde=0.5", "Did you mean 'red'"),
        ("evaluate two.json photos --examples photos/all.json", "none is left"),
        ("evaluate one.json photos", "two different images"),
        ("evaluate photos/all.json --out mine", "its own report.json"),
    ],
)
def test_a_wrong_call_is_refused_before_a_model_loads(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(OneShotInferencer, "__init__", None)
    write_labels("one.json", [0]), write_labels("cut.json", [9])
    Path("photos/9.png").write_bytes(Path("photos/0.png").read_bytes()[:500])
    Path("mine").mkdir(), Path("mine/report.json").write_text("my own")
    before = contents(".")
    assert command(*arguments.split()) == 2
    assert message in capsys.readouterr().err
    assert contents(".") == before


def test_evaluate_counts_and_draws_the_mistakes(capsys):
    def edit(annotations):
        annotations[4].update(bbox=[60, 60, 30, 30])  # a miss, and a false alarm where the red one is
        annotations[7].update(iscrowd=1)

    write_labels("photos/all.json", range(6), edit)
    call = "evaluate", "photos/all.json", "--examples", "two.json", "--model", CONFIG, "--out", "photos/out"
    assert command(*call[:2], "photos", *call[2:]) == 0
    report, printed = json.loads(Path("photos/out/report.json").read_text()), capsys.readouterr().out
    assert "|red|4|75.0|75.0|75.0|" in printed.replace(" ", "")
    assert "2 image(s) were used as examples" in printed
    assert (report["scores"]["blue"]["objects"], report["scores"]["blue"]["f1"], report["mean"]["f1"]) == (3, 1, 0.875)
    assert report["misses"] == [
        dict(image=str(Path("photos/2.png").absolute()), name="red", box=[60, 60, 90, 90], score=0)
    ]
    red, green, _ = Image.open("photos/out/pictures/false_alarms.jpg").getpixel((100, 110))
    assert red > 200 > 50 > green
    assert detect("--query", "red.png") == 0
    assert len(found()) == 6  # the drawn mistakes are not among the photos

    write_labels("photos/all.json", range(6))
    Path("photos/out/pictures/mine.txt").touch()
    assert command(*call[:2], "photos", *call[2:]) == 0
    assert sorted(contents("photos/out")) == ["pictures/mine.txt", "report.json"]


def test_evaluate_replaces_neither_another_calls_results_nor_an_edited_report():
    call = "evaluate", "photos/all.json", "--model", CONFIG, "--query", "red.png"
    assert detect("--query", "red.png") == command(*call) == 0
    Path("runs/evaluate1/report.json").write_text("with my notes")
    before = contents(".")
    assert command(*call, "--out", "out") == command(*call, "--out", "runs/evaluate1") == 2
    assert contents(".") == before


def test_a_copy_of_an_examples_image_is_not_scored():
    finder, _ = OneShotInferencer(CONFIG), shutil.copy("photos/3.png", "copy.png")
    report = evaluate(finder, "photos/all.json", finder.encode("copy.png", (13, 21, 53, 61), "red"), threshold=1)
    assert (report.images, report.scores["red"].recall, report.scores["red"].ap50, len(report.misses)) == (5, 0, 1, 5)
    assert "no example of their name: blue" in str(report)
    assert not Path("runs").exists()


def test_cross_validation_never_searches_a_picture_that_it_learnt_from():
    def edit(annotations):
        annotations[5].update(category_id=3)  # in one image only, so it cannot be both learnt and scored

    shutil.copy("photos/0.png", "photos/1.png")
    write_labels("photos/all.json", range(6), edit)
    report = evaluate(OneShotInferencer(CONFIG), "photos/all.json", multi_label=True, threshold={"red": 1, "unused": 1})
    # A box that was given in the same picture would come back with the score 1.
    assert (report.images, report.scores["red"][:3:2], report.scores["red"].ap50) == (6, (6, 0), 1)
    assert (report.scores["blue"].recall, report.scores["unused"].objects) == (1, 0)
    assert "no example of their name: unused" in str(report)
