"""Runs, kills, edits, foreign files and links in any order lose no byte of the user's."""

import random
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from ait_osd import InputError, OneShotInferencer, label
from tests.blobs import CONFIG, RED, painted, swatch
from tests.labelling.folders import contents, fill
from tests.labelling.videos import write_clip

OUT = Path("out")
FOLDERS = ["", "pictures/", "frames/clip.mp4/", "yolo/", "yolo/images/", "yolo/labels/", ".ait-osd-progress/"]
NAMES = ["notes.txt", ".gitignore", "0002.txt", "0002.jpg", "0002.png.jpg", "detections.csv"]


class Killed(BaseException):
    pass


def killed_at(step, run):
    """Leave the folder as it was before the `step`th rename or deletion: a kill lets nothing clear up.

    Returns whether the run got that far.
    """
    steps = count()

    def deadly(operation):
        def patched(*arguments, **options):
            if next(steps) == step:
                shutil.copytree(OUT, "at_the_kill", symlinks=True)
                raise Killed
            return operation(*arguments, **options)

        return patched

    try:
        with pytest.MonkeyPatch.context() as patch:
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, deadly(getattr(Path, name)))
            run()
    except Killed:
        shutil.rmtree(OUT)
        Path("at_the_kill").rename(OUT)
        return True
    return False


class User:
    """Remembers each file and link that is theirs, and which of those are edits of our results."""

    def __init__(self, seed):
        self.random, self.finder = random.Random(seed), OneShotInferencer(CONFIG)
        self.files, self.links, self.edits = {}, {}, set()
        self.colour, self.options = RED, dict(formats=["yolo"], save_frames=True)

    def label(self, out=OUT, overwrite=False):
        return label(self.finder, "photos", self.finder.encode(swatch(self.colour)), out, overwrite, **self.options)

    def run(self, overwrite=False):
        if overwrite:
            self.files = {path: content for path, content in self.files.items() if path not in self.edits}
        with suppress(InputError):
            killed_at(self.random.randrange(150), lambda: self.label(overwrite=overwrite))

    def run_another_call(self):
        self.options = dict(
            formats=self.random.sample(["yolo", "csv"], self.random.randint(0, 2)),
            draw=self.random.random() < 0.7,
            save_frames=self.random.random() < 0.7,
        )
        self.run(overwrite=True)

    def change_example(self):
        self.colour = self.random.choice([RED, (250, 0, 0), (0, 255, 0)])
        self.run(overwrite=True)

    def change_photos(self):
        for path in self.random.sample([Path(f"photos/000{index}.png") for index in range(3)], 2):
            if (x := self.random.randrange(60)) < 20:
                path.unlink(missing_ok=True)
            else:
                painted((120, 90), [(x, 10, x + 40, 50)]).save(path)
        self.run()

    def edit_during_a_run(self):
        save = self.finder.save_queries  # the first thing that a run does once it has the folder
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.finder, "save_queries", lambda *arguments: self.edit() or save(*arguments))
            self.change_photos()

    def edit(self):
        paths = [OUT / name for name in sorted(contents()) if not self._is_linked(OUT / name)]
        for path in self.random.sample(paths, len(paths) // 3):
            if path not in self.files:
                self.edits.add(path)
            self._write(path)

    def add(self):
        path = OUT / self.random.choice(FOLDERS) / self.random.choice(NAMES)
        if not path.exists() and not self._is_linked(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self.edits.discard(path)
            self._write(path)

    def link(self):
        """Move a result elsewhere, and leave a link in its place."""
        path = OUT / self.random.choice(["pictures", "frames", "yolo/labels", "yolo/data.yaml"])
        if path.exists() and not self._is_linked(path):
            target = path.rename(f"elsewhere{self.random.getrandbits(32)}").absolute()
            path.symlink_to(target)
            self.links[path] = target
            self.files = {file: content for file, content in self.files.items() if not file.is_relative_to(path)}
            self.files |= {file: file.read_bytes() for file in (target, *target.rglob("*")) if file.is_file()}

    def remove_links(self):
        while self.links:
            self.links.popitem()[0].unlink()

    def copy(self):
        shutil.copytree(OUT.rename("original"), OUT, symlinks=True, copy_function=shutil.copy)
        shutil.rmtree("original")

    def _write(self, path):
        self.files[path] = self.random.randbytes(20)
        path.write_bytes(self.files[path])

    def _is_linked(self, path):
        return any(map(path.is_relative_to, self.links))


@pytest.fixture
def user(call, request):
    fill(2)
    write_clip("photos/clip.mp4", 2)
    user = User(getattr(request, "param", 0))
    user.label()
    return user


@pytest.mark.parametrize("user", range(10), indirect=True)
def test_no_byte_of_the_users_is_lost(user):
    runs = [user.run, user.run_another_call, user.change_example, user.change_photos, user.edit_during_a_run]
    others = [user.edit, user.add, user.link, user.remove_links, user.copy]
    for action in user.random.choices(runs * 2 + others, k=25):
        action()
        assert {path: path.read_bytes() for path in user.files} == user.files
        assert {path: path.readlink() for path in user.links} == user.links


def test_after_a_kill_at_any_point_the_same_call_gives_the_whole_result(user):
    OUT.rename("earlier")
    Path("photos/0000.png").unlink()
    painted((120, 90), []).save("photos/0001.png")
    fill(1, start=2)
    shutil.copytree("earlier", OUT)
    user.label()
    expected = contents()
    for step in count():
        shutil.rmtree(OUT)
        shutil.copytree("earlier", OUT)
        if not killed_at(step, user.label):
            break
        user.label()
        assert contents() == expected
    assert step > 20
