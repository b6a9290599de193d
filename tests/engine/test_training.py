import os
import re
import signal

import pytest
import torch
from mmengine.runner import find_latest_checkpoint
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ait_osd.datasets import TrainPairs
from ait_osd.models.utils.precision import reduced_precision_is_fast
from tests.support import TOY, command, finish, start


def short(iterations, *options):
    return ["--cfg-options", f"train_cfg.max_iters={iterations}", "default_hooks.logger.interval=1", *options]


def test_a_run_leaves_its_best_checkpoint_and_curves(checkpoint):
    assert [path.name for path in checkpoint.parent.glob("best*")] == ["best_seen_mAP_iter_300.pth"]
    events = min(checkpoint.parent.glob("*/vis_data/events.*"))
    assert {"loss", "loss_rank", "seen_mAP"} <= {*EventAccumulator(str(events)).Reload().Tags()["scalars"]}


def test_a_killed_run_resumes_without_loading_old_batches(in_project, tmp_path, monkeypatch):
    process = start("train.py", TOY, "--work-dir", tmp_path, *short(10_000, "default_hooks.checkpoint.interval=3"))
    for line in process.stdout:
        if "Saving checkpoint at 9" in line:
            break
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert all(torch.load(path, weights_only=True)["state_dict"] for path in tmp_path.glob("iter_*.pth"))
    done = torch.load(find_latest_checkpoint(tmp_path), weights_only=True)["meta"]["iter"]

    loaded, load = [], TrainPairs.prepare_data
    monkeypatch.setattr(TrainPairs, "prepare_data", lambda self, index: loaded.append(index) or load(self, index))
    assert command("train", TOY, "--work-dir", tmp_path, "--resume", *short(done + 2)) == 0
    resumed = loaded.copy()
    state = torch.load(tmp_path / f"iter_{done + 2}.pth", weights_only=True)
    assert {int(entry["step"]) for entry in state["optimizer"]["state"].values()} == {done + 2}

    assert command("train", TOY, "--work-dir", tmp_path / "unbroken", *short(done + 2)) == 0
    assert resumed == loaded[-4:]


def test_an_epoch_based_run_resumes_its_schedule(in_project, tmp_path):
    (config := tmp_path / "epochs.py").write_text(
        f"_base_ = {TOY!r}\n"
        "train_cfg = dict(_delete_=True, type='EpochBasedTrainLoop')\n"
        "train_dataloader = dict(sampler=dict(type='DefaultSampler'))\n"
        "param_scheduler = [dict(type='MultiStepLR', milestones=[2], gamma=0.1, end=3)]\n"
        "default_hooks = dict(checkpoint=dict(by_epoch=True, interval=1))"
    )
    for epochs in (1, 3):
        assert (
            command(
                "train", config, "--work-dir", tmp_path, "--resume", "--cfg-options", f"train_cfg.max_epochs={epochs}"
            )
            == 0
        )
    state = torch.load(tmp_path / "epoch_3.pth", weights_only=True)["optimizer"]
    assert {int(entry["step"]) for entry in state["state"].values()} == {3 * 2}
    assert state["param_groups"][-1]["lr"] == pytest.approx(3e-5)


def test_a_failed_write_leaves_the_earlier_checkpoint_whole(in_project, tmp_path, monkeypatch):
    def fill_the_disk(content, path, **options):
        with open(path, "wb") as file:  # noqa: PTH123
            file.write(b"half")
        raise OSError("No space left on device")

    (tmp_path / "iter_1.pth").write_bytes(b"earlier")
    monkeypatch.setattr("mmengine.runner.runner.save_checkpoint", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        command("train", TOY, "--work-dir", tmp_path, *short(1))
    assert (tmp_path / "iter_1.pth").read_bytes() == b"earlier"


def test_another_runs_checkpoints_are_safe(checkpoint, in_project, tmp_path, capsys):
    assert command("train", TOY, "--work-dir", checkpoint.parent) == 2
    assert "--resume" in capsys.readouterr().err

    content = torch.load(checkpoint, weights_only=True)
    (best := tmp_path / "their_best.pth").touch()
    content["message_hub"]["runtime_info"].update(best_ckpt=str(best), best_score=-1.0)
    torch.save(content, tmp_path / "theirs.pth")
    assert command("train", TOY, "--work-dir", tmp_path / "mine", "--resume", tmp_path / "theirs.pth", *short(301)) == 0
    assert best.exists()
    assert list((tmp_path / "mine").glob("best*"))


def test_a_non_finite_loss_stops_the_run_before_a_checkpoint(in_project, tmp_path, capsys):
    options = short(5, "model.roi_head.loss_rank.loss_weight=inf", "default_hooks.checkpoint.interval=1")
    assert command("train", TOY, "--work-dir", tmp_path, *options) == 2
    assert "not finite at iteration 1" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.pth"))


def test_amp_and_auto_scale_lr(in_project, tmp_path):
    types = set()
    hook = torch.nn.modules.module.register_module_forward_hook(
        lambda module, _, output: types.add(output.dtype) if isinstance(module, torch.nn.Conv2d) else None
    )
    with hook:
        flags = "--amp", "--auto-scale-lr"
        assert command("train", TOY, "--work-dir", tmp_path, *flags, *short(1, "auto_scale_lr.base_batch_size=8")) == 0
    assert (types != {torch.float32}) == reduced_precision_is_fast("cpu")
    groups = torch.load(tmp_path / "iter_1.pth", weights_only=True)["optimizer"]["param_groups"]
    assert max(group["initial_lr"] for group in groups[:-1]) == pytest.approx(3e-4 / 4)


def test_two_machines_train_on_pairs_without_a_positive(in_project, tmp_path):
    options = short(3, "train_dataloader.dataset.absent_fraction=1", "train_dataloader.batch_size=1")
    options.append("train_dataloader.dataset.source.ann_file=ImageSets/Main/trainval.txt")
    options += ["val_cfg=None", "val_dataloader=None", "val_evaluator=None"]  # the run ends while one still saves
    port = str(20_000 + os.getpid() % 10_000)
    nodes = [
        start(
            "dist_train.sh",
            TOY,
            1,
            "--work-dir",
            tmp_path / rank,
            *options,
            env=dict(NNODES="2", NODE_RANK=rank, PORT=port),
        )
        for rank in "01"
    ]
    output, _ = map(finish, nodes)
    assert "Processes: 2" in output
    assert "GPU number" not in output
    assert re.findall(r" loss_bbox: (\S+)", output) == ["0.0000"] * 3
    assert (tmp_path / "0/iter_3.pth").exists()
