"""The inferencer, shared among requests, with its encoded images and examples kept for the next one."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar

import torch
from cachetools import LRUCache
from PIL import Image

from ait_osd.errors import InputError, is_out_of_memory
from ait_osd.inference import EncodedImage, OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.structures.detections import Detections
from ait_osd.structures.query import Query
from .album import Album, Photo
from .schema import Example, Search

T = TypeVar("T")
_CACHED_EXAMPLES = 1000


class Searcher:
    """One thread does all the model's work, an image at a time, so requests take turns and a dropped one stops."""

    def __init__(self, finder: OneShotInferencer, tile: int | None, cache_bytes: float) -> None:
        self.finder, self._tile = finder, tile
        self._images: LRUCache[str, EncodedImage] = LRUCache(cache_bytes, attrgetter("nbytes"))
        self._examples: LRUCache[tuple, Query] = LRUCache(_CACHED_EXAMPLES)
        self._thread = ThreadPoolExecutor(1)
        # Networks load on first use, which should not be someone's first request.
        self._thread.submit(
            torch.no_grad()(finder.model.encode_target), [read_image(Image.new("RGB", (64, 64)))]
        ).result()

    async def queries(self, album: Album, search: Search) -> list[Query]:
        """One for each name. Raises if the model cannot answer `search`."""
        encoded = [await self._in_turn(self._query, album[example.image], example) for example in search.examples]
        return await self._in_turn(self.finder.check, encoded, search.masks)

    async def search(
        self, photos: Sequence[Photo], queries: Sequence[Query], search: Search
    ) -> AsyncIterator[tuple[Photo, Detections | InputError]]:
        """Encoded photos go early: they answer at once, and the others may push them out of the cache."""
        options = search.options
        for photo in sorted(photos, key=lambda photo: (photo.id != search.first, photo.id not in self._images)):
            try:
                yield photo, await self._in_turn(self._detect, photo, queries, options)
            except InputError as error:
                yield photo, error

    async def prepare(self, photos: Sequence[Photo]) -> AsyncIterator[Photo]:
        """Encode ahead of a search, until the cache is nearly full."""
        for photo in photos:
            if photo.id not in self._images:
                if self._images.currsize > 0.9 * self._images.maxsize:
                    return
                with suppress(InputError):  # a search will report it
                    await self._in_turn(self._encoded, photo)
            yield photo

    async def _in_turn(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.wrap_future(self._thread.submit(function, *arguments))
        except Exception as error:
            if is_out_of_memory(error):
                raise InputError("There is not enough memory for this photo.") from error
            raise

    def _query(self, photo: Photo, example: Example) -> Query:
        key = photo.id, example.box, example.negative
        if key not in self._examples:
            with photo.opened() as path:
                self._examples[key] = self.finder.encode(path, example.box, negative=example.negative)
        return replace(self._examples[key], name=example.name)

    def _detect(self, photo: Photo, queries: Sequence[Query], options: dict) -> Detections:
        encoded = self._encoded(photo)
        windows = len(encoded.views)
        with photo.opened():
            found = self.finder.detect(encoded, queries, **options)
        if len(encoded.views) > windows:
            self._keep(photo, encoded)
        return found

    def _encoded(self, photo: Photo) -> EncodedImage:
        if (encoded := self._images.get(photo.id)) is None:
            with photo.opened() as path:
                encoded = self.finder.encode_image(path, self._tile)
            self._keep(photo, encoded)
        return encoded

    def _keep(self, photo: Photo, encoded: EncodedImage) -> None:
        self._images.pop(photo.id, None)
        if encoded.nbytes <= self._images.maxsize:
            self._images[photo.id] = encoded
