"""Adding, removing and going through photos in the page."""

import os
from base64 import b64encode

import pytest
from playwright.sync_api import expect

from tests.blobs import BLUE, RED
from tests.web.support import SCENES, as_png, photo, save_sideways
from tests.web.tab import LAPTOP, PHONE, RED_BOX

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["words"], `${name}.jpg`));
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], `${name}.png`));
    dataTransfer.items.add(new File([new ArrayBuffer(100e6 + 1)], "huge.jpg"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


@pytest.fixture
def empty(serve, visit):
    tab = visit(serve(None).base_url)
    expect(tab["#empty"]).to_be_visible()
    return tab


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_box_on_a_scaled_down_rotated_photo_is_in_its_upright_pixels(empty, tmp_path, screen):
    tab, reds, blue = empty, [(200, 300, 600, 700), (1100, 1700, 1500, 2100)], (1200, 200, 1600, 600)
    tab.size = 1600, 2200
    save_sideways(photo([(reds[0], RED), (reds[1], RED), (blue, BLUE)], tab.size), tmp_path / "phone.jpg")
    tab.page.set_viewport_size(screen)
    tab["#photo-files"].set_input_files(tmp_path / "phone.jpg")
    expect(tab["#photo"]).to_have_js_property("naturalHeight", 2048)
    frame = tab["#photo"].bounding_box()
    assert frame["width"] / frame["height"] == pytest.approx(tab.size[0] / tab.size[1], abs=0.01)
    assert tab.page.evaluate("document.documentElement.scrollWidth") == screen["width"]

    tab.drag(reds[0])
    tab.expect_counts("2 boxes in 1 photo")
    (_, given), (_, found) = tab.labels()["phone.jpg"]
    assert given == pytest.approx(reds[0], abs=tab.size[0] / frame["width"])
    assert found == pytest.approx(reds[1], abs=14)


def test_dropped_files_are_added_or_refused_and_their_names_stay_text(empty):
    tab, markup = empty, "<img src=x onerror=alert(1)>"
    tab.page.evaluate(DROP, [markup, b64encode(as_png(photo([(RED_BOX, RED)]))).decode()])
    expect(tab["#caption"]).to_have_text(f"{markup}.png")
    expect(tab["#messages"]).to_contain_text(f"Cannot read the image {markup}.jpg")
    expect(tab["#messages"]).to_contain_text("huge.jpg is larger than the limit of 100 MB.")
    tab["#names [type=text]"].fill(markup)
    tab.drag(RED_BOX)
    expect(tab["#boxes .given"]).to_have_text(f"{markup} ✓")
    expect(tab["img[src=x]"]).to_have_count(0)


def test_a_folder_keeps_its_paths_and_counts_once_however_often_it_is_added(empty, folder):
    tab, names = empty, [f"photos/{name}" for name in SCENES]
    photo([]).save(folder / "deeper/._hidden.png")
    for name in ("a_empty.xml", "deeper/d_red.xml"):
        (folder / name).write_text("<annotation/>")
    session = tab.page.context.new_cdp_session(tab.page)
    event = {"x": 600, "y": 300, "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1}}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", event | {"type": step})
    expect(tab["#messages p"]).to_have_text(["Added 4 photos. Passed over 2 other files."])
    tab["#folder-files"].set_input_files(folder / "deeper")
    expect(tab["#messages"]).to_contain_text("Added 0 photos. 1 was here already.")
    expect(tab["#gallery .caption span"]).to_have_text(names)


def test_a_removed_photo_leaves_the_labels_but_not_the_folder(tab, folder):
    tab.show("deeper/d_red.png")
    tab.button("Remove").dblclick()
    tab.expect_counts("3 boxes in 2 photos")
    assert list(tab.labels()) == ["b_rusty.png", "c_mixed.png"]
    assert (folder / "deeper/d_red.png").exists()
    tab.button("Restore 1 removed photo").click()
    tab.expect_counts("5 boxes in 3 photos")


def test_a_long_gallery_holds_only_what_is_in_view_and_is_ranked_from_its_top(serve, folder, visit):
    for number in range(60):
        os.link(folder / "a_empty.png", folder / f"e{number:02}.png")
    tab = visit(serve(folder).base_url)
    tab["#listing"].select_option("best")
    tab.show("c_mixed.png")
    tab["#scroller"].evaluate("(scroller) => (scroller.scrollTop = scroller.scrollHeight)")
    expect(tab.card("e59.png")).to_be_in_viewport()
    assert tab["#gallery button"].count() < 30
    tab.drag(RED_BOX)
    tab.expect_counts("5 boxes in 3 photos")
    expect(tab["#gallery button"].first).to_have_attribute("title", "c_mixed.png")
    expect(tab["#gallery button"].first).to_be_in_viewport()


def test_a_failed_search_says_so_and_is_tried_again(client, visit, finder, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    tab = visit(client.base_url)
    with monkeypatch.context() as patch:
        patch.setattr(finder, "detect", fail)
        tab.show("c_mixed.png")
        tab.drag(RED_BOX)
        expect(tab["#status"]).to_have_text("4 photos · 4 failed")
        expect(tab["#hint"]).to_contain_text("not enough memory")
        expect(tab["#accept"]).to_be_disabled()
    tab.expect_counts("5 boxes in 3 photos")
