#!/usr/bin/env python
"""AIT's ablation where the query matters: frozen features and fixed proposals, with only the relation trained.

Each finished trial is kept in the work folder, so the same command goes on after an interruption.
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean, stdev

from frozen_features.features import encode_splits
from frozen_features.trial import RELATIONS, evaluate, train

from ait_osd.errors import InputError
from ait_osd.io.files import atomic
from ait_osd.io.tables import markdown_table
from ait_osd.models.utils import describe_device, select_device
from ait_osd.registry import load_config

RATES = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
COLUMNS = [
    f"{protocol}, {group}" for protocol in ("published", "wrong_query", "all_images") for group in ("seen", "unseen")
]


def best_rate(score: Callable[[float], float], start: float = 3e-4) -> float:
    """Climb from `start` to a rate that scores higher than both of its neighbours."""
    index = RATES.index(start)
    best = max(RATES[max(index - 1, 0) : index + 2], key=lambda rate: (score(rate), rate == start))
    return start if best == start else best_rate(score, best)


def main(args: Namespace) -> None:
    print(describe_device(device := select_device(args.device)), flush=True)
    config = load_config(args.config, args.cfg_options)
    splits = cache(lambda: encode_splits(config, device, args.workers))
    path = args.work_dir / f"trials_{args.steps}_steps.json"
    trials = json.loads(path.read_text()) if path.exists() else {}

    def trial(name: str, rate: float, seed: int) -> dict:
        if (key := f"{name}, rate {rate:g}, seed {seed}") not in trials:
            head = train(config.model, name, splits()["train"], rate, args.steps, seed)
            trials[key] = {split: evaluate(head, splits()[split]) for split in ("val", "test")}
            print(key, {column: round(value, 1) for column, value in trials[key]["val"].items()}, flush=True)
            with atomic(path) as partial:
                partial.write_text(json.dumps(trials, indent=1))
        return trials[key]

    def row(name: str) -> list[str]:
        rate = best_rate(lambda rate: sum(trial(name, rate, 0)["val"][column] for column in COLUMNS[-2:]))
        results = [trial(name, rate, seed)["test"] for seed in range(3)]
        figures = ([result[column] for result in results] for column in COLUMNS)
        return [name, f"{rate:g}", *(f"{mean(each):.1f} ± {stdev(each):.1f}" for each in figures)]

    args.work_dir.mkdir(parents=True, exist_ok=True)
    print(markdown_table([["relation", "rate", *COLUMNS], *map(row, args.relations)]))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="ait_osd::ait_voc07.py", help="gives the backbone, the widths and the data")
    parser.add_argument("--cfg-options", nargs="+", default=[], metavar="KEY=VALUE", help="override config values")
    parser.add_argument("--relations", nargs="+", choices=list(RELATIONS), default=list(RELATIONS))
    parser.add_argument("--steps", type=int, default=800, help="of each trial (default: 800)")
    parser.add_argument("--workers", type=int, default=4, help="processes that read images (default: 4)")
    parser.add_argument("--device", help="cpu, cuda or cuda:N (default: the GPU if there is one)")
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ablation"), metavar="DIR")
    try:
        main(parser.parse_args())
    except InputError as error:
        parser.exit(2, f"{error}\n")
