"""The runner, loops and hooks. Importing this package registers every part that a config can name."""

from ait_osd import datasets, evaluation, models
from .hooks import DrawPairsHook, FiniteLossHook
from .loops import PairTestLoop, PairValLoop, QuickResumeLoop
from .mixed_precision import mixed_precision_wrapper
from .runner import OneShotRunner
from .time_limit import TimeLimitHook
