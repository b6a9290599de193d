"""mmengine's runner, with checkpoints that are written atomically and load without running code."""

import os
from pathlib import Path
from typing import Any

from mmengine import RUNNERS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.optim import OptimWrapperDict
from mmengine.runner import Runner
from mmengine.runner.checkpoint import load_state_dict

from ait_osd.models.base import bare_model
from ait_osd.models.checkpoint import in_our_format, init_without_training, plain, read_checkpoint
from ait_osd.models.utils import load_weights, migrated
from .checks import check_channel_order, check_warm_up
from .device_runner import DeviceRunner
from .merged_steps import merge_groups_in_steps


@RUNNERS.register_module()  # in mmengine's registry: MMDetection's tools build the runner before they set their scope
class OneShotRunner(DeviceRunner):
    """Reads and writes the format of `ait_osd.models.checkpoint`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.register_hook(_PlainCheckpointHook(plain(self.cfg.to_dict())), priority="LOWEST")
        check_channel_order(self.cfg, bare_model(self))

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        built = super().build_optim_wrapper(optim_wrapper)
        if built is not optim_wrapper and not isinstance(built, OptimWrapperDict):
            merge_groups_in_steps(built.optimizer)
        return built

    def build_param_scheduler(self, scheduler: Any) -> Any:
        schedulers = super().build_param_scheduler(scheduler)
        check_warm_up(schedulers, self.max_iters)
        return schedulers

    def test(self) -> dict:
        """Evaluate, with every weight loaded: a checkpoint that does not fit is an error."""
        if not self._has_loaded and self.iter == 0:
            if self._load_from:
                self.load_checkpoint(self._load_from, strict=True)
            else:
                init_without_training(bare_model(self), self.cfg.filename)
        return super().test()

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **kwargs: Any) -> None:
        partial = Path(out_dir, ".partial.pth")
        super().save_checkpoint(out_dir, partial.name, *args, **kwargs)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(Path(out_dir, filename))

    def load_checkpoint(self, filename: str, map_location: Any = "cpu", strict: bool = False) -> dict:
        """Load the weights that fit and log the rest, which suits fine-tuning. Resuming needs them all."""
        checkpoint = read_checkpoint(filename)
        self.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        if strict or self._resume:
            load_weights(bare_model(self), checkpoint["state_dict"], filename)
        else:
            load_state_dict(bare_model(self), migrated(bare_model(self), checkpoint["state_dict"]), logger=self.logger)
        self._has_loaded = True
        self.logger.info(f"Loaded {filename}")
        return checkpoint


class _PlainCheckpointHook(Hook):
    """Turns what mmengine is about to save into our format."""

    def __init__(self, config: dict) -> None:
        self.config = config

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint.update(in_our_format(checkpoint, self.config))

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        # mmengine deletes the best checkpoint on record when it finds a better one: never another run's.
        info = checkpoint.get("message_hub", {}).get("runtime_info", {})
        for key in [key for key in info if key.startswith("best_ckpt")]:
            if not Path(info[key]).resolve().is_relative_to(Path(runner.work_dir).resolve()):
                del info[key]
                info.pop(key.replace("best_ckpt", "best_score"), None)


def _from_cfg(cls: type[Runner], cfg: Any) -> Runner:
    """`Runner.from_cfg` ignores `runner_type`. Let it build ours where a config names that, as the tools do."""
    named = RUNNERS.get(name) if isinstance(name := cfg.get("runner_type"), str) else name
    ours = cls is Runner and isinstance(named, type) and issubclass(named, OneShotRunner)
    return named.from_cfg(cfg) if ours else _stock_from_cfg(cls, cfg)


_stock_from_cfg = Runner.from_cfg.__func__
Runner.from_cfg = classmethod(_from_cfg)
