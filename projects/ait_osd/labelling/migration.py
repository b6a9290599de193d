"""Output folders of release 0.1.0, which names a call in other ways and keeps no ledger.

Their state has a seal for each export: a digest of its files' sizes and times. Files under an unbroken seal are ours.
Nothing shows whether the others have been changed, so they are recorded without a checksum.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from operator import eq
from pathlib import Path
from typing import Any

from ait_osd.io.files import checksum, digest, stamp
from ait_osd.io.ledger import PROGRESS, Entry
from ait_osd.structures.options import SearchOptions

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


def command_calls_v1(arguments: dict[str, Any], folder: Path) -> Iterator[str]:
    """From the parsed `arguments` of `ait-osd detect`. That release had no `--examples`."""
    keys = ["sources", "query", "negatives", "model", "threshold", "masks", "multi_label", "max_detections", "no_draw"]
    keys += [key for key, usual in (("tile", None), ("every", 1), ("save_frames", False)) if arguments[key] != usual]
    for limit in () if arguments.get("examples") else _limits_v1(arguments["max_detections"]):
        values = arguments | {"no_draw": not arguments["draw"], "max_detections": limit}
        yield digest(Path.cwd(), {key: values[key] for key in keys})


def label_calls_v1(
    paths: list[Path], options: Any, queries: Sequence[Any], load: Callable, folder: Path
) -> Iterator[str]:
    """It holds a digest of that release's model and queries. So these are compared with the folder's saved ones."""
    if isinstance(options.threshold, Mapping):
        return
    with suppress(OSError, ValueError, KeyError):
        both = load(folder / "queries.safetensors"), queries
        if eq(*([(query.name, [origin[:3] for origin in query.origins]) for query in each] for each in both)):
            fingerprint = json.loads((folder / PROGRESS / "state.json").read_bytes())["fingerprint"]
            for limit in _limits_v1(options.max_detections):
                values = astuple(replace(options, formats=(), max_detections=limit))[:9]
                yield digest(Path.cwd(), paths, values, fingerprint)


def _limits_v1(limit: int) -> list[int]:
    """Today's default may have been given, or left out, which then meant 100."""
    return [limit, 100] if limit == SearchOptions.max_detections else [limit]
