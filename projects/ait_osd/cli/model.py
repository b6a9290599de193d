"""The options that choose and run a model, which `detect` and `serve` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import Field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ait_osd.compat.checkpoints import is_our_checkpoint, refuse_mmengine_checkpoint
from ait_osd.compat.config import config_path
from ait_osd.errors import InputError
from ait_osd.io.files import PUBLISHED, is_hub_name
from .startup import importing

if TYPE_CHECKING:
    from ait_osd import OneShotInferencer


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="default", help="default, a checkpoint, its name on the hub, or a config that needs none")
    add("--device", help="cpu, cuda or cuda:N (default: the GPU if there is one)")
    add("--cache", default=True, metavar="DIR", help="where encoded images are kept (default: your cache folder)")
    add("--no-cache", action="store_true", help="neither use nor keep encoded images on disk")


def load_finder(args: Namespace) -> OneShotInferencer:
    """The inferencer that the options of `add_model_options` describe. This imports PyTorch."""
    from ait_osd import OneShotInferencer

    with importing():  # of the parts that the model names
        return OneShotInferencer(args.model, args.device, not args.no_cache and args.cache)


def add_options(parser: ArgumentParser, options: Iterable[Field]) -> None:
    """A flag for each of these fields of `SearchOptions` or a subclass."""
    for option in options:
        settings: dict[str, Any] = dict(option.metadata, dest=option.name)
        default = list(option.default) if isinstance(option.default, tuple) else option.default
        parser.add_argument(settings.pop("flag", f"--{option.name.replace('_', '-')}"), default=default, **settings)


def check_model(model: str) -> None:
    if model == "default" or is_hub_name(model):
        return
    path = Path(model, PUBLISHED) if Path(model).is_dir() else config_path(model)
    if not path.is_file():
        raise InputError(f"The model {path} does not exist. Give default, a checkpoint or a config.")
    if path.suffix != ".py" and not is_our_checkpoint(path):
        refuse_mmengine_checkpoint(path)
        raise InputError(f"{model} is cut short, or is no weights file of ait_osd. Use one that tools/train.py wrote.")
