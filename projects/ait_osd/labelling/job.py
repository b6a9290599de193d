"""What a labelling run is asked to do. It needs no PyTorch, so that a wrong call fails at once."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ait_osd.errors import InputError
from ait_osd.io.files import digest
from ait_osd.io.labels import FORMATS, FRAMES
from ait_osd.labelling.options import LabelOptions
from ait_osd.labelling.output import PICTURES, QUERIES, OutputFolder
from ait_osd.labelling.sources import find_sources
from ait_osd.structures.query import ExampleSource


class Job:
    """Creating one checks all that can be checked without a model, and changes nothing.

    Only the same call may carry on in a folder that has results. The command and `label` make the same one.

    Args:
        model: As it was given to `OneShotInferencer`.
        examples: Each example's name, and its `ExampleSource` if it has one.
        old_call: Gives what release 0.1.0 stored for this call in a folder.
    """

    def __init__(
        self,
        sources: Sequence[Path],
        model: str,
        examples: Sequence[tuple[str, ExampleSource | None]],
        options: LabelOptions,
        out: Path | None,
        overwrite: bool,
        old_call: Callable[[Path], str | None],
    ) -> None:
        names = list(dict.fromkeys(name for name, _ in examples))
        for name in names if "voc" in options.formats else ():
            if re.search(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", name):
                raise InputError(f"The name {name!r} has a character that XML cannot hold. Choose another name.")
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
        inputs = [source.path for source in self.sources] + [Path(source.image) for _, source in examples if source]
        places = [str(path.resolve() if path.exists() else path) for path in (Path(model), *sources)]
        call = digest(places, names, sorted({*map(ascii, examples)}), options.deciding)
        try:
            self.out = OutputFolder(out, call, old_call, results, inputs, overwrite)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}. Choose another --out.") from error
