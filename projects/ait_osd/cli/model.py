"""The options that choose and run a model, which `detect` and `serve` share."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ait_osd.compat.checkpoints import is_our_checkpoint, refuse_mmengine_checkpoint
from ait_osd.compat.config import config_path
from ait_osd.errors import InputError
from ait_osd.io.files import PUBLISHED, is_hub_name

if TYPE_CHECKING:
    from ait_osd import OneShotInferencer


def add_model_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="default", help="default, a checkpoint, its name on the hub, or a config that needs none")
    add("--device", help="cpu, cuda or cuda:N (default: the GPU if there is one)")
    add("--tile", type=int, metavar="PIXELS", help="the side of a tile, or 0 for none (default: by the image's size)")


def load_finder(args: Namespace) -> "OneShotInferencer":
    """Load the model, and say where it runs."""
    from ait_osd import OneShotInferencer
    from ait_osd.models.utils.devices import describe_device

    finder = OneShotInferencer(args.model, args.device)
    print(describe_device(finder.device), file=sys.stderr)
    return finder


def check_model(model: str) -> None:
    if model == "default" or is_hub_name(model):
        return
    path = Path(model, PUBLISHED) if Path(model).is_dir() else config_path(model)
    if not path.is_file():
        raise InputError(f"The model {path} does not exist. Give default, a checkpoint or a config.")
    if path.suffix != ".py" and not is_our_checkpoint(path):
        refuse_mmengine_checkpoint(path)
        raise InputError(f"{model} is cut short, or is no weights file of ait_osd. Use one that tools/train.py wrote.")
