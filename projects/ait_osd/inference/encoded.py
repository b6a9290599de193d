"""An image as the model has read it, window by window."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.structures import InstanceData
from PIL import Image
from torch import Tensor

from ait_osd.errors import InputError
from ait_osd.io.cache import FeatureCache
from ait_osd.io.images.tensors import identify, image_digest, read_image, size_in, to_pil
from ait_osd.models.base import OneShotDetector
from ait_osd.structures.query import Query
from .tiling import Window


@dataclass
class EncodedWindow:
    """An encoded window. The point p of the pixels that the model saw lies at p x `scale` + `corner` in the image."""

    window: Window
    target: Any
    scale: tuple[float, float]
    _asked: Sequence[Query] = ()
    _answers: Sequence[InstanceData] = ()

    def match(self, model: OneShotDetector, queries: Sequence[Query]) -> Sequence[InstanceData]:
        """On the CPU, where small steps are quicker. The latest answer is kept, for other thresholds or options."""
        if len(queries) != len(self._asked) or not all(map(Query.equals, queries, self._asked, strict=True)):
            self._asked, self._answers = queries, [found.cpu() for found in model.match(self.target, queries)]
        return self._answers

    @property
    def corner(self) -> tuple[int, int]:
        return self.window[:2]

    def from_image(self, boxes: np.ndarray) -> np.ndarray:
        """(N, 4) boxes of the image, in the pixels that the model saw."""
        return (boxes - self.corner * 2) / (self.scale * 2)


@dataclass(eq=False)
class EncodedImage:
    """What `OneShotInferencer.encode_image` returns. Of a file it keeps the path in place of the pixels.

    Attributes:
        size: (width, height).
        encoder: The `identity` of the inferencer that made it. Without one, it serves a single search, and keeps only
            the latest batch of views, so that memory does not grow with the number of tiles.
        tile: The `tile` that it was encoded with, which a search uses unless it is given another.
        cache: Where its windows are looked for before they are encoded, and kept afterwards.
    """

    source: Tensor | Path = field(repr=False)
    size: tuple[int, int]
    encoder: str | None = None
    views: dict[Window, EncodedWindow] = field(default_factory=dict, repr=False)
    tile: int | None = None
    cache: FeatureCache | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, pixels: Tensor, encoder: str | None = None, tile: int | None = None, cache: FeatureCache | None = None
    ) -> EncodedImage:
        """With no window read yet."""
        return cls(pixels, (pixels.shape[2], pixels.shape[1]), encoder, tile=tile, cache=cache)

    @classmethod
    def of_file(cls, path: str | PathLike, cache: FeatureCache, decode: bool) -> EncodedImage:
        """Unless it has to `decode`, a file that the cache knows is decoded only when its pixels are asked for."""
        picture, pixels = identify(path, cache)
        image = cls(Path(path).absolute() if pixels is None else pixels, size_in(picture), cache=cache)
        image.digest = picture
        if decode:
            image.source = image.read()
        return image

    @cached_property
    def digest(self) -> str:
        return image_digest(read_image(self.source))

    @property
    def nbytes(self) -> int:
        """The memory that it holds. That grows when a search looks more closely at a crowd."""
        storages = [tensor.untyped_storage() for tensor in _tensors([self.source, self.views])]
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())

    def shows(self, picture: str) -> bool:
        """Whether `picture` is its `image_digest`. That starts with the size, which is cheaper to compare."""
        return picture.startswith("{}x{}:".format(*self.size)) and picture == self.digest

    def read(self) -> Tensor:
        pixels = read_image(self.source)
        if pixels is not self.source and image_digest(pixels) != self.digest:
            raise InputError(f"{self.source} has changed since it was encoded. Encode it again.")
        return pixels

    def read_pil(self) -> Image.Image:
        return to_pil(self.read())

    def keep_path_only(self, path: str | PathLike) -> None:
        """Let go of the pixels, which are those of this file. Their digest has to be taken first."""
        self.digest, self.source = self.digest, Path(path).absolute()

    def without_views(self) -> EncodedImage:
        bare = copy(self)
        bare.views = {}
        return bare

    def keep(self, views: Iterable[EncodedWindow]) -> None:
        if not self.encoder:
            self.views.clear()
        self.views.update((view.window, view) for view in views)


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)
    elif isinstance(value, dict) or is_dataclass(value):
        yield from _tensors(list((value if isinstance(value, dict) else vars(value)).values()))
