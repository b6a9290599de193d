"""Labelling in the page: correct a photo, mark it done, and go on to the next."""

import threading
from queue import Queue

import pytest
from playwright.sync_api import expect

from tests.blobs import RED, assert_same_boxes
from tests.web.support import SCENES, photo
from tests.web.tab import BLUE_BOX, RED_BOX, RUST_BOX, middle


def test_a_folder_is_labelled_from_one_box_to_the_end(tab):
    expect(tab["#boxes .box"]).to_have_text(["object ✓", "object 0.85"])
    tab.page.mouse.move(*tab.on_screen(*middle(RUST_BOX)))
    tab.press("Delete")
    tab.expect_counts("4 boxes in 3 photos")  # the other rusty patch stays: a correction is about its own photo
    tab["#finish"].dblclick()
    expect(tab["#caption"]).to_have_text("b_rusty.png")  # the least certain
    expect(tab["#left"]).to_have_text("1 done, 3 left")
    tab.settle()

    tab.click(SCENES["b_rusty.png"][0][0])
    tab.button("Delete").click()
    tab.press("Enter")
    expect(tab["#quality"]).to_contain_text("found 0 of 0 objects, with 1 wrong box")
    tab.settle()
    tab.show("deeper/d_red.png")
    tab.press("Enter")
    expect(tab["#quality"]).to_contain_text("last 2 done photos, the suggestions found 2 of 2 objects, with 1 wrong")
    tab.settle()
    tab.button("Accept the rest").click()
    tab.button("Accept").click()
    expect(tab["#left"]).to_have_text("3 done, 1 accepted, 0 left")
    assert {name: len(boxes) for name, boxes in tab.labels().items()} == {"c_mixed.png": 1, "deeper/d_red.png": 2}


def test_single_boxes_are_added_moved_resized_renamed_and_taken_back(tab):
    tab.click(BLUE_BOX)  # nothing like any example
    expect(tab["#boxes .given"]).to_have_count(2)
    assert_same_boxes(tab.boxes(".given"), [RED_BOX, BLUE_BOX], 2)
    tab.settle()
    stages = [tab.boxes()]

    tab.click(RUST_BOX)
    x0, y0, x1, y1 = tab.boxes(".selected")[0]
    tab.drag((200, 70, 210, 90))
    assert tab.boxes(".selected") == [(x0 + 10, y0 + 20, x1 + 10, y1 + 20)]
    stages.append(tab.boxes())
    tab.drag((x1 + 10, y1 + 20, x1 + 30, y1 + 10))
    assert tab.boxes(".selected") == [(x0 + 10, y0 + 20, x1 + 30, y1 + 10)]
    tab.add_name("rust")
    tab["#rename"].select_option(label="rust")
    expect(tab["#boxes .selected"]).to_have_text("rust ✓")
    assert dict(tab.labels()["c_mixed.png"])["rust"] == pytest.approx(tab.boxes(".selected")[0], abs=0.5)

    tab.press(*["Control+z"] * 5)  # the renaming, the typing, the new name, the resizing and the move
    expect(tab["#boxes .suggested"]).to_have_count(1)
    assert tab.boxes() == stages[0]
    expect(tab["#boxes .selected"]).to_have_count(0)
    tab.press("Control+Shift+z")
    expect(tab["#boxes .suggested"]).to_have_count(0)
    assert tab.boxes() == stages[1]


def test_no_correction_alters_a_finished_photo(tab):
    tab.press("Enter")
    tab.settle()
    tab.show("deeper/d_red.png")
    tab.press("Enter")
    tab.settle()
    finished = {name: boxes for name, boxes in tab.labels().items() if name != "b_rusty.png"}
    assert list(map(len, finished.values())) == [2, 2]

    def expect_unchanged():
        tab.settle()
        assert tab.labels().items() >= finished.items()

    tab.show("b_rusty.png")
    tab.click(SCENES["b_rusty.png"][0][0])
    tab.button("Not this").click()
    expect_unchanged()
    tab.add_name("other")
    tab.drag((30, 30, 130, 130))
    expect_unchanged()
    tab["#threshold"].fill("1")
    expect_unchanged()
    tab["#threshold"].fill("0.05")
    tab.settle()
    tab.button("Accept the rest").click()
    tab.button("Accept").click()
    expect_unchanged()


def test_the_open_photo_does_not_shift_under_the_pointer(client, visit, tab):
    tab.show("b_rusty.png")
    tab.page.mouse.move(*tab.on_screen(80, 80))
    frame = tab["#photo"].bounding_box()
    visit(client.base_url)["#threshold"].fill("0.9")
    tab.expect_counts("3 boxes in 2 photos")
    assert (len(tab.boxes()), tab["#photo"].bounding_box()) == (1, frame)
    expect(tab["#again"]).to_have_text("Show newer")
    tab.press("r")
    expect(tab["#boxes .box"]).to_have_count(0)


def test_the_next_photo_can_be_corrected_while_the_model_learns(tab, finder, monkeypatch):
    learn, go_on = finder.learn, threading.Event()
    monkeypatch.setattr(finder, "learn", lambda *arguments: go_on.wait(30) and learn(*arguments))
    tab.press("Enter")
    expect(tab["#caption"]).to_have_text("b_rusty.png")
    expect(tab["#badge"]).to_have_text("Updating")
    tab.drag((200, 200, 260, 260))
    seen = tab.boxes()
    go_on.set()
    tab.settle()
    assert (len(seen), tab.boxes()) == (2, seen)


def test_the_open_photo_is_learnt_ahead_and_only_once(client, visit, finder, monkeypatch):
    learn, learnt = finder.learn, Queue()
    monkeypatch.setattr(finder, "learn", lambda labels, tile: learnt.put(labels) or learn(labels, tile))
    tab = visit(client.base_url).start()
    [[(found, *_)]] = (file.images for file in learnt.get(timeout=30).files)
    assert_same_boxes(found.boxes, [RED_BOX, RUST_BOX], 2)
    monkeypatch.setattr(finder, "learn", lambda labels, tile: learnt.put(labels) or [])
    tab.press("Enter")
    tab.expect_counts("5 boxes in 3 photos")
    expect(tab["#left"]).to_have_text("1 done, 3 left")
    assert all(len(labels.files) == 2 for labels in list(learnt.queue))


def test_the_models_doubts_are_shown_under_the_names_as_they_are_now(tab, finder, monkeypatch):
    monkeypatch.setattr(finder, "doubts", lambda queries: [f"Is that a {query.name}?" for query in queries])
    tab.press("F2")
    tab.page.keyboard.type("cherry\n")
    expect(tab["#doubts li"]).to_have_text(["Is that a cherry?"])


def test_the_grid_rejects_many_suggestions_at_once(client, folder, visit):
    photo([((200, 100, 280, 180), (235, 20, 0))]).save(folder / "e_nearly.png")
    tab = visit(client.base_url)
    expect(tab.card("e_nearly.png")).to_be_visible()
    tab.show("c_mixed.png")
    tab.drag(RED_BOX)
    tab.expect_counts("6 boxes in 4 photos")
    tab.button("Review").click()
    expect(tab["#crops button"]).to_have_text(["0.85", "0.85", "0.93", "1.00", "1.00"])
    tab["#crops button"].first.click()
    tab["#crops button"].nth(2).click(modifiers=["Shift"])
    tab.button("Reject 3").click()
    tab.expect_counts("3 boxes in 2 photos")
    tab.button("Undo").click()
    tab.expect_counts("6 boxes in 4 photos")


def test_all_of_it_works_from_the_keyboard(client, visit):
    tab = visit(client.base_url)
    expect(tab["#caption"]).to_have_text("a_empty.png")
    tab.press("ArrowRight", "ArrowRight", "b")
    [(x0, y0, x1, y1)] = tab.boxes(".selected")
    tab.press("ArrowUp")
    step = y0 - tab.boxes(".selected")[0][1]
    tab.press("Shift+ArrowRight")
    assert tab.boxes(".selected") == [(x0, y0 - step, x1 + step, y1 - step)] != [(x0, y0, x1, y1)]
    tab.press("Delete")
    tab.expect_counts("No box yet")

    tab.start()
    tab.press("g", "Space", "Shift+ArrowRight", "Enter")
    tab.expect_counts("3 boxes in 2 photos")
    tab.press("Control+z")
    tab.expect_counts("5 boxes in 3 photos")
    tab.add_name("rust")
    tab.press("j", "j", "2")
    expect(tab["#boxes .selected"]).to_have_text("rust ✓")
    tab.press("Enter")
    tab.expect_counts("3 boxes in 2 photos", "2 boxes in 2 photos")
    tab.press("a", "Enter")
    expect(tab["#left"]).to_have_text("1 done, 3 accepted, 0 left")
    with tab.page.expect_download():
        tab.press("d", "Enter")


def test_zoom_goes_to_the_pointer_pans_and_ends_with_the_photo(tab):
    whole, point = tab["#photo"].bounding_box(), tuple(map(round, tab.on_screen(*middle(RUST_BOX))))
    tab.page.mouse.move(*point)
    tab.page.mouse.wheel(0, -500)
    expect(tab["#zoom"]).not_to_have_text("Fit")
    assert tab["#photo"].bounding_box()["width"] > 2 * whole["width"]
    assert tab.on_screen(*middle(RUST_BOX)) == pytest.approx(point, abs=3)
    target = tab.on_screen(190, 60)
    tab.drag((200, 70, 190, 60), button="right")
    assert tab.on_screen(200, 70) == pytest.approx(target, abs=2)
    tab.drag((190, 120, 230, 140))
    assert (190, 120, 230, 140) in tab.boxes(".given")
    tab.show("b_rusty.png")
    assert tab["#photo"].bounding_box() == whole


def test_a_tag_never_covers_its_object(client, folder, visit):
    photo([(corner := (0, 0, 60, 60), RED)]).save(folder / "0.png")
    tab = visit(client.base_url)
    tab.show("0.png")
    tab.drag(corner)
    tab.settle()
    tag, box, view = (tab[each].bounding_box() for each in ("#boxes .given span", "#boxes .given", "#viewport"))
    assert view["y"] <= tag["y"] < tag["y"] + tag["height"] <= box["y"]


def test_names_are_changed_and_removed_without_surprises(tab):
    tab.add_name("blue")
    tab.drag(BLUE_BOX)
    tab.add_name("third")
    tab["#names [type=radio]"].nth(1).check()
    tab.expect_counts("5 boxes in 3 photos", "1 box in 1 photo", "No box yet")

    tab.press("F2")
    tab.page.keyboard.type("<b>sky</b>\n")
    assert tab["#names .count"].all_inner_texts() == ["5 boxes in 3 photos", "1 box in 1 photo", "No box yet"]
    tab.show("a_empty.png")
    tab[".chips button"].last.click()
    expect(tab["#boxes .selected"]).to_have_text("<b>sky</b> ✓")

    tab.page.get_by_title("Remove this name").first.dblclick()
    tab["#confirm .primary"].click()
    tab.expect_counts("1 box in 1 photo", "No box yet")
    expect(tab["#names li:has(:checked) [type=text]"]).to_have_value("<b>sky</b>")
    tab.button("Undo").click()
    tab.expect_counts("5 boxes in 3 photos", "1 box in 1 photo", "No box yet")
