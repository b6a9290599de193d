"""What to look for: the values of `--examples`, `--query` and `--not`."""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ait_osd.errors import InputError
from ait_osd.io.files import path_digest
from ait_osd.io.labels import names_with_objects
from ait_osd.structures.query import Origin

if TYPE_CHECKING:
    from ait_osd import OneShotInferencer
    from ait_osd.structures.labels import Labels
    from ait_osd.structures.query import Query

FORM = "[NAME=]IMAGE[@X0,Y0,X1,Y1]"
_PREVIEW = 64  # pixels: at this size a JPEG is quick to decode


class ExampleArgument(NamedTuple):
    name: str | None
    path: Path
    box: tuple[float, ...] | None

    @property
    def is_saved(self) -> bool:
        """Whether it is a file of encoded queries, not a picture."""
        return self.path.suffix == ".safetensors"

    def origin(self, negative: bool) -> Origin:
        """Without the digest of its pixels."""
        return Origin("", self.box, negative, path_digest(self.path))

    def names_among(self, names: Iterable[str]) -> list[str]:
        """A negative example without a name counts against every name."""
        return [self.name] if self.name else list(names)


def parse_example(text: str) -> ExampleArgument:
    """Split `[NAME=]IMAGE[@X0,Y0,X1,Y1]`. A path may hold `=` and `@`: the longest one that exists wins."""
    splits = [(None, text), *((text[: match.start()], text[match.end() :]) for match in re.finditer("=", text))]
    for name, rest in splits:
        if _is_file(rest):
            return ExampleArgument(name or None, Path(rest).expanduser(), None)
        path, _, corners = rest.rpartition("@")
        if _is_file(path):
            if not re.fullmatch(r"-?\d+(\.\d+)?(, ?-?\d+(\.\d+)?){3}", corners):
                raise InputError(f"The box in {text!r} is not four numbers: X0,Y0,X1,Y1.")
            return ExampleArgument(name or None, Path(path).expanduser(), tuple(map(float, corners.split(","))))
    raise InputError(f"There is no image file in {text!r}. The form is {FORM}.")


def add_example_options(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument, action="append", default=[])
    add("--query", metavar=FORM, help="an example, or a file of saved queries")
    add("--not", dest="negatives", metavar=FORM, help="a look-alike to leave out")
    add("--examples", type=Path, metavar="LABELS", help="fully labelled images: a COCO file, data.yaml or VOC folder")


class Examples:
    """All the examples of a call, checked and ready to encode.

    Attributes:
        origins: Those of each name, labelled images first. They lack the pixels' digests and those images' boxes.
        files: All that the examples are read from.
    """

    def __init__(self, args: Namespace, folders: Sequence[Path]) -> None:
        self._positives, self._negatives = (list(map(parse_example, texts)) for texts in (args.query, args.negatives))
        self._labels = [checked_labels(path, folders) for path in args.examples]
        self.origins = check_examples(self._positives, self._negatives, self._labels)
        self.files = [example.path for example in self._positives + self._negatives]
        self.files += [*args.examples, *(file.path for labels in self._labels for file in labels.files)]

    def encode(self, finder: OneShotInferencer, tile: int | None) -> list[Query]:
        queries = finder.learn(self._labels, tile)
        for example in self._positives:
            if example.is_saved:
                saved = finder.load_queries(example.path)
                queries += [replace(query, name=example.name or query.name) for query in saved]
            else:
                queries.append(finder.encode(example.path, example.box, example.name))
        for example in self._negatives:
            negative = finder.encode(example.path, example.box, negative=True)
            queries += [replace(negative, name=name) for name in example.names_among(self.origins)]
        for doubt in finder.doubts(queries):
            print(doubt, file=sys.stderr)
        return queries


def check_examples(
    positives: Sequence[ExampleArgument], negatives: Sequence[ExampleArgument], labelled: Sequence[Labels] = ()
) -> dict[str, list[Origin]]:
    """Raise for all that is wrong with the examples, without loading a model. Returns each name's origins."""
    from ait_osd.io.saved_queries import saved_origins

    origins: dict[str, list[Origin]] = {}
    for labels in labelled:
        images = [Origin("", None, False, path_digest(file.path), complete=True) for file in labels.files]
        for name in names_with_objects(labels):
            origins.setdefault(name, []).extend(images)
    for example in positives:
        own = saved_origins(example.path) if example.is_saved else {example.path.stem: (example.origin(False),)}
        if example.is_saved and (example.box or (example.name and len(own) > 1)):
            raise InputError(
                f"{example.path} holds saved queries: it takes no box, and a NAME only if it has just one."
            )
        for name in own:
            origins.setdefault(example.name or name, []).extend(own[name])
    for example in negatives:
        if example.is_saved:
            raise InputError(f"--not takes a picture. Give {example.path} to --query: it holds its own negatives.")
        if not origins:
            raise InputError("--not needs a --query or --examples to go with.")
        if example.name not in (None, *origins):
            raise InputError(f"--not names {example.name!r}, but no example does. The names are: {', '.join(origins)}.")
        for name in example.names_among(origins):
            origins[name].append(example.origin(True))
    _check_pictures([example for example in (*positives, *negatives) if not example.is_saved])
    return origins


def checked_labels(path: Path, folders: Sequence[Path]) -> Labels:
    """Its images are decoded too, so that a damaged one stops the call now."""
    from ait_osd.io.images.pil import read_preview
    from ait_osd.io.labels.readers.any_format import read_labels

    labels = read_labels(path, folders)
    for file in labels.files:
        read_preview(file.path, _PREVIEW)
    return labels


def _check_pictures(examples: Sequence[ExampleArgument]) -> None:
    from ait_osd.io.images.pil import image_size, read_pil
    from ait_osd.structures.boxes import check_box

    for example in examples:
        if example.box:
            check_box(example.box, image_size(example.path), example.path)
    for path in {example.path for example in examples}:
        read_pil(path)


def _is_file(path: str) -> bool:
    """A shell leaves the `~` after `NAME=` as it is."""
    return os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113 (pathlib raises for a long or odd text)
