#!/usr/bin/env python
"""Write the trained tensors of a checkpoint in fp16, for projects/ait_osd/models/weights/."""

from argparse import ArgumentParser
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.models.publishing import ship

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("file", type=Path, help="the .safetensors file to write")
    parser.add_argument("--part", default="", help="the module that was trained, such as mask_head (default: all)")
    args = parser.parse_args()
    try:
        ship(args.checkpoint, args.file, args.part)
    except InputError as error:
        parser.exit(2, f"{error}\n")
