"""Training within a time limit, and the optimiser's merged steps."""

from itertools import count

import pytest
import torch
from torch.testing import assert_close

from ait_osd.engine.merged_steps import merge_groups_in_steps
from tests.support import TOY, command


def test_a_time_limit_ends_the_whole_schedule_in_fewer_steps(in_project, tmp_path, monkeypatch):
    monkeypatch.setattr("ait_osd.engine.time_limit.monotonic", count().__next__)  # a step takes a second
    options = ["default_hooks.limit.type=TimeLimitHook", "default_hooks.limit.seconds=6", "param_scheduler.0.end=2"]
    options += ["val_cfg=None", "val_dataloader=None", "val_evaluator=None"]
    assert command("train", TOY, "--work-dir", tmp_path, "--cfg-options", *options) == 0
    optimizer = torch.load(tmp_path / "iter_300.pth", weights_only=True)["optimizer"]
    assert {int(entry["step"]) for entry in optimizer["state"].values()} == {6}
    assert max(group["lr"] for group in optimizer["param_groups"]) < 1e-6
    assert "Trained on 12 items in 6 steps" in next(tmp_path.glob("*/*.log")).read_text()


@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.AdamW])
def test_merged_groups_take_the_same_steps_and_are_saved_apart(kind):
    def run(merged):
        weights = [torch.ones(2, requires_grad=True) for _ in range(4)]
        groups = [dict(params=[each], weight_decay=index % 2) for index, each in enumerate(weights)]
        optimizer, stepped = kind(groups, lr=0.1), []
        if merged:
            merge_groups_in_steps(optimizer)
        optimizer.register_step_pre_hook(lambda *_: stepped.append(len(optimizer.param_groups)))
        for _ in range(2):
            torch.cat(weights).square().sum().backward()
            optimizer.step()
            optimizer.param_groups[0]["lr"] /= 2
        return stepped, weights, optimizer.state_dict()

    (stepped, *ours), (_, *stock) = run(True), run(False)
    assert stepped == [2, 3]
    assert_close(ours[0], stock[0])
    assert ours[1]["param_groups"] == stock[1]["param_groups"]
