"""Importing PyTorch and MMDetection, which is most of a short run's time."""

import atexit
import builtins
import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

_FOR_TRAINING = {
    ("mmengine.model.wrappers", "fully_sharded_distributed"),
    ("mmengine.optim.optimizer", "zero_optimizer"),
    ("mmengine.optim.optimizer.builder", "transformers"),
    ("torchvision.ops.roi_align", "torch._dynamo.utils"),
}
"""Each is a module, and one that it imports from. Together they take as long as PyTorch, and a search uses none."""


def import_quickly(module: str, trains: bool = False) -> None:
    if module not in sys.modules:
        with importing(), nullcontext() if trains else _without_training_tools():
            import_module(module)


@contextmanager
def importing() -> Iterator[None]:
    """Imports make a million objects that live to the end, so the garbage collector need never look at them."""
    known = len(sys.modules)
    gc.disable()
    try:
        yield
        if len(sys.modules) > known:
            gc.freeze()
    finally:
        gc.enable()


@atexit.register
def _unfreeze() -> None:
    """Triton prints a page of leak warnings if its objects are still frozen at the exit."""
    if "triton" in sys.modules:
        gc.unfreeze()


@contextmanager
def _without_training_tools() -> Iterator[None]:
    from unittest.mock import patch

    import torch

    with patch.object(builtins, "__import__", partial(_import, builtins.__import__)):
        with patch.object(torch.compiler, "disable", torch._disable_dynamo):  # the same, without importing the compiler
            import_module("torchvision.tv_tensors")
        yield


def _import(
    stock: Callable, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    """`__import__`, except that what is `_FOR_TRAINING` is imported when it is first called."""
    load = partial(stock, name, globals, locals, fromlist, level)
    if fromlist and globals and (globals.get("__name__"), name) in _FOR_TRAINING:
        return SimpleNamespace(**{each: _postponed(load, each) for each in fromlist})
    return load()


def _postponed(load: Callable[[], Any], name: str) -> Callable:
    return lambda *arguments, **options: getattr(load(), name)(*arguments, **options)
