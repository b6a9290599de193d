"""The runner, loops and hooks. Importing this package registers every part that a config can name."""

from ait_osd import datasets, evaluation, models
from ait_osd.engine.hooks import DrawPairsHook, FiniteLossHook
from ait_osd.engine.loops import PairTestLoop, PairValLoop, QuickResumeLoop
from ait_osd.engine.mixed_precision import mixed_precision_wrapper
from ait_osd.engine.runner import OneShotRunner

__all__ = [
    "DrawPairsHook",
    "FiniteLossHook",
    "OneShotRunner",
    "PairTestLoop",
    "PairValLoop",
    "QuickResumeLoop",
    "datasets",
    "evaluation",
    "mixed_precision_wrapper",
    "models",
]
