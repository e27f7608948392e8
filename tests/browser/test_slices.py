"""A page names every state in full, and shows the slice of them that is asked for."""

import pytest

import bellmap as bm
from tests.support.models import DEPOTS, depots, pumps
from tests.support.pages import PHONE, fits_across, shown_value

PUMPS = pumps(["repair the pump", "replace the pump"])


@pytest.fixture
def open_command(visit, run_cli, folder):
    def opened(command):
        assert run_cli(f"{command} -o page.html")[0] == 0
        page = visit((folder / "page.html").as_uri())
        page.locator("#explanation h2").wait_for()
        return page

    return opened


def charted_states(page, mdp):
    cells = page.locator("#panels [data-state]")
    return [
        mdp.states[int(at)] for at in cells.evaluate_all("all => all.map(c => c.dataset.state)")
    ]


def test_a_table_holds_long_names_whole_and_finds_them(open_report):
    page = open_report(bm.audit(depots(), policy=lambda state: "hold"), **PHONE)
    mistakes = page.locator(".card", has_text="Where to change")
    mistakes.get_by_label("Search the table").fill("north, shelf 7")
    assert mistakes.locator("tbody td:first-child").all_inner_texts() == [DEPOTS[7]]
    assert fits_across(page)


def test_a_page_switches_its_slice(open_report):
    page = open_report(bm.solve(PUMPS))
    for load in (0, 4):
        page.get_by_label("load").select_option(str(load))
        states = charted_states(page, PUMPS)
        assert sorted(states) == [state for state in PUMPS.states if state[2] == load]
        expected = ["replac…" if age > load else "repair…" for age, _, _ in states]
        assert page.locator("#panels [data-state]").all_inner_texts() == expected
    assert "replac… replace the pump" in page.locator("#panels").inner_text()

    page.locator("#search").fill("age 1, wear 2, load 5")
    page.locator("#listing tbody tr").click()
    assert shown_value(page, "age 1, wear 2, load 5") == 4
    assert page.get_by_label("load").input_value() == "5"


def test_dims_and_at_choose_the_slice_of_a_page(open_command):
    track = bm.load("racetrack")
    page = open_command("solve racetrack --dims up,right --at y=5 --at x=3")
    assert {state[:2] for state in charted_states(page, track)} == {(5, 3)}
    page.get_by_label("y", exact=True).select_option("6")
    assert {state[:2] for state in charted_states(page, track)} == {(6, 3)}
    page.get_by_label("x", exact=True).select_option("13")
    assert "No state has these values" in page.locator("#panels").inner_text()


def test_at_opens_a_page_at_a_stage(open_command):
    page = open_command("solve inventory --at stage=1")
    assert page.locator("#caption").inner_text() == "stage 1"
    # This is the value in Puterman's section 4.6.1.
    assert shown_value(page, "units in stock 0") == 2
    assert page.locator(".action.played tfoot td").last.inner_text() == "2"
