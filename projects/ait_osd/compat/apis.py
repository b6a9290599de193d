"""MMDetection's inference functions have no place for a query. Given one of our models, they say what to use."""

from collections.abc import Callable
from os import PathLike
from typing import Any

from wrapt import wrap_function_wrapper

from ait_osd.errors import InputError
from .checkpoints import is_our_checkpoint


def guard_functions(module: Any) -> None:
    """Patch `mmdet.apis.inference`. `inference_detector` may be imported already, but looks its helper up anew."""
    wrap_function_wrapper(module, "init_detector", _refuse_our_models)
    wrap_function_wrapper(module, "get_test_pipeline_cfg", _refuse_our_models)


def guard_inferencer(module: Any) -> None:
    """Patch `mmdet.apis.det_inferencer`."""
    wrap_function_wrapper(module, "DetInferencer._init_model", _refuse_our_models)


def _refuse_our_models(function: Callable, instance: Any, args: tuple, kwargs: dict) -> Any:
    if any(map(_names_our_model, [*args, *kwargs.values()])):
        raise InputError(
            "DetInferencer, init_detector and inference_detector cannot give a model its query. Use "
            "ait_osd.OneShotInferencer(CHECKPOINT), or `ait-osd detect`."
        )
    return function(*args, **kwargs)


def _names_our_model(argument: Any) -> bool:
    """Whether it is a config of one of our models, the path of such a config, or that of a checkpoint."""
    from mmdet.registry import MODELS
    from mmengine import Config

    if isinstance(argument, str | PathLike):
        if not str(argument).endswith(".py"):
            return is_our_checkpoint(argument)
        argument = Config.fromfile(argument)
    if not isinstance(argument, Config | dict) or not isinstance(name := argument.get("model", {}).get("type"), str):
        return False
    return any(base.__module__.startswith("ait_osd.") for base in getattr(MODELS.get(name), "__mro__", ()))
