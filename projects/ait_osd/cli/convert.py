"""`ait-osd convert`: make a checkpoint of mmengine's stock `Runner` usable."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="the config that it was trained with; the work folder has a copy")
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("out", type=Path, help="a new file")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.models.conversion import convert
    from ait_osd.registry import load_config

    convert(load_config(args.config), args.checkpoint, args.out)
    print(f"Wrote {args.out}")
    return 0
