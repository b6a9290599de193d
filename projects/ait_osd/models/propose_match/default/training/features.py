"""The frozen features that a matcher trains on, so that the large networks run once."""

from functools import partial
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from ait_osd.datasets.pools import Example
from ait_osd.datasets.transforms import check_annotated_size
from ait_osd.errors import InputError
from ait_osd.io.cache import FeatureCache, Tensors
from ait_osd.io.images.tensors import identify, read_image, size_in
from ait_osd.models.cached_encoder import CachedEncoder


class TrainingFeatures:
    """A feature cache without a limit: the loader's workers have no encoder, so that every entry has to stay."""

    def __init__(self, folder: str) -> None:
        self._cache, self._keys = FeatureCache(folder), dict[str, str]()

    def encoder(self, detector: Any) -> CachedEncoder:
        return CachedEncoder(detector, self._cache)

    @torch.no_grad()
    def add_image(self, info: dict, encoder: CachedEncoder) -> None:
        path = info["img_path"]
        picture, _ = identify(path, self._cache)
        check_annotated_size(info, size := size_in(picture))
        self._keys[path] = encoder.target_key(picture, (0, 0, *size), max(size))
        encoder.packed_target(self._keys[path], partial(read_image, path))
        self.image(path)  # a full disk stops the run now, not after all the encoding

    @torch.no_grad()
    def crop(self, example: Example, encoder: CachedEncoder) -> Tensor:
        picture, _ = identify(example.path, self._cache)
        return encoder.crop(picture, example.box, partial(read_image, example.path)).cpu().half()

    def image(self, path: str) -> Tensors:
        """The `boxes` in pixels, `objectness` and fp16 `embeddings` of an added image's proposals."""
        if (content := self._cache.read(self._keys[path])) is None:
            raise InputError(
                f"{self._cache.folder} lacks the features of {path}. Make sure that it can be written and has room, "
                "and start again."
            )
        return safetensors.torch.load(content)
