"""Training for as many steps as a given time allows."""

from time import monotonic
from typing import Any

from mmengine.dist import broadcast_object_list
from mmengine.hooks import Hook
from mmengine.optim import LinearLR
from mmengine.runner import IterBasedTrainLoop, Runner

from ait_osd.errors import InputError
from ait_osd.registry import HOOKS


@HOOKS.register_module()
class TimeLimitHook(Hook):
    """Ends an iteration-based run after `seconds`, with its learning-rate schedule complete.

    After the warm-up, the rest of the schedule is spread over the rest of the time: whenever training is behind, the
    step counter and the schedulers skip ahead. The log's last line gives the number of steps that were taken.
    """

    priority = "VERY_HIGH"

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def before_train(self, runner: Runner) -> None:
        if not isinstance(runner.train_loop, IterBasedTrainLoop):
            raise InputError("TimeLimitHook needs a train_cfg with max_iters.")
        self._schedulers = runner.param_schedulers or []
        warm_ups = (each.end for each in self._schedulers if isinstance(each, LinearLR) and each.begin == 0)
        self._first = max(runner.iter, max(warm_ups, default=0))
        self._deadline, self._steps = monotonic() + self.seconds, 0

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any, outputs: dict) -> None:
        self._steps += 1
        now, last = monotonic(), runner.max_iters - 1
        if runner.iter <= self._first:
            self._start = now
        share = 1 if now >= self._deadline else (now - self._start) / (self._deadline - self._start)
        broadcast_object_list(due := [int(self._first + share * (last - self._first)) if share else 0])
        for _ in range(min(due[0], last) - runner.iter):
            runner.train_loop._iter += 1
            for scheduler in self._schedulers:
                scheduler.step()

    def after_train(self, runner: Runner) -> None:
        items = self._steps * runner.train_dataloader.batch_sampler.batch_size * runner.world_size
        runner.logger.info(f"Trained on {items} items in {self._steps} steps.")
