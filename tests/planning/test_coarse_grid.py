"""A solution on a grid tells how far it moves on a grid half as fine."""

import pickle

import numpy as np
import pandas
import pytest

import bellmap as bm
from bellmap.views.presenters.base import present
from tests.support.files import ROOT
from tests.support.grids import growth, growth_value, spender

FINE = np.array([0, 0.1, 0.3, 0.4, 0.8, 1]), np.linspace(0, 1, 5)
COARSE = np.array([0, 0.3, 0.8, 1]), np.linspace(0, 1, 3)
OPTIONS = {
    "discounted": {"gamma": 0.9},
    "average": {"average": True},
    "horizon": {"horizon": 3},
    "stages": {"horizon": 3, "by_stage": True},
    "durations": {"gamma": 0.9, "duration": lambda state, effort: 1 + effort + state.x},
    "durations, average": {"average": True, "duration": lambda state, effort: 1 + state.x},
    "terminal": {"gamma": 0.9, "terminal": lambda state: state.x < 0.2},
}


def machine(points, **options):
    def step(state, effort, event, stage=0):
        x = (state.x + effort * event) / 2
        y = (state.y + state.x**2) / (2 + stage)
        revenue = np.sqrt(state.x) + state.y**2 * event + state.mode
        return (x, 1 - state.mode, y), {"revenue": revenue, "cost": effort**2}

    variables = {"x": bm.Grid(points[0]), "mode": [0, 1], "y": bm.Grid(points[1])}
    events = {0.3: 0.5, 1: 0.5}
    options |= {"reward": "revenue - cost", "start": (0.55, 0, 0.3)}
    mdp = bm.from_variables(variables, [0, 0.4, 1], events, step, **options)
    if mdp.horizon is None:
        return mdp
    return mdp.replace(final_values=lambda state: state[0] ** 2)


def assert_repeats(solution, by_hand):
    coarse = solution.coarse_grid
    assert coarse.start_value == pytest.approx(by_hand.start_value, abs=1e-5)
    assert coarse.totals == pytest.approx(by_hand.totals, abs=1e-5)
    assert coarse.move == pytest.approx(abs(by_hand.start_value - solution.start_value), abs=1e-5)
    assert coarse.move > 1e-4


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_it_is_the_model_that_would_be_built_on_every_second_point(options):
    fine = machine(FINE, **options)
    coarse = machine(COARSE, **options)
    best = bm.solve(fine)
    coarse_best = bm.solve(coarse)
    assert_repeats(best, coarse_best)
    shared = [fine.states.index(state) for state in coarse.states]
    largest_move = np.abs(coarse_best.worth - best.worth[shared]).max()
    assert best.coarse_grid.largest_move == pytest.approx(largest_move, abs=1e-5)

    def policy(state, stage=0):
        return {0: 0.5, 1: 0.5} if state[0] > 0.5 and stage != 1 else 0.4

    played = policy if fine.horizon else lambda state: policy(state)
    assert_repeats(bm.evaluate(fine, played), bm.evaluate(coarse, played))


def test_budgets_are_kept_as_they_were_given():
    limits = {"cost": 0.2}
    best = bm.solve(machine(FINE, gamma=0.9), at_most=limits)
    limits["cost"] = 5
    assert_repeats(best, bm.solve(machine(COARSE, gamma=0.9), at_most={"cost": 0.2}))
    assert best.coarse_grid.largest_move is None


def test_the_move_has_the_size_of_the_true_error():
    best = bm.solve(growth(41, start=(0.123,)))
    error = abs(best.start_value - growth_value(0.123))
    assert best.error_bound < error < best.coarse_grid.move < 10 * error


def test_a_coarse_grid_without_an_answer_is_reported():
    def step(state, action, event):
        return state, {"revenue": state.x, "cost": abs(state.x - 1)}

    variables = {"x": bm.Grid(range(3))}
    mdp = bm.from_variables(variables, ["stay"], {0: 1}, step, reward="revenue", start=1, gamma=0)
    best = bm.solve(mdp, at_most={"cost": 0.5})
    assert best.coarse_grid.move is None
    assert "a grid half as fine gives no answer (" in bm.verdict(best)


def test_two_points_cannot_be_halved():
    best = bm.solve(growth(2))
    assert best.coarse_grid.move is None
    assert "the grid of capital has only 2 points" in bm.verdict(best)
    partly = bm.solve(machine((FINE[0], [0, 1]), gamma=0.9))
    assert "the answer moves by" in bm.verdict(partly)
    assert "the grid of y has only 2 points" in bm.verdict(partly)


def test_only_a_finished_solution_on_a_grid_is_compared():
    assert bm.solve(bm.lineworld(3)).coarse_grid is None
    unfinished = bm.solve(growth(5), sweeps=1)
    assert unfinished.coarse_grid is None
    assert "not for the continuous problem" in bm.verdict(unfinished)


def test_the_qualification_goes_wherever_the_claim_goes(folder):
    best = bm.solve(machine(FINE, gamma=0.9))
    clause = (
        "bound is for this grid, and not for the continuous problem: "
        f"on a grid half as fine, the answer moves by {best.coarse_grid.move:.2g}"
    )
    bm.save(best, "best.npz")
    bm.save(best, "best.xlsx")
    opened = bm.open_result("best.npz")
    sheets = pandas.read_excel("best.xlsx", sheet_name=None, header=None)
    assert opened.coarse_grid == best.coarse_grid
    assert clause in bm.verdict(best)
    assert clause in bm.verdict(opened)
    assert clause in bm.verdict(pickle.loads(pickle.dumps(bm.solve(best.table.model))))
    assert clause in bm.report(best).html
    assert clause in present(best).document()["note"]
    assert any(clause in sheet.to_csv() for sheet in sheets.values())
    assert "on a grid" in repr(best)


def test_a_model_saved_as_a_table_keeps_its_warning(folder):
    bm.save(spender(gamma=0.9), "model.csv")
    assert "not for the continuous problem" in bm.verdict(bm.solve(bm.load("model.csv")))


def test_a_stored_file_keeps_its_points_and_its_comparison():
    stored = bm.open_result(ROOT / "tests" / "data" / "version-4" / "grid.npz")
    fresh = bm.solve(growth(5))
    assert stored.value((0.123,)) == pytest.approx(fresh.value((0.123,)))
    assert repr(stored.action((0.123,))) == repr(fresh.action((0.123,)))
    assert stored.coarse_grid.move == pytest.approx(fresh.coarse_grid.move)


def test_a_text_export_says_that_it_holds_for_this_grid(tmp_path):
    mdp = spender(gamma=0.9)
    path = tmp_path / "plan.csv"
    bm.save(bm.solve(mdp), path)
    assert set(pandas.read_csv(path)["holds_only"]) == {"for this grid"}
    assert bm.audit(mdp, policy=path).loss == 0
    assert bm.audit(mdp, q=path).loss == 0
