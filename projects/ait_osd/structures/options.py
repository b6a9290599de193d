"""The options of a search. Python, the command, the HTTP API and resuming all take their list from here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ait_osd.errors import InputError, check_class_names

SMALLEST_TILE = 64


def option(default: Any, meaning: str, **flag: Any) -> Any:
    """A field that is also a flag of the command. `flag` holds argparse's arguments for it."""
    return field(default=default, metadata={"help": meaning, **flag})


@dataclass(frozen=True)
class SearchOptions:
    """`threshold` may map names to their own. Its key None then stands for all the others."""

    threshold: float | Mapping[Any, float] | None = option(
        None, "the lowest score to report (default: the model decides)", action="append", metavar="[NAME=]T"
    )
    masks: bool = option(False, "also segment each object", action="store_true")
    multi_label: bool = option(False, "score each name as if it were the only one", action="store_true")
    max_detections: int = option(1000, "for each image and name (default: %(default)s)", type=int, metavar="N")
    tile: int | None = option(
        None, "the side of a tile, or 0 for none (default: by the image's size)", type=int, metavar="PIXELS"
    )

    def __post_init__(self) -> None:
        if self.max_detections < 1:
            raise InputError(f"The limit on detections must be at least 1, not {self.max_detections}.")
        if self.tile and self.tile < SMALLEST_TILE:
            raise InputError(f"A tile is at least {SMALLEST_TILE} pixels, or 0 for no tiling, not {self.tile}.")

    def thresholds(self, names: Sequence[str]) -> list[float | None]:
        """That of each name. None leaves it to the model."""
        if not isinstance(self.threshold, Mapping):
            return [self.threshold] * len(names)
        check_class_names(
            (str(name) for name in self.threshold if name is not None),
            names,
            "A threshold is given by name, but this search",
        )
        return [self.threshold.get(name, self.threshold.get(None)) for name in names]
