"""What has to happen before a matcher can train."""

import re

from mmdet.datasets import LVISV1Dataset
from mmengine.hooks import Hook
from mmengine.runner import Runner

from ait_osd.models.base import bare_model
from ait_osd.registry import HOOKS


@HOOKS.register_module()
class CacheFeaturesHook(Hook):
    """Has the frozen parts encode the training `Episodes`, once, and gives a new matcher its vocabulary."""

    def before_train(self, runner: Runner) -> None:
        model = bare_model(runner)
        episodes, vocabulary = runner.train_dataloader.dataset, model.matcher.vocabulary
        episodes.encode(model)
        if not vocabulary.names.any():
            names = (re.sub("[()]", "", name).replace("_", " ") for name in LVISV1Dataset.METAINFO["classes"])
            vocabulary.names.copy_(model.embedder.owl.embed_names(list(names)))
        if not vocabulary.probe.any():
            vocabulary.fit_probe(episodes.objects())
