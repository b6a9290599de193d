"""`ait-osd detect`: images, folders and videos in; labels and drawn pictures out."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.labelling.options import LabelOptions
from .examples import FORM, check_examples, encode_examples, parse_example
from .model import add_model_options, add_options, check_model
from .startup import import_quickly


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="an image, a video, or a folder to search recursively")
    add("--query", action="append", required=True, metavar=FORM, help="an example, or a file of saved queries")
    add("--not", dest="negatives", action="append", default=[], metavar=FORM, help="a look-alike to leave out")
    add_model_options(parser)
    add_options(parser, fields(LabelOptions))
    add("--out", type=Path, metavar="DIR", help="where the results go (default: a new folder in runs/)")
    add("--overwrite", action="store_true", help="replace our results in DIR, even another call's or edited ones")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.labelling.job import Job
    from ait_osd.labelling.migration import command_call_v1

    options = LabelOptions(**{each.name: getattr(args, each.name) for each in fields(LabelOptions)})
    if not 0 <= (options.threshold or 0) <= 1:
        raise InputError(f"--threshold must lie between 0 and 1, not {options.threshold}.")
    positives, negatives = list(map(parse_example, args.query)), list(map(parse_example, args.negatives))
    check_model(args.model)
    examples, old_call = check_examples(positives, negatives), partial(command_call_v1, vars(args))
    files = [example.path for example in positives + negatives]
    job = Job(args.sources, args.model, examples, options, args.out, args.overwrite, old_call, files)

    import_quickly("ait_osd.labelling.running")
    from ait_osd import OneShotInferencer
    from ait_osd.labelling import running
    from ait_osd.models.utils import describe_device

    finder = OneShotInferencer(args.model, args.device)
    print(describe_device(finder.device), flush=True)
    summary = running.run(job, finder, encode_examples(finder, positives, negatives))
    if os.environ.get("RANK", "0") == "0":
        print(summary)
    return 1 if summary.skipped else 0
