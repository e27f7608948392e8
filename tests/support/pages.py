"""Reading and working the pages in a browser."""

import pytest

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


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


def swipe(page, x, y, by):
    """Scroll with a finger."""
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        points = [{"x": x, "y": y - by * step / 5}] * (kind != "touchEnd")
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
