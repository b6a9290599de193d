"""The frozen features that a matcher trains on, so that the large networks run once."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from ait_osd.datasets.pools import Example
from ait_osd.datasets.transforms import check_annotated_size
from ait_osd.errors import InputError
from ait_osd.io.cache import FeatureCache, Tensors
from ait_osd.io.files import digest
from ait_osd.io.images.tensors import identify, read_image, size_in
from ait_osd.models.cached_encoder import CachedEncoder
from ait_osd.structures.query import Patch


class TrainingFeatures:
    """A feature cache without a limit: the loader's workers have no encoder, so that every entry has to stay."""

    def __init__(self, folder: str) -> None:
        self._cache, self._keys = FeatureCache(folder), dict[str, str]()

    @torch.no_grad()
    def add_images(self, images: Sequence[dict], detector: Any) -> None:
        """Those that the cache lacks are encoded as one batch."""
        encoder = CachedEncoder(detector, self._cache)
        for info in images:
            picture, _ = identify(info["img_path"], self._cache)
            check_annotated_size(info, size := size_in(picture))
            self._keys[info["img_path"]] = encoder.target_key(picture, (0, 0, *size), max(size))
        if new := [info["img_path"] for info in images if self._cache.read(self._keys[info["img_path"]]) is None]:
            for path, target in zip(new, detector.encode_target(list(map(read_image, new))), strict=True):
                self._cache.tensors(self._keys[path], partial(detector.pack_target, target))
                self.image(path)  # a full disk stops the run now, not after all the encoding

    @torch.no_grad()
    def crops(self, examples: Sequence[Example], detector: Any) -> Tensor:
        """The examples as bare crops, in fp16. They share an entry."""

        def encode() -> Tensors:
            read = cache(read_image)
            patches = [Patch(Patch(read(path), box).crop()) for path, box in examples]
            return {"crops": torch.stack(detector.encode_query(patches)).half()}

        places = [(identify(path, self._cache)[0], box) for path, box in examples]
        return self._cache.tensors(digest(detector.encoder_fingerprint(), "training crops", places), encode)["crops"]

    def image(self, path: str) -> Tensors:
        """An added image as `pack_target` stores it."""
        if (content := self._cache.read(self._keys[path])) is None:
            raise InputError(
                f"{self._cache.folder} lacks the features of {path}. Make sure that it can be written and has room, "
                "and start again."
            )
        return safetensors.torch.load(content)
