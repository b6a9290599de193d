"""Importing PyTorch, MMDetection and transformers, which is most of a short run's time."""

import gc
import sys
from importlib import import_module


def import_quickly(module: str) -> None:
    """The imports make a million objects that live to the end, so the garbage collector need never look at them."""
    if module not in sys.modules:
        gc.disable()
        try:
            import_module(module)
            gc.freeze()
        finally:
            gc.enable()
