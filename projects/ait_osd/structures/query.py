"""What is searched for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ait_osd.errors import InputError


class Origin(NamedTuple):
    """Where an example was taken from."""

    picture: str  # its `image_digest`
    box: tuple[float, ...] | None
    negative: bool


@dataclass(frozen=True, eq=False)
class Query:
    """One thing to look for: encoded examples of it, and of look-alikes that are not it."""

    name: str
    positives: tuple[Tensor, ...]
    negatives: tuple[Tensor, ...] = ()
    origins: tuple[Origin, ...] = ()


Queries = Query | Iterable[Query]


def merge_by_name(queries: Queries) -> list[Query]:
    """One query for each name, in order of first appearance."""
    merged: dict[str, Query] = {}
    for query in [queries] if isinstance(queries, Query) else queries:
        known = merged.get(query.name, Query(query.name, ()))
        merged[query.name] = Query(
            query.name,
            known.positives + query.positives,
            known.negatives + query.negatives,
            known.origins + query.origins,
        )
    if not merged:
        raise InputError("Give at least one query.")
    for query in merged.values():
        if not query.positives:
            raise InputError(f"{query.name!r} has negative examples only. Give a positive one the same name.")
    return list(merged.values())
