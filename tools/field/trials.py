"""The ways to say what to look for, and one pass over a set's test images that scores them all."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ait_osd import Detections, OneShotInferencer
from ait_osd.evaluation.scoring import Comparison, Score, score
from ait_osd.io.images.tensors import read_image
from ait_osd.io.labels import names_with_objects
from ait_osd.labelling.evaluating import LOWEST_SCORE
from ait_osd.structures.query import Patch, Query
from .sets import FieldSet, truth_of

PEER = "peer"
IMAGES = {"images_1": 1, "images_3": 3, "images_8": 8}
TITLES = {
    PEER: "OWL-ViT, crop",
    "crop": "Crop",
    "box": "Box",
    "images_1": "1 image",
    "images_3": "3 images",
    "images_8": "8 images",
}


class _Search(NamedTuple):
    """Queries that are asked together. With `classes`, each query has a name of its own, and stands for that class."""

    trial: str
    queries: list[Query]
    classes: dict[str, str] | None = None


def run_trials(finder: OneShotInferencer, data: FieldSet, trials: Sequence[str]) -> dict[str, dict]:
    """Each trial's AP50 and F1 in percent, with those of each query or class. Each image is encoded once."""
    tile = 0 if PEER in trials else None  # transformers makes a single pass
    searches = [search for trial in trials for search in _searches(finder, data, trial)]
    comparisons: list[list[Comparison]] = [[] for _ in searches]
    for file in tqdm(data.test, unit="image", leave=False, disable=None):
        image = finder.encode_image(file.path, tile)
        for search, results in zip(searches, comparisons, strict=True):
            detect = partial(finder.detect, image, search.queries)
            truth = _per_query(truth_of(file), search.classes) if search.classes else truth_of(file)
            reported = detect(multi_label=bool(search.classes))
            results.append(Comparison(truth, reported, detect(threshold=LOWEST_SCORE, multi_label=True)))

    draws: dict[str, dict[str, list[Score]]] = {trial: defaultdict(list) for trial in trials}
    for search, results in zip(searches, comparisons, strict=True):
        for name, figures in score(results).items():
            if figures.objects:
                draws[search.trial][name].append(figures)
    return {trial: _means(draws[trial]) for trial in trials}


def _searches(finder: OneShotInferencer, data: FieldSet, trial: str) -> Iterator[_Search]:
    """The draws of n images take the examples in turn until each has been used, so that each class is."""
    if trial in IMAGES:
        files, count = list(data.examples.files), IMAGES[trial]
        for start in range(0, len(files), count):
            drawn = data.examples._replace(files=(files[start:] + files[:start])[:count])
            if names_with_objects(drawn):
                yield _Search(trial, finder.learn(drawn))
        return
    queries, classes = [], {}
    for number, (name, image, box) in enumerate(data.queries, 1):
        example = Patch(read_image(image), box)
        example = example if trial == "box" else Patch(example.crop())
        queries.append(finder.encode(*example, name=f"{name} #{number}"))
        classes[queries[-1].name] = name
    yield _Search(trial, queries, classes)


def _per_query(truth: Detections, classes: dict[str, str]) -> Detections:
    """Each object once for each query of its class."""
    class_ids, rows = np.nonzero(np.equal.outer(np.array([*classes.values()], object), np.array(truth.names, object)))
    return replace(truth[rows], classes=list(classes), class_ids=class_ids)


def _means(draws: dict[str, list[Score]]) -> dict:
    """Over each name's draws, and then over the names."""
    keys = "ap50", "f1", "best_f1"
    each = {name: {key: 100 * fmean(getattr(one, key) for one in draws[name]) for key in keys} for name in draws}
    return {key: fmean(figures[key] for figures in each.values()) for key in keys} | {"each": each}
