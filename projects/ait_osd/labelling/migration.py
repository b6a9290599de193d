"""Output folders of release 0.1.0, which names a call in other ways and keeps no ledger.

Their state has a seal for each export: a digest of its files' sizes and times. Files under an unbroken seal are ours.
Nothing shows whether the others have been changed, so they are recorded without a checksum.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from operator import eq
from pathlib import Path
from typing import Any

from ait_osd.io.files import checksum, digest, stamp
from ait_osd.io.ledger import PROGRESS, Entry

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


def command_call_v1(arguments: dict[str, Any], folder: Path) -> str | None:
    """From the parsed `arguments` of `ait-osd detect`. That release had no `--examples`."""
    if arguments.get("examples"):
        return None
    keys = ["sources", "query", "negatives", "model", "threshold", "masks", "multi_label", "max_detections", "no_draw"]
    keys += [key for key, usual in (("tile", None), ("every", 1), ("save_frames", False)) if arguments[key] != usual]
    return digest(Path.cwd(), {key: (arguments | {"no_draw": not arguments["draw"]})[key] for key in keys})


def label_call_v1(paths: list[Path], options: Any, queries: Sequence[Any], load: Callable, folder: Path) -> str | None:
    """It holds a digest of that release's model and queries. So these are compared with the folder's saved ones."""
    if isinstance(options.threshold, Mapping):
        return None
    with suppress(OSError, ValueError, KeyError):
        both = load(folder / "queries.safetensors"), queries
        if eq(*([(query.name, [origin[:3] for origin in query.origins]) for query in each] for each in both)):
            fingerprint = json.loads((folder / PROGRESS / "state.json").read_bytes())["fingerprint"]
            return digest(Path.cwd(), paths, astuple(replace(options, formats=()))[:9], fingerprint)
    return None
