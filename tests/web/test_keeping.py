"""Nothing is lost: not to a kill, another browser, another tab or an upgrade."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
from PIL import Image
from playwright.sync_api import expect

from tests.blobs import RED
from tests.support import ROOT
from tests.web.shades import CONFIG
from tests.web.support import SCENES, files_under, photo
from tests.web.tab import BLUE_BOX, RED_BOX, RUST_BOX

# What the first release's page left in localStorage, for the scenes as BMP files of this date and one upload.
RELEASED_STORAGE, RELEASED_DATE = Path(__file__).with_name("released_storage.json"), 1_700_000_000


@contextmanager
def command_serving(folder, tmp_path, *options, **environment):
    """The process of `ait-osd serve`, and the address that it prints. Its temporary files go to tmp_path."""
    call = [Path(sys.executable).with_name("ait-osd"), "serve", folder, "--model", CONFIG, "--port", "0", *options]
    call += "--project", tmp_path / "project.sqlite"
    environment |= {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'projects'}", "TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(call, env=os.environ | environment, **pipes) as server:
        try:
            yield server, httpx.URL(server.stdout.readline().split()[-1])
        finally:
            server.kill()


def test_a_killed_server_loses_nothing(folder, tmp_path, serve, visit):
    before = files_under(folder)
    (added := tmp_path / "more/inner").mkdir(parents=True)
    photo([((200, 100, 280, 180), RED)]).save(added / "e.png")
    with command_serving(folder, tmp_path) as (_, address):
        tab = visit(address).start()
        tab.click(RUST_BOX)
        tab.press("Delete")
        tab.add_name("blue")
        tab.drag(BLUE_BOX)
        tab.settle()
        tab.press("Enter")
        tab["#folder-files"].set_input_files(added.parent)
        expect(tab["#caption"]).to_have_text("more/inner/e.png")
        tab["#threshold"].fill("0.9")
        tab.expect_counts("4 boxes in 3 photos", "1 box in 1 photo")
        labels = tab.labels()
    expect(tab["#offline"]).to_contain_text("The server does not answer")
    tab.drag((10, 10, 50, 50))
    expect(tab["#offline"]).to_contain_text("not saved yet")
    labels["more/inner/e.png"].append(("blue", (10, 10, 50, 50)))

    (added / "e.png").unlink()
    serve(folder, project=tmp_path / "project.sqlite", port=address.port)
    expect(tab["#offline"]).to_be_hidden()
    other = visit(address.copy_with(host="localhost"), locale="de")
    expect(other["#left"]).to_have_text("1 done, 4 left")
    expect(other["#threshold"]).to_have_value("0.9")
    expect(other[".chips button"]).to_have_count(3)
    other.expect_counts("4 boxes in 3 photos", "2 boxes in 2 photos")
    assert other.labels() == labels
    other.press("Control+z", "Control+z")
    expect(other["#threshold-value"]).to_have_text("auto")
    assert files_under(folder) == before


def test_beyond_loopback_the_page_needs_its_token_and_ctrl_c_ends_a_search_quietly(folder, tmp_path, visit):
    for number in range(400):
        os.link(folder / "a_empty.png", folder / f"e{number}.png")
    with command_serving(folder, tmp_path, "--host", "0.0.0.0") as (server, printed):
        address = printed.copy_with(host="127.0.0.1")
        tab = visit(address.copy_set_param("token", "wrong"))
        expect(tab["h1"]).to_have_text("The token is missing or wrong")
        tab.page.goto(str(address))
        tab.show("c_mixed.png")
        assert "token" not in tab.page.url
        tab.drag(RED_BOX)
        expect(tab.card("b_rusty.png").locator("b")).to_have_text("1")
        server.send_signal(signal.SIGINT)
        errors = server.communicate(timeout=60)[1]
    assert errors.startswith("ait-osd: interrupted.\n")  # some builds of PyTorch add lines of their own at exit
    assert "Traceback" not in errors
    assert server.returncode == 130
    assert not list(tmp_path.glob(".ait-osd*"))
    expect(tab["#offline"]).to_be_visible()
    expect(tab["#status"]).to_contain_text("Searching")


def test_two_tabs_stay_in_step_and_neither_overwrites_the_other(client, visit, tab):
    other = visit(client.base_url)
    other.show("c_mixed.png")
    tab.drag(BLUE_BOX)
    expect(other["#boxes .given"]).to_have_count(2)
    other.click(RUST_BOX)
    other.press("Delete")
    expect(tab["#boxes .suggested"]).to_have_count(0)

    held = []
    other.page.route("**/api/project/photos/*", lambda route: held.append(route))
    other.drag((300, 10, 350, 50))
    tab.drag((10, 200, 50, 250))
    tab.settle()
    other.page.wait_for_timeout(1)  # lets Playwright hand over the request
    held[0].continue_()
    expect(other["#messages"]).to_contain_text("c_mixed.png was changed elsewhere just before")
    other.settle()
    assert other.boxes() == tab.boxes() == [(10, 200, 50, 250), RED_BOX, BLUE_BOX]


def test_work_that_a_browser_holds_from_the_first_release_is_taken_over_whole(tmp_path, serve, visit):
    (tmp_path / "old/deeper").mkdir(parents=True)
    for name, things in SCENES.items():
        photo(things).save(path := (tmp_path / "old" / name).with_suffix(".bmp"))
        os.utime(path, (RELEASED_DATE, RELEASED_DATE))
    (upload := Image.new("RGB", (400, 300), "gray")).paste(RED, (100, 100, 200, 200))
    upload.save(tmp_path / "upload.bmp")
    address, stored = serve(tmp_path / "old").base_url, json.loads(RELEASED_STORAGE.read_text())
    elsewhere = {"names": [{"name": "of another folder", "colour": "#00c7be", "examples": []}]}
    stored = {"ait-osd/1/damaged": "{", "ait-osd/1/other": json.dumps(elsewhere)} | stored
    items = [{"name": key, "value": value} for key, value in stored.items()]
    tab = visit(address, storage_state={"origins": [{"origin": str(address).rstrip("/"), "localStorage": items}]})

    expect(tab["#caption"]).to_have_text("c_mixed.bmp")
    tab.expect_counts("3 boxes in 2 photos", "1 box in 1 photo")
    expect(tab["#boxes .box"]).to_have_text(["red ✓", "not red", "blue ✓"])
    assert tab.boxes(".box") == [RED_BOX, RUST_BOX, BLUE_BOX]
    expect(tab["#names li:has(:checked) [type=text]"]).to_have_value("blue")
    expect(tab["#threshold"]).to_have_value("0.7")
    expect(tab["#masks"]).to_be_checked()
    tab.button("Redo").click()
    expect(tab["#boxes .given"]).to_have_count(3)
    tab.press("Control+z", "Control+z")
    tab.expect_counts("3 boxes in 2 photos", "No box yet")

    with tab.page.expect_response(lambda answer: "browser-work" in answer.url and "red" in answer.request.post_data):
        tab.page.reload()
    tab["#photo-files"].set_input_files(tmp_path / "upload.bmp")
    expect(tab["#caption"]).to_have_text("upload.bmp")
    tab.expect_counts("4 boxes in 3 photos", "No box yet")
    assert tab.boxes(".given") == [(100, 100, 200, 200)]
    assert tab.page.evaluate("({ ...localStorage })") == stored
