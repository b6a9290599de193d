"""Networks as ONNX graphs on disk. Each is converted on first use, and kept beside the hub's downloads."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock
from huggingface_hub import constants

from ait_osd.io.files import atomic
from ait_osd.io.images.notices import warn_once
from ait_osd.models.utils.onnx import Session

_sessions: dict[str, Session] = {}
_one_at_a_time = Lock()  # PyTorch's exporter has global state


def converted(name: str, convert: Callable[[], bytes]) -> Session:
    """The graph of this `name`. A process's models share it, and other processes wait for the one that makes it."""
    with _one_at_a_time:
        if name not in _sessions:
            _sessions[name] = _open(Path(constants.HF_ASSETS_CACHE, "ait-osd", f"{name}.onnx"), convert)
    return _sessions[name]


def _open(path: Path, convert: Callable[[], bytes]) -> Session:
    if session := _read(path):
        return session
    graph = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if session := _read(path):
                return session
            logging.getLogger("ait_osd").warning(
                f"Converting {path.stem.partition('-')[0]} to int8. This happens once, and may take a minute."
            )
            graph = convert()
            with atomic(path) as partial:
                partial.write_bytes(graph)
    except OSError as error:
        warn_once(
            f"Cannot write to {path.parent}: {error.strerror}. The networks are converted again at each start. Set "
            "HF_ASSETS_CACHE to another folder, or AIT_OSD_INT8=0 to do without."
        )
    return Session(graph or convert())


def _read(path: Path) -> Session | None:
    """None if the file is missing or cut short."""
    with suppress(Exception):  # ONNX Runtime's errors have no common base
        return Session(path) if path.exists() else None
    return None
