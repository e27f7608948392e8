"""The main path of both pages in a stock Firefox, which Playwright cannot drive."""

import importlib.util
import shutil

import pytest

import bellmap as bm
from tests.support.pages import as_number
from tests.support.playground import playground


@pytest.fixture(scope="module")
def firefox(needs, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    needs(program and importlib.util.find_spec("marionette_driver"), "Firefox and Marionette")
    from marionette_driver.marionette import Marionette

    folder = str(tmp_path_factory.mktemp("firefox"))
    browser = Marionette(bin=program, headless=True, workspace=folder, gecko_log=f"{folder}/log")
    browser.start_session()
    browser.set_window_rect(width=1400, height=1100)
    browser.timeout.implicit = 90
    yield browser
    browser.cleanup()


def find(firefox, path):
    return firefox.find_element("xpath", path)


def click_cell(firefox, row, col, shape):
    box = find(firefox, "//*[@id='board']").rect
    x = box["x"] + box["width"] * (col + 0.5) / shape[1]
    y = box["y"] + box["height"] * (row + 0.5) / shape[0]
    mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
    mouse.pointer_move(int(x), int(y)).click().perform()


def value_of(firefox, state):
    path = f"//body[not(@aria-busy='true')]//aside[h2='State {state}']/p[@id='value']/b"
    return pytest.approx(as_number(find(firefox, path).text), rel=1e-5)


def test_a_report_explains_a_picked_state_and_steps_back(firefox, folder):
    best = bm.solve(lake := bm.load("FrozenLake-v1"), "value-iteration")
    bm.report(best, path="report.html")
    firefox.navigate((folder / "report.html").as_uri())
    assert best.value(0) == value_of(firefox, 0)
    click_cell(firefox, 3, 2, (4, 4))
    assert best.value(14) == value_of(firefox, 14)
    find(firefox, "//*[@id='moment']").send_keys("\ue011\ue014\ue014")  # Home, right, right
    assert bm.solve(lake, "value-iteration", sweeps=2).value(14) == value_of(firefox, 14)


def test_a_painted_world_survives_a_reload_and_can_be_undone(firefox, needs, folder):
    (folder / "map.txt").write_text("S.G\n...\ngamma = 1\nstep_reward = -1\ngoal_reward = 0\n")
    with playground(needs, "map.txt", "--port=0") as address:
        firefox.navigate(address)
        assert value_of(firefox, "(0,0)") == -1
        find(firefox, "//button[.='Wall']").click()
        click_cell(firefox, 0, 1, (2, 3))
        assert "-3" in find(firefox, "//h1[contains(., 'worth -3')]").text
        find(firefox, "//button[.='Undo']").click()
        assert "-1" in find(firefox, "//h1[contains(., 'worth -1')]").text
        find(firefox, "//button[.='Redo']").click()
        firefox.refresh()
        assert value_of(firefox, "(0,0)") == -3
