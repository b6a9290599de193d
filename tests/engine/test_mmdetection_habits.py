"""What someone who knows MMDetection tries first either works, or says what to use instead."""

import random
import subprocess
import sys
from pathlib import Path

import mmdet
import numpy as np
import pytest
import torch
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine import Config
from mmengine.runner import Runner

from ait_osd import InputError, OneShotInferencer
from ait_osd.datasets import TrainPairs
from ait_osd.models.checkpoint import load_model, read_checkpoint
from ait_osd.registry import load_config
from tests.scenes import LAYOUTS, write_voc
from tests.support import ROOT, TOY, command

STOCK_TOOLS = Path(mmdet.__file__).parent / ".mim/tools"
WITHOUT_VALIDATION = ["val_cfg=None", "val_dataloader=None", "val_evaluator=None"]
ONE_STEP = ["train_cfg.max_iters=1", *WITHOUT_VALIDATION]


def stock_tool(name, *arguments):
    done = subprocess.run([sys.executable, STOCK_TOOLS / name, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_stock_tools_print_and_train_our_configs(in_project, tmp_path):
    config = ROOT / "configs/ait_voc07_tiny.py"
    assert "SiameseRCNN" in stock_tool("misc/print_config.py", config)
    stock_tool("train.py", config, "--work-dir", tmp_path, "--cfg-options", *ONE_STEP)
    assert read_checkpoint(tmp_path / "iter_1.pth")["meta"]["iter"] == 1


def test_runner_from_cfg_writes_checkpoints_that_detect(in_project, tmp_path):
    Runner.from_cfg(load_config(TOY, [*ONE_STEP, f"work_dir={tmp_path}"])).train()
    assert OneShotInferencer(tmp_path / "iter_1.pth").identity


def test_a_checkpoint_of_the_stock_runner_is_named_and_converted(in_project, tmp_path, capsys):
    runner = Runner.from_cfg(load_config(TOY, [*ONE_STEP, f"work_dir={tmp_path}", "runner_type=Runner"]))
    assert type(runner) is Runner
    weights, old, new = runner.train().state_dict(), tmp_path / "iter_1.pth", tmp_path / "new.pth"
    capsys.readouterr()
    assert command("test", TOY, old, "--work-dir", tmp_path) == 2
    assert command("detect", tmp_path, "--query", next(in_project.rglob("*.jpg")), "--model", old) == 2
    assert capsys.readouterr().err.count("ait-osd convert CONFIG") == 2

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    content = torch.load(old, weights_only=False)
    content["message_hub"]["runtime_info"].update(best_score=np.float64(3), trap=Trap())
    torch.save(content, old)
    assert command("convert", "ait_osd::coae_voc07_tiny.py", old, new) == 2
    assert command("convert", TOY, old, new) == 0
    assert command("convert", TOY, old, new) == command("convert", TOY, new, tmp_path / "again.pth") == 2
    assert not (tmp_path / "ran").exists()
    torch.testing.assert_close(load_model(new).state_dict(), weights, rtol=0, atol=0)
    options = "--cfg-options", "train_cfg.max_iters=2", *WITHOUT_VALIDATION
    assert command("train", TOY, "--work-dir", tmp_path, "--resume", new, *options) == 0
    assert {
        int(entry["step"]) for entry in read_checkpoint(tmp_path / "iter_2.pth")["optimizer"]["state"].values()
    } == {2}


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("train_dataloader.dataset.pipeline.0.type=LoadImageFromFile", "Use LoadRGBImage"),
        ("model.data_preprocessor.bgr_to_rgb=True", "Remove its bgr_to_rgb"),
        ("val_evaluator.type=CocoMetric", "Use OneShotMetric"),
        ("val_evaluator.type=VOCMetric", "Use OneShotMetric"),
        ("model.neck.type=FPN", "Use MultiHeadCoAttention"),
    ],
)
def test_a_stock_part_that_cannot_work_says_what_to_use(option, advice, in_project, tmp_path, capsys):
    assert command("train", TOY, "--work-dir", tmp_path, "--cfg-options", option) == 2
    assert advice in capsys.readouterr().err


def test_a_bgr_loader_with_a_preprocessor_that_swaps_is_right(in_project, tmp_path):
    options = "train_dataloader.dataset.pipeline.0.type=LoadImageFromFile", "model.data_preprocessor.bgr_to_rgb=True"
    assert command("train", TOY, "--work-dir", tmp_path, "--cfg-options", *options, *ONE_STEP) == 0


def test_the_stock_inference_functions_point_to_ours(checkpoint):
    model = load_model(checkpoint)
    model.cfg = load_config(TOY)
    for call in (
        lambda: DetInferencer(TOY, str(checkpoint)),
        lambda: DetInferencer(weights=str(checkpoint)),
        lambda: init_detector(ROOT / "configs/default.py", device="cpu"),
        lambda: inference_detector(model, "photo.jpg"),
    ):
        with pytest.raises(InputError, match="OneShotInferencer"):
            call()


def test_they_still_run_a_stock_model():
    config = Config.fromfile(STOCK_TOOLS.parent / "configs/yolox/yolox_nano_8xb8-300e_coco.py")
    model = init_detector(config, palette="coco", device="cpu")
    assert "pred_instances" in inference_detector(model, np.zeros((64, 64, 3), np.uint8))


def cropped_pairs(folder, crop):
    steps = [dict(type="LoadRGBImage"), dict(type="LoadAnnotations"), crop, dict(type="LoadQuery")]
    return TrainPairs(source=write_voc(folder, "all", LAYOUTS), pipeline=[*steps, dict(type="PackPairInputs")])


@pytest.mark.parametrize(
    "crop",
    [
        dict(type="RandomCrop", crop_size=(40, 128), allow_negative_crop=True),
        dict(type="RandomAffine", max_translate_ratio=0.9),
    ],
)
def test_augmentation_never_removes_the_querys_class(crop, tmp_path):
    random.seed(0), np.random.seed(0)
    dataset = cropped_pairs(tmp_path, crop)
    samples = [dataset[0]["data_samples"] for _ in range(30)]
    assert all(sample.query_label in sample.gt_instances.labels for sample in samples)
    assert any(len(sample.gt_instances) == 1 for sample in samples)


def test_a_pair_that_always_loses_it_is_reported_and_replaced(tmp_path):
    dataset = cropped_pairs(tmp_path, dict(type="FilterAnnotations", min_gt_bbox_wh=(99, 99), keep_empty=False))
    with pytest.warns(UserWarning, match="removed every"):
        assert dataset.prepare_data(0) is None


def test_a_run_that_ends_in_its_warm_up_says_so(in_project, tmp_path):
    assert command("train", TOY, "--work-dir", tmp_path, "--cfg-options", *ONE_STEP) == 0
    assert "The warm-up takes 20 steps, and the whole run 1" in next(tmp_path.glob("*/*.log")).read_text()
