"""The values of `--query` and `--not`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ait_osd.errors import InputError
from ait_osd.io.files import path_digest
from ait_osd.structures.query import Origin

if TYPE_CHECKING:
    from ait_osd import OneShotInferencer
    from ait_osd.structures.query import Query

FORM = "[NAME=]IMAGE[@X0,Y0,X1,Y1]"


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


def check_examples(
    positives: Sequence[ExampleArgument], negatives: Sequence[ExampleArgument]
) -> dict[str, list[Origin]]:
    """Raise for all that is wrong with the examples, without loading a model. Returns each name's origins."""
    from ait_osd.io.images.pil import image_size, read_pil
    from ait_osd.io.saved_queries import saved_origins
    from ait_osd.structures.boxes import check_box

    origins: dict[str, list[Origin]] = {}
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
        if example.name not in (None, *origins):
            raise InputError(f"--not names {example.name!r}, but no --query does. The names are: {', '.join(origins)}.")
        for name in [example.name] if example.name else origins:
            origins[name].append(example.origin(True))
    pictures = [example for example in (*positives, *negatives) if not example.is_saved]
    for example in pictures:
        if example.box:
            check_box(example.box, image_size(example.path), example.path)
    for path in {example.path for example in pictures}:
        read_pil(path)
    return origins


def encode_examples(
    finder: "OneShotInferencer", positives: Sequence[ExampleArgument], negatives: Sequence[ExampleArgument]
) -> list["Query"]:
    queries = []
    for example in positives:
        if example.is_saved:
            queries += [replace(query, name=example.name or query.name) for query in finder.load_queries(example.path)]
        else:
            queries.append(finder.encode(example.path, example.box, example.name))
    names = list(dict.fromkeys(query.name for query in queries))
    for example in negatives:  # one without a name counts against every name
        negative = finder.encode(example.path, example.box, negative=True)
        queries += [replace(negative, name=name) for name in ([example.name] if example.name else names)]
    return queries


def _is_file(path: str) -> bool:
    """A shell leaves the `~` after `NAME=` as it is."""
    return os.path.isfile(os.path.expanduser(path))  # noqa: PTH111, PTH113 (pathlib raises for a long or odd text)
