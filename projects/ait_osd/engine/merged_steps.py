"""One optimiser step for all parameters with equal settings. `paramwise_cfg` gives each a group of its own."""

from typing import Any

from torch.optim import SGD, Adam, AdamW, Optimizer


def merge_groups_in_steps(optimizer: Optimizer) -> None:
    """The groups are merged only while it steps, so schedulers and checkpoints see them as they were."""
    if type(optimizer) not in (SGD, Adam, AdamW):  # others may keep state in their groups
        return
    separate: list[list[dict]] = []

    def merge(*_: Any) -> None:
        merged: dict[tuple, dict] = {}
        for group in optimizer.param_groups:
            settings = tuple(str(group[key]) for key in optimizer.defaults if key in group)
            merged.setdefault(settings, group | {"params": []})["params"] += group["params"]
        separate.append(optimizer.param_groups)
        optimizer.param_groups = list(merged.values())

    def restore(*_: Any) -> None:
        optimizer.param_groups = separate.pop()

    optimizer.register_step_pre_hook(merge)
    optimizer.register_step_post_hook(restore)
