"""`ait-osd publish`: strip a checkpoint for a model hub. It uploads nothing."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("checkpoint", help="a file that tools/train.py wrote")
    parser.add_argument("folder", type=Path, help="where to write the model")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.models.publishing import publish

    path = publish(args.checkpoint, args.folder)
    print(f"Wrote {path}, {path.stat().st_size / 1e6:.1f} MB")
    return 0
