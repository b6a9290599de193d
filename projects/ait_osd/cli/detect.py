"""`ait-osd detect`: images, folders and videos in; labels and drawn pictures out."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path

from ait_osd.cli.examples import FORM, check_examples, encode_examples, parse_example
from ait_osd.cli.model import add_model_options, check_model, load_finder
from ait_osd.cli.startup import import_quickly
from ait_osd.io.files import digest
from ait_osd.structures.options import FORMATS, Options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="an image, a video, or a folder to search recursively")
    add("--query", action="append", required=True, metavar=FORM, help="an example, or a file of saved queries")
    add("--not", dest="negatives", action="append", default=[], metavar=FORM, help="a look-alike to leave out")
    add_model_options(parser)
    add("--threshold", type=_probability, metavar="T", help="the lowest score to report (default: the model decides)")
    add("--masks", action="store_true", help="also segment each object")
    add("--multi-label", action="store_true", help="score each name as if it were the only one")
    add("--max-detections", type=int, default=100, metavar="N", help="for each image and name (default: 100)")
    add("--format", dest="formats", action="append", default=[], choices=FORMATS, help="an export to write as well")
    add("--val-share", type=float, default=Options.val_share, metavar="S", help="for YOLO and VOC (default: 0.2)")
    add("--no-draw", action="store_true", help="write no drawn pictures or videos")
    add("--every", type=int, default=1, metavar="N", help="search every Nth frame of a video (default: 1)")
    add("--save-frames", action="store_true", help="write those frames as pictures")
    add("--out", type=Path, metavar="DIR", help="where the results go (default: a new folder in runs/)")
    add("--overwrite", action="store_true", help="replace our results in DIR, even another call's or edited ones")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    from ait_osd.labelling.job import Job

    options = Options(
        draw=not args.no_draw, **{f.name: getattr(args, f.name) for f in fields(Options) if f.name in args}
    )
    positives, negatives = list(map(parse_example, args.query)), list(map(parse_example, args.negatives))
    check_model(args.model)
    names = check_examples(positives, negatives)
    examples = [example.path for example in positives + negatives]
    job = Job(args.sources, names, options, args.out, _call(args), args.overwrite, examples)

    import_quickly("ait_osd.inference")
    finder = load_finder(args)
    summary = job.run(finder, encode_examples(finder, positives, negatives))
    if os.environ.get("RANK", "0") == "0":
        print(summary)
    return 1 if summary.skipped else 0


def _call(args: Namespace) -> str:
    """A digest of what decides the results. It is stored with them, so an option at its default must not change it."""
    always = "sources", "query", "negatives", "model", "threshold", "masks", "multi_label", "max_detections", "no_draw"
    chosen = [key for key in ("tile", "every", "save_frames") if getattr(args, key) != getattr(Options, key)]
    return digest(Path.cwd(), {key: getattr(args, key) for key in (*always, *chosen)})


def _probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("must lie between 0 and 1")
    return float(text)
