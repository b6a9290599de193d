#!/usr/bin/env python
"""Run the default model on scikit-image's sample photos. Any arguments are passed on to `ait-osd detect`."""

import shlex
import sys
from pathlib import Path

from PIL import Image
from skimage import data

from ait_osd.cli import main
from ait_osd.io.files import atomic

FOLDER = Path("runs/demo")


def write_samples() -> None:
    """The coin is one of those in its photo, and the motorcycle is from another view. No photo shows a cat."""
    left, right, _ = data.stereo_motorcycle()
    coins = Image.fromarray(data.coins())
    pictures = {
        "photos/coins.png": coins.resize((768, 606)),
        "photos/coffee.png": Image.fromarray(data.coffee()),
        "photos/garage.png": Image.fromarray(right),
        "coin.png": coins.crop((303, 14, 367, 75)),
        "motorcycle.png": Image.fromarray(left).crop((110, 70, 700, 460)),
        "cat.png": Image.fromarray(data.chelsea()),
    }
    for name, picture in pictures.items():
        if not (FOLDER / name).exists():
            with atomic(FOLDER / name, replace=False) as partial:
                picture.save(partial, "PNG")


if __name__ == "__main__":
    write_samples()
    queries = [part for name in ("coin", "motorcycle", "cat") for part in ("--query", f"{FOLDER}/{name}.png")]
    call = ["detect", f"{FOLDER}/photos", *queries, "--masks", "--out", f"{FOLDER}/out", *sys.argv[1:]]
    print("ait-osd", shlex.join(call))
    if (status := main(call)) == 0:
        print(f"The pictures are in {FOLDER}/out/pictures")
    sys.exit(status)
