"""The playground, as a user works it in a browser."""

import json

import pytest

import bellmap as bm
from tests.support.pages import (
    PHONE,
    fits_across,
    in_view,
    picture,
    place,
    shown_value,
    swipe,
)
from tests.support.playground import downloaded, drawn, message, playground, press, settled

SHAPE = 3, 4
FIELD = ["S...", "....", "...G"]


@pytest.fixture(scope="module")
def address(needs, tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "field.txt"
    path.write_text("\n".join(FIELD))
    with playground(
        needs, str(path), "--gamma=0.9", "--step-reward=-1", "--goal-reward=10"
    ) as found:
        yield found


@pytest.fixture
def page(visit, address):
    return settled(visit(address))


def drag(page, start, end=None):
    page.mouse.move(*place(page, *start, SHAPE))
    page.mouse.down()
    page.mouse.move(*place(page, *(end or start), SHAPE))
    page.mouse.up()
    return settled(page)


def copied(page, name):
    return press(page, name).locator("#recipe").inner_text()


def test_painting_and_sliders_give_the_engines_answer(page):
    drag(press(page, "Wall"), (0, 1), (1, 1))
    drag(press(page, "Hole"), (1, 3))
    press(page, "Reward").locator("#reward").fill("-3")
    drag(page, (2, 1))
    page.locator("#slip-slider").fill("0.2")
    drag(press(settled(page), "Inspect"), (0, 2))
    settings = {"gamma": 0.9, "step_reward": -1, "goal_reward": 10, "slip": 0.2}
    value = bm.solve(bm.gridworld("S#..\n.#.H\n.a.G\na = -3", **settings)).value((0, 2))
    assert value == shown_value(page, "(0,2)")
    page.reload()
    assert value == shown_value(drag(settled(page), (0, 2)), "(0,2)")


def test_the_downloaded_map_is_the_same_world(page):
    page.locator("#slip").fill("0.3")
    text = downloaded(settled(page))
    assert bm.solve(bm.gridworld(text)).start_value == shown_value(page, "(0,0)")
    assert bm.gridworld(text, gamma=0.5).gamma == 0.5


def test_a_link_and_the_way_back_hold_the_whole_world(page, visit):
    drag(press(page, "Wall"), (1, 0), (1, 2))
    page.locator("#gamma").fill("0.5")
    text, link = downloaded(settled(page)), copied(page, "Copy link")
    assert downloaded(settled(visit(link))) == text
    page.goto("about:blank")
    page.go_back()
    assert (downloaded(settled(page)), page.locator("#gamma").input_value()) == (text, "0.5")


def test_undo_redo_and_clear(page):
    drag(press(page, "Wall"), (1, 0), (1, 2))
    assert drawn(press(page, "Clear")) == FIELD
    assert drawn(press(page, "Undo"))[1] == "###."
    page.keyboard.press("Control+z")
    assert drawn(settled(page)) == FIELD
    assert drawn(press(page, "Redo"))[1] == "###."


def test_resizing_loses_nothing(page):
    page.locator("#cols").fill("1")
    assert drawn(settled(page)) == ["S", ".", "."]
    page.locator("#cols").press_sequentially("3")
    assert drawn(settled(page)) == [row.ljust(13, ".") for row in FIELD]


def test_nothing_is_painted_by_accident(page):
    drag(page, (2, 3))
    press(page, "Wall").mouse.click(*place(page, 1, 1, SHAPE), button="right")
    press(page, "Learn").locator("#optimal-board").click()
    assert drawn(settled(page)) == FIELD


def test_the_map_keeps_still_under_a_held_pointer(page):
    press(page, "Wall").mouse.move(*place(page, 0, 1, SHAPE))
    box = page.locator("#board").bounding_box()
    page.mouse.down()
    for cell in [(1, 1), (1, 0)]:
        page.mouse.move(*place(page, *cell, SHAPE))
        assert settled(page).locator("#board").bounding_box() == box
    assert "walled in" in message(page)


def test_on_a_phone_scrolling_paints_nothing(visit, address):
    page = settled(visit(address, **PHONE))
    page.touchscreen.tap(*place(page, 0, 2, SHAPE))
    assert shown_value(page, "(0,2)") == -1.9 + 0.81 * 10
    assert [in_view(page, each) for each in ("#board", "#value")] == [True, True]
    swipe(press(page, "Wall"), *place(page, 1, 1, SHAPE), 60)
    assert (drawn(page), fits_across(page)) == (FIELD, True)


def test_painting_by_keyboard(page):
    for key in ("g", "ArrowDown", "Enter"):
        page.locator("#board").press(key)
    assert "worth 10 from the start" in settled(page).locator("h1").inner_text()
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.textContent") == "Goal"


def test_what_a_world_lacks_is_said_plainly(page):
    assert page.locator("#path").inner_text().endswith("(2,3)")
    assert "no start" in message(drag(press(page, "Erase"), (0, 0)))
    assert "no goal" in message(drag(page, (2, 3)))
    page.locator("#gamma").press_sequentially("e")
    assert message(page) == "Gamma needs a number from 0 to 1."


def test_an_impossible_map_gives_a_message_and_keeps_the_drawing(page):
    drag(press(page, "Wall"), (1, 0), (1, 2))
    before = picture(page)
    page.locator("#gamma").fill("1")
    page.locator("#step_reward").fill("1")
    assert "Lower Gamma" in message(page)
    assert drawn(page) == ["S...", "###.", "...G"]
    page.locator("#gamma").fill("0.9")
    page.locator("#step_reward").fill("-1")
    assert settled(page).get_by_role("alert").count() == 0
    assert picture(page) == before


def test_the_drawing_outlives_the_server(visit, needs):
    with playground(needs, "--port=0") as found:
        page = settled(visit(found))
    page.locator("#slip").fill("0.25")
    assert "did not answer" in message(page)
    assert "slip = 0.25" in downloaded(page)


@pytest.mark.parametrize("mode", ["Optimal", "Value iteration", "Learn"])
def test_the_command_and_the_python_reproduce_the_view(page, run_cli, folder, capsys, mode):
    press(page, mode)
    if mode == "Learn":
        page.locator("#learner").select_option("sarsa")
        page.locator("#steps").fill("3000")
        page.locator("#alpha").fill("0.5")
        settled(page).locator("#moment").press("End")
    if mode == "Value iteration":
        press(press(page, "Step forward"), "Step forward")
        assert shown_value(page, "(0,0)") == -1.9
    (folder / "map.txt").write_text(downloaded(page))
    command = copied(page, "Copy command").removeprefix("bellmap ")
    assert command.endswith("--sweeps 2") == (mode == "Value iteration")
    assert page.evaluate("navigator.clipboard.readText()").endswith(command)
    printed = run_cli(command)[1].splitlines()
    names = {}
    exec(copied(page, "Copy Python"), names)
    assert printed[-1] in capsys.readouterr().out
    if mode == "Learn":
        assert names["run"].start_value == shown_value(page, "(0,0)")


@pytest.mark.parametrize("mode", ["value-iteration", "policy-iteration", "learn"])
def test_the_printed_command_follows_the_slider(visit, address, run_cli, folder, capsys, mode):
    settings = f"mode={mode}&steps=3000&gamma=1&slip=0.2&step_reward=-1&goal_reward=10"
    page = settled(visit(f"{address}#{settings}"))
    (folder / "map.txt").write_text(downloaded(page))
    last = int(page.locator("#moment").get_attribute("max"))
    commands = set()
    for moment in (0, last // 2, last):
        page.locator("#moment").fill(str(moment))
        command = page.locator("#recipe").inner_text()
        assert copied(page, "Copy command") == command
        commands.add(command)
        printed = json.loads(run_cli(command.removeprefix("bellmap ") + " --json")[1])
        assert printed["values"]["0,0"] == shown_value(page, "(0,0)")
        names = {}
        exec(copied(page, "Copy Python"), names)
        from_python = capsys.readouterr().out.splitlines()
        assert run_cli(command.removeprefix("bellmap "))[1].splitlines()[1:] == from_python[1:]
        if "--as-of" in command:
            assert names["earlier"].start_value == shown_value(page, "(0,0)")
    assert len(commands) == 3


def test_a_refused_number_leaves_the_world_as_it_was(page):
    for name, typed in {"cols": "70", "gamma": "1.5"}.items():
        page.locator(f"#{name}").select_text()
        page.locator(f"#{name}").press_sequentially(typed)
    assert drawn(settled(page)) == FIELD
    assert "gamma = 0.9\n" in downloaded(page)


def test_a_decimal_comma_is_read_as_a_point(page):
    page.locator("#step_reward").select_text()
    page.locator("#step_reward").press_sequentially("-0,5")
    assert "step_reward = -0.5\n" in downloaded(settled(page))


def test_clearing_keeps_a_hidden_goal_and_can_be_undone_after_a_reload(page):
    drag(press(page, "Wall"), (1, 1))
    page.locator("#cols").fill("2")
    press(settled(page), "Clear").locator("#cols").fill("4")
    assert drawn(settled(page)) == FIELD
    page.reload()
    assert drawn(press(press(settled(page), "Undo"), "Undo"))[1] == ".#"


def test_learning_without_an_ending_advises_only_what_the_page_has(visit, address):
    page = settled(visit(address + "#map=S.WG&rows=1&cols=4&gamma=1&mode=learn&step_reward=-1"))
    assert "lower Gamma" in message(page)
    assert "average" not in message(page)


def test_the_page_says_when_it_waits_for_compiling(page):
    held_requests = []
    page.route("**/scene", lambda route: held_requests.append(route))
    page.route("**/status", lambda route: route.fulfill(json={"notice": "Compiling it."}))
    page.get_by_role("button", name="Clear", exact=True).click()
    page.get_by_role("alert").get_by_text("Compiling it.").wait_for()
    held_requests[0].continue_()
    assert settled(page).get_by_text("Compiling it.").count() == 0
