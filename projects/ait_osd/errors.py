"""Errors that the user can fix. The commands print them as one line, without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, argument or config value is wrong. The message names it and says what to do."""


def check_class_names(names: Iterable[str], known: Collection[str], where: str) -> None:
    """Raise unless every one of `names` is `known`, suggesting the nearest spelling."""
    for name in names:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Its classes are: {', '.join(known)}."
            raise InputError(f"{where} has no class {name!r}. {hint}")


def is_out_of_memory(error: Exception) -> bool:
    """PyTorch raises its OutOfMemoryError on a GPU, and a plain RuntimeError on the CPU."""
    return type(error).__name__.endswith("MemoryError") or "DefaultCPUAllocator" in str(error)
