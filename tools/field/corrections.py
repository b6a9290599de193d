"""What one correction does to a search from one box: a missed object is added, or a false alarm marked."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from ait_osd import OneShotInferencer
from ait_osd.evaluation.scoring import Comparison, Mistake, false_alarms, misses, score
from ait_osd.inference.encoded import EncodedImage
from ait_osd.structures.labels import FileLabels
from ait_osd.structures.query import Query
from .sets import FieldSet, truth_of

CORRECTIONS = "corrections"
_DRAWS = 3  # of each kind, for each query


class _Outcome:
    """One search of all the test images."""

    def __init__(self, finder: OneShotInferencer, images: Sequence[tuple[FileLabels, EncodedImage]], *queries: Query):
        found = {file.path: Comparison(truth_of(file), finder.detect(image, queries)) for file, image in images}
        self.missed, self.wrong = (
            [(path, mistake) for path in found for mistake in kind(found[path])] for kind in (misses, false_alarms)
        )
        self.correct = score(found.values())[queries[0].name].objects - len(self.missed)


def run_corrections(finder: OneShotInferencer, data: FieldSet) -> list[dict]:
    """One case for each correction of each query that had any correct match to lose."""
    images = [(file, finder.encode_image(file.path)) for file in data.test]
    cases, draw = [], random.Random(0)
    for name, path, box in data.queries:
        query = finder.encode(path, box, name)
        before = _Outcome(finder, images, query)
        for negative, where, mistake in _corrections(before, draw) if before.correct else ():
            after = _Outcome(finder, images, query, finder.encode(where, mistake.box, name, negative))
            cases.append(
                {
                    "name": name,
                    "negative": negative,
                    "correct": [before.correct, after.correct],
                    "lost": len(_objects(after.missed) - _objects(before.missed)),
                    "false_alarms": [len(before.wrong), len(after.wrong)],
                }
            )
    return cases


def _corrections(outcome: _Outcome, draw: random.Random) -> Iterator[tuple[bool, Path, Mistake]]:
    for negative, mistakes in ((False, outcome.missed), (True, outcome.wrong)):
        for path, mistake in draw.sample(mistakes, min(_DRAWS, len(mistakes))):
            yield negative, path, mistake


def _objects(mistakes: Sequence[tuple[Path, Mistake]]) -> set[tuple]:
    return {(path, *mistake.box) for path, mistake in mistakes}
