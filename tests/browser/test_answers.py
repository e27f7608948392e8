"""The report says all that the terminal says, and draws only what happened."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.logs import as_kept, machine, steps
from tests.support.models import random_map
from tests.support.pages import (
    PHONE,
    as_number,
    fits_across,
    in_view,
    picture,
    place,
    shown_value,
    swipe,
)

NEVER = {"good": "run", "worn": "run", "poor": "run", "failed": "replace"}
LAKE = bm.load("FrozenLake8x8-v1")


def column(page, name):
    at = page.locator("#listing th").all_inner_texts().index(name)
    return page.locator(f"#listing td:nth-child({at + 1})").all_inner_texts()


@pytest.mark.parametrize("mdp", [machine(), machine().replace(average=True)], ids=["0.95", "mean"])
def test_an_audit_lists_each_decision_to_change_with_its_loss(open_report, mdp):
    page, best = open_report(bm.audit(mdp, policy=NEVER)), bm.solve(mdp)
    page.get_by_label("Only decisions to change").check()
    assert column(page, "state") == ["worn", "poor"]
    regrets = [
        best.Q[mdp.states.index(each), mdp.actions.index("run")] - best.value(each)
        for each in ("worn", "poor")
    ]
    assert list(map(as_number, column(page, "loss each time"))) == pytest.approx(regrets, 1e-5)
    assert any("cost" in each for each in page.locator("#listing th").all_inner_texts())


def test_a_wrong_state_is_explained_by_its_true_q_values(open_report):
    run, best = bm.learn(LAKE, steps=30_000), bm.solve(LAKE)
    state = bm.audit(LAKE, run).wrong_states[0]
    page = open_report(run)
    page.mouse.click(*place(page, *divmod(state, 8), (8, 8)))
    assert run.value(state) == shown_value(page, state)
    shown = map(as_number, page.locator(".action .q").all_inner_texts())
    assert list(shown) == pytest.approx(best.Q[state], 1e-5)
    assert "That loses" in page.locator("#value").inner_text()


@pytest.mark.parametrize(
    ("name", "label"),
    [("Taxi-v4", "green"), ("Blackjack-v1", "dealer shows"), ("car-rental", "second lot")],
)
def test_states_of_several_variables_get_labelled_charts(open_report, name, label):
    page = open_report(bm.solve(bm.load(name)))
    assert label in page.locator("#panels").inner_text()
    before = page.locator("#explanation h2").inner_text()
    page.locator("#panels [data-state]").nth(37).click()
    page.locator("#explanation h2").get_by_text(before, exact=True).wait_for(state="detached")


def test_a_binned_run_gets_a_labelled_chart(open_report):
    page = open_report(bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=2000, bins=6))
    assert "angular velocity" in page.locator("#panels").inner_text()


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda: bm.explain(machine()), "Where the advised policy spends its time"),
        (lambda: bm.rules(bm.load("inventory")), "otherwise"),
        (
            lambda: bm.sensitivity(bm.load("forest"), gamma=(0.1, 0.99)),
            "keeping the advised policy",
        ),
        (lambda: bm.improve(as_kept(steps(100)), gamma=0.95), "What to change"),
    ],
    ids=["explain", "rules", "sensitivity", "improve"],
)
def test_the_new_results_have_pages_that_fit_a_phone(open_report, result, words):
    page = open_report(found := result(), **PHONE)
    assert bm.verdict(found)[1:-1] in page.locator("h1").inner_text()
    assert (words in page.locator("main").inner_text(), fits_across(page)) == (True, True)


def test_tables_search_sort_and_keep_their_digits(open_report):
    rows = [("São Paulo", "stay", "São Paulo", 1, 73_500), ("Zug", "stay", "Zug", 1, 1)]
    rows += [("Zug", "wait", "Zug", 1, 1), ("Agra", "stay", "Agra", 1, 2)]
    page = open_report(bm.solve(bm.from_table(rows, gamma=0.5)))
    assert "147,000" in column(page, "value")
    for _ in range(2):
        page.get_by_role("button", name="as good").click()
        assert column(page, "state")[0] == "Zug"
    page.locator("#listing tbody tr").first.press("ArrowDown")
    assert shown_value(page, column(page, "state")[1]) != 2
    page.locator("#search").fill("saopaulo")
    assert column(page, "state") == ["São Paulo"]


def test_a_large_map_zooms(open_report):
    page = open_report(bm.solve(bm.gridworld(random_map(64, 0), step_reward=-1)))
    whole = picture(page)
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    assert picture(page) != whole
    page.mouse.click(*place(page, 0, 1, (8, 8)))
    assert "(0,1)" in page.locator("#explanation h2").get_by_text("(0,1)").inner_text()


def test_a_curve_has_no_line_through_infinite_values(open_report):
    page = open_report(bm.learn(bm.load("windy-grid"), steps=20_000))
    chart = page.locator(".card", has_text="really worth").last
    crosses = [
        float(each.get_attribute("x")) for each in chart.locator("text", has_text="\u00d7").all()
    ]
    for line in chart.locator(".plot polyline").all()[:-1]:
        across = [float(each.split(",")[0]) for each in line.get_attribute("points").split()]
        assert [x for x in crosses if across[0] < x < across[-1]] == []
    assert crosses


def test_the_path_is_where_the_policy_goes(open_report):
    cliff = bm.gridworld(
        "." * 12 + "\nS" + "H" * 10 + "G", slip=0.2, step_reward=-1, hole_reward=-1
    )
    assert open_report(bm.solve(cliff)).locator("#path").inner_text().endswith("(1,0) → (1,1)")


def test_stepping_shows_every_sweep_and_the_rows_add_up(open_report):
    best = bm.solve(bm.load("russell-norvig"), "value-iteration")
    page = open_report(best)
    page.locator("#moment").press("Home")
    for sweep in range(1, 20):
        page.locator("#moment").press("ArrowRight")
        assert page.locator("#caption").inner_text().startswith(f"sweep {sweep} ")
        assert f"sweep {sweep + 1}" in page.locator("#formula").inner_text()
        *rows, total = page.locator(".action").first.locator("td:last-child").all_inner_texts()
        assert sum(map(as_number, rows)) == pytest.approx(as_number(total), abs=1e-12)


@pytest.mark.parametrize("name", ["russell-norvig", "FrozenLake-v1"])
def test_sums_match_to_the_digits_shown(open_report, name):
    page = open_report(bm.solve(bm.load(name).replace(gamma=0.95), "value-iteration"))
    page.locator("#moment").press("Home")
    best_sum = "0"
    for _ in range(25):
        assert page.locator("#value b").inner_text() == best_sum
        sums = page.locator(".action tfoot td:last-child").all_inner_texts()
        assert page.locator(".action .q").all_inner_texts() == sums
        best_sum = max(sums, key=as_number)
        rows = page.locator(".action").first.locator("tbody td").all_inner_texts()
        for working, term in zip(rows[1::3], rows[2::3], strict=True):
            value = eval(working.replace("\u00d7", "*").replace(", ends", ""))
            decimals = max(len(text.partition(".")[2]) for text in [*rows[2::3], sums[0]])
            assert value == pytest.approx(as_number(term), abs=1.5 * 10**-decimals)
        page.locator("#moment").press("ArrowRight")


def test_a_cell_that_circles_is_neither_worse_nor_optimal(open_report):
    page = open_report(bm.audit(bm.gridworld("S.G\n...", gamma=1), policy="RLG/DDU"))
    page.mouse.click(*place(page, 0, 1, (2, 3)))
    assert shown_value(page, "(0,1)") == 0
    text = page.locator("#value").inner_text()
    assert ("It circles." in text, "worse" in text) == (True, False)
    assert text.endswith("Its part of the loss is 1.")
    assert page.locator(".action.played .tag").all_inner_texts() == ["played", "circles"]


def test_every_curve_of_a_comparison_looks_different(open_report):
    lines = open_report(bm.compare_methods(LAKE)).locator(".key line").all()
    looks = {
        (each.get_attribute("stroke"), each.get_attribute("stroke-dasharray")) for each in lines
    }
    assert len(looks) == len(lines) == 6


def test_on_a_phone_the_map_its_controls_and_the_explanation_are_in_view(open_report):
    best = bm.solve(LAKE, "value-iteration")
    page = open_report(best, **PHONE)
    swipe(page, *place(page, 3, 3, (8, 8)), 40)
    assert best.value(0) == shown_value(page, 0)
    page.wait_for_timeout(500)
    page.touchscreen.tap(*place(page, 1, 1, (8, 8)))
    assert best.value(9) == shown_value(page, 9)
    page.wait_for_timeout(200)
    assert [in_view(page, each) for each in ("#board", "#play", "#value")] == [True] * 3


def test_under_a_horizon_the_path_follows_the_stages(open_report):
    road = bm.gridworld("S....G", step_reward=-1, goal_reward=10, horizon=5)
    assert open_report(bm.solve(road)).locator("#path").inner_text().endswith("(0,4) → (0,5)")
    short = bm.evaluate(road.replace(horizon=2), "RRRRRG")
    assert open_report(short).locator("#path").inner_text().endswith(": (0,0) → (0,1) → (0,2)")


def test_a_random_policy_has_no_path(open_report):
    page = open_report(bm.audit(LAKE, policy="uniform"))
    assert page.locator("#explanation h2").count() == 1
    assert page.locator("#path").count() == 0


def test_a_horizon_audit_gives_the_q_values_of_the_stage_at_fault(open_report):
    rows = [("a", "cash", "a", 1, 1), ("a", "plant", "b", 1, 0), ("b", "reap", "a", 1, 5)]
    farm = bm.from_table(rows, start="a", horizon=3)
    page = open_report(bm.audit(farm, policy={"a": "plant", "b": "reap"}))
    said = "at stage 2 it plays plant (true Q-value 0), and the best is cash (1)"
    assert said in page.locator("#value").inner_text()
    assert "stage 0" in page.locator("#stage").inner_text()
    assert column(page, "at fault")[0] == said
    assert "2: cash" in open_report(bm.solve(farm)).locator("#tables").inner_text()


def test_the_zoom_button_stays_under_the_pointer(open_report):
    page = open_report(bm.solve(bm.gridworld(random_map(30, 0))))
    zoom = page.get_by_role("button", name="Zoom in")
    zoom.scroll_into_view_if_needed()
    before = zoom.bounding_box()
    zoom.click()
    picture(page)
    assert zoom.bounding_box() == before


def test_the_names_in_a_table_without_a_heading_are_not_hidden(open_report):
    page = open_report(bm.improve(as_kept(steps(100)), gamma=0.95))
    assert page.get_by_role("cell", name="the saving", exact=True).count() == 1


def test_many_rewards_are_summed_by_their_mean_and_terms_are_explained(open_report):
    rows = [("s", "go", "s", 0.05, reward) for reward in range(20)]
    page = open_report(bm.solve(bm.from_table(rows, gamma=0.5)))
    row = page.locator("tr", has_text="on average")
    assert row.locator("td").nth(1).text_content() == "1\u00d7(9.5 + 0.5\u00d719)"
    assert "State s." in page.locator("#glossary").text_content()
