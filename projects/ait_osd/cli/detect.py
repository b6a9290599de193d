"""`ait-osd detect`: images, folders and videos in; labels and drawn pictures out."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.labelling.options import LabelOptions
from .examples import Examples, add_example_options
from .model import add_model_options, add_options, check_model, load_finder
from .startup import import_quickly
from .thresholds import parse_thresholds


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="an image, a video, or a folder to search recursively")
    add_example_options(parser)
    add_model_options(parser)
    add_options(parser, fields(LabelOptions))
    add("--out", type=Path, metavar="DIR", help="where the results go (default: a new folder in runs/)")
    add("--overwrite", action="store_true", help="replace our results in DIR, even another call's or edited ones")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.labelling.job import Job
    from ait_osd.labelling.migration import command_calls_v1

    args.threshold = parse_thresholds(args.threshold)
    options = LabelOptions(**{each.name: getattr(args, each.name) for each in fields(LabelOptions)})
    if not (args.query or args.examples):
        raise InputError("Say what to look for, with --query or --examples.")
    check_model(args.model)
    examples, old_calls = Examples(args, _folders(args.sources)), partial(command_calls_v1, vars(args))
    job = Job(args.sources, args.model, examples.origins, options, args.out, args.overwrite, old_calls, examples.files)

    import_quickly("ait_osd.labelling.running")
    from ait_osd.labelling import running
    from ait_osd.models.utils import describe_device

    finder = load_finder(args)
    print(describe_device(finder.device), flush=True)
    summary = running.run(job, finder, examples.encode(finder, options.tile))
    if os.environ.get("RANK", "0") == "0":
        print(summary)
    return 1 if summary.skipped else 0


def _folders(sources: Sequence[Path]) -> list[Path]:
    """Where labelled images may lie. Our own COCO files name theirs from the folder that holds all the sources."""
    if missing := [path for path in sources if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in sources]  # noqa: PTH100
    return list(map(Path, dict.fromkeys([os.path.commonpath(folders), *folders])))
