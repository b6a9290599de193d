#!/usr/bin/env python
"""What the feature cache saves: the time and peak memory of `ait-osd detect` on new photos and on cached ones.

Every run has an example that the cache has not seen, so all have the same start, which a run on one photo measures.
"""

import os
import shutil
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmark import Cost, command

from ait_osd.io.files import is_image_file
from ait_osd.io.images.pil import read_pil

_NEW_PHOTOS, _FEW_CACHED = 10, 100
_runs = count()


def measure(photos: Sequence[Path], query: Path, images: int, options: Sequence[str]) -> None:
    """Print a row for each run, starting with an empty cache."""
    options = [*options, "--cache", mkdtemp(dir=".")]
    first, *others = photos
    start = _search([first], query, options)
    print("| Photos | CPU seconds | For each, in ms | Elapsed seconds | Peak GB |\n|---|---:|---:|---:|---:|")
    print(_row("1 new", start, ""))
    for state, number in (("new", len(others)), ("cached", _FEW_CACHED), ("cached", images)):
        cost = _search(list(islice(cycle(others), number)), query, options)
        each = 1000 * (cost.cpu_seconds - start.cpu_seconds) / (number - 1)
        is_noise = state == "cached" and number <= _FEW_CACHED  # that run is there for its memory
        print(_row(f"{number:,} {state}", cost, "" if is_noise else f"{each:.0f}"), flush=True)


def _search(photos: Sequence[Path], query: Path, options: Sequence[str]) -> Cost:
    """Search a folder of links to `photos`. The cache knows a photo by its content, so a repeated one is a hit."""
    (folder := Path("photos")).mkdir()
    for index, photo in enumerate(photos):
        (folder / f"{index}{photo.suffix}").symlink_to(photo)
    example = read_pil(query)
    example.crop((next(_runs), 0, *example.size)).save("query.png")
    cost = command("detect", str(folder), "--query", "query.png", "--out", "out", *options)
    for written in (folder, "out"):
        shutil.rmtree(written)
    return cost


def _row(name: str, cost: Cost, each: str) -> str:
    return f"| {name} | {cost.cpu_seconds:.1f} | {each} | {cost.seconds:.1f} | {cost.gigabytes:.2f} |"


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, epilog="Further options, such as --no-draw, go to the command.")
    parser.add_argument("folder", type=Path, help=f"its first {_NEW_PHOTOS + 1} photos are used")
    parser.add_argument("query", type=Path, help="a picture of the thing to look for")
    parser.add_argument("--images", type=int, default=10_000, help="in the last run (default: 10000)")
    args, further = parser.parse_known_args()
    files = sorted(filter(is_image_file, args.folder.absolute().glob("*")))[: _NEW_PHOTOS + 1]
    if len(files) <= _NEW_PHOTOS or args.images < 2:
        parser.error(f"it takes a folder of at least {_NEW_PHOTOS + 1} photos, and --images of at least 2")
    example_file = args.query.absolute()
    with TemporaryDirectory() as work_dir:
        os.chdir(work_dir)
        os.environ.pop("AIT_OSD_CACHE_GB", None)
        measure(files, example_file, args.images, further)
