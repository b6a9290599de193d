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
from mmengine import Config, DictAction, Registry  # noqa: E402

__all__ = ["DATASETS", "HOOKS", "LOOPS", "METRICS", "MODELS", "OPTIM_WRAPPERS", "RUNNERS", "TASK_UTILS", "TRANSFORMS"]

# Before its first lookup, a registry imports all that it could hold. A part that is there already need not wait.
MODELS.get = lambda name: MODELS.module_dict.get(name) or Registry.get(MODELS, name)


def load_config(name: str | PathLike, options: Sequence[str] = (), model_only: bool = False) -> Config:
    """Read a config file, or a shipped one named `ait_osd::NAME`, and apply `KEY=VALUE` options to it.

    A config is Python: reading it runs it. With `model_only`, our datasets, metrics and runner are not imported for it.
    """
    path = config_path(fspath(name))
    if not path.is_file():
        raise InputError(f"The config {name} does not exist.")
    config = Config.fromfile(path, import_custom_modules=not model_only)
    if model_only and config.get("custom_imports") != {"imports": ["ait_osd.engine"]}:
        config = Config.fromfile(path)
    parsed = Namespace()
    DictAction([], "options")(None, parsed, options)
    config.merge_from_dict(parsed.options)
    return config
