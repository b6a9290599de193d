"""The Python interface: encode an example once, then look for it in any number of images."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from math import inf
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
import torch
from mmengine.structures import InstanceData

from ait_osd.errors import InputError
from ait_osd.io.cache import open_cache
from ait_osd.io.files import digest, path_digest
from ait_osd.io.images.tensors import ImageSource, read_image
from ait_osd.io.labels.readers.any_format import read_labels
from ait_osd.io.saved_queries import Encoder, read_queries, write_queries
from ait_osd.models.base import OneShotDetector
from ait_osd.models.checkpoint import load_model
from ait_osd.models.utils import UnusableGPUError, pretrained_weights, select_device, weights_digest, with_fused_norms
from ait_osd.structures.boxes import check_box
from ait_osd.structures.detections import Detections
from ait_osd.structures.labels import Labels
from ait_osd.structures.options import SearchOptions
from ait_osd.structures.query import Origin, Patch, Queries, Query, merge_by_name
from .doubts import doubts
from .encoded import EncodedImage
from .given import further_objects, given_boxes, is_fully_labelled
from .learning import learn
from .predictor import TiledPredictor
from .segmenting import segment, tightened
from .templates import make_template


class OneShotInferencer:
    """Finds the objects that look like an example.

    Args:
        model: "default", a checkpoint from `tools/train.py`, or a config that needs none.
        device: "cpu", "cuda" or "cuda:N". The default is the GPU if there is one that works.
        cache: A folder for the feature cache, True for the usual one, or False for none.

    Attributes:
        identity: Differs between any two models that could give different results.
    """

    def __init__(
        self, model: str | PathLike = "default", device: str | None = None, cache: bool | str | PathLike = True
    ) -> None:
        self.device = select_device(device) if device else _best_device()
        self.source = fspath(model)
        self.model: Any = load_model("ait_osd::default.py" if model == "default" else model)
        if not isinstance(self.model, OneShotDetector):
            raise InputError(f"{model} holds a {type(self.model).__name__}, which is only a part of a detector.")
        weights = weights_digest(self.model)
        self.identity = digest(weights, self.model.built_from, pretrained_weights(self.model))
        name = self.model.encoder_identity() or f"{type(self.model).__name__} {weights[:12]}"
        self._encoder = Encoder(name, self.model.encoder_weights())
        self.model = with_fused_norms(self.model).to(self.device)
        self.cache = open_cache(cache) if self.model.cacheable else None
        self._example_views: dict[str, dict] = {}  # those of the latest example's picture, which the next may share

    @torch.no_grad()
    def encode(
        self, image: ImageSource, box: Sequence[float] | None = None, name: str | None = None, negative: bool = False
    ) -> Query:
        """Encode one example: the (x0, y0, x1, y1) `box` of `image`, or all of it.

        The name defaults to the file's stem. A `negative` example shows what that name is not.
        """
        picture = self.open_image(image)
        is_file = isinstance(image, str | PathLike)
        if box is not None:
            box = tuple(map(float, box))
            check_box(box, picture.size, image if is_file else "the image")
        name = name or (Path(str(image)).stem if is_file else "object")
        picture.encoder, picture.views = self.identity, self._example_views.get(picture.digest, {})
        self._example_views = {picture.digest: picture.views}
        encoded = (TiledPredictor(self.model, picture, None, self.device).encode_example(box).to(self.device),)
        origins = (Origin(picture.digest, box, negative, path_digest(str(image)) if is_file else ""),)
        if negative:
            return Query(name, (), encoded, origins)
        query = Query(name, encoded, (), origins)
        template = make_template(Patch(picture.read(), box).crop()) if self.doubts(query) else None
        return replace(query, templates=(template,)) if template else query

    def open_image(self, image: ImageSource, decode: bool = False) -> EncodedImage:
        """An image for a single `detect`, with no window read yet. Any thread may call this.

        Unless it has to `decode`, a file that the cache knows is decoded only if its pixels turn out to be needed.
        """
        if self.cache and isinstance(image, str | PathLike):
            return EncodedImage.of_file(image, self.cache, decode)
        return EncodedImage.of(read_image(image), cache=self.cache)

    @torch.no_grad()
    def encode_image(self, image: ImageSource, tile: int | None = None) -> EncodedImage:
        """Do the part of `detect` that does not depend on the queries, for an image that will be searched often."""
        encoded = self.open_image(
            image.clone() if isinstance(image, torch.Tensor) else image
        )  # the caller may reuse it
        encoded.encoder, encoded.tile = self.identity, SearchOptions(tile=tile).tile
        TiledPredictor(self.model, encoded, tile, self.device).encode()
        if isinstance(image, str | PathLike):
            encoded.keep_path_only(image)
        return encoded

    @torch.no_grad()
    def read_ahead(self, images: Sequence[EncodedImage], tile: int | None = None) -> None:
        """Start on several results of `open_image` at once, which is faster on a GPU. Give `detect` the same `tile`."""
        TiledPredictor.start_together([TiledPredictor(self.model, image, tile, self.device) for image in images])

    @torch.no_grad()
    def learn(self, labels: Labels | str | PathLike | Sequence[Labels], tile: int | None = None) -> list[Query]:
        """One query for each name in fully labelled images. Give `detect` the same `tile`.

        `labels` may be a COCO file, a YOLO `data.yaml` or a VOC folder, what `read_labels` made of one, or several.
        """
        labels = read_labels(labels) if isinstance(labels, str | PathLike) else labels
        return learn(
            self.model, self._open_to_keep, [labels] if isinstance(labels, Labels) else labels, tile, self.device
        )

    @torch.no_grad()
    def doubts(self, queries: Queries) -> list[str]:
        """A sentence for each example that seems to show no object, or something else than its name's others."""
        return list(doubts(self.model, [queries] if isinstance(queries, Query) else list(queries)))

    def save_queries(self, queries: Queries, path: str | PathLike) -> None:
        """Write encoded queries to a `.safetensors` file, for `load_queries` and the command's `--query`."""
        write_queries(path, merge_by_name(queries), self._encoder)

    def load_queries(self, path: str | PathLike) -> list[Query]:
        """Read what `save_queries` wrote. Queries that another model encoded are refused."""
        return read_queries(path, self._encoder, str(self.device))

    @torch.no_grad()
    def detect(self, image: ImageSource | EncodedImage, queries: Queries, *args: Any, **kwargs: Any) -> Detections:
        """Find the queries' objects in `image`. Queries that share a name are several examples of one thing.

        The further arguments are those of `SearchOptions`. An encoded image keeps its tiles unless `tile` is given.
        A box that was given in this very image comes first, as it was given and with the score 1, whatever the options.
        """
        options = SearchOptions(*args, **kwargs)
        merged = self.check(queries, options.masks)
        if not isinstance(image, EncodedImage):
            image = self.open_image(image, decode=True)  # `plot` may be called when the file is gone
        elif image.encoder not in (None, self.identity):
            raise InputError("This image was encoded by another model. Encode it again.")
        predictor = TiledPredictor(self.model, image, image.tile if options.tile is None else options.tile, self.device)
        chosen = zip(merged, options.thresholds([query.name for query in merged]), strict=True)
        matches = predictor.match(merged, [_threshold(image, query, value) for query, value in chosen])
        for label, (found, _) in enumerate(matches):
            found.labels = torch.full_like(found.scores, label, dtype=torch.long)
        found = InstanceData.cat([each.found for each in matches])
        found = found[found.scores.argsort(descending=True, stable=True)]

        boxes, scores, labels = (values.numpy() for values in (found.bboxes, found.scores, found.labels))
        given, negatives = given_boxes(image, merged), given_boxes(image, merged, negative=True)
        rows = further_objects(boxes, labels, given, negatives, options.multi_label)
        within_limit = _ranks([*given.class_ids, *labels[rows]])[len(given.class_ids) :] < options.max_detections
        rows, cut = rows[within_limit], rows[~within_limit]
        found = found[torch.from_numpy(rows)]
        masks = segment(predictor, merged, given, found, options.multi_label) if options.masks else None
        boxes = boxes[rows]
        if masks and self.model.masks_fit_better:
            is_learnt = np.array([bool(query.learnt) for query in merged])[labels[rows], None]  # with its own edges
            boxes = np.where(is_learnt, boxes, tightened(boxes, masks[len(given) :]))
        return replace(
            given,
            boxes=np.concatenate([given.boxes, boxes]),
            scores=np.concatenate([given.scores, scores[rows]]),
            class_ids=np.concatenate([given.class_ids, labels[rows]]),
            given=np.repeat([True, False], [len(given), len(rows)]),
            extra={key: np.pad(values, (0, len(rows))) for key, values in given.extra.items()},
            cropped_masks=masks,
            truncated=tuple(merged[label].name for label in np.unique(labels[cut])),
            best_rejected={
                query.name: score
                for query, (_, score) in zip(merged, matches, strict=True)
                if score and not is_fully_labelled(image, query)
            },
            load_image=image.without_views().read_pil,
        )

    def _open_to_keep(self, path: Path) -> EncodedImage:
        image = self.open_image(path)
        image.encoder = self.identity
        image.keep_path_only(path)
        return image

    def check(self, queries: Queries, masks: bool) -> list[Query]:
        """Raise if the model cannot answer these queries. Otherwise return one for each name."""
        merged = merge_by_name(queries)
        self.model.check_queries(merged)
        if masks:
            self.model.check_can_segment()
        return merged


def _threshold(image: EncodedImage, query: Query, chosen: float | None) -> float | None:
    if is_fully_labelled(image, query):
        return inf
    return query.threshold if chosen is None else chosen


def _ranks(labels: Iterable[int]) -> np.ndarray:
    """For each label, how many equal ones come before it."""
    counters: dict[int, count] = defaultdict(count)
    return np.array([next(counters[label]) for label in labels], int)


def _best_device() -> torch.device:
    """Unlike a training run, a search is practical on the CPU, so a GPU that cannot be used does not stop it."""
    try:
        return select_device()
    except UnusableGPUError as error:
        warn(f"Running on the CPU. {error}", stacklevel=3)
        return torch.device("cpu")
