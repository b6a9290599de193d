"""A scripted user, who corrects each photo that the page offers until it agrees with the labels at IoU 0.5."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from time import perf_counter

import numpy as np
from playwright.sync_api import Page

from ait_osd import Detections
from ait_osd.structures.boxes import box_overlaps
from .session import IDLE, NEWEST, WORKABLE, seconds_until

_SHOWN = """() => [...document.querySelectorAll("#boxes .box")].map(({ item, style }) =>
    ({ ...item, colour: style.getPropertyValue("--colour") }))"""
_COLOURS = (
    """() => [...document.querySelectorAll("#names li")].map(({ style }) => style.getPropertyValue("--colour"))"""
)
_POINT_ON = """(corners) => {
    const box = [...document.querySelectorAll("#boxes .box")].find(({ item }) => `${item.box}` === `${corners}`);
    const { x, y, width, height } = box.getBoundingClientRect();
    const shares = [0.5, 0.3, 0.7, 0.1, 0.9, 0.02, 0.98];
    const points = shares.flatMap((across) => shares.map((down) => [x + across * width, y + down * height]));
    return points.find((point) => document.elementFromPoint(...point) === box);
}"""
_TIME_EDITS = """() => {
    window.edits = [];
    const time = ({ type, key, timeStamp }) => (type === "pointerup" || key === "Delete")
        && requestAnimationFrame(() => setTimeout(() => edits.push((performance.now() - timeStamp) / 1000)));
    for (const type of ["pointerup", "keydown"]) addEventListener(type, time);
}"""


class Labeller:
    """Each click, drag and key is one action, and so is typing a name.

    Attributes:
        actions: How many of each kind it has made.
        seconds: Its waits, by what it waited for.
    """

    def __init__(self, page: Page, names: Sequence[str], truths: Mapping[str, Detections], look: float) -> None:
        self._page, self._names, self._truths, self._look = page, names, truths, look
        self.actions: Counter[str] = Counter()
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self._chosen, self._drawn = len(names) - 1, set[int]()

    def label_all(self) -> None:
        self._page.wait_for_selector("#names li")
        self._page.evaluate(_TIME_EDITS)
        for index, name in enumerate(self._names):
            self._press("c" if index else "F2", "naming")
            self._page.keyboard.type(f"{name}\n")
            self.actions["naming"] += 1
        for _ in self._truths:
            name, before = self._page.inner_text("#caption"), self.actions.total()
            self._correct(self._truths[name])
            corrections = self.actions.total() - before
            print(f"{name}: {len(self._truths[name])} objects, {corrections} actions to correct", flush=True)
            self._finish("a corrected photo" if corrections else "a photo that was right")
        self.seconds["An edit, to the next frame"] = self._page.evaluate("edits")

    def _correct(self, truth: Detections) -> None:
        for label in {*truth.class_ids.tolist()} - self._drawn:  # one box of a new name, and see what that finds
            self._draw(label, truth.boxes[truth.class_ids == label][0], truth.size)
            self._wait_for_newest()
        self._page.wait_for_timeout(1000 * self._look)
        colours, missed, renamed = self._page.evaluate(_COLOURS), set(range(len(truth))), []
        shown = [(colours.index(each["colour"]), each["box"]) for each in self._page.evaluate(_SHOWN)]
        for same_name in (True, False):
            for label, box in list(shown):
                overlaps, _, _ = box_overlaps(np.array(box), truth.boxes)
                fitting = (i for i in missed if overlaps[i] >= 0.5 and (truth.class_ids[i] == label) == same_name)
                if (best := max(fitting, key=overlaps.__getitem__, default=None)) is not None:
                    missed.remove(best)
                    shown.remove((label, box))
                    renamed += [] if same_name else [(truth.class_ids[best], box)]
        for _, box in reversed(shown):
            self._change(box, "Delete", "deleting")
        for index in sorted(missed, key=lambda i: (truth.class_ids[i] != self._chosen, truth.class_ids[i])):
            self._draw(int(truth.class_ids[index]), truth.boxes[index], truth.size)
        for label, box in renamed:
            self._change(box, str(label + 1), "renaming")

    def _finish(self, what: str) -> None:
        start = perf_counter()
        self._press("Enter", "done")
        if self._page.inner_text("#badge") != "Done":
            self.seconds["Done, to the next photo with suggestions"].append(seconds_until(self._page, start, WORKABLE))
            self.seconds[f"Done on {what}, to the newest suggestions"].append(seconds_until(self._page, start, NEWEST))
            self._wait_for_newest()

    def _wait_for_newest(self) -> None:
        self._page.wait_for_selector(NEWEST if self._drawn else IDLE)
        if self._page.is_visible("#again:text('newer')"):
            self._press("r", "newer suggestions")

    def _draw(self, label: int, box: np.ndarray, size: tuple[int, int]) -> None:
        if label != self._chosen:
            self._press(str(label + 1), "choosing a name")
        self._chosen, self._drawn = label, self._drawn | {label}
        frame, mouse = self._page.evaluate("document.querySelector('#photo').getBoundingClientRect()"), self._page.mouse
        start, stop = (box.reshape(2, 2) * frame["width"] / size[0] + [frame["x"], frame["y"]]).tolist()
        mouse.move(*start)
        mouse.down()
        mouse.move(*stop, steps=2)
        mouse.up()
        self.actions["drawing"] += 1

    def _change(self, box: list[float], key: str, kind: str) -> None:
        """Delete needs only the pointer on the box. One that lies under others is reached with J."""
        if point := self._page.evaluate(_POINT_ON, box):
            self._page.mouse.move(*point)
        if point and key != "Delete":
            self._page.mouse.click(*point)
            self.actions[kind] += 1
        while not point and self._page.evaluate("document.querySelector('.selected')?.item.box") != box:
            self._press("j", kind)
        self._press(key, kind)

    def _press(self, key: str, kind: str) -> None:
        self._page.keyboard.press(key)
        self.actions[kind] += 1


def actions_by_hand(names: Sequence[str], truths: Sequence[Detections]) -> int:
    """The names, a drag for each box, and in each photo a key for each further name and one for Done."""
    return 2 * len(names) + sum(len(truth) + max(len({*truth.names}), 1) for truth in truths)
