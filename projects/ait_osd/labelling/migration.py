"""Output folders that have no ledger. Their state has a seal for each export: a digest of its files' sizes and times.

Files under an unbroken seal are ours. Nothing shows whether the others have been changed, so they are recorded without
a checksum.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from ait_osd.io.files import checksum, digest, stamp
from ait_osd.io.ledger import Entry

_LAYOUTS = {
    "pictures": ["**/[!.]*.*"],
    "frames": ["**/[!.]*.jpg"],
    "yolo": ["data.yaml", "images/[!.]*.jpg", "labels/[!.]*.txt"],
    "voc": ["ImageSets/Main/all.txt", "JPEGImages/[!.]*.jpg", "Annotations/[!.]*.xml"],
}


def entries_from_seals(root: Path, results: Collection[str], seals: Mapping[str, str]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for name in results:
        place = root / name
        found = [file for pattern in _LAYOUTS[name] for file in place.glob(pattern)] if name in _LAYOUTS else [place]
        files = sorted(file for file in found if file.is_file())
        is_sealed = seals.get(name) == digest([(file.relative_to(place).as_posix(), stamp(file)) for file in files])
        entries |= {file.relative_to(root).as_posix(): Entry(checksum(file) if is_sealed else None) for file in files}
    return entries
