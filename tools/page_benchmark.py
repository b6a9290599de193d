#!/usr/bin/env python
"""Work the page in a browser: count the actions that label a field set, or time it on large folders."""

import shutil
from argparse import ArgumentParser
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from page.labeller import Labeller, actions_by_hand
from page.session import IDLE, NEWEST, seconds_until, session

from ait_osd import read_labels
from ait_osd.evaluation.scoring import Comparison, score

_SCROLL = """async () => {
    const [scroller, times] = [document.querySelector("#scroller"), []];
    while (times.push(await new Promise(requestAnimationFrame)) <= 300) scroller.scrollTop += 60;
    return times;
}"""


def label(data: Path, look: float) -> None:
    sets = [read_labels(data / name) for name in ("examples.json", "test.json")]
    truths = {file.path.name: found for each in sets for file in each.files for found, *_ in file.images}
    names = sets[0].classes
    with session(data / "images") as (page, address), TemporaryDirectory() as folder:
        page.goto(address)
        (user := Labeller(page, names, truths, look)).label_all()
        page.keyboard.press("d")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        download.value.save_as(path := Path(folder, "labels.json"))
        made = read_labels(path, [data / "images"]).files
    scores = score(Comparison(truths[file.path.name], found) for file in made for found, *_ in file.images)
    print(f"{len(truths)} photos, {sum(map(len, truths.values()))} objects")
    print("F1 of the download:", {name: round(each.f1, 3) for name, each in scores.items()})
    print(f"Actions: {user.actions.total()} {dict(user.actions)}")
    print(f"Actions to draw every box: {actions_by_hand(names, list(truths.values()))}")
    for what, times in user.seconds.items():
        print(f"{what}: median {median(times):.2f} s, longest {max(times):.2f} s, of {len(times)}")


def search(data: Path, folder: Path) -> None:
    """With the set's example images as done photos, each further one is finished as it comes."""
    with session(_filled(folder, data, 108), "--examples", data / "examples.json") as (page, address):
        page.goto(address)
        page.wait_for_selector(f"body:has({NEWEST}) {IDLE}")
        for _ in range(3):
            start = perf_counter()
            page.keyboard.press("Enter")
            first, every = (seconds_until(page, start, selector) for selector in (NEWEST, IDLE))
            print(f"Done, to the next photo: {first:.2f} s; to all: {every:.2f} s ({page.inner_text('#left')})")


def scroll(data: Path, folder: Path) -> None:
    """While the model searches them."""
    with session(_filled(folder, data, 10_000), "--examples", data / "examples.json") as (page, address):
        start = perf_counter()
        page.goto(address)
        print(f"To the first photo and thumbnails: {seconds_until(page, start, '#gallery img[src]'):.2f} s")
        page.wait_for_selector("#status:has-text('of 9,992')")
        print(f"To the whole list: {perf_counter() - start:.2f} s")
        frames = np.diff(page.evaluate(_SCROLL))
        print(f"A frame while scrolling: median {median(frames):.0f} ms, 95% under {np.percentile(frames, 95):.0f} ms")


def _filled(folder: Path, data: Path, count: int) -> Path:
    """With hard links to copies of the set's photos, which share their entries in the feature cache."""
    photos = sorted(shutil.copytree(data / "images", folder, dirs_exist_ok=True).iterdir())
    for index, photo in enumerate(islice(cycle(photos), count - len(photos))):
        (folder / f"more-{index:05}{photo.suffix}").hardlink_to(photo)
    return folder


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["label", "search", "scroll"])
    parser.add_argument("set", type=Path, help="a folder of the field benchmark, such as data/field/chess")
    parser.add_argument("--look", type=float, default=4, help="seconds before the user corrects a photo (default: 4)")
    args = parser.parse_args()
    if args.task == "label":
        label(args.set, args.look)
    else:
        with TemporaryDirectory() as temporary:
            {"search": search, "scroll": scroll}[args.task](args.set, Path(temporary))
