import pytest

import bellmap as bm
from tests.support.pages import fits_across, picture, place, shown_value
from tests.support.playground import playground

SHAPE = 3, 4
WORLD = {"gamma": 0.9, "step_reward": -1, "goal_reward": 10}


@pytest.fixture(scope="module")
def address(needs, tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "field.txt"
    path.write_text("S...\n....\n...G\n")
    with playground(
        needs, str(path), "--gamma=0.9", "--step-reward=-1", "--goal-reward=10"
    ) as found:
        yield found


@pytest.fixture
def page(visit, address):
    return settled(visit(address, permissions=["clipboard-read", "clipboard-write"]))


def settled(page):
    page.locator('body[aria-busy="false"]').wait_for(timeout=90_000)
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    return settled(page)


def drag(page, start, end):
    page.mouse.move(*place(page, *start, SHAPE))
    page.mouse.down()
    page.mouse.move(*place(page, *end, SHAPE))
    page.mouse.up()
    settled(page)


def downloaded(page):
    with page.expect_download() as download:
        press(page, "Download map")
    return download.value.path().read_text()


def test_painting_and_sliders_give_the_engines_answer(page):
    drag(page, (0, 1), (1, 1))
    drag(press(page, "Hole"), (1, 3), (1, 3))
    press(page, "Reward").locator("#reward").fill("-3")
    drag(page, (2, 1), (2, 1))
    page.locator("#slip-slider").fill("0.2")
    text = downloaded(settled(page))
    assert text == "S#..\n.#.H\n.a.G\na = free -3.0\n"
    drag(press(page, "Inspect"), (0, 2), (0, 2))
    assert bm.solve(bm.gridworld(text, slip=0.2, **WORLD)).value((0, 2)) == shown_value(
        page, "(0,2)"
    )


def test_painting_by_keyboard(page):
    press(page, "Goal")
    for key in ("ArrowDown", "Enter"):
        page.locator("#board").press(key)
    assert "Worth 10 from the start" in settled(page).locator("h1").inner_text()


def test_stepping_through_value_iteration_and_copying_the_command(page):
    press(press(press(page, "Value iteration"), "Step forward"), "Step forward")
    assert shown_value(page, "(0,0)") == -1.9
    copied = press(page, "Copy command").evaluate("navigator.clipboard.readText()")
    assert copied.endswith("--method value-iteration --sweeps 2")
    assert "sweeps=2))" in press(page, "Copy Python").evaluate("navigator.clipboard.readText()")


def test_a_learner_closes_in_on_the_optimum(page):
    press(page, "Learn").locator("#learner").select_option("sarsa")
    page.locator("#steps").fill("3000")
    page.locator("#alpha").fill("0.5")
    press(page, "Train").get_by_role("button", name="Pause").wait_for()
    page.locator("#moment").press("End")
    run = bm.learn(bm.gridworld(downloaded(page), **WORLD), bm.Sarsa(alpha=0.5), steps=3000)
    assert run.start_value == shown_value(page, "(0,0)")


def test_an_impossible_map_gives_a_message_and_keeps_the_drawing(page):
    drag(page, (1, 0), (1, 2))
    before = picture(page)
    page.locator("#gamma").fill("1")
    page.locator("#step_reward").fill("1")
    assert "unbounded" in settled(page).get_by_role("alert").inner_text()
    assert downloaded(page) == "S...\n###.\n...G\n"
    page.locator("#gamma").fill("0.9")
    page.locator("#step_reward").fill("-1")
    assert settled(page).get_by_role("alert").count() == 0
    assert picture(page) == before


def test_resizing_keeps_what_fits(page):
    page.locator("#cols").fill("6")
    assert downloaded(settled(page)) == "S.....\n......\n...G..\n"


def test_phone_width(visit, address):
    assert fits_across(settled(visit(address, viewport={"width": 360, "height": 700})))
