"""From fully labelled images to queries: which images, examples and folds a model learns each name from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ait_osd.io.files import path_digest
from ait_osd.io.labels import names_with_objects
from ait_osd.models.base import LabelledWindow, OneShotDetector
from ait_osd.structures.boxes import box_overlaps
from ait_osd.structures.labels import Labels
from ait_osd.structures.query import Origin, Query
from .encoded import EncodedImage
from .predictor import TiledPredictor

MOST_IMAGES = 64  # that one name is learnt from
_MOST_EMPTY = 16  # of those, without that name, unless there is room for more
_EXAMPLES = 8
_PARTS = 4  # the folds of a single image
_WHOLE = 0.9  # the share of an object that a window has to show


class _Image(NamedTuple):
    """One name's labels in one file."""

    path: Path
    boxes: np.ndarray
    ignored: np.ndarray

    @property
    def objects(self) -> np.ndarray:
        return np.flatnonzero(~self.ignored)


def learn(
    model: OneShotDetector,
    open_image: Callable[[Path], EncodedImage],
    sets: Sequence[Labels],
    tile: int | None,
    device: torch.device,
) -> list[Query]:
    """One query for each name that has objects. A set says nothing of the names that it does not list."""
    opened = lru_cache(MOST_IMAGES)(open_image)
    pictures = {file.path: (opened(file.path).digest, path_digest(file.path)) for each in sets for file in each.files}
    queries = []
    for name in dict.fromkeys(name for labels in sets for name in names_with_objects(labels)):
        images = list(_images(sets, name))
        origins = [origin for image in images for origin in _origins(image, *pictures[image.path])]
        images = _chosen(images)
        predictors = [TiledPredictor(model, opened(image.path), tile, device) for image in images]
        queries.append(_learn(model, Query(name, (), (), tuple(origins)), images, predictors))
    return queries


def _learn(model: OneShotDetector, query: Query, images: list[_Image], predictors: list[TiledPredictor]) -> Query:
    folds = _folds(images)
    objects = [(index, row) for index, image in enumerate(images) for row in image.objects]
    examples = sorted(_spread(objects, _EXAMPLES), key=lambda at: folds[at[0]][at[1]])
    positives = tuple(predictors[index].encode_example(images[index].boxes[row].tolist()) for index, row in examples)
    query = replace(query, positives=positives)
    windows = (
        window
        for index, (image, predictor) in enumerate(zip(images, predictors, strict=True))
        for window in _windows(predictor, query, image, folds[index], _PARTS + index)
    )
    return model.learn(query, [int(folds[index][row]) for index, row in examples], windows)


def _windows(
    predictor: TiledPredictor, query: Query, image: _Image, folds: np.ndarray, fold: int
) -> Iterator[LabelledWindow]:
    """An object that a window cuts is neither right nor wrong there."""
    for view in predictor.views_for(query, image.boxes):
        _, shown, _ = box_overlaps(image.boxes, np.array(view.window))
        columns = view.from_image(image.boxes).astype(np.float32), image.ignored | (shown < _WHOLE), folds
        boxes, ignored, own_folds = (torch.from_numpy(values[shown > 0]) for values in columns)
        yield LabelledWindow(view.target, boxes, ignored, own_folds, fold)


def _images(sets: Sequence[Labels], name: str) -> Iterator[_Image]:
    for file in (file for labels in sets if name in labels.classes for file in labels.files):
        [(found, _, _)] = file.images
        own = found[found.class_ids == found.classes.index(name)]
        yield _Image(file.path, own.boxes, own.ignored)


def _origins(image: _Image, picture: str, file: str) -> Iterator[Origin]:
    for box, ignored in zip(image.boxes.tolist(), image.ignored.tolist(), strict=True):
        yield Origin(picture, tuple(box), False, file, ignored=ignored)
    yield Origin(picture, None, False, file, complete=True)


def _chosen(images: Sequence[_Image]) -> list[_Image]:
    holding, empty = ([image for image in images if bool(len(image.objects)) == holds] for holds in (True, False))
    holding = _spread(holding, MOST_IMAGES - min(len(empty), _MOST_EMPTY))
    return holding + _spread(empty, MOST_IMAGES - len(holding))


def _folds(images: Sequence[_Image]) -> list[np.ndarray]:
    """Each box's fold: that of its image or, if no other image has the name, that of its strip from left to right."""
    folds = [np.full(len(image.boxes), _PARTS + index) for index, image in enumerate(images)]
    if sum(len(image.objects) > 0 for image in images) == 1:
        ranks = images[0].boxes[:, ::2].sum(1).argsort().argsort()
        folds[0] = ranks * _PARTS // len(ranks)
    return folds


def _spread[T](items: Sequence[T], most: int) -> list[T]:
    """Evenly, from the first to the last."""
    return [items[round(index)] for index in np.linspace(0, len(items) - 1, min(most, len(items)))]
