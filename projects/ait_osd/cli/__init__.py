"""The `ait-osd` command. Heavy imports wait inside the functions, so that a wrong call fails at once."""

import argparse
import sys
from collections.abc import Sequence

from ait_osd import __version__
from ait_osd.errors import InputError
from . import average, browse, convert, detect, diagnose, evaluate, experiment, export, publish, serve


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 if some file was skipped, 2 for a wrong call and 130 after Ctrl-C."""
    parser = argparse.ArgumentParser(prog="ait-osd", description="Show one example, find every other one.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary, configure in (
        ("detect", "find a query's objects in images, folders and videos", detect.configure),
        ("evaluate", "score a search against labelled images, and draw its worst mistakes", evaluate.configure),
        ("serve", "label a folder of photos in a browser, starting from one box", serve.configure),
        ("export", "write the default model as ONNX files", export.configure),
        ("train", "train the model of a config", experiment.configure_train),
        ("test", "evaluate a checkpoint", experiment.configure_test),
        ("score", "evaluate the detections that `test --out` wrote", experiment.configure_score),
        ("browse", "draw the pairs that a config would train on", browse.configure),
        ("diagnose", "draw AIT's proposals and translated features", diagnose.configure),
        ("publish", "strip a checkpoint for a model hub", publish.configure),
        ("convert", "convert a checkpoint of mmengine's stock Runner", convert.configure),
        ("average", "average the results of several splits into one table", average.configure),
    ):
        configure(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except InputError as error:
        # From a loader's worker, the message arrives as the last line of a traceback.
        message = str(error).strip().splitlines()[-1].removeprefix("ait_osd.errors.InputError: ")
        print(f"ait-osd: {message}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        advice = " The same command carries on from here." if args.run is detect.run else ""
        print(f"ait-osd: interrupted.{advice}", file=sys.stderr)
        return 130
