import logging

import mmengine.device.utils
import pytest
import torch
from mmengine.logging import MMLogger

from ait_osd import InputError, OneShotInferencer
from ait_osd.engine.device_runner import DeviceRunner
from ait_osd.models.utils.devices import select_device
from tests.blobs import CONFIG, RED, swatch
from tests.support import TOY, command

ONE_STEP = "--cfg-options", "train_cfg.max_iters=1", "val_dataloader.dataset.indices=1"
TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040). Please update your GPU driver"


@pytest.fixture
def old_driver(monkeypatch):
    """NVML counts the cards, but CUDA does not start."""

    def refuse():
        raise RuntimeError(TOO_OLD)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", refuse)


def test_training_stops_on_a_gpu_that_it_cannot_use_unless_told_to_use_the_cpu(
    old_driver, in_project, tmp_path, capsys
):
    assert command("train", TOY, "--work-dir", tmp_path, *ONE_STEP) == 2
    message = capsys.readouterr().err
    assert all(text in message for text in ("too old (found version 11040)", "docs/install.md", "--device cpu"))
    assert not list(tmp_path.glob("*.pth"))

    assert command("train", TOY, "--work-dir", tmp_path, "--device", "cpu", *ONE_STEP) == 0
    assert "Device: cpu" in next(tmp_path.glob("*/*.log")).read_text().splitlines()[0]


def test_detection_goes_on_without_such_a_gpu_and_says_so(old_driver, tmp_path, capsys):
    swatch(RED).save(red := tmp_path / "red.png")
    with pytest.warns(UserWarning, match="too old"):
        assert command("detect", red, "--query", red, "--model", CONFIG, "--out", tmp_path / "out") == 0
    assert capsys.readouterr().out.startswith("Device: cpu")
    with pytest.raises(InputError, match="too old"):
        OneShotInferencer(CONFIG, "cuda")


def test_a_mac_trains_and_tests_on_its_cpu(in_project, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    for arguments in (["train", TOY], ["test", TOY, tmp_path / "iter_1.pth"]):
        monkeypatch.setattr(mmengine.device.utils, "DEVICE", "mps")
        assert command(*arguments, "--work-dir", tmp_path, "--amp", *ONE_STEP, "test_dataloader.dataset.indices=1") == 0


@pytest.mark.parametrize(("name", "reason"), [("mps", "InstanceData"), ("gpu", "no device"), ("cuda:99", "visible")])
def test_a_device_that_cannot_work_says_why(name, reason):
    with pytest.raises(InputError, match=reason):
        OneShotInferencer(CONFIG, name)


def test_more_processes_than_gpus_share_them_through_gloo(cuda, monkeypatch):
    gpus = torch.cuda.device_count()
    monkeypatch.setenv("LOCAL_RANK", str(gpus))
    assert select_device() == cuda
    assert MMLogger("second process", log_level=logging.ERROR)  # mmengine looks up the GPU of that rank

    groups = []
    monkeypatch.setattr(torch.distributed, "init_process_group", groups.append)
    monkeypatch.setattr("mmengine.runner.Runner.setup_env", lambda *_: None)
    monkeypatch.setattr(mmengine.device.utils, "DEVICE", "cpu")
    runner = DeviceRunner.__new__(DeviceRunner)
    runner.cfg, runner._distributed = {}, True
    for processes, expected in ((gpus, []), (gpus + 1, ["gloo"])):
        monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
        runner.setup_env({})
        assert groups == expected
