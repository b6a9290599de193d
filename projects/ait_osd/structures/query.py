"""What is searched for."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ait_osd.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor


class Origin(NamedTuple):
    """Where an example was taken from."""

    picture: str  # its `image_digest`
    box: tuple[float, ...] | None
    negative: bool


class ExampleSource(NamedTuple):
    """How an example was named, which tells one call from another. It is not saved with a query."""

    image: str  # a file's real path, or the digest of an image in memory
    box: tuple[float, ...] | None = None
    negative: bool = False


@dataclass(frozen=True, eq=False)
class Query:
    """One thing to look for: encoded examples of it, and of look-alikes that are not it."""

    name: str
    positives: tuple["Tensor", ...]
    negatives: tuple["Tensor", ...] = ()
    origins: tuple[Origin, ...] = ()
    sources: tuple[ExampleSource, ...] = ()

    def has_examples_of(self, other: "Query") -> bool:
        ours, theirs = self.positives + self.negatives, other.positives + other.negatives
        counts_agree = (len(self.positives), len(ours)) == (len(other.positives), len(theirs))
        return counts_agree and all(one.equal(another) for one, another in zip(ours, theirs, strict=True))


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
            known.sources + query.sources,
        )
    if not merged:
        raise InputError("Give at least one query.")
    for query in merged.values():
        if not query.positives:
            raise InputError(f"{query.name!r} has negative examples only. Give a positive one the same name.")
    return list(merged.values())
