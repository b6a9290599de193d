"""Searching one image of any size: in tiles if it is large, and more closely for crowds and small objects."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import batched, groupby, islice
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor
from torchvision.transforms.v2.functional import resize

from ait_osd.models.base import OneShotDetector
from ait_osd.models.cached_encoder import CachedEncoder
from ait_osd.models.utils import fitted_size
from ait_osd.structures.boxes import box_overlaps
from ait_osd.structures.query import Patch, Query
from .batching import batch_size
from .encoded import EncodedImage, EncodedWindow
from .overlaps import merge_windows
from .scales import expected_side
from .templates import match_templates
from .tiling import Window, automatic_tile, pyramid, quarters

_SEAM = 0.02  # a box that comes this near to a cut, as a share of the tile, may go on beyond it
_LARGEST_VIEW = 2.5  # times the model's input: a window's pixels are scaled down to that, which bounds its masks
_SMALLEST_SHARE = 1 / 32  # of a window's side: a smaller object spans too few cells of a mask head's logits
_SMALL_OBJECT = 1 / 20  # of a window's side: smaller objects often lack a proposal, so its quarters are searched too
_SMALL_EXAMPLE = 1 / 12  # of a window's side: a smaller example that has no proposal may get one in a closer window


class Matches(NamedTuple):
    """Of one query."""

    found: InstanceData  # those above its threshold, best first, in the image's pixels and with their `window`
    best_rejected: float  # the highest score of the others, or 0


class TiledPredictor:
    """`tile` is the side of the smallest tiles: None leaves it to the image's size, and 0 makes a single pass."""

    def __init__(self, model: OneShotDetector, image: EncodedImage, tile: int | None, device: torch.device) -> None:
        self.model, self.device, self._image, self._may_split = model, device, image, tile != 0
        self._windows = pyramid(*image.size, automatic_tile(*image.size, model.input_size) if tile is None else tile)
        self._closest = {index for index, each in enumerate(self._windows) if _side(each) == _side(self._windows[-1])}

    def encode(self) -> None:
        """Read the windows that every search needs."""
        self._read([(self, window) for window in self._windows])

    @classmethod
    def start_together(cls, predictors: Sequence[TiledPredictor]) -> None:
        """Read each one's first batch of windows, in batches that may span images. They have one model and cache."""
        cls._read([(each, window) for each in predictors for window in each._windows[: batch_size(each.device)]])

    def match(self, queries: Sequence[Query], thresholds: Sequence[float | None]) -> list[Matches]:
        parts: list[list[InstanceData]] = [[] for _ in queries]
        rejected = [0.0] * len(queries)
        sides = [expected_side(query, self._image.size) for query in queries]
        pending = deque((index, list(range(len(queries)))) for index in range(len(self._windows)))
        while pending:
            index, asked = pending.popleft()
            view, closer = self._view(index, (later for later, _ in pending)), []
            for label, found in zip(asked, view.match(self.model, [queries[i] for i in asked]), strict=True):
                if self._is_crowded(found) or self._is_too_far(index, sides[label]):
                    closer.append(label)
                passes = found.accepted if thresholds[label] is None else found.scores >= thresholds[label]
                rejected[label] = max([rejected[label], *found.scores[~passes][:1].tolist()])
                parts[label].append(self._in_image(found[passes], view, index))
            if closer:
                pending.extend((part, closer) for part in self._split(view.window))
        for query, threshold, own in zip(queries, thresholds, parts, strict=True):
            if query.templates and threshold != inf and "proposal" not in own[0]:  # a mask head may need a proposal
                found = self._match_templates(query)
                own.append(found[found.scores >= (self.model.usual_threshold if threshold is None else threshold)])
        return list(map(Matches, map(_merged, parts), rejected, strict=True))

    def views_for(self, query: Query, objects: np.ndarray) -> Iterator[EncodedWindow]:
        """Those that a search for `query` reads, if it finds these objects."""
        side, pending = expected_side(query, self._image.size), deque(range(len(self._windows)))
        while pending:
            yield (view := self._view(index := pending.popleft(), pending))
            _, shown, _ = box_overlaps(objects, np.array(view.window))
            if (shown > 0.5).sum() >= self.model.capacity or self._is_too_far(index, side):
                pending.extend(self._split(view.window))

    def window_for(self, box: np.ndarray) -> int:
        """The index of the smallest window that holds `box` whole. A box that is tiny even there gets a closer one."""
        *_, window = self._windows_on(box, _SMALLEST_SHARE)
        if window not in self._windows:
            self._windows.append(window)
        return self._windows.index(window)

    def encode_example(self, box: Sequence[float] | None) -> Tensor:
        """A cacheable model takes it from the windows that a search reads, so that a photo's boxes share them."""
        if not self.model.cacheable:
            return self.model.encode_query([Patch(self._pixels, box)])[0]
        if box is not None and not self._covers_all(box):
            for view in map(self.view, self._windows_on(np.array(box), _SMALL_EXAMPLE)):
                seen = self.model.query_in_target(view.target, view.from_image(np.array(box)).tolist())
                if seen is not None:
                    rest = self._encoder.second_look(self._image.digest, box, lambda: self._pixels)
                    return torch.cat([seen, rest.to(seen)])
        return self._encoder.crop(self._image.digest, box, lambda: self._pixels)

    def view(self, window: Window) -> EncodedWindow:
        """Any window of the image: from memory, from the cache, or else from the model."""
        self._read([(self, window)])
        return self._image.views[window]

    def view_with_pixels(self, index: int) -> EncodedWindow:
        """A window's view as the model's `segment` needs it."""
        view = self._view(index)
        return replace(view, target=self.model.with_image(view.target, self._pixels_in(view.window)))

    def _match_templates(self, query: Query) -> InstanceData:
        """As a further pass over the whole image, so that its matches are merged with the model's."""
        boxes, scores = match_templates(self._pixels, query.templates)
        self._windows.append(self._windows[0])
        window = torch.full_like(scores, len(self._windows) - 1, dtype=torch.long)
        return InstanceData(
            bboxes=boxes, scores=scores, accepted=torch.ones_like(scores, dtype=torch.bool), window=window
        )

    def _windows_on(self, box: np.ndarray, share: float) -> Iterator[Window]:
        """The smallest window so far that holds `box`, then closer ones while it spans less than `share` of them."""
        yield (window := min((window for window in self._windows if self._holds(window, box)), key=_side))
        while _side(box) < share * _side(window) and self._has_more_detail(window):
            if not (closer := [part for part in quarters(window) if self._holds(part, box)]):
                return
            yield (window := closer[0])

    def _covers_all(self, box: Sequence[float]) -> bool:
        return max(box[:2]) < 1 and box[2] >= self._image.size[0] and box[3] >= self._image.size[1]

    def _holds(self, window: Window, box: np.ndarray) -> bool:
        """By the rule for detections: no cut comes near the box, and it does not fill half of a tile."""
        whole = self._windows[0]
        margins = (box - window) * [1, 1, -1, -1]
        is_clear = (margins >= _SEAM * _side(window)) | np.equal(window, whole)
        return window == whole or bool(is_clear.all() and _side(box) <= _side(window) / 2)

    def _has_more_detail(self, window: Window) -> bool:
        """Whether the model could see more in its quarters."""
        return _side(window) > self.model.input_size / 3

    def _split(self, window: Window) -> range:
        """Add its quarters, if the model could see more in them. Returns their indices."""
        start = len(self._windows)
        if self._may_split and self._has_more_detail(window):
            self._windows += quarters(window)
        return range(start, len(self._windows))

    def _is_too_far(self, index: int, side: float) -> bool:
        """Whether this is one of the pyramid's closest windows, and objects of that `side` are small even there."""
        return index in self._closest and side < _SMALL_OBJECT * _side(self._windows[index])

    def _is_crowded(self, found: InstanceData) -> bool:
        """In a crowd each object is doubtful, but calibrated scores still add up to about their number."""
        expected = found.scores.sum() if self.model.calibrated else 0
        return bool(max(found.accepted.sum(), expected) >= self.model.capacity)

    def _view(self, index: int, upcoming: Iterable[int] = ()) -> EncodedWindow:
        """If it has to be read, the `upcoming` windows fill its batch."""
        if (window := self._windows[index]) not in self._image.views:
            batch = index, *islice(upcoming, batch_size(self.device) - 1)
            self._read([(self, self._windows[each]) for each in batch])
        return self._image.views[window]

    @staticmethod
    def _read(windows: Sequence[tuple[TiledPredictor, Window]]) -> None:
        """Give each predictor's image these views, unless it has them."""
        new = [(each, cast(Window, tuple(map(int, at)))) for each, at in windows if at not in each._image.views]
        if not new:
            return
        first = new[0][0]
        targets = [
            target for batch in batched(new, batch_size(first.device), strict=False) for target in first._targets(batch)
        ]
        views = ((each, each._as_view(window, target)) for (each, window), target in zip(new, targets, strict=True))
        for predictor, own in groupby(views, itemgetter(0)):
            predictor._image.keep(view for _, view in own)

    def _targets(self, windows: Sequence[tuple[TiledPredictor, Window]]) -> list[Any]:
        pixels = [partial(each._pixels_in, window) for each, window in windows]
        if not self.model.cacheable:
            return [self.model.with_image(each, None) for each in self.model.encode_target([read() for read in pixels])]
        keys = (self._encoder.target_key(each._image.digest, at, max(each._size_seen(at))) for each, at in windows)
        return self._encoder.targets(keys, pixels)

    def _as_view(self, window: Window, target: Any) -> EncodedWindow:
        (x0, y0, x1, y1), (width, height) = window, self._size_seen(window)
        return EncodedWindow(window, target, ((x1 - x0) / width, (y1 - y0) / height))

    def _size_seen(self, window: Window) -> tuple[int, int]:
        """The (width, height) of the pixels that the model gets."""
        size, limit = (window[2] - window[0], window[3] - window[1]), round(_LARGEST_VIEW * self.model.input_size)
        return fitted_size(size, (limit, limit)) if max(size) > limit else size

    def _pixels_in(self, window: Window) -> Tensor:
        x0, y0, x1, y1 = window
        return resize(self._pixels[:, y0:y1, x0:x1], list(self._size_seen(window)[::-1]), antialias=True)

    @cached_property
    def _encoder(self) -> CachedEncoder:
        return CachedEncoder(self.model, self._image.cache)

    @cached_property
    def _pixels(self) -> Tensor:
        return self._image.read()

    def _in_image(self, found: InstanceData, view: EncodedWindow, index: int) -> InstanceData:
        """Move to the image's pixels. A tile leaves what it cuts, and what fills half of it, to other windows."""
        window, whole = found.bboxes.new_tensor([view.window, self._windows[0]])
        boxes = found.bboxes * window.new_tensor(view.scale * 2) + window[:2].repeat(2)
        found.bboxes = boxes.minimum(window[2:].repeat(2))
        found.accepted = torch.ones_like(found.accepted)
        found.window = torch.full_like(found.scores, index, dtype=torch.long)
        if index == 0:
            return found
        side = (window[2:] - window[:2]).max()
        cut = ((boxes - window).abs() < _SEAM * side) & (window != whole)
        return found[~cut.any(1) & ((boxes[:, 2:] - boxes[:, :2]).amax(1) <= side / 2)]


def _side(box: Window | np.ndarray) -> float:
    """The longer one."""
    return max(box[2] - box[0], box[3] - box[1])


def _merged(parts: Sequence[InstanceData]) -> InstanceData:
    if len(parts) == 1:
        return parts[0]
    found = InstanceData.cat(list(parts))
    found = found[found.scores.argsort(descending=True, stable=True)]
    keep = merge_windows(*(values.numpy() for values in (found.bboxes, found.scores, found.window)))
    return found[torch.from_numpy(keep)]
