"""The objects in one image, whether a model found them or a person labelled them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from PIL import Image

from .drawing import draw
from .masks import CroppedMask


@dataclass(frozen=True, eq=False)
class Detections:
    """N objects, best first, in pixels of the image as a person sees it. Index it like an array to choose some.

    Attributes:
        boxes: (N, 4) as (x0, y0, x1, y1).
        scores: (N,) in [0, 1].
        class_ids: (N,) indices into `classes`.
        given: (N,), True for a box that a person gave. It has exactly that person's coordinates.
        size: The image's (width, height).
        cropped_masks: Each object's mask, if there are any.
        extra: Further arrays with a row for each object, by name.
        truncated: The names of which more were found than `max_detections` let through.
        best_rejected: By name, the highest score that the threshold left out.
        load_image: Gives the image to draw on.
    """

    boxes: np.ndarray
    scores: np.ndarray
    class_ids: np.ndarray
    given: np.ndarray
    classes: Sequence[str]
    size: tuple[int, int]
    cropped_masks: list[CroppedMask] | None = field(default=None, repr=False)
    extra: dict[str, np.ndarray] = field(default_factory=dict)
    truncated: tuple[str, ...] = ()
    best_rejected: dict[str, float] = field(default_factory=dict)
    load_image: Callable[[], Image.Image] | None = field(default=None, repr=False)

    @classmethod
    def labelled(
        cls, boxes: Sequence, class_ids: Sequence[int], classes: Sequence[str], size: tuple[int, int], **extra: Any
    ) -> Detections:
        """Boxes that a person gave."""
        corners, ones = np.array(boxes, float).reshape(-1, 4), np.ones(len(boxes))
        return cls(corners, ones, np.array(class_ids, int), ones > 0, classes, size, extra=extra)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> Detections:
        rows = np.atleast_1d(np.arange(len(self))[index])
        arrays = {name: getattr(self, name)[rows] for name in ("boxes", "scores", "class_ids", "given")}
        masks = self.cropped_masks and [self.cropped_masks[row] for row in rows]
        return replace(self, **arrays, cropped_masks=masks, extra={key: self.extra[key][rows] for key in self.extra})

    @cached_property
    def names(self) -> list[str]:
        return [self.classes[class_id] for class_id in self.class_ids]

    @property
    def ignored(self) -> np.ndarray:
        """(N,), True for a crowd or a difficult object from a label file."""
        return self.extra.get("ignore", np.zeros(len(self), bool))

    def ignoring(self, rows: Sequence[int]) -> Detections:
        """With these `rows` as the ignored ones, if there are any."""
        return replace(self, extra=self.extra | {"ignore": np.isin(np.arange(len(self)), rows)}) if rows else self

    @cached_property
    def masks(self) -> np.ndarray | None:
        """(N, H, W) booleans, if there are any."""
        if self.cropped_masks is None:
            return None
        masks = np.zeros((len(self), *self.size[::-1]), bool)
        for canvas, mask in zip(masks, self.cropped_masks, strict=True):
            mask.paste_into(canvas)
        return masks

    def rows(self) -> Iterator[tuple[int, list[float], float, bool, CroppedMask | None]]:
        """Each object's class id, box, score, whether it was given, and its mask."""
        columns = (values.tolist() for values in (self.class_ids, self.boxes, self.scores, self.given))
        return zip(*columns, self.cropped_masks or repeat(None), strict=False)

    def rounded(self) -> Detections:
        """As it is stored: the model's boxes to a hundredth of a pixel, and scores to five places."""
        boxes = np.where(self.given[:, None], self.boxes, self.boxes.round(2))
        return replace(self, boxes=boxes, scores=self.scores.round(5))

    def plot(self, image: Image.Image | None = None) -> Image.Image:
        """Draw the boxes, names, scores and masks on a copy of `image`, or by default of the one that was searched."""
        if not (canvas := image.copy() if image else self.load_image and self.load_image()):
            raise ValueError("These detections have no image of their own. Give one to plot().")
        return draw(canvas, self.boxes, self.scores, self.names, self.cropped_masks)
