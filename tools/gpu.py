#!/usr/bin/env python
"""All that needs a GPU: the device tests, the benchmark, and CoAE, AIT and AIT+ trained and evaluated at full size.

The work is done in parts of limited length. Run it again after any interruption, and it goes on from where it was.
"""

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gpu_run.report import write_report
from gpu_run.schedule import Schedule
from gpu_run.steps import plan

from ait_osd.errors import InputError
from ait_osd.models.utils.devices import describe_device, select_device


def main(args: Namespace) -> int:
    if args.seconds is not None and not 0 < args.seconds < 60 * args.minutes:
        raise InputError("A training with --seconds has to fit into one part. Give more --minutes, or fewer --seconds.")
    if args.rehearse:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    print(device := describe_device(select_device("cpu" if args.rehearse else "cuda")), flush=True)
    folder = (args.work_dir or Path("work_dirs", "gpu_rehearsal" if args.rehearse else "gpu")).absolute()
    settings = _settings(folder, args)
    schedule = Schedule([step for step in plan(folder, **settings) if re.search(args.only, step.name)], folder)
    try:
        schedule.run(60 * args.minutes, args.parts)
    finally:
        print(f"The report is {write_report(schedule, device, settings)}")
    return 1 if "failed" in map(schedule.status, schedule.steps) else 0


def _settings(folder: Path, args: Namespace) -> dict:
    """The first call's settings hold for the folder, so that all three models get the same training."""
    defaults = {"pairs": 4, "batch_size": 1} if args.rehearse else {"pairs": 20 * 3384, "batch_size": 8}
    given = {key: value for key in (*defaults, "rehearse", "seconds") if (value := getattr(args, key)) is not None}
    if not (path := folder / "settings.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(defaults | given))
    if (settings := json.loads(path.read_text())) | given != settings:
        raise InputError(f"{folder} was started with {settings}. Keep to that, or choose another --work-dir.")
    return settings


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, metavar="N", help="stop after this many parts (default: when all is done)")
    parser.add_argument("--minutes", type=float, default=8.5, help="the length of a part (default: 8.5)")
    parser.add_argument("--pairs", type=int, metavar="N", help="to train each model on (default: 20 epochs, 67,680)")
    parser.add_argument("--seconds", type=float, metavar="S", help="fit each model's schedule into this time")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the steps to run")
    parser.add_argument("--batch-size", type=int, metavar="N", help="pairs in a step (default: 8)")
    parser.add_argument("--rehearse", action="store_true", help="take every step on the CPU, with very little data")
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="(default: work_dirs/gpu)")
    try:
        sys.exit(main(parser.parse_args()))
    except InputError as error:
        parser.exit(2, f"{error}\n")
