"""What a model finds odd about a search's examples, in sentences for the person who gave them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from torch import Tensor

from ait_osd.io.images.tensors import size_in
from ait_osd.models.base import OneShotDetector
from ait_osd.structures.query import Origin, Query


def doubts(model: OneShotDetector, queries: Sequence[Query]) -> Iterator[str]:
    """The examples from labelled images serve for comparison only: `evaluate` shows their mistakes."""
    loose: dict[str, list[tuple[Tensor, Origin]]] = defaultdict(list)
    others: dict[str, list[Tensor]] = defaultdict(list)
    for query in queries:
        origins = [origin for origin in query.origins if not origin.negative]
        if any(origin.complete for origin in origins) or len(origins) != len(query.positives):
            others[query.name] += query.positives
        elif origins:
            loose[query.name] += zip(query.positives, origins, strict=True)
    for name, examples in loose.items():
        boxed = [origin.box not in (None, (0, 0, *size_in(origin.picture))) for _, origin in examples]
        verdicts = model.doubts(
            [example for example, _ in examples] + others[name], boxed + [False] * len(others[name])
        )
        for number, ((_, origin), verdict) in enumerate(zip(examples, verdicts, strict=False), 1):
            if verdict:
                box = " (box {:.0f},{:.0f},{:.0f},{:.0f})".format(*origin.box) if origin.box else ""
                yield f"Example {number} of {name!r}{box} {verdict}"
