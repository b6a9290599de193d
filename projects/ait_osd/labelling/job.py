"""Labelling folders and videos, from start to exports, in a way that can be interrupted and shared."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ait_osd import __version__
from ait_osd.errors import InputError
from ait_osd.io.files import digest
from ait_osd.labelling.output import FRAMES, PICTURES, QUERIES, OutputFolder
from ait_osd.labelling.sources import find_sources
from ait_osd.structures.options import FORMATS, Options

if TYPE_CHECKING:
    from ait_osd.inference.inferencer import OneShotInferencer
    from ait_osd.labelling.summary import Summary
    from ait_osd.structures.query import Queries


def label(
    finder: "OneShotInferencer",
    sources: str | PathLike | Sequence[str | PathLike],
    queries: "Queries",
    out: str | PathLike | None = None,
    overwrite: bool = False,
    **options: Any,
) -> "Summary":
    """Do what `ait-osd detect` does. `options` are the fields of `Options`."""
    paths = [Path(sources)] if isinstance(sources, str | PathLike) else list(map(Path, sources))
    settings = Options(**options)
    merged = finder.check(queries, settings.masks)
    # The digest is stored with the results. Options that only shape the exports are no part of it.
    deciding = tuple(value for key, value in asdict(replace(settings, formats=())).items() if key != "val_share")
    call = digest(Path.cwd(), paths, deciding, _fingerprint(finder, merged))
    names = [query.name for query in merged]
    return Job(paths, names, settings, Path(out) if out else None, call, overwrite).run(finder, merged)


class Job:
    """Creating one checks all that can be checked without a model, and changes nothing.

    Args:
        call: A digest of what was asked. Only the same call may carry on in a folder that has results.
        other_inputs: Files besides the sources that must not be overwritten.
    """

    def __init__(
        self,
        sources: Sequence[Path],
        names: Sequence[str],
        options: Options,
        out: Path | None,
        call: str,
        overwrite: bool,
        other_inputs: Sequence[Path] = (),
    ) -> None:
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
        inputs = [*(source.path for source in self.sources), *other_inputs]
        try:
            self.out = OutputFolder(out, call, results, inputs, overwrite)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}. Choose another --out.") from error

    def run(self, finder: "OneShotInferencer", queries: "Queries") -> "Summary":
        from ait_osd.labelling.running import run

        merged = finder.check(queries, self.options.masks)
        try:
            return run(self, finder, merged, _fingerprint(finder, merged))
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.out.path}: {error.strerror or error}. Mend that and repeat the call to carry "
                "on, or choose another --out."
            ) from error


def _fingerprint(finder: "OneShotInferencer", queries: Sequence[Any]) -> str:
    return digest(__version__, finder.identity, [(query.name, query.origins) for query in queries])
