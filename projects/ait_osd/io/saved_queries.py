"""Encoded queries in a file: safetensors, whose header names the format's version, the model and the queries."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from ait_osd.errors import InputError
from ait_osd.structures.query import Origin, Query, Template
from .files import atomic

FORMAT_VERSION = 2
_KEY = "ait_osd_queries"


class Encoder(NamedTuple):
    """A detector's `encoder_identity` and `encoder_weights`."""

    name: str
    weights: list[str]

    def __str__(self) -> str:
        return f"{self.name} (weights {', '.join(self.weights)})" if self.weights else self.name


def saved_origins(path: str | PathLike) -> dict[str, tuple[Origin, ...]]:
    """Those of each name in a file, without loading PyTorch."""
    with _opened(path, "numpy") as (_, header):
        return {str(entry["name"]): _origins(entry) for entry in header["queries"]}


def read_queries(path: str | PathLike, encoder: Encoder, device: str) -> list[Query]:
    """Refuses what another `encoder` made. A file that does not state its weights is judged by the name alone."""
    with _opened(path, "pt") as (file, header):
        if (saved := Encoder(header["model"], header.get("weights", encoder.weights))) != encoder:
            raise InputError(
                f"{path} was encoded by {saved}, but this model is {encoder}. Use that model, or encode the "
                "example pictures again."
            )
        return [
            Query(
                str(entry["name"]),
                tuple(file.get_tensor(key).to(device) for key in entry["positives"]),
                tuple(file.get_tensor(key).to(device) for key in entry["negatives"]),
                _origins(entry),
                tuple(
                    {name: file.get_tensor(keys[name]).to(device) for name in keys} for keys in entry.get("learnt", ())
                ),
                None if entry.get("threshold") is None else float(entry["threshold"]),
                tuple(Template(file.get_tensor(key), tuple(size)) for key, size in entry.get("templates", ())),
            )
            for entry in header["queries"]
        ]


def write_queries(path: str | PathLike, queries: Sequence[Query], encoder: Encoder) -> None:
    from safetensors.torch import save

    tensors: dict[str, Any] = {}

    def store(tensor: Any) -> str:
        tensors[key := str(len(tensors))] = tensor.cpu().contiguous().clone()
        return key

    entries = [
        {
            "name": query.name,
            "origins": query.origins,
            "positives": list(map(store, query.positives)),
            "negatives": list(map(store, query.negatives)),
            "learnt": [{name: store(learnt[name]) for name in learnt} for learnt in query.learnt],
            "threshold": query.threshold,
            "templates": [(store(pixels), size) for pixels, size in query.templates],
        }
        for query in queries
    ]
    header = {"format_version": FORMAT_VERSION, "model": encoder.name, "weights": encoder.weights, "queries": entries}
    with atomic(Path(path)) as partial:
        partial.write_bytes(save(tensors, {_KEY: json.dumps(header)}))


def _origins(entry: dict) -> tuple[Origin, ...]:
    return tuple(Origin(picture, box and tuple(box), *rest) for picture, box, *rest in entry["origins"])


@contextmanager
def _opened(path: str | PathLike, framework: str) -> Iterator[tuple[Any, dict]]:
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist.")
    try:
        with safe_open(path, framework) as file:
            header = json.loads(file.metadata()[_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {header['format_version']}; this release reads {FORMAT_VERSION}. "
                    "Upgrade ait_osd."
                )
            yield file, header
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} holds no saved queries, or is cut short. Encode the pictures again.") from error
