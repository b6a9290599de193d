"""The feature cache: what an encoder made of a picture, on disk, for any later run.

An entry is one file, which holds a CRC-32 and then its content. It appears by a rename, so that processes need no
lock. One that is missing or damaged is made again, and one that cannot be written is done without.
"""

import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from os import PathLike
from pathlib import Path
from tempfile import mkstemp
from time import time

import safetensors.torch
from platformdirs import user_cache_path
from torch import Tensor

from ait_osd.errors import InputError
from .images.notices import warn_once

Tensors = dict[str, Tensor]

DEFAULT_GIGABYTES = 16  # about 10,000 windows of the default model
_SUBFOLDER = "ait-osd-features"
_OUR_FILES = re.compile(r"[0-9a-f]{64}\.(entry|\w+\.partial)")  # a kill can leave a partial one
_CRC_BYTES = 4
_BLOCK = 4096  # the least that a file takes of a disk
_SHARE_AT_ONCE = 1 / 64  # of the limit: what a process writes before it counts all entries again
_MINUTE, _DAY = 60, 24 * 3600


class FeatureCache:
    """Entries by key, which is a `digest`. They lie in a subfolder of `folder` that only this user can read.

    Args:
        limit: In bytes. A cache that has one also takes no more than half of the room on its disk.
    """

    def __init__(self, folder: str | PathLike, limit: float = inf) -> None:
        self.folder, self.limit = Path(folder).expanduser().absolute() / _SUBFOLDER, limit
        self._opened, self._full_until, self._room = time(), 0.0, 0 if limit < inf else inf

    def tensors(self, key: str, make: Callable[[], Tensors]) -> Tensors:
        """The entry's tensors, on the CPU. If there is none, those from `make` become it."""
        return self.load(key) or self.store(key, make())

    def load(self, key: str) -> Tensors | None:
        return None if (content := self.read(key)) is None else safetensors.torch.load(content)

    def store(self, key: str, tensors: Tensors) -> Tensors:
        """Returns them on the CPU."""
        tensors = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
        self.write(key, safetensors.torch.save(tensors))
        return tensors

    def read(self, key: str) -> bytes | None:
        try:
            self._check_owner()
            with self._path(key).open("rb") as file:
                crc, content = file.read(_CRC_BYTES), file.read()
        except OSError:
            return None
        self._mark_used(key)
        return content if crc == _crc(key, content) else None

    def write(self, key: str, content: bytes) -> None:
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._check_owner()
            if not self._reserve(max(_CRC_BYTES + len(content), _BLOCK)):
                warn_once(f"The cache in {self.folder} is full, so further images are not kept. See docs/cache.md.")
                return
            descriptor, partial = mkstemp(".partial", f"{key}.", self.folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.writelines([_crc(key, content), content])
                Path(partial).replace(self._path(key))
            finally:
                Path(partial).unlink(missing_ok=True)
            self._mark_used(key)
        except OSError as error:
            warn_once(f"Cannot write to the cache in {self.folder}: {error.strerror}. Encoded images are not kept.")

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.entry"

    def _check_owner(self) -> None:
        """Whoever owns the folder could choose the results."""
        if os.name == "posix" and self.folder.stat().st_uid != os.geteuid():
            raise PermissionError(0, "It belongs to another user")

    def _mark_used(self, key: str) -> None:
        with suppress(OSError):
            os.utime(self._path(key), (time(),) * 2)

    def _reserve(self, size: int) -> bool:
        if size > self._room and time() >= self._full_until:
            self._room = self._make_room(max(size, self.limit * _SHARE_AT_ONCE))
            self._full_until = time() + _MINUTE if size > self._room else 0
        if size > self._room:
            return False
        self._room -= size
        return True

    def _make_room(self, wanted: float) -> float:
        """Delete the entries that have gone unused for the most days. Returns how much of `wanted` there is room for.

        Plain LRU would delete each entry just before its turn, in a folder or video that is larger than the cache.
        So what this run has used stays, and among one day's entries the keys decide, which are as good as random.
        """
        entries, now = list(self._entries()), time()
        used = sum(size for _, size, _ in entries)
        limit = min(self.limit, (used + shutil.disk_usage(self.folder).free) / 2)
        in_use_since = max(self._opened, now - _DAY)
        unused = [(-((now - last) // _DAY), name, size) for name, size, last in entries if last < in_use_since]
        for _, name, size in sorted(unused):
            if used + wanted <= limit:
                break
            (self.folder / name).unlink(missing_ok=True)
            used -= size
        return min(wanted, limit - used)

    def _entries(self) -> Iterator[tuple[str, int, float]]:
        """Each one's file name, size and time of last use."""
        with os.scandir(self.folder) as files:
            for file in files:
                if _OUR_FILES.fullmatch(file.name) and file.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):  # another process was quicker
                        yield file.name, max(file.stat().st_size, _BLOCK), file.stat().st_mtime


def open_cache(place: bool | str | PathLike | None) -> FeatureCache | None:
    """The cache in a folder, the user's own for True, or none for False. Nothing is written yet."""
    if not place:
        return None
    gigabytes = os.environ.get("AIT_OSD_CACHE_GB") or str(DEFAULT_GIGABYTES)
    if not re.fullmatch(r"\d*\.?\d+", gigabytes):
        raise InputError(f"AIT_OSD_CACHE_GB takes a number of gigabytes, or 0 for no cache, not {gigabytes!r}.")
    if place is True:
        place = os.environ.get("AIT_OSD_CACHE") or user_cache_path("ait-osd", appauthor=False)
    return FeatureCache(place, float(gigabytes) * 1e9) if float(gigabytes) else None


def _crc(key: str, content: bytes) -> bytes:
    """It covers the key, so that an entry is good under its own name only."""
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CRC_BYTES, "little")
