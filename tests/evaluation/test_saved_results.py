import json

import pytest

from tests.support import TOY, command, results

PROTOCOLS = [f"test_dataloader.dataset.{option}" for option in ("runs=2", "absent_classes=all", "several=[(2,0)]")]


@pytest.fixture(scope="module")
def saved(checkpoint, project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        flags = "--work-dir", folder, "--out", folder / "found.jsonl", "--cfg-options", *PROTOCOLS
        assert command("test", TOY, checkpoint, *flags) == 0
    return folder / "found.jsonl"


def test_the_file_is_small_and_plain(saved):
    header, *images = map(json.loads, saved.read_text().splitlines())
    assert header["images"] == len(images) == 5
    pairs = [pair for image in images for pair in image["pairs"]]
    assert {pair["protocol"] for pair in pairs} >= {"published", "published_2_examples", "all_images", "2_examples"}
    assert saved.stat().st_size < 1000 * len(pairs)


def test_scoring_it_repeats_the_figures_and_can_change_the_rule(saved, in_project, tmp_path):
    assert command("score", TOY, saved, "--work-dir", tmp_path) == 0
    assert results(tmp_path) == pytest.approx(results(saved.parent))
    assert command("score", TOY, saved, "--work-dir", tmp_path, "--cfg-options", "test_evaluator.rule=coco") == 0
    assert 0 < results(tmp_path)["seen_mAP_50_95"] < results(tmp_path)["seen_mAP"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-50], "Line 6"),
        (lambda text: text[: text.rindex('{"image"')], "4 of its 5"),
        (lambda text: text.replace('test0.jpg"],', 'other.jpg"],'), "lacks the image other.jpg"),
        (lambda text: text.replace('results": 1', 'results": 2'), "version 2"),
        (lambda text: "[]", "holds no results"),
    ],
)
def test_a_wrong_file_says_why(edit, message, saved, in_project, tmp_path, capsys):
    (tmp_path / "wrong.jsonl").write_text(edit(saved.read_text()))
    assert command("score", TOY, tmp_path / "wrong.jsonl", "--work-dir", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_out_replaces_no_other_file(checkpoint, in_project, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert command("test", TOY, checkpoint, "--work-dir", tmp_path, "--out", tmp_path / "notes.txt") == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"
