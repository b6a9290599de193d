"""From a checkpoint of mmengine's stock `Runner` to ours, without running any of the code that it names."""

from pathlib import Path
from typing import Any

from mmengine import Config
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from ait_osd.compat.checkpoints import is_mmengine_checkpoint
from ait_osd.errors import InputError
from .checkpoint import build_model, in_our_format, write_checkpoint
from .utils import load_weights, read_tensors


class _Skipped:
    """Stands in for each class and function that the file names: mmengine's log buffers and their NumPy arrays."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def convert(config: Config, source: Path, target: Path) -> None:
    """`config` is the one that `source` was trained with. The result can be tested, used and resumed."""
    if not is_mmengine_checkpoint(source):
        raise InputError(f"{source} is not a checkpoint of mmengine's stock Runner, so there is nothing to convert.")
    with safe_globals([(_Skipped, name) for name in get_unsafe_globals_in_checkpoint(source)]):
        checkpoint = read_tensors(source)
    load_weights(build_model(config.model), checkpoint["state_dict"], source)
    info = checkpoint["message_hub"]["runtime_info"]
    checkpoint["message_hub"]["runtime_info"] = {key: info[key] for key in info if not isinstance(info[key], _Skipped)}
    write_checkpoint(in_our_format(checkpoint, config.to_dict()), target)
