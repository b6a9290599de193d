"""The inferencer, shared among requests, with its encoded images and examples kept for the next one."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

import torch
from cachetools import LRUCache
from PIL import Image

from ait_osd.errors import InputError, is_out_of_memory
from ait_osd.inference import EncodedImage, OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.structures.detections import Detections
from ait_osd.structures.query import Query
from .album import Album
from .photo import Photo
from .schema import Search

_CACHED_EXAMPLES = 1000


class Searcher:
    """One thread does all the model's work, an image at a time, so requests take turns and a dropped one stops.

    `example`, `detect` and `encoded` are that work: call them through `in_turn`.
    """

    def __init__(self, finder: OneShotInferencer, tile: int | None, cache_bytes: float) -> None:
        self.finder, self.tile = finder, tile
        self._images: LRUCache[str, EncodedImage] = LRUCache(cache_bytes, attrgetter("nbytes"))
        self._examples: LRUCache[tuple, Query] = LRUCache(_CACHED_EXAMPLES)
        self._thread = ThreadPoolExecutor(1)
        # Networks load on first use, which should not be someone's first request.
        self._thread.submit(
            torch.no_grad()(finder.model.encode_target), [read_image(Image.new("RGB", (64, 64)))]
        ).result()

    def __contains__(self, photo: Photo) -> bool:
        """Whether its encoding is in memory."""
        return photo.id in self._images

    @property
    def is_full(self) -> bool:
        return self._images.currsize > 0.9 * self._images.maxsize

    async def queries(self, album: Album, search: Search) -> list[Query]:
        """One for each name. Raises if the model cannot answer `search`."""
        encoded = [
            await self.in_turn(self.example, album[each.image], each.box, each.name, each.negative)
            for each in search.examples
        ]
        return await self.in_turn(self.finder.check, encoded, search.masks)

    async def search(
        self, photos: Sequence[Photo], queries: Sequence[Query], search: Search
    ) -> AsyncIterator[tuple[Photo, Detections | InputError]]:
        """Encoded photos go early: they answer at once, and the others may push them out of the cache."""
        options = search.options
        for photo in sorted(photos, key=lambda photo: (photo.id != search.first, photo not in self)):
            try:
                yield photo, await self.in_turn(self.detect, photo, queries, options)
            except InputError as error:
                yield photo, error

    async def prepare(self, photos: Sequence[Photo]) -> AsyncIterator[Photo]:
        """Encode ahead of a search, until the cache is nearly full."""
        for photo in photos:
            if photo not in self:
                if self.is_full:
                    return
                with suppress(InputError):  # a search will report it
                    await self.in_turn(self.encoded, photo)
            yield photo

    async def in_turn[T](self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(function, *arguments))
        except Exception as error:
            if is_out_of_memory(error):
                raise InputError("There is not enough memory for this photo.") from error
            raise

    def example(self, photo: Photo, box: tuple[float, ...] | None, name: str, negative: bool = False) -> Query:
        key = photo.id, box, negative
        if key not in self._examples:
            with photo.opened() as path:
                self._examples[key] = self.finder.encode(path, box, negative=negative)
        return replace(self._examples[key], name=name)

    def detect(self, photo: Photo, queries: Sequence[Query], options: dict) -> Detections:
        encoded = self.encoded(photo)
        windows = len(encoded.views)
        with photo.opened():
            found = self.finder.detect(encoded, queries, **options)
        if len(encoded.views) > windows:
            self._keep(photo, encoded)
        return found

    def encoded(self, photo: Photo) -> EncodedImage:
        if (encoded := self._images.get(photo.id)) is None:
            with photo.opened() as path:
                encoded = self.finder.encode_image(path, self.tile)
            self._keep(photo, encoded)
        return encoded

    def _keep(self, photo: Photo, encoded: EncodedImage) -> None:
        self._images.pop(photo.id, None)
        if encoded.nbytes <= self._images.maxsize:
            self._images[photo.id] = encoded
