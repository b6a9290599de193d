"""`ait-osd export`: the default model as ONNX files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.io.files import atomic
from .model import check_model

_SIDES = range(32, 1921)  # a search scales a larger window down first


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="where to write encoder.onnx, example.onnx and matcher.onnx")
    add("--size", nargs=2, type=int, required=True, metavar=("WIDTH", "HEIGHT"), help="of the images, in pixels")
    add("--model", default="default", help="default, or a checkpoint that was fine-tuned from it")
    add("--int8", action="store_true", help="smaller and faster on a CPU, but only ONNX Runtime can run it")
    add("--overwrite", action="store_true", help="replace those files if they exist")
    parser.set_defaults(run=run)


def run(args: Namespace) -> int:
    if not all(side in _SIDES for side in args.size):
        raise InputError(f"--size takes sides from {_SIDES[0]} to {_SIDES[-1]} pixels. Scale the images to fit.")
    if not args.overwrite and (earlier := next(args.folder.glob("*.onnx"), None)):
        raise InputError(f"{earlier} exists. Choose another folder, or add --overwrite.")
    check_model(args.model)

    from ait_osd import OneShotInferencer
    from ait_osd.models.propose_match.default.export import export
    from ait_osd.models.utils.precision import has_onnx_runtime

    if not has_onnx_runtime():
        raise InputError("Exporting needs onnx, onnxscript and onnxruntime, which has no build for Python 3.15.")
    model = OneShotInferencer(args.model, "cpu", cache=False).model
    for name, graph in export(model, tuple(args.size), args.int8):
        path = args.folder / f"{name}.onnx"
        try:
            with atomic(path) as partial:
                partial.write_bytes(graph)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        print(f"Wrote {path}, {len(graph) / 1e6:.1f} MB", flush=True)
    return 0
