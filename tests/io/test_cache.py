import errno
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from PIL import Image

from ait_osd import InputError
from ait_osd.io.cache import FeatureCache, open_cache
from ait_osd.io.files import digest
from ait_osd.io.images.tensors import identify, image_digest, read_image

KEY, SIZE = digest("key"), 5000


def content(number):
    return str(number).encode().ljust(SIZE - 4)


def search(folder, numbers, entries):
    """One run over these images, with room for so many `entries`. Returns how many it found in the cache."""
    cache, hits = FeatureCache(folder, entries * SIZE), 0
    for number in numbers:
        if (stored := cache.read(digest(number))) is None:
            cache.write(digest(number), content(number))
        else:
            assert stored == content(number)
            hits += 1
    return hits


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def test_an_entry_is_made_once_and_only_its_user_can_read_it(tmp_path):
    make = Mock(return_value={"a": torch.arange(6.0).view(2, 3).T})
    for _ in range(2):
        assert FeatureCache(tmp_path).tensors(KEY, make)["a"].equal(make.return_value["a"])
    assert make.call_count == 1
    assert sorted(path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")) == [0o600, 0o700]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:-1], lambda b: b[:-1] + b"x", lambda b: bytes(len(b))])
def test_a_damaged_entry_is_made_again(tmp_path, damage):
    cache, make = FeatureCache(tmp_path), Mock(return_value={"a": torch.ones(100)})
    cache.tensors(KEY, make)
    [file] = cache.folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert all(cache.tensors(KEY, make)["a"].equal(torch.ones(100)) for _ in range(2))
    assert make.call_count == 2


def test_another_users_folder_is_neither_read_nor_written(tmp_path, monkeypatch, caplog):
    search(tmp_path, [0], 10)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert (search(tmp_path, [0, 1], 10), size_of(tmp_path)) == (0, SIZE)
    assert "another user" in caplog.text


def test_a_folder_that_cannot_be_written_is_reported_once(tmp_path, caplog):
    (file := tmp_path / "file").write_text("mine")
    assert search(file, [0, 0], 10) == 0
    assert (caplog.text.count("Cannot write"), file.read_text()) == (1, "mine")


def test_a_disk_that_fills_up_leaves_no_half_entry(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Path, "replace", Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    assert (search(tmp_path, [0, 0], 10), size_of(tmp_path)) == (0, 0)
    assert "No space" in caplog.text


def test_it_takes_half_of_the_room_on_a_small_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20 * SIZE - size_of(tmp_path)))
    search(tmp_path, range(30), 1000)
    assert size_of(tmp_path) == 10 * SIZE


def test_a_folder_larger_than_the_cache_keeps_most_of_what_fits(tmp_path):
    """Each run starts with a new example, for which some entry has to go. Under LRU, nothing would be found."""
    hits = [search(tmp_path, [f"example {run}", *range(300)], 200) for run in range(3)]
    assert min(hits[1:]) > 170
    assert size_of(tmp_path) <= 200 * SIZE


def test_the_longest_unused_go_first_and_never_a_file_of_the_users(tmp_path):
    search(tmp_path, range(4), 4)
    folder = FeatureCache(tmp_path).folder
    theirs = [tmp_path / f"{KEY}.entry", folder / "notes.txt", folder / "a.entry"]
    for file in [*theirs, left_by_a_kill := folder / f"{KEY}.x1.partial"]:
        file.write_text("text")
    (link := folder / f"{KEY}.entry").symlink_to(theirs[1])
    for file in tmp_path.rglob("*"):
        os.utime(file, (time.time() - 3e5,) * 2, follow_symlinks=False)
    assert search(tmp_path, [0, 1], 4) == 2
    search(tmp_path, [4, 5], 4)
    assert search(tmp_path, [0, 1, 4, 5], 4) == 4
    assert not left_by_a_kill.exists()
    assert all(file.read_text() == "text" for file in [*theirs, link])


def test_processes_that_write_and_delete_at_once_read_whole_entries_and_keep_the_limit(tmp_path):
    with ProcessPoolExecutor(3, get_context("fork")) as pool:
        runs = [pool.submit(search, tmp_path, [*range(start, start + 150)] * 2, 100) for start in range(0, 450, 50)]
        assert sum(run.result() for run in runs) > 0
    assert size_of(tmp_path) <= 105 * SIZE


def test_a_picture_is_known_by_its_bytes_not_by_its_name_or_time(tmp_path):
    cache, path = FeatureCache(tmp_path), tmp_path / "a.bmp"
    Image.new("RGB", (4, 3), "red").save(path)
    red, pixels = identify(path, cache)
    assert red == image_digest(pixels)
    assert identify(shutil.copy(path, tmp_path / "b.bmp"), cache) == (red, None)

    before = path.stat()
    Image.new("RGB", (4, 3), "blue").save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert identify(path, cache)[0] == image_digest(read_image(path)) != red
    with pytest.raises(InputError, match="Cannot read the image"):
        identify(tmp_path / "missing.png", cache)


def test_the_environment_chooses_the_place_and_the_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("AIT_OSD_CACHE", str(tmp_path))
    monkeypatch.setenv("AIT_OSD_CACHE_GB", "0.5")
    assert (open_cache(True).folder.parent, open_cache(True).limit) == (tmp_path, 5e8)
    assert (open_cache(tmp_path / "other").folder.parent.name, open_cache(False)) == ("other", None)
    monkeypatch.setenv("AIT_OSD_CACHE_GB", "0")
    assert open_cache(True) is None
    monkeypatch.setenv("AIT_OSD_CACHE_GB", "lots")
    with pytest.raises(InputError, match="number of gigabytes"):
        open_cache(True)
