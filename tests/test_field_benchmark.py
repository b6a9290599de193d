"""tools/field_benchmark.py, with a model that finds every red patch and takes a dark red one for the same."""

import json
from pathlib import Path

import field_benchmark
import pytest
from field import corrections
from field.sets import load_set

from ait_osd import InputError, OneShotInferencer
from tests.blobs import BLUE, CONFIG, RED, painted

RED_BOX, BLUE_BOX, UNLABELLED = [10, 10, 40, 40], [80, 10, 40, 40], [150, 50, 40, 40]
CATEGORIES = [{"id": 1, "name": "red"}, {"id": 2, "name": "blue"}]


def write_set(path, indices):
    """Every other image has a blue object. Each has a red one, and below it a look-alike."""
    path.parent.mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for index in indices:
        boxes = [RED_BOX, UNLABELLED, BLUE_BOX][: 2 + index % 2]
        picture = painted(
            (200, 100), [(x, y, x + w, y + h) for x, y, w, h in boxes], [RED, (200, 0, 0), BLUE][: len(boxes)]
        )
        picture.putpixel((0, 0), (index,) * 3)
        picture.save(path.with_name(f"{index}.png"))
        images.append({"id": index, "file_name": f"{index}.png", "width": 200, "height": 100})
        annotations += [{"image_id": index, "category_id": n, "bbox": box} for n, box in enumerate(boxes[::2], 1)]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": CATEGORIES}))
    return annotations


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(field_benchmark, "PEER_CONFIG", CONFIG)
    annotations = write_set(Path("data/field/pills/examples.json"), range(8))
    Path("data/field/pills/queries.json").write_text(
        json.dumps({"categories": CATEGORIES, "annotations": annotations[:3]})
    )
    write_set(Path("data/field/pills/test.json"), range(8, 10))
    write_set(Path("data/field/bolts/train.json"), range(12))


def run(*arguments):
    field_benchmark.benchmark(field_benchmark.parse(["--model", CONFIG, *arguments]))


def test_the_figures_are_means_over_queries_or_classes_and_are_not_measured_twice(capsys, monkeypatch):
    run("--sets", "pills", "--no-peer")
    run("--sets", "pills")
    results = json.loads(Path("work_dirs/field/results.json").read_text())["sets"]["pills"]
    # Red has a precision of 1/2, so an F1 of 2/3, and two of the three queries.
    expected = dict.fromkeys(["peer", "crop", "box"], 700 / 9) | {f"images_{n}": 500 / 6 for n in (1, 3, 8)}
    assert {trial: results[trial]["f1"] for trial in results} == pytest.approx(expected)
    assert Path("work_dirs/field/curve.png").exists()

    printed = capsys.readouterr().out
    monkeypatch.setattr(OneShotInferencer, "detect", None)
    run("--sets", "pills")
    assert printed.endswith(capsys.readouterr().out)
    with pytest.raises(InputError, match="another model or number of images"):
        run("--sets", "pills", "--images", "1")


def test_a_correction_is_counted_against_the_search_without_it(capsys, monkeypatch):
    monkeypatch.setattr(corrections, "_DRAWS", 1)
    run("--sets", "pills", "--trials", "box", "--corrections")
    cases = json.loads(Path("work_dirs/field/results.json").read_text())["sets"]["pills"]["corrections"]
    # This model takes nothing from a negative example, so only the marked look-alike goes.
    assert cases == [{"name": "red", "negative": True, "correct": [2, 2], "lost": 0, "false_alarms": [2, 1]}] * 2
    assert capsys.readouterr().out.replace(" ", "").endswith("|2of2|4to4|4to2|\n")


def test_a_training_set_is_split_into_examples_and_other_images():
    examples, queries, test = load_set("bolts", Path("data"))
    learnt_from = {file.path for file in examples.files}
    assert (len(learnt_from), len({file.path for file in test} - learnt_from), len(test)) == (8, 4, 4)
    assert sorted(query.name for query in queries if query.image in learnt_from) == ["blue", "blue", "red", "red"]
