"""The page under fingers."""

import pytest
from playwright.sync_api import expect

from tests.web.tab import BLUE_BOX, PHONE, RED_BOX, RUST_BOX, middle


def swipe(tab, *fingers):
    """Each finger goes from the first corner of a box to the other."""
    # The compositor learns of a changed touch-action only with the next frame.
    tab.page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")
    session = tab.page.context.new_cdp_session(tab.page)
    paths = [(tab.on_screen(*finger[:2]), tab.on_screen(*finger[2:])) for finger in fingers]
    for step in range(5):
        points = [
            {"id": number, "x": x0 + (x1 - x0) * step / 4, "y": y0 + (y1 - y0) * step / 4}
            for number, ((x0, y0), (x1, y1)) in enumerate(paths)
        ]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    tab.page.wait_for_timeout(150)  # a finger that lifts at speed starts a fling, and the next tap only stops that
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_on_a_phone_a_swipe_scrolls_and_only_draw_draws(client, visit):
    tab = visit(client.base_url, viewport=PHONE, has_touch=True, is_mobile=True)
    tab.show("c_mixed.png")
    expect(tab["#photo"]).to_be_in_viewport(ratio=1)
    tab["#draw"].tap()
    swipe(tab, RED_BOX)
    tab.expect_counts("5 boxes in 3 photos")
    assert tab.boxes(".given") == [pytest.approx(RED_BOX, abs=1)]
    tab["#draw"].tap()
    expect(tab["#draw"]).to_have_attribute("aria-pressed", "false")

    tab.page.touchscreen.tap(*tab.on_screen(*middle(RUST_BOX)))
    tab.button("Delete").tap()
    tab.page.touchscreen.tap(*tab.on_screen(*middle(BLUE_BOX)))
    expect(tab["#boxes .given"]).to_have_count(2)
    boxes, whole = tab.boxes(), tab["#photo"].bounding_box()
    swipe(tab, (180, 150, 120, 150), (220, 150, 280, 150))
    expect(tab["#viewport"]).to_have_class("zoomed")
    assert tab["#photo"].bounding_box()["width"] > 2 * whole["width"]

    tab.press("0")
    expect(tab["#viewport"]).not_to_have_class("zoomed")
    start = tab.page.evaluate("scrollY")
    swipe(tab, (150, 280, 170, 130))
    tab.page.wait_for_function("(start) => scrollY > start", arg=start)
    assert tab.boxes() == boxes
