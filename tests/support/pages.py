"""Reading and working the pages in a browser."""

import itertools
import time

import numpy as np
import pytest

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
# These are the windows that are left beside a browser's own bars.
SCREENS = {
    "phone": {"width": 360, "height": 640},
    "phone on its side": {"width": 740, "height": 340},
    "tablet": {"width": 768, "height": 950},
    "tablet on its side": {"width": 1024, "height": 700},
}


def place(page, row, col, shape):
    page.locator("#board").scroll_into_view_if_needed()
    box = page.locator("#board").bounding_box()
    return box["x"] + box["width"] * (col + 0.5) / shape[1], box["y"] + box["height"] * (
        row + 0.5
    ) / shape[0]


def shown_value(page, state):
    """Wait until `state` is explained, and return the value shown for it."""
    page.locator("#explanation h2").get_by_text(f"State {state}", exact=True).wait_for()
    return pytest.approx(as_number(page.locator("#value b").first.inner_text()), rel=1e-5)


def as_number(text):
    return float(text.replace(",", ""))


def numbers_in(page, selector):
    return pytest.approx(list(map(as_number, page.locator(selector).all_text_contents())), rel=1e-5)


def picture(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.locator("#board").evaluate("canvas => canvas.toDataURL()")


def fits_across(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def in_view(page, selector):
    box, height = page.locator(selector).first.bounding_box(), page.viewport_size["height"]
    return 0 <= box["y"] + box["height"] / 2 <= height


def wholly_in_view(page, *selectors):
    """Whether all of each element is in the window, and nothing lies over its middle."""
    is_seen = """element => {
        const { left, top, right, bottom } = element.getBoundingClientRect();
        const middle = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
        return top > -1 && bottom < innerHeight + 1 && element.contains(middle);
    }"""
    return all(page.locator(each).first.evaluate(is_seen) for each in selectors)


def touch(page, *points, rest=0):
    """Drag a finger through some points, after it has rested for some seconds on the first.

    The events carry their own times, so a busy machine cannot turn a swipe into a long press.
    The finger stops before it lifts, so that the page does not coast.
    """
    session = page.context.new_cdp_session(page)
    path = [points[0]]
    for start, end in itertools.pairwise(points):
        path.extend(np.linspace(start, end, 5)[1:].tolist())
    now = time.time()
    for index, (x, y) in enumerate(path):
        kind = "touchMove" if index else "touchStart"
        event = {"type": kind, "touchPoints": [{"x": x, "y": y}], "timestamp": now}
        session.send("Input.dispatchTouchEvent", event)
        now += 0.02 if index else 0.02 + rest
    lift = {"type": "touchEnd", "touchPoints": [], "timestamp": now + 0.2}
    session.send("Input.dispatchTouchEvent", lift)
    session.detach()


def swipe(page, x, y, by):
    """Scroll with a finger."""
    touch(page, (x, y), (x, y - by))


def along(page, selector, share):
    """Return the point at a share of an element's width, once it is in view."""
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2
