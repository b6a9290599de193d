"""The photos that the tests serve, and ways to ask about them."""

import io
import json

from PIL import ExifTags, Image

from tests.blobs import BLUE, RED, painted
from tests.web.shades import RUST

SCENES = {
    "a_empty.png": [],
    "b_rusty.png": [((40, 40, 120, 120), RUST)],
    "c_mixed.png": [((20, 30, 100, 110), RED), ((160, 30, 240, 110), RUST), ((280, 170, 360, 250), BLUE)],
    "deeper/d_red.png": [((40, 160, 120, 240), RED), ((240, 60, 340, 160), RED)],
}


def photo(things, size=(400, 300)):
    return painted(size, [box for box, _ in things], [colour for _, colour in things])


def save_sideways(picture, path):
    """As a phone does: the pixels lie on their side, and a tag says so. Another says where it was."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, "at home"
    picture.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=95)


def as_png(picture):
    picture.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def ids(client):
    return {image["name"]: image["id"] for image in client.get("/api/images").json()["images"]}


def red_example(client, **changes):
    return {"name": "red", "image": ids(client)["c_mixed.png"], "box": [20, 30, 100, 110]} | changes


def search(client, *examples, **options):
    """Each image's answer, by its name."""
    names = {key: name for name, key in ids(client).items()}
    response = client.post("/api/search", json={"examples": examples, **options})
    assert response.status_code == 200, response.text
    return {names[answer["image"]]: answer for answer in map(json.loads, response.text.splitlines())}


def counts(answers):
    return {name: len(answer["matches"]) for name, answer in answers.items() if answer["matches"]}


def files_under(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
