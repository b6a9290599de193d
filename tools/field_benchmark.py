#!/usr/bin/env python
"""Measure how a model improves from one crop to eight labelled images, outside everyday photos. See docs/field.md."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from field.corrections import CORRECTIONS, run_corrections
from field.report import corrections_table, curve, table
from field.sets import BCCD, EVALUATION, TEST_IMAGES, TRAINING, VOC, VOC_TUNE, load_set
from field.trials import PEER, TITLES, run_trials

from ait_osd import InputError, OneShotInferencer
from ait_osd.cli.model import add_model_options, check_model, load_finder
from ait_osd.io.files import atomic

PEER_CONFIG = str(Path(__file__).with_name("field") / "peer.py")
_GROUPS = {"evaluation": [*EVALUATION, BCCD, VOC], "training": [*TRAINING, VOC_TUNE]}


def parse(argv: Sequence[str] | None) -> Namespace:
    parser, sets = ArgumentParser(description=__doc__), [*_GROUPS, *chain(*_GROUPS.values())]
    add = parser.add_argument
    add("--sets", nargs="+", default=["evaluation"], choices=sets, metavar="SET", help=f"any of {', '.join(sets)}")
    add("--trials", nargs="+", default=TITLES, choices=TITLES, help="the columns to measure (default: all)")
    add("--corrections", action="store_true", help="also measure what one correction gains and loses")
    add("--no-peer", action="store_true", help="leave out OWL-ViT's image-guided detection")
    add(
        "--images",
        type=int,
        default=TEST_IMAGES,
        choices=range(1, TEST_IMAGES + 1),
        metavar="N",
        help="search each set's first N",
    )
    add("--data", type=Path, default=Path("data"), metavar="DIR", help="holds the sets (default: data)")
    add("--out", type=Path, default=Path("work_dirs/field"), metavar="DIR", help="default: work_dirs/field")
    add_model_options(parser)
    return parser.parse_args(argv)


def benchmark(args: Namespace) -> None:
    """Results are saved after each set, and what `results.json` already has is not measured again."""
    check_model(args.model)
    trials = [trial for trial in TITLES if trial in args.trials and not (trial == PEER and args.no_peer)]
    sets = {name: load_set(name, args.data) for group in args.sets for name in _GROUPS.get(group, [group])}

    @cache
    def finder(model: str) -> OneShotInferencer:
        return load_finder(Namespace(**vars(args) | {"model": model}))

    file, settings = args.out / "results.json", {"model": finder(args.model).identity, "images": args.images}
    stored = json.loads(file.read_bytes()) if file.exists() else {"settings": settings, "sets": {}}
    if stored.get("settings") != settings:
        raise InputError(f"{file} is of another model or number of images. Choose another --out.")

    def save() -> None:
        with atomic(file) as partial:
            partial.write_text(json.dumps(stored, indent=1))

    for name, data in sets.items():
        results, data = stored["sets"].setdefault(name, {}), data._replace(test=data.test[: args.images])
        for model, own in ((args.model, TITLES.keys() - {PEER}), (PEER_CONFIG, {PEER})):
            if left := [trial for trial in trials if trial in own and trial not in results]:
                print(f"{name}: {', '.join(left)}", file=sys.stderr, flush=True)
                results |= run_trials(finder(model), data, left)
                save()
        if args.corrections and CORRECTIONS not in results:
            results[CORRECTIONS] = run_corrections(finder(args.model), data)
            save()

    chosen = {name: stored["sets"][name] for name in sets}
    with atomic(args.out / "curve.png") as partial:
        curve(chosen, trials).savefig(partial, format="png", dpi=100)
    print(table(chosen, trials))
    if args.corrections:
        print(f"\n{corrections_table(chosen)}")


if __name__ == "__main__":
    try:
        benchmark(parse(None))
    except InputError as error:
        sys.exit(str(error))
