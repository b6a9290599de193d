"""Which sources are for training, and which for validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ait_osd.io.files import digest
from ait_osd.io.labels import VAL_SHARE


@dataclass
class Split:
    """A hash of a source's name decides its subset, so other sources do not move it, and a video stays in one piece.

    Attributes:
        share: The chance that a source goes to "val".
        pinned: The subsets of sources that were placed so that neither subset is empty. Stored, they keep their place.
    """

    share: float = VAL_SHARE
    pinned: dict[str, str] = field(default_factory=dict)

    def assign(self, names: Sequence[str]) -> dict[str, str]:
        """The subset of each name, "train" or "val"."""
        if len(names) == 1:
            self.pinned[names[0]] = "train"
        subsets = {name: self.pinned.get(name, "val" if _position(name) < self.share else "train") for name in names}
        for subset, nearest in (("train", max), ("val", min)):
            if self.share and len(names) > 1 and subset not in subsets.values():
                name = nearest([name for name in names if name not in self.pinned] or names, key=_position)
                subsets[name] = self.pinned[name] = subset
        return subsets


def _position(name: str) -> float:
    """Evenly spread over [0, 1)."""
    return int(digest(name)[:8], 16) / 16**8
