"""`ait-osd detect`: images and folders in, `detections.json` and drawn pictures out."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ait_osd.cli.folders import OutputFolder, find_images
from ait_osd.errors import InputError

if TYPE_CHECKING:
    from ait_osd import OneShotInferencer
    from ait_osd.models import Query

_EXAMPLE = "[NAME=]IMAGE[@X0,Y0,X1,Y1]"


class ExampleArgument(NamedTuple):
    """The value of a `--query` or a `--not`."""

    name: str | None
    path: Path
    box: tuple[float, ...] | None


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sources", nargs="+", type=Path, metavar="SOURCE", help="an image, or a folder to search recursively")
    add("--query", action="append", required=True, metavar=_EXAMPLE, help="an example; several may share a NAME")
    add("--not", dest="negatives", action="append", default=[], metavar=_EXAMPLE, help="a look-alike to leave out")
    add("--model", default="default", help="default, a checkpoint, or a config that needs none")
    add("--threshold", type=_probability, metavar="T", help="the lowest score to report (default: the model decides)")
    add("--masks", action="store_true", help="also segment each object")
    add("--multi-label", action="store_true", help="score each name as if it were the only one")
    add("--max-detections", type=_count, default=100, metavar="N", help="for each image and name (default: 100)")
    add("--no-draw", action="store_true", help="write no pictures")
    add("--device", help="a PyTorch device (default: the GPU if there is one)")
    add("--out", type=Path, metavar="DIR", help="where the results go (default: a new folder in runs/)")
    add("--overwrite", action="store_true", help="replace the results that a different call left in DIR")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    positives, negatives = list(map(parse_example, args.query)), list(map(parse_example, args.negatives))
    names = list(dict.fromkeys(example.name or example.path.stem for example in positives))
    if strays := [example.name for example in negatives if example.name not in (None, *names)]:
        raise InputError(f"--not names {strays[0]!r}, but no --query does. The names are: {', '.join(names)}.")
    if args.model != "default" and "::" not in args.model and not Path(args.model).is_file():
        raise InputError(f"The model {args.model} does not exist.")
    files = find_images(args.sources)
    call = {key: value for key, value in vars(args).items() if key not in ("run", "out", "overwrite", "device")}
    inputs = [*files.values(), *(example.path for example in positives + negatives)]
    out = OutputFolder(args.out, call, inputs, args.overwrite)

    from tqdm import tqdm

    from ait_osd import OneShotInferencer
    from ait_osd.images import read_image
    from ait_osd.inference.export import CocoExport

    finder = OneShotInferencer(args.model, args.device)
    queries = _encode(finder, positives, negatives, names)
    export, counts, skipped = CocoExport(names), Counter[str](), 0
    for file_name, path in tqdm(files.items(), unit="image", disable=None):
        try:
            image = read_image(path)
        except InputError as error:
            tqdm.write(f"Skipped. {error}", file=sys.stderr)
            skipped += 1
            continue
        found = finder.detect(image, queries, args.threshold, args.masks, args.multi_label, args.max_detections)
        export.add(file_name, found)
        counts.update(found.names)
        if not args.no_draw:
            found.plot().save(out.picture(file_name), "JPEG", quality=90)
    out.finish(export.to_json())

    summary = ", ".join(f"{counts[name]} {name}" for name in names)
    print(f"Found {summary} in {len(files) - skipped} of {len(files)} images. The results are in {out.path}")
    return 1 if skipped else 0


def parse_example(text: str) -> ExampleArgument:
    """Split `[NAME=]IMAGE[@X0,Y0,X1,Y1]`. A path may hold `=` and `@`: the longest one that exists wins."""
    name, _, unnamed = text.partition("=")
    for label, rest in ((None, text), (name, unnamed)):
        if Path(rest).is_file():
            return ExampleArgument(label or None, Path(rest), None)
        path, _, corners = rest.rpartition("@")
        if Path(path).is_file():
            if not re.fullmatch(r"-?\d+(\.\d+)?(, ?-?\d+(\.\d+)?){3}", corners):
                raise InputError(f"The box in {text!r} is not four numbers: X0,Y0,X1,Y1.")
            return ExampleArgument(label or None, Path(path), tuple(map(float, corners.split(","))))
    raise InputError(f"There is no image file in {text!r}. The form is {_EXAMPLE}.")


def _encode(
    finder: "OneShotInferencer", positives: list[ExampleArgument], negatives: list[ExampleArgument], names: list[str]
) -> list["Query"]:
    queries = [finder.encode(example.path, example.box, example.name) for example in positives]
    for example in negatives:  # one without a name counts against every name
        negative = finder.encode(example.path, example.box, negative=True)
        queries += [replace(negative, name=name) for name in ([example.name] if example.name else names)]
    return queries


def _probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("must lie between 0 and 1")
    return float(text)


def _count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)
