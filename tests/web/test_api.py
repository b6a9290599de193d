import io
import json
import os
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from ait_osd.io.labels import FORMATS
from tests.blobs import BLUE, RED, assert_same_boxes
from tests.support import command
from tests.web.shades import CONFIG
from tests.web.support import SCENES, as_png, counts, files_under, ids, photo, red_example, save_sideways, search

RUST_BOX = [160, 30, 240, 110]


def test_a_search_finds_the_example_everywhere_and_heeds_negatives_and_the_threshold(client):
    red = red_example(client)
    answers = search(client, red)
    assert list(answers) == list(SCENES)
    assert counts(answers) == {"b_rusty.png": 1, "c_mixed.png": 2, "deeper/d_red.png": 2}
    boxes = [match["box"] for match in answers["deeper/d_red.png"]["matches"]]
    assert_same_boxes(boxes, [box for box, _ in SCENES["deeper/d_red.png"]], 2)

    only_red = {"c_mixed.png": 1, "deeper/d_red.png": 2}
    assert counts(search(client, red, red | {"box": RUST_BOX, "negative": True})) == only_red
    assert counts(search(client, red, threshold=0.9)) == only_red
    assert next(iter(search(client, red, first=red["image"]))) == "c_mixed.png"


def test_an_outline_is_the_objects_mask(client):
    red = red_example(client)
    [answer] = search(client, red, images=[red["image"]], masks=True, threshold=0.9).values()
    [ring] = answer["matches"][0]["outline"]
    drawn, truth = Image.new("1", (400, 300)), Image.new("1", (400, 300))
    ImageDraw.Draw(drawn).polygon(ring, fill=1)
    ImageDraw.Draw(truth).ellipse((20, 30, 99, 109), fill=1)
    assert (np.array(drawn) ^ np.array(truth)).sum() < 0.05 * np.array(truth).sum()


def test_each_image_is_encoded_once(client, finder):
    assert len(client.post("/api/prepare").text.splitlines()) == len(SCENES)
    red = red_example(client)
    search(client, red)
    search(client, red, red | {"box": RUST_BOX, "negative": True}, masks=True, threshold=0.2)
    client.post("/api/labels/csv", json={"examples": [red]}).raise_for_status()
    assert finder.model.images_read == len(SCENES)


@pytest.mark.parametrize("room", [0, 2])
def test_the_cache_holds_what_fits_and_a_larger_folder_does_not_flush_it(serve, folder, finder, room):
    client = serve(folder, cache_bytes=(room + 0.1) * finder.encode_image(folder / "a_empty.png").nbytes)
    assert counts(search(client, red_example(client))) == counts(search(client, red_example(client))) != {}
    assert finder.model.images_read == 2 * len(SCENES) - room


def test_concurrent_requests_get_their_own_answers(client):
    examples = [red_example(client, name=f"red {n}") for n in range(6)]
    examples += [red_example(client, name=f"blue {n}", box=[280, 170, 360, 250]) for n in range(6)]
    with ThreadPoolExecutor(len(examples)) as pool:
        together = list(pool.map(lambda example: search(client, example), examples))
    assert together == [search(client, example) for example in examples]
    assert counts(together[0]) != counts(together[-1])


def test_answers_come_as_they_are_ready_and_a_dropped_search_stops(client, finder, monkeypatch):
    encode, go_on = finder.model.encode_target, threading.Semaphore(1)
    monkeypatch.setattr(finder.model, "encode_target", lambda images: go_on.acquire(timeout=30) and encode(images))
    red = red_example(client)
    with client.stream("POST", "/api/search", json={"examples": [red]}) as response:
        assert json.loads(next(response.iter_lines()))["matches"] == []
    time.sleep(0.5)  # for the server to see that the connection has closed
    go_on.release(len(SCENES))
    for _ in SCENES:  # each takes a turn, between which the search would have had one
        search(client, red, images=[])
    assert finder.model.images_read <= 2


@pytest.mark.parametrize("form", FORMATS)
def test_labels_are_the_commands_for_the_downloaded_queries(client, folder, tmp_path, form):
    save_sideways(photo([((500, 900, 700, 1100), RED)], (1200, 1600)), folder / "large.jpg")
    (folder / "cut.png").write_bytes((folder / "a_empty.png").read_bytes()[:2000])
    red = red_example(client, name='=<b>"rød"')
    blue = red | {"name": "blue", "box": [280, 170, 360, 250]}
    body = {"examples": [red, blue, blue | {"box": RUST_BOX, "negative": True}], "masks": True, "threshold": 0.9}
    (queries := tmp_path / "q.safetensors").write_bytes(client.post("/api/queries", json=body).content)
    options = "--model", CONFIG, "--masks", "--format", form, "--out", tmp_path / "out"
    assert command("detect", folder, "--query", queries, *options) == 1

    response = client.post(f"/api/labels/{form}", json=body)
    assert response.headers["x-skipped-images"] == "1"
    if (theirs := tmp_path / "out" / FORMATS[form]).is_dir():
        zipfile.ZipFile(io.BytesIO(response.content)).extractall(tmp_path / "ours")
        assert files_under(tmp_path / "ours" / form) == files_under(theirs)
    else:
        assert response.content == theirs.read_bytes()


def test_a_picture_is_sent_upright_scaled_and_without_its_metadata(client, folder):
    save_sideways(photo([((100, 100, 500, 500), BLUE)], (1200, 1600)), folder / "phone.jpg")
    [listed] = (image for image in client.get("/api/images").json()["images"] if image["name"] == "phone.jpg")
    assert (listed["width"], listed["height"]) == (1200, 1600)
    content = client.get(f"/api/images/{listed['id']}", params={"side": 160}).content
    picture = Image.open(io.BytesIO(content))
    assert picture.size == (120, 160)
    assert picture.getpixel((30, 30)) == pytest.approx(BLUE, abs=12)
    assert b"at home" not in content


def test_uploads_are_searched_under_names_of_their_own_and_leave_the_folder_alone(serve, folder):
    before, client, content = files_under(folder), serve(folder), as_png(photo([((10, 10, 90, 90), RED)]))
    names = "c_mixed.png", "../../up.png", "c_mixed.png"
    first, second, again = (client.post("/api/images", params={"name": name}, content=content).json() for name in names)
    assert (first["name"], second["name"], again) == ("c_mixed (2).png", "up.png", first)
    assert counts(search(client, red_example(client))).items() > {("c_mixed (2).png", 1), ("up.png", 1)}
    assert files_under(folder) == before
    assert serve(None).post("/api/images", params={"name": names[0]}, content=content).json()["id"] == first["id"]


@pytest.mark.parametrize("content", [b"", b"<svg/>", as_png(photo([]))[:2000]], ids=["empty", "text", "cut"])
def test_an_upload_that_is_no_picture_is_refused_by_its_name(client, content):
    response = client.post("/api/images", params={"name": "mine.png"}, content=content)
    assert response.status_code == 400
    assert response.json()["detail"].startswith("Cannot read the image mine.png: ")
    assert list(ids(client)) == list(SCENES)


def test_a_changed_file_is_never_answered_from_the_cache(client, folder):
    red, old = red_example(client), ids(client)["b_rusty.png"]
    search(client, red)
    photo([]).save(folder / "b_rusty.png")
    answer = client.post("/api/search", json={"examples": [red], "images": [old]}).json()
    assert answer["error"] == "b_rusty.png has changed. Reload the page."
    assert "b_rusty.png" not in counts(search(client, red))
    assert client.get(f"/api/images/{old}").status_code == 404


def test_a_photo_that_needs_too_much_memory_ends_no_search(client, finder, monkeypatch):
    example, detect, failures = red_example(client), finder.detect, [MemoryError]

    def fail_once(*arguments, **options):
        if failures:
            raise failures.pop()
        return detect(*arguments, **options)

    monkeypatch.setattr(finder, "detect", fail_once)
    first, *others = map(json.loads, client.post("/api/search", json={"examples": [example]}).text.splitlines())
    assert "not enough memory" in first["error"]
    assert ["matches" in answer for answer in others] == [True] * (len(SCENES) - 1)


@pytest.mark.skipif(sys.platform == "darwin", reason="A Mac's file names are always UTF-8")
def test_files_that_cannot_be_searched_are_named_with_the_reason(client, folder):
    (folder / "note.jpg").write_text("no picture")
    (folder / "film.mp4").touch()
    photo([((10, 10, 90, 90), RED)]).save(folder / os.fsdecode(b"caf\xe9.png"))
    assert client.get("/api/images").json()["skipped"] == [
        "film.mp4 is a video. Search it with ait-osd detect.",
        "Cannot read the image note.jpg: it is damaged, or is no picture.",
    ]
    assert counts(search(client, red_example(client)))["caf\udce9.png"] == 1


def test_a_photo_that_cannot_be_exported_is_left_out_of_a_split_data_set(serve, folder):
    client = serve(folder, tile=0)
    Image.new("RGB", (70_000, 2)).save(folder / "strip.png")
    response = client.post("/api/labels/yolo", json={"examples": [red_example(client)]})
    assert response.headers["x-skipped-images"] == "1"
    archive = zipfile.ZipFile(io.BytesIO(response.content))
    train, val = (archive.read(f"yolo/{subset}.txt").split() for subset in ("train", "val"))
    assert 0 < len(val) < len({*train, *val}) == len(train + val) == len(SCENES)


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        ({"box": [0, 0, 500, 10]}, 400, "reaches outside c_mixed.png"),
        ({"box": [0, 0, float("nan"), 10]}, 422, "examples.0.box.2"),
        ({"negative": True}, 400, "negative examples only"),
        ({"image": "c_mixed.png"}, 404, "no image with that id"),
        ({"name": "a\0"}, 422, "examples.0.name"),
        ({"name": "\ud800"}, 422, "examples.0.name"),
        ({"negtive": True}, 422, "examples.0.negtive"),
    ],
)
def test_a_wrong_example_is_explained(client, change, status, says):
    body = json.dumps({"examples": [red_example(client, **change)]})
    response = client.post("/api/search", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, says in response.json()["detail"]) == (status, True)
