"""Searching one image of any size: in tiles if it is large, and more closely wherever it is crowded."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor

from ait_osd.models.base import OneShotDetector
from ait_osd.models.utils import fit
from ait_osd.structures.query import Query
from .encoded import EncodedImage, EncodedWindow
from .overlaps import merge_windows
from .tiling import Window, automatic_tile, pyramid, quarters

_SEAM = 0.02  # a box that comes this near to a cut, as a share of the tile, may go on beyond it
_LARGEST_VIEW = 2.5  # times the model's input: a window's pixels are scaled down to that, which bounds its masks
_SMALLEST_SHARE = 1 / 32  # of a window's side: a smaller object spans too few cells of a mask head's logits


class TiledPredictor:
    """`tile` is the side of the smallest tiles: None leaves it to the image's size, and 0 makes a single pass."""

    def __init__(self, model: OneShotDetector, image: EncodedImage, tile: int | None) -> None:
        self.model, self._image, self._may_split = model, image, tile != 0
        self._windows = pyramid(*image.size, automatic_tile(*image.size, model.input_size) if tile is None else tile)

    def encode(self) -> None:
        """Read the windows that every search needs."""
        for index in range(len(self._windows)):
            self._view(index)

    def match(self, queries: Sequence[Query], thresholds: Sequence[float | None]) -> list[InstanceData]:
        """Each query's matches above its threshold, best first, in the image's pixels and with their `window`."""
        parts: list[list[InstanceData]] = [[] for _ in queries]
        pending = deque((index, list(range(len(queries)))) for index in range(len(self._windows)))
        while pending:
            index, asked = pending.popleft()
            view, crowded = self._view(index), []
            for label, found in zip(asked, view.match(self.model, [queries[i] for i in asked]), strict=True):
                if self._is_crowded(found):
                    crowded.append(label)
                found = found[found.accepted if thresholds[label] is None else found.scores >= thresholds[label]]
                parts[label].append(self._in_image(found, view, index))
            if crowded and self._may_split and self._has_more_detail(view.window):
                for window in quarters(view.window):
                    pending.append((len(self._windows), crowded))
                    self._windows.append(window)
        return list(map(_merged, parts))

    def window_for(self, box: np.ndarray) -> int:
        """The index of the smallest window that holds `box` whole. A box that is tiny even there gets a closer one."""
        window = min((window for window in self._windows if self._holds(window, box)), key=_side)
        while _side(box) < _SMALLEST_SHARE * _side(window) and self._has_more_detail(window):
            if not (closer := [part for part in quarters(window) if self._holds(part, box)]):
                break
            window = closer[0]
        if window not in self._windows:
            self._windows.append(window)
        return self._windows.index(window)

    def view_with_pixels(self, index: int) -> EncodedWindow:
        """A window's view as the model's `segment` needs it."""
        view = self._view(index)
        return replace(view, target=self.model.with_image(view.target, self._pixels_in(view.window)))

    def _holds(self, window: Window, box: np.ndarray) -> bool:
        """By the rule for detections: no cut comes near the box, and it does not fill half of a tile."""
        whole = self._windows[0]
        margins = (box - window) * [1, 1, -1, -1]
        is_clear = (margins >= _SEAM * _side(window)) | np.equal(window, whole)
        return window == whole or bool(is_clear.all() and _side(box) <= _side(window) / 2)

    def _has_more_detail(self, window: Window) -> bool:
        """Whether the model could see more in its quarters."""
        return _side(window) > self.model.input_size / 3

    def _is_crowded(self, found: InstanceData) -> bool:
        """In a crowd each object is doubtful, but calibrated scores still add up to about their number."""
        expected = found.scores.sum() if self.model.calibrated else 0
        return bool(max(found.accepted.sum(), expected) >= self.model.capacity)

    def _view(self, index: int) -> EncodedWindow:
        x0, y0, x1, y1 = window = self._windows[index]
        if window not in self._image.views:
            pixels = self._pixels_in(window)
            target = self.model.with_image(self.model.encode_target([pixels])[0], None)
            self._image.keep(EncodedWindow(window, target, ((x1 - x0) / pixels.shape[2], (y1 - y0) / pixels.shape[1])))
        return self._image.views[window]

    def _pixels_in(self, window: Window) -> Tensor:
        x0, y0, x1, y1 = window
        pixels, limit = self._pixels[:, y0:y1, x0:x1], round(_LARGEST_VIEW * self.model.input_size)
        return fit(pixels, (limit, limit)) if max(pixels.shape[1:]) > limit else pixels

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
    keep = merge_windows(*(values.cpu().numpy() for values in (found.bboxes, found.scores, found.window)))
    return found[torch.from_numpy(keep).to(found.scores.device)]
