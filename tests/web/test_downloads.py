"""A download is what the page shows."""

import threading
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from ait_osd import read_labels
from tests.support import command
from tests.web.shades import CONFIG
from tests.web.support import SCENES
from tests.web.tab import BLUE_BOX, RED_BOX, RUST_BOX


def read_back(path, folder):
    """The (name, box) pairs of each photo, by its name without the suffix."""
    if path.suffix == ".zip":
        zipfile.ZipFile(path).extractall(path.parent)
        path = path.parent / {"yolo": "yolo/data.yaml", "voc": "voc"}[path.stem]
    return {
        file.path.stem[-5:]: [
            (name, tuple(np.round(box, 6))) for name, box in zip(found.names, found.boxes, strict=True)
        ]
        for file in read_labels(path, [folder]).files
        for found, *_ in file.images
    }


@pytest.mark.parametrize("masks", [False, True])
def test_every_box_that_a_user_gave_is_in_every_export_unchanged(tab, folder, masks):
    name = '<a b="&">ø'
    tab.add_name(name)
    given = [("object", RED_BOX), (name, (18, 27, 103, 111)), (name, (21, 31, 99, 112)), (name, (380, 280, 400, 300))]
    for _, box in given[1:]:  # on one object with others, and on nothing
        tab.drag(box)
        tab.settle()
    tab["#threshold"].fill("1")
    if masks:
        tab["#masks"].check()
        expect(tab["#outlines path"]).to_have_count(len(given))
    tab.settle()
    assert tab.labels()["c_mixed.png"][: len(given)] == given
    for form in ("coco", "coco-polygons", "yolo", "voc"):
        assert read_back(tab.download(form), folder)["mixed"][: len(given)] == given


def test_it_has_the_boxes_on_the_screen_and_can_be_limited_to_finished_photos(tab):
    tab.drag(BLUE_BOX)
    tab.press("Enter")
    shown = {}
    for name in SCENES:
        tab.settle()
        tab.show(name)
        shown[name] = tab.boxes()
    labels = tab.labels()
    assert "has 6 boxes in 4 photos" in tab.report
    for name, boxes in shown.items():
        assert np.allclose(sorted(box for _, box in labels.get(name, [])), boxes, atol=0.51, rtol=0)

    tab.press("d")
    tab["#only-done"].check()
    assert tab.labels() == {"c_mixed.png": labels["c_mixed.png"]}
    assert "It holds 3 boxes\n1 photo done\nIt lacks\n3 photos not finished" in tab.report


def test_it_says_which_photos_it_lacks(serve, folder, visit, finder, monkeypatch):
    (folder / "a_empty.png").write_bytes((folder / "a_empty.png").read_bytes()[:2000])
    detect, go_on = finder.detect, threading.Event()

    def slowly(image, *arguments, **options):
        return ("d_red" not in image.source.name or go_on.wait(30)) and detect(image, *arguments, **options)

    monkeypatch.setattr(finder, "detect", slowly)
    tab = visit(serve(folder, cache_bytes=1).base_url)
    tab.show("c_mixed.png")
    tab.drag(RED_BOX)
    expect(tab["#status"]).to_have_text("Searching, 3 of 4… · 1 failed")
    expect(tab["#gallery .caption b"]).to_have_text(["Failed", "1", "2", "Not searched"])
    assert list(tab.labels()) == ["b_rusty.png", "c_mixed.png"]
    assert "It lacks\n1 photo that could not be read or searched\n1 photo not searched yet" in tab.report
    go_on.set()
    tab.expect_counts("5 boxes in 3 photos")


def test_saved_queries_carry_the_threshold(tab, folder, tmp_path):
    tab.click(RUST_BOX)
    tab.press("Delete", "Enter")
    tab["#threshold"].fill("0.9")
    tab.expect_counts("3 boxes in 2 photos")
    options = "--query", tab.download(), "--model", CONFIG, "--format", "csv", "--out", tmp_path / "out"
    assert command("detect", folder, *options) == 0
    [theirs] = (tmp_path / "out").glob("*.csv")
    assert theirs.read_text() == tab.download("csv").read_text()


def test_a_double_click_gives_one_download_with_its_progress(tab, finder, monkeypatch):
    tab.show("a_empty.png")
    tab["#masks"].check()
    segment, go_on, files = finder.model.segment, threading.Event(), []
    monkeypatch.setattr(finder.model, "segment", lambda *arguments: go_on.wait(30) and segment(*arguments))
    tab.page.on("download", lambda download: files.append(download.suggested_filename))
    tab["#download"].click()
    tab["#labels"].dblclick()
    expect(tab["#report"]).to_have_text("Making masks: 2 of 4 photos")
    with tab.page.expect_download():
        go_on.set()
    expect(tab["#report"]).to_have_text("detections.json has 5 boxes in 4 photos.")
    assert files == ["detections.json"]
