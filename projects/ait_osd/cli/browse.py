"""`ait-osd browse`: draw the pairs that a config would train on, after all augmentation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ait_osd.errors import InputError
from .experiment import add_config_arguments, read_config


def configure(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="where they go (default: WORK_DIR/pairs)")
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many pairs to draw (default: 20)")
    parser.add_argument("--overwrite", action="store_true", help="also replace pairs that were edited")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.engine.browsing import draw_training_items
    from ait_osd.io.ledger import PROGRESS, Ledger, locked

    config = read_config(args)
    out = args.out or Path(args.work_dir or Path("work_dirs", Path(config.filename).stem), "pairs")
    own = "pair_*.jpg", PROGRESS
    if out.exists() and (not out.is_dir() or any(not any(map(file.match, own)) for file in out.iterdir())):
        raise InputError(f"{out} holds other files. Choose another --out.")
    try:
        with locked(out):
            ledger = Ledger(out, args.overwrite)
            ledger.compact()
            for number, picture in enumerate(draw_training_items(config, args.count)):
                with ledger.write(f"pair_{number:04d}.jpg") as staged:
                    picture.save(staged, "JPEG", quality=90)
            ledger.prune(ledger.wanted)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename or out}: {error.strerror}.") from error
    if ledger.blocked:
        raise InputError(next(iter(ledger.blocked.values())))
    print(f"The pairs are in {out}")
    return 0
