"""The project's file, and which photos its labels belong to."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from ait_osd.errors import InputError
from ait_osd.web.album import Album
from ait_osd.web.listener import Server
from ait_osd.web.project import locating
from ait_osd.web.project.project import Project
from ait_osd.web.project.records import Box, PhotoLabels
from ait_osd.web.project.store import FORMAT_VERSION, Store
from tests.support import command
from tests.web.shades import CONFIG
from tests.web.support import SCENES, files_under, ids, photo

BOX = Box("first", (20.125, 30, 100, 110))


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(locating, "user_data_path", lambda *_, **__: tmp_path / "data")


@contextmanager
def opened(folder):
    with closing(Album(folder)) as album, locating.open_usual_store(album) as store:
        yield Project(store, album)


def label(folder, name="c_mixed.png"):
    with opened(folder) as project:
        [chosen] = (each for each in project.photos if each.name == name)
        project.write({chosen: PhotoLabels((BOX,), "done")})


def labelled(folder):
    with opened(folder) as project:
        return {each.name: labels.boxes for each, labels in project if labels.status == "done"}


def test_labels_outlast_new_dates_and_new_names_of_files_and_of_the_folder(folder):
    before = files_under(folder)
    label(folder)
    assert files_under(folder) == before
    os.utime(folder / "c_mixed.png", (1, 1))
    folder = folder.rename(folder.with_name("renamed"))
    assert labelled(folder) == {"c_mixed.png": (BOX,)}
    (folder / "c_mixed.png").rename(folder / "deeper/moved.png")
    assert labelled(folder) == {"deeper/moved.png": (BOX,)}


def test_a_folder_is_recognised_by_the_photos_that_it_has_by_now(tmp_path, folder):
    (first := tmp_path / "first").mkdir()
    with opened(first) as project:
        shutil.copytree(folder, first, dirs_exist_ok=True)
        project.scan()
        project.write({project.photos[2]: PhotoLabels((BOX,), "done")})
    assert labelled(first.rename(tmp_path / "second")) == {"c_mixed.png": (BOX,)}


def test_a_copy_of_the_folder_has_a_project_of_its_own(folder, tmp_path):
    label(folder)
    assert labelled(shutil.copytree(folder, tmp_path / "copy")) == {}
    assert labelled(folder) == {"c_mixed.png": (BOX,)}


def test_labels_are_never_laid_over_other_pixels_and_return_with_their_own(folder):
    label(folder)
    original = (folder / "c_mixed.png").read_bytes()
    photo([]).save(folder / "c_mixed.png")
    with opened(folder) as project:
        assert project.absent() == ["c_mixed.png"]
    assert labelled(folder) == {}
    (folder / "c_mixed.png").write_bytes(original)
    assert labelled(folder) == {"c_mixed.png": (BOX,)}


def test_undo_goes_back_as_far_as_it_says(folder, monkeypatch):
    monkeypatch.setattr("ait_osd.web.project.store.UNDO_STEPS", 3)
    with opened(folder) as project:
        for step in range(5):
            project.write({}, replace(project.settings, threshold=step / 1000))
        while project.can_undo:
            project.travel(forwards=False)
        assert project.settings.threshold == 0.001


def test_a_file_that_is_no_project_of_this_release_is_refused_and_left_alone(tmp_path):
    (tmp_path / "text").write_text("no database, but long enough to be taken for one" * 5)
    with Store(tmp_path / "newer"), pytest.raises(InputError, match="Another ait-osd serve has the project"):
        Store(tmp_path / "newer")
    for name, statement in {
        "newer": f"PRAGMA user_version = {FORMAT_VERSION + 1}",
        "other": "CREATE TABLE t (c)",
    }.items():
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.execute(statement)
    before = files_under(tmp_path)
    for name, says in {"text": "not a database", "newer": "Upgrade ait_osd", "other": "another program's"}.items():
        with pytest.raises(InputError, match=says):
            Store(tmp_path / name)
    assert files_under(tmp_path) == before


def test_examples_start_a_project_and_never_replace_later_work(folder, tmp_path, monkeypatch):
    photo([], (300, 200)).save(tmp_path / "outside.png")
    images = [("c_mixed.png", 400, 300), ("a_empty.png", 400, 300), ("outside.png", 300, 200)]
    content = {
        "images": [dict(id=n, file_name=name, width=w, height=h) for n, (name, w, h) in enumerate(images)],
        "categories": [{"id": 7, "name": "red"}],
        "annotations": [dict(id=n, image_id=n, category_id=7, bbox=[20.125, 30, 79.875, 80]) for n in (0, 2)],
    }
    (tmp_path / "labels.json").write_text(json.dumps(content))
    monkeypatch.setattr(Server, "run", lambda *_: None)
    call = "serve", folder, "--model", CONFIG, "--port", 0, "--examples", tmp_path / "labels.json"
    assert command(*call) == 0
    with opened(folder) as project:
        [name] = project.settings.names
    box = replace(BOX, name=name.id)
    assert name.name == "red"
    assert labelled(folder) == {"a_empty.png": (), "c_mixed.png": (box,), "outside.png": (box,)}

    label(folder)
    assert command(*call) == 0
    (tmp_path / "outside.png").unlink()
    assert labelled(folder) == {"a_empty.png": (), "c_mixed.png": (BOX,), "outside.png": (box,)}


def test_a_wrong_change_is_explained_and_not_stored(client):
    path, edit = f"/api/project/photos/{ids(client)['c_mixed.png']}", {"base": "", "revision": "a"}
    for address, body, status, says in (
        (path, edit | {"boxes": [{"name": "first", "box": [0, 0, 500, 10]}]}, 400, "reaches outside c_mixed.png"),
        (path, edit | {"boxes": [{"name": "first", "box": [9, 9, 1, 1], "kind": "suggested"}]}, 400, "c_mixed.png"),
        (path, edit | {"boxes": [{"name": "gone", "box": [0, 0, 10, 10]}]}, 409, "has been removed"),
        (path, edit | {"boxes": [], "base": "earlier"}, 409, "changed elsewhere"),
        ("/api/project/names", {"id": "b", "name": "object"}, 400, "is taken"),
        ("/api/project/names", {"id": "b", "name": "a\0"}, 422, "name"),
        ("/api/project/options", {"threshold": 2}, 422, "threshold"),
        ("/api/project/downloads", {"format": "coco"}, 400, "no labels"),
    ):
        response = client.post(address, json=body)
        assert (response.status_code, says in response.json()["detail"]) == (status, True), response.text
    with client.stream("GET", "/api/project") as feed:
        state = json.loads(next(feed.iter_lines()))
    assert (state["can_undo"], [each["boxes"] for each in state["photos"]]) == (False, [[]] * len(SCENES))
