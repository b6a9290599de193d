"""What has to happen before a matcher can train."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper

from ait_osd.engine.runner import Runner
from ait_osd.registry import HOOKS


@HOOKS.register_module()
class CacheFeaturesHook(Hook):
    """Has the model's frozen parts encode the training `Episodes`, once, and fits a new matcher's probe."""

    def before_train(self, runner: Runner) -> None:
        model: Any = runner.model.module if is_model_wrapper(runner.model) else runner.model
        episodes = runner.train_dataloader.dataset
        episodes.encode(model)
        if not model.matcher.vocabulary.probe.any():
            model.matcher.vocabulary.fit_probe(episodes.objects())
