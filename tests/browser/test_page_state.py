"""What the pages keep and say between answers: links, undo, themes and runs under way."""

import importlib.util
import queue
import socket
import threading

import pytest

import bellmap as bm
from tests.support.models import room
from tests.support.pages import along, place
from tests.support.playground import drawn, message, press, settled

ENDLESS = 10**12
WHOLE = (
    "map=S.._..G&rows=2&cols=3&gamma=0.5&slip=0&step_reward=-1&goal_reward=1&hole_reward=0"
    "&mode=optimal"
)


@pytest.fixture(scope="module")
def address(needs):
    """Serve from this process, where a test can watch the work, and allow a run with no end."""
    needs(all(map(importlib.util.find_spec, ("starlette", "uvicorn"))), "the web extra")
    import uvicorn

    from bellmap.web.server import create_app

    with pytest.MonkeyPatch.context() as patch, socket.create_server(("127.0.0.1", 0)) as listener:
        patch.setattr("bellmap.web.answers.MAX_STEPS", ENDLESS)
        app = create_app("S..\n..G", {"gamma": 0.9})
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join(60)


@pytest.fixture
def page(visit, address):
    return settled(visit(address))


@pytest.fixture
def runs(monkeypatch):
    """A queue that is told when each of the server's runs begins, and when it ends."""
    events = queue.Queue()

    def learn(*arguments, **options):
        events.put("begun")
        try:
            return bm.learn(*arguments, **options)
        finally:
            events.put("ended")

    monkeypatch.setattr("bellmap.web.answers.learn", learn)
    return events


def test_a_long_run_holds_up_no_other_page_and_stops_when_unwanted(visit, address, runs):
    def expect(event):
        assert runs.get(timeout=90) == event

    page = visit(f"{address}#mode=learn&steps={ENDLESS}")
    expect("begun")
    assert "worth 0.81 " in settled(visit(address)).locator("h1").inner_text()
    assert runs.empty()
    page.get_by_role("button", name="Cancel").click()
    assert "Cancelled" in message(page)
    expect("ended")

    page.get_by_role("button", name="Train").click()
    expect("begun")
    assert "worth 0.81 " in press(page, "Optimal").locator("h1").inner_text()
    assert page.get_by_role("alert").count() == 0
    expect("ended")

    page.get_by_role("button", name="Learn", exact=True).click()
    expect("begun")
    page.close()
    expect("ended")


def test_a_broken_link_says_what_was_not_taken(visit, address):
    page = visit(f"{address}#{WHOLE.replace('0.5', '7')}")
    assert "Its gamma of “7” is replaced by 0.9." in message(page)
    faults = {
        WHOLE[: WHOLE.index("&hole")]: "defaults stand in for hole_reward and mode",
        WHOLE.replace("S..", "S?."): "its map cannot be read",
        WHOLE.replace("S..", "S.(1,5)."): "its map cannot be read",
        WHOLE.replace("S..", "S" + "." * 60): "cut to 60 cells",
        WHOLE.replace("S.._..G", ""): "map is empty",
        WHOLE.replace("optimal", "best"): "mode of “best” is replaced by optimal",
        WHOLE.replace("slip=0", "slip="): "slip of “” is replaced by 0",
        "gama=0.5": "no setting called “gama”",
    }
    for link, words in faults.items():
        page.goto(f"{address}#{link}")
        page.get_by_role("alert").get_by_text(words).wait_for()
        page.goto(f"{address}#{WHOLE}")
        page.get_by_role("alert").wait_for(state="detached")


def test_the_pages_own_links_are_not_called_broken(page):
    press(page, "Reward").locator("#reward").fill("-1e-7")
    page.mouse.click(*place(page, 0, 1, (2, 3)))
    page.locator("#rows").fill("4")
    assert "1e-7" in settled(page).url
    page.reload()
    assert settled(page).get_by_role("alert").count() == 0


def test_undo_takes_back_one_edit_at_a_time(page):
    box = page.locator("#slip")
    history = [box.input_value()]
    for start, end in [(0.02, 0.3), (0.3, 0.6)]:
        page.mouse.move(*along(page, "#slip-slider", start))
        page.mouse.down()
        page.mouse.move(*along(page, "#slip-slider", end), steps=3)
        page.mouse.up()
        history.append(box.input_value())
    for typed in ("0.75", "0.15"):
        box.fill(typed)
        box.press("Enter")
        history.append(typed)
    undone = [press(page, "Undo").locator("#slip").input_value() for _ in range(4)]
    assert undone == history[-2::-1]
    assert page.get_by_role("button", name="Undo").is_disabled()


def test_a_second_start_is_mentioned_until_that_is_closed(page):
    press(page, "Start").mouse.click(*place(page, 1, 0, (2, 3)))
    assert "There are 2 starts" in message(page)
    press(press(page, "Close"), "Wall").mouse.click(*place(page, 0, 2, (2, 3)))
    assert drawn(settled(page)) == ["S.#", "S.G"]
    assert page.get_by_role("alert").count() == 0


def test_the_theme_survives_a_reload(page, open_report):
    for each in (page, open_report(bm.solve(room()))):
        each.get_by_role("button", name="Dark").click()
        each.reload()
        each.get_by_role("button", name="Light").wait_for()
        background = each.evaluate("getComputedStyle(document.body).backgroundColor")
        assert background == "rgb(16, 19, 24)"
