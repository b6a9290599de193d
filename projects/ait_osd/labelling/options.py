"""The options of a labelling run, which the command and `ait_osd.label` share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from ait_osd.errors import InputError
from ait_osd.io.labels import FORMATS, VAL_SHARE
from ait_osd.structures.options import SearchOptions, option

_EXPORTS_ONLY = "formats", "val_share"


@dataclass(frozen=True)
class LabelOptions(SearchOptions):
    formats: Sequence[str] = option((), "an export to write as well", flag="--format", action="append", choices=FORMATS)
    draw: bool = option(True, "write no drawn pictures or videos", flag="--no-draw", action="store_false")
    every: int = option(1, "search every Nth frame of a video (default: %(default)s)", type=int, metavar="N")
    save_frames: bool = option(False, "write those frames as pictures", action="store_true")
    val_share: float = option(VAL_SHARE, "for YOLO and VOC (default: %(default)s)", type=float, metavar="S")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.every < 1:
            raise InputError(f"`every` must be at least 1, not {self.every}.")
        if not 0 <= self.val_share < 1:
            raise InputError(f"The share for validation must be at least 0 and below 1, not {self.val_share}.")
        if not {*self.formats} <= FORMATS.keys():
            raise InputError(f"`formats` is a list of any of {', '.join(FORMATS)}, not {self.formats!r}.")

    @property
    def search(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(SearchOptions)}

    @property
    def deciding(self) -> dict[str, Any]:
        """What tells one call from another. Defaults are left out, so that a new option changes no stored call."""
        chosen = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        values = {name: getattr(self, name) for name in chosen if name not in _EXPORTS_ONLY}
        if isinstance(self.threshold, Mapping):
            values["threshold"] = sorted((ascii(name), float(value)) for name, value in self.threshold.items())
        return values
