"""The page, in headless Chromium."""

import json
import os
import shutil
import signal
import subprocess
import sys
from base64 import b64encode
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.blobs import BLUE, RED, assert_same_boxes
from tests.support import ROOT, command
from tests.web.shades import CONFIG
from tests.web.support import SCENES, as_png, photo, red_example, save_sideways, search

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def page(browser):
    """It may raise no error, and ask no other server for anything."""
    with browser.new_context(viewport=LAPTOP) as context:
        errors, hosts = [], set()
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
        yield context.new_page()
    assert (errors, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def served_by_command(folder, tmp_path):
    """Its address. Afterwards it has to stop on Ctrl-C, and leave no temporary file."""
    (temporary := tmp_path / "tmp").mkdir()
    call = [Path(sys.executable).with_name("ait-osd"), "serve", folder, "--model", CONFIG, "--port", "0"]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'projects'}", "TMPDIR": str(temporary)}
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True, env=environment) as server:
        yield server.stdout.readline().split()[-1]
        server.send_signal(signal.SIGINT)
    assert server.returncode == 130
    assert not list(temporary.glob(".ait-osd*"))


def show(page, name):
    page.locator("#gallery").get_by_title(name, exact=True).click()
    expect(page.locator("#caption")).to_have_text(name)


def on_screen(page, x, y, size):
    frame = page.locator("#photo").bounding_box()
    return frame["x"] + x / size[0] * frame["width"], frame["y"] + y / size[1] * frame["height"]


def drag(page, box, size=(400, 300)):
    page.mouse.move(*on_screen(page, *box[:2], size))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *box[2:], size), steps=3)
    page.mouse.up()


def expect_counts(page, *texts):
    expect(page.locator("#names .count")).to_have_text(list(texts))
    expect(page.locator("#status")).to_have_attribute("aria-busy", "false")


def download(page, button, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_draw_match_reject_export_and_reload(served_by_command, page, folder, tmp_path):
    page.goto(served_by_command)
    page.get_by_label("Name", exact=True).fill("red")
    show(page, "c_mixed.png")
    drag(page, (20, 30, 100, 110))
    expect_counts(page, "5 matches in 3 photos")
    ranking = ["c_mixed.png", "deeper/d_red.png", "b_rusty.png", "a_empty.png"]
    expect(page.locator("#gallery .caption span")).to_have_text(ranking)

    page.get_by_role("button", name="red 0.85").click()
    page.get_by_role("button", name="Wrong").click()
    expect_counts(page, "3 matches in 2 photos")
    page.get_by_role("button", name="Undo").click()
    expect_counts(page, "5 matches in 3 photos")
    page.keyboard.press("Control+Shift+Z")
    expect_counts(page, "3 matches in 2 photos")

    page.get_by_role("button", name="Add a name").click()
    page.keyboard.type("blue")
    drag(page, (360, 250, 280, 170))
    expect_counts(page, "3 matches in 2 photos", "1 match in 1 photo")
    page.get_by_label("Masks").check()
    expect(page.locator("#outlines path")).to_have_count(2)
    assert len(set(page.locator("#outlines path").evaluate_all("all => all.map(p => getComputedStyle(p).fill)"))) == 2
    page.get_by_label("Lowest score").fill("0.7")

    labels, queries = download(page, "Labels", tmp_path), download(page, "Queries", tmp_path)
    options = "--model", CONFIG, "--masks", "--threshold", 0.7, "--out", tmp_path / "out"
    assert command("detect", folder, "--query", queries, *options) == 0
    assert labels.read_bytes() == (tmp_path / "out/detections.json").read_bytes()
    assert [entry["name"] for entry in json.loads(labels.read_text())["categories"]] == ["red", "blue"]
    assert [entry["category_id"] for entry in json.loads(labels.read_text())["annotations"]] == [1, 2, 1, 1]

    page.reload()
    expect_counts(page, "3 matches in 2 photos", "1 match in 1 photo")
    expect(page.locator("#caption")).to_have_text("c_mixed.png")
    expect(page.get_by_label("Lowest score")).to_have_value("0.7")
    assert download(page, "Labels", tmp_path / "again").read_bytes() == labels.read_bytes()
    page.get_by_role("button", name="Undo").click()
    expect_counts(page, "3 matches in 2 photos", "No example yet")


def test_a_box_comes_back_as_drawn_and_hides_no_other_match(client, page):
    drawn = [{"name": name, "box": [18.5, 27.25, 103, 111]} for name in ("red", "round")]
    matches = search(client, *(red_example(client, **example) for example in drawn))["c_mixed.png"]["matches"]
    assert matches[:2] == [example | {"score": 1} for example in drawn]

    own, behind = {"box": [20, 30, 100, 110], "score": 1}, {"box": [35, 35, 115, 115], "score": 0.75}
    answer = {"image": red_example(client)["image"], "truncated": []}
    answer["matches"] = [match | {"name": "object"} for match in (own, behind)]
    page.route("**/api/search", lambda route: route.fulfill(body=json.dumps(answer) + "\n"))
    page.goto(str(client.base_url))
    show(page, "c_mixed.png")
    drag(page, own["box"])
    expect(page.locator("#boxes .match")).to_have_text(["object 0.75"])


def test_a_right_match_becomes_an_example_and_another_tab_follows(client, page):
    page.goto(str(client.base_url))
    show(page, "c_mixed.png")
    drag(page, (20, 30, 100, 110))
    (other := page.context.new_page()).goto(str(client.base_url))
    page.get_by_role("button", name="object 0.85").click()
    page.get_by_role("button", name="Right").click()
    page.get_by_label("Lowest score").fill("0.95")
    expect(other.locator(".chips button")).to_have_count(2)
    expect_counts(other, "5 matches in 3 photos")
    other.locator(".chips button").last.click()
    expect_counts(page, "3 matches in 2 photos")


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_box_on_a_scaled_down_rotated_photo_is_in_its_upright_pixels(serve, page, finder, tmp_path, screen):
    size, reds, blue = (1800, 2400), [(200, 300, 600, 700), (1100, 1700, 1500, 2100)], (1200, 200, 1600, 600)
    save_sideways(photo([(reds[0], RED), (reds[1], RED), (blue, BLUE)], size), tmp_path / "phone.jpg")
    page.set_viewport_size(screen)
    page.goto(str(serve(None).base_url))
    expect(page.locator("#empty")).to_be_visible()
    page.locator("#photo-files").set_input_files(tmp_path / "phone.jpg")
    expect(page.locator("#photo")).to_have_js_property("naturalHeight", 2048)
    frame = page.locator("#photo").bounding_box()
    assert frame["width"] / frame["height"] == pytest.approx(size[0] / size[1], abs=0.01)
    assert page.evaluate("document.documentElement.scrollWidth") == screen["width"]

    drag(page, reds[0], size)
    expect_counts(page, "2 matches in 1 photo")
    screen_pixel = size[0] / frame["width"]
    assert screen_pixel > 3
    [query] = finder.load_queries(download(page, "Queries", tmp_path))
    assert query.origins[0].box == pytest.approx(reds[0], abs=screen_pixel)
    found = [entry["bbox"] for entry in json.loads(download(page, "Labels", tmp_path).read_text())["annotations"]]
    assert_same_boxes([(x, y, x + width, y + height) for x, y, width, height in found], reds, 14)
    shown = page.locator(".box.match").bounding_box()
    assert (shown["x"], shown["y"]) == pytest.approx(on_screen(page, *reds[1][:2], size), abs=5)
    assert page.locator(".frame img").bounding_box() == page.locator(".frame").bounding_box()


def test_dropped_files_are_added_or_refused_and_their_names_stay_text(serve, page):
    markup = "<img src=x onerror=alert(1)>"
    page.goto(str(serve(None).base_url))
    expect(page.locator("#empty")).to_be_visible()
    drop = """([name, content]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], `${name}.png`));
        dataTransfer.items.add(new File(["words"], `${name}.txt`));
        dataTransfer.items.add(new File([new ArrayBuffer(100e6 + 1)], "huge.jpg"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, [markup, b64encode(as_png(photo([((20, 30, 100, 110), RED)]))).decode()])
    expect(page.locator("#caption")).to_have_text(f"{markup}.png")
    expect(page.get_by_role("alert")).to_contain_text(f"Cannot read the image {markup}.txt")
    expect(page.get_by_role("alert")).to_contain_text("huge.jpg is larger than the limit of 100 MB.")

    page.get_by_label("Name", exact=True).fill(markup)
    drag(page, (20, 30, 100, 110))
    page.reload()
    expect_counts(page, "1 match in 1 photo")
    expect(page.locator(".box.example")).to_have_text(f"{markup} ✓")
    expect(page.locator("img[src=x]")).to_have_count(0)


@pytest.mark.parametrize("way", ["dropped", "chosen"])
def test_a_folder_is_added_without_its_hidden_files(serve, page, folder, way):
    photo([]).save(folder / "deeper/._hidden.png")
    page.goto(str(serve(None).base_url))
    expect(page.locator("#empty")).to_be_visible()
    if way == "chosen":
        page.locator("#folder-files").set_input_files(folder)
    else:
        session = page.context.new_cdp_session(page)
        event = {"x": 600, "y": 300, "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1}}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", event | {"type": step})
    expect(page.locator("#gallery .caption span")).to_have_text([Path(name).name for name in SCENES])
