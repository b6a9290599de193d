"""`ait-osd evaluate`: labelled images in; figures for each name and pictures of the worst mistakes out."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from itertools import count
from os.path import lexists
from pathlib import Path

from ait_osd.structures.options import SearchOptions
from .examples import Examples, add_example_options, checked_labels
from .model import add_model_options, add_options, check_model, load_finder
from .startup import import_quickly
from .thresholds import parse_thresholds

_OPTIONS = [option for option in fields(SearchOptions) if option.name != "masks"]  # only boxes are scored


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Without --query and --examples, it cross-validates on LABELS."
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="the right answers: a COCO file, data.yaml or VOC folder")
    add("sources", nargs="*", type=Path, metavar="SOURCE", help="a folder with images that the labels came without")
    add_example_options(parser)
    add_model_options(parser)
    add_options(parser, _OPTIONS)
    add("--out", type=Path, metavar="DIR", help="where the results go (default: a new folder in runs/)")
    add("--overwrite", action="store_true", help="replace our results in DIR, even another call's or edited ones")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.labelling.evaluation_job import EvaluationJob

    args.threshold = parse_thresholds(args.threshold)
    options = {option.name: getattr(args, option.name) for option in _OPTIONS}
    check_model(args.model)
    labels, examples = checked_labels(args.labels, args.sources), Examples(args, args.sources)
    out = args.out or next(path for number in count(1) if not lexists(path := Path("runs", f"evaluate{number}")))
    inputs = [args.labels, *examples.files]
    job = EvaluationJob(labels, args.model, examples.origins, options, out, args.overwrite, inputs)

    import_quickly("ait_osd.labelling.evaluating")
    from ait_osd.labelling import evaluating
    from ait_osd.models.utils import describe_device

    finder = load_finder(args)
    print(describe_device(finder.device), flush=True)
    print(evaluating.run(job, finder, examples.encode(finder, args.tile)))
    return 0
