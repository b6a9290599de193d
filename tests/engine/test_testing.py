import json

import pytest

from ait_osd.models.ait import SiameseRCNN
from tests.support import TOY, command, finish, results, start

ALL = "--cfg-options", "test_dataloader.dataset.absent_classes=all", "test_dataloader.dataset.runs=2"


def test_figures_depend_on_neither_batch_size_nor_process_count(checkpoint, in_project, tmp_path):
    assert command("test", TOY, checkpoint, "--work-dir", tmp_path / "one", *ALL) == 0
    assert command("test", TOY, checkpoint, "--work-dir", tmp_path / "batch", *ALL, "test_dataloader.batch_size=3") == 0
    output = finish(start("dist_test.sh", TOY, checkpoint, 2, "--work-dir", tmp_path / "two", *ALL))
    assert "5 images" in output
    assert 0 < results(tmp_path / "one")["seen_mAP"] < 100
    assert results(tmp_path / "one") == results(tmp_path / "batch") == pytest.approx(results(tmp_path / "two"))


def test_each_target_and_each_query_is_encoded_once(checkpoint, in_project, tmp_path, monkeypatch):
    calls = {"encode_target": [], "encode_query": []}
    for name, seen in calls.items():
        encode = getattr(SiameseRCNN, name)
        monkeypatch.setattr(SiameseRCNN, name, lambda self, xs, f=encode, seen=seen: seen.extend(xs) or f(self, xs))
    flags = "--save-pairs", tmp_path / "pairs.jsonl", "--show-dir", tmp_path / "shown"
    assert command("test", TOY, checkpoint, "--work-dir", tmp_path, *flags) == 0

    pairs = [json.loads(line) for line in (tmp_path / "pairs.jsonl").read_text().splitlines()]
    assert len(pairs) == 10 * 5 * 2  # objects, runs, protocols
    assert len(calls["encode_target"]) == 5
    assert len(calls["encode_query"]) == len({(pair["query"], *pair["box"]) for pair in pairs})
    assert len(list(tmp_path.glob("shown/published/*.jpg"))) == len(list(tmp_path.glob("shown/wrong_query/*"))) == 10


def test_detr_is_tested_and_drawn_without_a_checkpoint(in_project, tmp_path):
    options = "--cfg-options", "test_dataloader.dataset.pipeline.1.scale=(384,256)", "test_dataloader.dataset.indices=3"
    flags = "--work-dir", tmp_path, "--show-dir", tmp_path / "shown"
    assert command("test", "ait_osd::detr_coco21.py", *flags, *options) == 0
    assert results(tmp_path)["coco/bbox_mAP_50"] > 0
    assert len(list(tmp_path.glob("shown/*.jpg"))) == 3


def test_a_model_without_its_weights_is_not_scored(checkpoint, in_project, tmp_path, capsys):
    assert command("test", TOY, "--work-dir", tmp_path) == 2
    assert command("test", "ait_osd::ait_voc07.py", checkpoint, "--work-dir", tmp_path) == 2
    first, second = (line for line in capsys.readouterr().err.splitlines() if line.startswith("ait-osd:"))
    assert "trained first" in first
    assert "does not fit" in second


def test_splits_average_into_one_table(tmp_path, capsys):
    folders = [tmp_path / f"split{number}" for number in range(1, 5)]
    for folder, seen, unseen in zip(folders, (50.1, 47.2, 45.8, 46.9), (26.0, 26.4, 22.3, 22.6), strict=True):
        folder.mkdir()
        (folder / "results.json").write_text(json.dumps(dict(seen_mAP=seen, seen_mAP_std=1, unseen_mAP=unseen)))
    assert command("average", *folders) == 0
    rows = [line.replace("|", " ").split() for line in capsys.readouterr().out.splitlines()]
    assert [(row[0], row[-1]) for row in rows[2:]] == [("seen_mAP", "47.5"), ("unseen_mAP", "24.3")]
    assert command("average", tmp_path) == 2
