"""The page, as a user works it and sees it."""

import csv
from collections import defaultdict

from playwright.sync_api import expect

LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 844}
RED_BOX, RUST_BOX, BLUE_BOX = (20, 30, 100, 110), (160, 30, 240, 110), (280, 170, 360, 250)  # in c_mixed.png

_BOXES = """(selector) => [...document.querySelectorAll(selector)].map((box) => {
    const [own, photo] = [box, box.closest("#stage")].map((node) => node.getBoundingClientRect());
    return [own.left, own.top, own.right, own.bottom].map((edge, index) =>
        index % 2 ? (edge - photo.top) / photo.height : (edge - photo.left) / photo.width);
})"""


class Tab:
    """Points and boxes are in the pixels of the open photo, which has this `size`."""

    size = 400, 300

    def __init__(self, page, address, downloads):
        self.page, self._downloads = page, downloads
        page.goto(str(address))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def start(self):
        self.show("c_mixed.png")
        self.drag(RED_BOX)
        self.expect_counts("5 boxes in 3 photos")
        return self

    def settle(self):
        expect(self["#status"]).to_have_attribute("aria-busy", "false")

    def expect_counts(self, *texts):
        expect(self["#names .count"]).to_have_text(list(texts))
        self.settle()

    def card(self, name):
        return self["#gallery"].get_by_title(name, exact=True)

    def show(self, name):
        self.card(name).click()
        expect(self["#caption"]).to_have_text(name)

    def on_screen(self, x, y):
        frame = self["#photo"].bounding_box()
        return frame["x"] + x / self.size[0] * frame["width"], frame["y"] + y / self.size[1] * frame["height"]

    def click(self, box):
        self.page.mouse.click(*self.on_screen(*middle(box)))

    def drag(self, corners, button="left"):
        start, stop = self.on_screen(*corners[:2]), self.on_screen(*corners[2:])
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*stop, steps=2)
        self.page.mouse.up(button=button)

    def add_name(self, name):
        self.press("c")
        self.page.keyboard.type(name)
        self.press("Enter")

    def boxes(self, kinds=".given, .suggested"):
        """Where they are drawn on the screen, to the nearest pixel of the photo."""
        shares = self.page.evaluate(_BOXES, f"#boxes :is({kinds})")
        return sorted(tuple(round(a * b) for a, b in zip(box, self.size * 2, strict=True)) for box in shares)

    def download(self, form=None):
        """The labels in this format, or else the queries."""
        if not self["#downloads"].is_visible():
            self["#download"].click()
        if form:
            self["#format"].select_option(form)
        with self.page.expect_download() as started:
            self["#labels" if form else "#queries"].click()
        started.value.save_as(path := self._downloads / str(form) / started.value.suggested_filename)
        expect(self["#report"]).to_contain_text(path.name)
        self.report = self["#downloads"].inner_text()
        self.press("Escape")
        return path

    def labels(self):
        """The downloaded (name, box) pairs of each photo that has any."""
        labels = defaultdict(list)
        for row in csv.DictReader(self.download("csv").read_text(encoding="utf-8").splitlines()):
            labels[row["file_name"]].append((row["name"], tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1"))))
        return dict(labels)


def middle(box):
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
