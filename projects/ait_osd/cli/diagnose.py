"""`ait-osd diagnose`: draw what AIT or CoAE makes of one image and some queries."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.io.files import atomic
from .examples import FORM, check_examples, parse_example


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a checkpoint of AIT or CoAE")
    parser.add_argument("image", type=Path)
    parser.add_argument("--query", action="append", required=True, metavar=FORM, help="an example; may be repeated")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the two figures go")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    examples = list(map(parse_example, args.query))
    if any(example.is_saved for example in examples):
        raise InputError("The figures show the examples, so --query takes pictures here, not saved queries.")
    check_examples(examples, [])
    paths = [args.out / name for name in ("proposals.png", "translation.png")]
    if taken := [path for path in paths if path.exists()]:
        raise InputError(f"{taken[0]} exists. Choose another --out.")

    from ait_osd import OneShotInferencer
    from ait_osd.io.images.tensors import read_image
    from ait_osd.models.ait.diagnostics import proposal_figure, trace_pair, translation_figure
    from ait_osd.structures.query import Patch

    image, finder = read_image(args.image), OneShotInferencer(args.model)
    crops = [Patch(read_image(example.path), example.box).crop() for example in examples]
    traces = [trace_pair(finder.model, image, crop) for crop in crops]
    try:
        for path, figure in zip(paths, (proposal_figure, translation_figure), strict=True):
            with atomic(path, replace=False) as partial:
                figure(traces).savefig(partial, format="png")
    except OSError as error:
        raise InputError(f"Cannot write to {args.out}: {error.strerror}.") from error
    print(f"The figures are in {args.out}")
    return 0
