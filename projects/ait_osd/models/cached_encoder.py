"""A detector's two encoders behind the feature cache. Searches and the matcher's training use the same entries."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from torch import Tensor

from ait_osd.io.cache import FeatureCache, Tensors
from ait_osd.io.files import digest
from ait_osd.structures.query import Patch
from .base import OneShotDetector


class CachedEncoder:
    """A `picture` is an `image_digest`. Pixels come from a function, which is called only if there is no entry.

    Without a `cache`, the results are the same to the bit.
    """

    def __init__(self, model: OneShotDetector, cache: FeatureCache | None) -> None:
        self._model, self._cache = model, cache

    @cached_property
    def _fingerprint(self) -> str:
        return self._model.encoder_fingerprint()

    def target_key(self, picture: str, window: tuple[int, ...], side: int) -> str:
        """`side` is the longer one of the pixels that the model gets, which may have been scaled down."""
        return digest(self._fingerprint, "target", picture, window, side)

    def targets(self, keys: Iterable[str], pixels: Sequence[Callable[[], Tensor]]) -> list[Any]:
        """Those without an entry are encoded as one batch. The `keys` are read only if there is a cache."""
        model, cache = self._model, self._cache
        keys = list(keys) if cache else []
        entries: list[Tensors | None] = list(map(cache.load, keys)) if cache else [None] * len(pixels)
        if new := [index for index, entry in enumerate(entries) if entry is None]:
            for index, target in zip(new, model.encode_target([pixels[index]() for index in new]), strict=True):
                entries[index] = entry = model.pack_target(target)
                if cache:
                    cache.store(keys[index], entry)
        return [model.unpack_target(entry) for entry in entries if entry]

    def crop(self, picture: str, box: Any, pixels: Callable[[], Tensor]) -> Tensor:
        """What is in the `box` of a picture, or all of it, encoded as an example without its surroundings."""
        key = digest(self._fingerprint, "crop", picture, box and tuple(map(float, box)))
        return self._tensors(key, lambda: {"crop": self._encode_crop(Patch(pixels(), box))})["crop"]

    def second_look(self, picture: str, box: Any, pixels: Callable[[], Tensor]) -> Tensor:
        key = digest(self._fingerprint, "second look", picture, tuple(map(float, box)))
        return self._tensors(key, lambda: {"crop": self._model.second_look(Patch(pixels(), box))})["crop"]

    def _encode_crop(self, patch: Patch) -> Tensor:
        return self._model.encode_query([Patch(patch.crop())])[0]

    def _tensors(self, key: str, make: Callable[[], Tensors]) -> Tensors:
        return self._cache.tensors(key, make) if self._cache else make()
