"""`ait-osd browse`: draw the pairs that a config would train on, after all augmentation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ait_osd.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", help="a config file, or a shipped one as ait_osd::NAME")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder (default: work_dirs/CONFIG/pairs)")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many pairs to draw (default: 20)")
    parser.add_argument(
        "--cfg-options", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="override config values"
    )
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.engine.browsing import draw_training_items
    from ait_osd.registry import load_config

    config = load_config(args.config, args.cfg_options)
    out = args.out or Path("work_dirs", Path(config.filename).stem, "pairs")
    if out.exists() and (not out.is_dir() or any(not file.match("pair_*.jpg") for file in out.iterdir())):
        raise InputError(f"{out} holds other files. Choose another --out.")
    for number, picture in enumerate(draw_training_items(config, args.count)):
        out.mkdir(parents=True, exist_ok=True)
        picture.save(out / f"pair_{number:04d}.jpg", quality=90)
    print(f"The pairs are in {out}")
    return 0
