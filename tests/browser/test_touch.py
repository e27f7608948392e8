"""Both pages on phones and tablets, worked with a finger."""

import pytest

import bellmap as bm
from tests.support.models import random_map
from tests.support.pages import (
    PHONE,
    SCREENS,
    along,
    fits_across,
    picture,
    place,
    shown_value,
    swipe,
    touch,
    wholly_in_view,
)
from tests.support.playground import drawn, playground, press, settled

SHAPE = 6, 9
EMPTY = ["S........", *["........."] * 4, "........G"]
LARGE = bm.solve(bm.gridworld(random_map(20, 0), step_reward=-1), "value-iteration")


@pytest.fixture(scope="module")
def address(needs, tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "empty.txt"
    path.write_text("\n".join(EMPTY))
    with playground(needs, str(path), "--port=0", "--gamma=0.9") as found:
        yield found


@pytest.fixture
def phone(visit, address):
    return settled(visit(address, **PHONE | {"viewport": SCREENS["phone"]}))


def resize(page, screen):
    page.set_viewport_size(SCREENS[screen])
    for _ in range(3):
        picture(page)


def tap_cell(page, row, col, shape):
    page.touchscreen.tap(*place(page, row, col, shape))
    shown_value(page, f"({row},{col})")
    picture(page)


def test_a_slider_follows_a_drag_or_a_tap_but_not_a_scroll(phone):
    link = phone.url
    x, y = along(phone, "#slip-slider", 0.8)
    scrolled = phone.evaluate("scrollY")
    touch(phone, (x, y), (x + 6, y - 60))
    phone.wait_for_function("before => scrollY > before", arg=scrolled)
    assert (settled(phone).url, phone.locator("#slip-slider").input_value()) == (link, "0")

    touch(phone, along(phone, "#slip-slider", 0.1), along(phone, "#slip-slider", 0.5))
    assert float(settled(phone).locator("#slip").input_value()) == pytest.approx(0.5, abs=0.03)
    phone.touchscreen.tap(*along(phone, "#slip-slider", 0.25))
    phone.wait_for_function("() => Math.abs(slip.value - 0.25) < 0.03")
    assert float(press(phone, "Undo").locator("#slip").input_value()) > 0.4


def test_a_scroll_does_not_move_a_reports_timeline(open_report):
    page = open_report(LARGE, **PHONE)
    caption = page.locator("#caption").inner_text()
    swipe(page, *along(page, "#moment", 0.2), 60)
    assert page.locator("#caption").inner_text() == caption
    touch(page, along(page, "#moment", 0.9), along(page, "#moment", 0.01))
    page.locator("#caption").get_by_text("sweep 0 ").wait_for()


def test_a_finger_paints_strokes_and_never_goes_back(phone):
    def stroke(*cells, rest=0):
        touch(phone, *(place(phone, *cell, SHAPE) for cell in cells), rest=rest)
        return drawn(settled(phone))

    assert stroke((2, 0), (2, 8)) == EMPTY
    press(phone, "Wall")
    assert stroke((4, 4), (2, 4)) == EMPTY
    corner = stroke((1, 0), (1, 7), (3, 7))
    assert corner[1:5] == ["########.", ".......#.", ".......#.", "........."]
    assert [row[2] for row in stroke((5, 2), (3, 2), rest=0.5)] == list(".#.###")
    assert drawn(press(phone, "Undo")) == corner
    assert drawn(press(phone, "Undo")) == EMPTY


def test_the_playgrounds_map_is_in_view_with_whatever_is_used(phone):
    press(phone, "Value iteration")
    for col, screen in enumerate(SCREENS):
        resize(phone, screen)
        tap_cell(phone, 1, col, SHAPE)
        assert wholly_in_view(phone, "#board", "#value"), screen
        for control in ("#play", "[value=q]", "#gamma-slider", "#reward", "[value=pick]"):
            phone.locator("#board").evaluate("map => map.scrollIntoView({ block: 'nearest' })")
            phone.locator(control).evaluate("each => each.scrollIntoView({ block: 'nearest' })")
            seen = [control] if screen == "phone on its side" else [control, "#board"]
            assert wholly_in_view(phone, *seen), (screen, control)
            box = phone.locator("#board").bounding_box()
            assert 0 < box["y"] + box["height"] / 2 < SCREENS[screen]["height"], (screen, control)
        assert fits_across(phone), screen


def test_a_reports_zoom_and_explanation_are_in_view_with_its_map(open_report):
    page = open_report(LARGE, **PHONE)
    free = [state for state in LARGE.policy if state[0] == 10]
    for cell, screen in zip(free, SCREENS, strict=False):
        resize(page, screen)
        tap_cell(page, *cell, (20, 20))
        page.get_by_label("Zoom in").evaluate("each => each.scrollIntoView({ block: 'nearest' })")
        assert wholly_in_view(page, "#board", "#play", ".zoom", "#value"), screen
        assert fits_across(page), screen


def test_a_row_of_a_long_table_is_in_view_with_its_explanation(open_report):
    rows = [(f"s{n}", "stay", f"s{n}", 1, n) for n in range(25)]
    page = open_report(bm.solve(bm.from_table(rows, gamma=0.5)), **PHONE)
    page.get_by_role("cell", name="s24", exact=True).tap()
    assert shown_value(page, "s24") == 48

    page.evaluate("new Promise(requestAnimationFrame)")
    assert wholly_in_view(page, "tr[aria-current=true] td", "#value")


def test_a_short_explanation_lists_every_action_and_keeps_one_open(phone):
    tap_cell(phone, 2, 2, SHAPE)
    assert wholly_in_view(phone, ".action >> nth=0", ".action >> nth=3")
    assert "played" in phone.locator(".action").first.inner_text()
    phone.locator(".action summary", has_text="down").tap()
    phone.locator(".action[open]").wait_for()
    tap_cell(phone, 2, 3, SHAPE)
    assert phone.locator(".action[open] h3").all_inner_texts() == ["down"]


def test_a_long_verdict_is_shown_whole(phone):
    verdict = "It loses a great deal, and there is much to say about why. " * 6

    def lengthen(route):
        route.fulfill(json=route.fetch().json() | {"verdict": verdict})

    phone.route("**/scene", lengthen)
    press(phone, "Clear").get_by_text(verdict.strip()).wait_for()
    for screen in SCREENS:
        resize(phone, screen)
        text = phone.locator("h1").bounding_box()
        header = phone.locator("header").bounding_box()
        assert text["y"] + text["height"] <= header["y"] + header["height"] + 1, screen


def test_numbers_are_ticked_only_while_they_are_drawn(open_report):
    page = open_report(bm.solve(bm.gridworld(random_map(14, 0), step_reward=-1)), **PHONE)
    numbers = page.get_by_label("Numbers", exact=True)
    for layer in ("Values", "Q-values"):
        page.get_by_role("button", name=layer, exact=True).click()
        assert (numbers.is_checked(), numbers.is_enabled()) == (False, False)
        assert page.get_by_text("Zoom in to see numbers").is_visible()
        for _ in range(2):
            page.get_by_label("Zoom in").click()
        assert numbers.is_checked()
        with_numbers = picture(page)
        numbers.uncheck()
        assert picture(page) != with_numbers
        numbers.check()
        for _ in range(2):
            page.get_by_label("Zoom out").click()
