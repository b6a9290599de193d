"""The values of `--threshold`."""

from collections.abc import Sequence

from ait_osd.errors import InputError


def parse_thresholds(texts: Sequence[str] | None) -> float | dict[str | None, float] | None:
    """Each is `[NAME=]T`, and a name may hold `=`. Of two for the same name, the later one counts."""
    thresholds: dict[str | None, float] = {}
    for text in texts or ():
        name, _, number = text.rpartition("=")
        try:
            thresholds[name or None] = value = float(number)
        except ValueError as error:
            raise InputError(f"--threshold takes a number or NAME=NUMBER, not {text!r}.") from error
        if not 0 <= value <= 1:
            raise InputError(f"--threshold must lie between 0 and 1, not {value}.")
    return thresholds if any(thresholds) else thresholds.get(None)
