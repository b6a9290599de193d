"""MMDetection's registries, which hold our parts too, and the way to a config that uses them."""

from argparse import Namespace
from collections.abc import Sequence
from os import PathLike, fspath

from ait_osd.compat import require_opencv
from ait_osd.compat.config import config_path
from ait_osd.errors import InputError

require_opencv()

from mmdet.registry import (  # noqa: E402
    DATASETS,
    HOOKS,
    LOOPS,
    METRICS,
    MODELS,
    OPTIM_WRAPPERS,
    RUNNERS,
    TASK_UTILS,
    TRANSFORMS,
)
from mmengine import Config, DictAction  # noqa: E402

__all__ = ["DATASETS", "HOOKS", "LOOPS", "METRICS", "MODELS", "OPTIM_WRAPPERS", "RUNNERS", "TASK_UTILS", "TRANSFORMS"]


def load_config(name: str | PathLike, options: Sequence[str] = ()) -> Config:
    """Read a config file, or a shipped one named `ait_osd::NAME`, and apply `KEY=VALUE` options to it.

    A config is Python: reading it runs it.
    """
    path = config_path(fspath(name))
    if not path.is_file():
        raise InputError(f"The config {name} does not exist.")
    config = Config.fromfile(path)
    parsed = Namespace()
    DictAction([], "options")(None, parsed, options)
    config.merge_from_dict(parsed.options)
    return config
