"""What a labelling run is asked to do. It needs no PyTorch, so that a wrong call fails at once."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ait_osd.errors import InputError
from ait_osd.io.files import digest
from ait_osd.io.labels import FORMATS, FRAMES
from ait_osd.structures.query import Origin
from .options import LabelOptions
from .output import PICTURES, QUERIES, OutputFolder
from .sources import find_sources


class Job:
    """Creating one checks all that can be checked without a model, and changes nothing.

    Only the same call may carry on in a folder that has results. The command and `label` make the same one.

    Args:
        model: As it was given to `OneShotInferencer`.
        examples: The origins of each name's examples.
        other_inputs: Files besides the sources that must not be overwritten.
        old_calls: Gives what release 0.1.0 may have stored for this call in a folder.
    """

    def __init__(
        self,
        sources: Sequence[Path],
        model: str,
        examples: Mapping[str, Sequence[Origin]],
        options: LabelOptions,
        out: Path | None,
        overwrite: bool,
        old_calls: Callable[[Path], Iterable[str]],
        other_inputs: Sequence[Path] = (),
    ) -> None:
        for name in examples if "voc" in options.formats else ():
            if re.search(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", name):
                raise InputError(f"The name {name!r} has a character that XML cannot hold. Choose another name.")
        options.thresholds(list(examples))
        self.options = options
        self.root, self.sources, self.unlisted = find_sources(sources)
        written = {
            QUERIES: True,
            PICTURES: options.draw,
            FRAMES: options.save_frames,
            FORMATS["coco"]: True,
            FORMATS["coco-polygons"]: options.masks,
        } | {FORMATS[name]: True for name in options.formats}
        results = [name for name, is_written in written.items() if is_written]
        inputs = [*(source.path for source in self.sources), *other_inputs]
        self.out = output_folder(
            out, call_digest(sources, model, examples, options), old_calls, results, inputs, overwrite
        )


def call_digest(
    sources: Sequence[Path], model: str, examples: Mapping[str, Sequence[Origin]], options: LabelOptions
) -> str:
    """A file is the same example after an edit, and so is a labelled image after an edit of its boxes."""
    places = [str(path.resolve() if path.exists() else path) for path in (Path(model), *sources)]
    named = {}
    for name, origins in examples.items():
        labelled = {origin.file or origin.picture for origin in origins if origin.complete}
        loose = ((origin.file or origin.picture, origin.box, origin.negative) for origin in origins)
        named[name] = sorted([*labelled, *(ascii(example) for example in loose if example[0] not in labelled)])
    return digest(places, named, options.deciding)


def output_folder(*arguments: Any) -> OutputFolder:
    try:
        return OutputFolder(*arguments)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Choose another --out.") from error
