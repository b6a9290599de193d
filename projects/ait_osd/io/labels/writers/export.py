"""What every writer is given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ait_osd.io.files import check_unchanged, digest, shortened
from ait_osd.io.ledger import Ledger
from ait_osd.io.skipping import Skipped
from ait_osd.structures.labels import FileLabels, ImageLabels, Labels
from .split import Split

_UNFIT_FOR_IDS = r"[/\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]"


@dataclass
class Export:
    """`labels` on their way into the folder of a `ledger`. A file that fails is added to `skipped`, and left out."""

    labels: Labels
    ledger: Ledger
    split: Split = field(default_factory=Split)
    skipped: Skipped = field(default_factory=Skipped)
    save_frames: bool = False

    def files(self) -> list[FileLabels]:
        return [file for file in self.labels.files if file.name not in self.skipped]

    def images(self) -> Iterator[tuple[FileLabels, ImageLabels]]:
        return ((file, image) for file in self.files() for image in file.images)

    def skip_changed(self) -> None:
        """Labels must not be exported for a picture other than the one that they were made for."""
        for file in self.files():
            with self.skipped.on_failure(file, "export"):
                check_unchanged(file.path, file.stamp)

    def stem(self, file: FileLabels, image: ImageLabels) -> str:
        """An image's name in a data set that has no subfolders."""
        stems, taken = self._stems
        if image.frame is None:
            return stems[file.name]
        stem = f"{stems[file.name]}_frame{image.frame:06d}"
        while stem.casefold() in taken:
            stem += "_"
        return stem

    def subsets(self) -> dict[str, list[str]]:
        """The stems of the images in "train" and in "val"."""
        subsets: dict[str, list[str]] = {"train": [], "val": []}
        subset_of = self.split.assign([file.name for file in self.files()])
        for file, image in self.images():
            subsets[subset_of[file.name]].append(self.stem(file, image))
        return subsets

    @cached_property
    def _stems(self) -> tuple[dict[str, str], set[str]]:
        """Each file's stem, and all in lower case. Lists of ids are read line by line, and some disks ignore case."""
        stems, taken = {}, set[str]()
        for name in (file.name for file in self.labels.files):
            stem = shortened(re.sub(_UNFIT_FOR_IDS, "_", name.removesuffix(Path(name).suffix))).strip().lstrip(".")
            stems[name] = stem if stem and stem.casefold() not in taken else f"{stem}_{digest(name)[:8]}"
            taken.add(stems[name].casefold())
        return stems, taken
