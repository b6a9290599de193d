"""The checkpoint format: tensors and plain values, the config among them, so that loading one runs no code."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import ConfigDict, DefaultScope
from torch import Tensor, nn

from ait_osd.compat.checkpoints import refuse_mmengine_checkpoint
from ait_osd.errors import InputError
from ait_osd.io.files import PUBLISHED, atomic, is_hub_name
from ait_osd.registry import MODELS, TASK_UTILS, load_config
from .utils import load_weights, model_file, read_tensors

FORMAT_VERSION = 1

# Named in a `type`, but not through a registry.
_OPS = {"nms", "soft_nms", "RoIAlign"}
# Registered, but their arguments are evaluated as Python or name files and hub code to load.
_UNSAFE_MODULES = (
    "mmdet.models.detectors.kd_one_stage",
    "mmdet.models.detectors.lad",
    "mmdet.models.language_models",
    "mmdet.models.task_modules.tracking",
)


def plain(value: Any) -> Any:
    """Copy `value` using only what a weights-only `torch.load` accepts."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if value is None or isinstance(value, Tensor | str | int | float | Counter):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, list | range):
        return list(map(plain, value))
    if isinstance(value, PathLike):
        return fspath(value)
    raise InputError(f"A checkpoint holds plain values only, not {value!r}. Refer to it by a registered name.")


def in_our_format(checkpoint: dict, config: dict) -> dict:
    """What mmengine's runner saves, without its Python objects, and with `config` as data in place of source text."""
    meta = {key: value for key, value in checkpoint["meta"].items() if key != "cfg"}
    info = {key: value for key, value in checkpoint["message_hub"]["runtime_info"].items() if key != "cfg"}
    hub = {"log_scalars": {}, "runtime_info": info, "resumed_keys": dict.fromkeys(info, True)}
    return plain(checkpoint | {"meta": meta, "message_hub": hub, "config": config, "format_version": FORMAT_VERSION})


def write_checkpoint(checkpoint: dict, path: Path) -> None:
    """Write a new file."""
    if path.exists():
        raise InputError(f"{path} exists. Choose another place.")
    try:
        with atomic(path, replace=False) as partial, partial.open("wb") as file:
            torch.save(checkpoint, file)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def read_checkpoint(path: str | PathLike) -> dict[str, Any]:
    """Read a checkpoint that `tools/train.py` wrote, or a published one by its folder or its name on the hub."""
    if Path(path).is_dir():
        path = Path(path, PUBLISHED)
    elif isinstance(path, str) and is_hub_name(path):
        path = model_file(path, PUBLISHED)
    refuse_mmengine_checkpoint(path)
    checkpoint = read_tensors(path)
    version = checkpoint.get("format_version") if isinstance(checkpoint, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not an ait_osd checkpoint. Use one that tools/train.py wrote.")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade ait_osd.")
    checkpoint["meta"].pop("config", None)  # we never write it, and mmengine's resume would execute it
    return checkpoint


def load_model(source: str | PathLike) -> nn.Module:
    """Build a model, in eval mode, from a checkpoint or a config. A config needs `load_from` or pretrained parts."""
    if Path(source).suffix != ".py":
        return load_trained(source)
    config = load_config(source, model_only=True)
    model = build_model(config.model)
    if config.get("load_from"):
        load_weights(model, read_checkpoint(config.load_from)["state_dict"], config.load_from)
    else:
        init_without_training(model, source)
    return model.eval()


def load_trained(path: str | PathLike) -> nn.Module:
    """Build the model in a checkpoint, in eval mode."""
    checkpoint = read_checkpoint(path)
    model = build_model(_validated(checkpoint["config"]["model"], path))
    load_weights(model, checkpoint["state_dict"], path)
    return model.eval()


def init_without_training(model: Any, config: str | PathLike) -> None:
    """Make a model that has no checkpoint usable from pretrained weights alone, or refuse: it would output noise."""
    if not hasattr(model, "init_pretrained"):
        raise InputError(f"The model in {config} has to be trained first. Give a checkpoint from tools/train.py.")
    model.init_pretrained()


def build_model(config: dict) -> nn.Module:
    """With random weights."""
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = MODELS.build(ConfigDict(deepcopy(config)))  # DETR's head writes into its config
    model.built_from = str(config)
    return model


def _validated(config: Any, source: str | PathLike) -> Any:
    """Copy a config from a file, checking each `type`: a registry imports any dotted name, and mmcv evaluates some."""
    if isinstance(config, list | tuple):
        return type(config)(_validated(item, source) for item in config)
    if not isinstance(config, dict):
        return config
    if "type" in config and not _is_safe_type(config["type"]):
        raise InputError(
            f"{source} names {config['type']!r}, which is not a registered part that a checkpoint may build. "
            "If it is your own, pass --model a config that imports it and sets load_from."
        )
    return {key: _validated(item, source) for key, item in config.items() if key not in ("init_cfg", "_scope_")}


def _is_safe_type(name: Any) -> bool:
    if not isinstance(name, str) or not name.isidentifier():
        return False
    part = MODELS.get(name) or TASK_UTILS.get(name)
    return name in _OPS or (part is not None and not part.__module__.startswith(_UNSAFE_MODULES))
