"""Results on a grid take any point in its range."""

import numpy as np
import pandas
import pytest

import bellmap as bm
from tests.support.grids import SAVED_SHARE, growth, growth_value, spender


def test_growth_has_its_closed_form_between_the_points():
    best = bm.solve(growth(200))
    for capital in (0.0123, 0.123, 1.987):
        assert best.value((capital,)) == pytest.approx(growth_value(capital), abs=0.005)
        assert best.action((capital,)) == pytest.approx(SAVED_SHARE, abs=0.011)
        assert best.value(capital) == best.value(np.array([capital]))


def test_values_are_multilinear_in_several_variables():
    def step(state, action, event):
        return state, state.x * state.y + 10 * (state.mode == "on") + action * state.x

    variables = {"x": bm.Grid([0, 1, 3]), "mode": ["off", "on"], "y": bm.Grid([-1, 2])}
    best = bm.solve(bm.from_variables(variables, [0, 1], {0: 1}, step, gamma=0))
    assert best.value((2.5, "on", 0.5)) == pytest.approx(1.25 + 10 + 2.5)
    assert best.q_value((2.5, "off", 0.5), 0) == pytest.approx(1.25)
    with pytest.raises(bm.BellmapError, match="there is no state"):
        best.value((2.5, "broken", 0.5))


@pytest.mark.parametrize("point", [4.01, -0.01, np.nan])
def test_a_point_outside_is_refused(point):
    best = bm.solve(spender(gamma=0))
    for lookup in (best.value, best.action):
        with pytest.raises(bm.BellmapError, match=r"outside the grid's range of 0\.0 to 4\.0"):
            lookup((point,))


def test_an_action_keeps_to_a_limit_that_the_nearest_point_would_break():
    best = bm.solve(spender(gamma=0))
    assert [best.action((cash,)) for cash in (0.9, 2, 2.1, 2.9, 4 + 1e-12)] == [0, 2, 2, 2, 4]
    assert best.probabilities((2.9,)) == {2: 1}
    assert best.best_actions((2.9,)) == [2]
    with pytest.raises(bm.BellmapError, match="has no action 3"):
        best.q_value((2.9,), 3)


def test_a_given_policy_is_copied_from_the_nearest_point():
    mdp = spender(gamma=0)
    played = bm.evaluate(mdp, {(0,): 0, (1,): 0, (2,): 0, (3,): 1, (4,): 0})
    assert [played.action((cash,)) for cash in (2.4, 2.6, 3.4, 3.6)] == [0, 1, 1, 0]
    uniform = bm.evaluate(mdp, "uniform")
    assert uniform.probabilities((1.9,)) == {0: 0.5, 1: 0.5}


def test_a_stage_has_its_own_limits():
    def allowed(state, amount, stage):
        return amount <= state.cash + 4 * stage

    def step(state, amount, event, stage):
        return state, -abs(amount - state.cash)

    variables = {"cash": bm.Grid(range(3))}
    mdp = bm.from_variables(
        variables, range(3), {0: 1}, step, allowed=allowed, by_stage=True, horizon=2
    )
    best = bm.solve(mdp)
    assert [best.action((1.9,), stage=stage) for stage in (0, 1)] == [1, 2]
    assert best.q_value((1.75,), 0, stage=1) == pytest.approx(-1.75)
    assert best.value((1.75,), stage=2) == 0
    assert bm.apply(best, {"cash": [1.9, 1.9], "stage": [1, 0]})["action"].tolist() == [2, 1]


def test_a_terminal_neighbour_has_no_say():
    best = bm.solve(spender(gamma=0, terminal=lambda state: state.cash <= 1))
    assert [best.action((cash,)) for cash in (0.5, 1, 1.1)] == [None, None, 2]
    assert best.q_value((1.25,), 2) == pytest.approx(0.5)
    with pytest.raises(bm.BellmapError, match="has no action 0; it has none"):
        best.q_value((0.5,), 0)


def test_a_saved_result_takes_any_point(folder):
    best = bm.solve(growth(20, horizon=3))
    bm.save(best, "best.npz")
    opened = bm.open_result("best.npz")
    assert opened.value((0.123,), stage=1) == best.value((0.123,), stage=1)
    assert repr(opened.action((0.123,), stage=1)) == repr(best.action((0.123,), stage=1))


def test_a_policy_from_one_grid_can_be_played_on_another():
    grade = bm.audit(growth(60), policy=bm.solve(growth(25)))
    assert 0 <= grade.loss < 0.05


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_an_exported_policy_is_read_back_by_its_printed_points(folder, ending):
    mdp = growth(20)
    best = bm.solve(mdp)
    bm.save(best, f"best.{ending}")
    assert bm.evaluate(mdp, bm.read_policy(mdp, f"best.{ending}")).policy == best.policy


def test_rules_print_points_shortly():
    text = " ".join(rule.condition + rule.action for rule in bm.rules(growth(8)).rules)
    assert "capital" in text
    assert max(len(word) for word in text.replace("-", " ").split()) <= 16


def test_apply_agrees_with_the_lookup():
    def step(state, amount, event):
        return state, -abs(amount - state.x - state.y - state.mode)

    def allowed(state, amount):
        return amount <= state.x + state.y + 1

    variables = {"x": bm.Grid(range(4)), "mode": [0, 1], "y": bm.Grid([0, 0.5, 2])}
    best = bm.solve(bm.from_variables(variables, range(7), {0: 1}, step, allowed=allowed, gamma=0))
    generator = np.random.default_rng(0)
    units = pandas.DataFrame(
        {"y": generator.uniform(0, 2, 50), "x": generator.uniform(0, 3, 50), "mode": [0, 1] * 25}
    )
    states = list(zip(units["x"], units["mode"], units["y"], strict=True))
    wanted = [best.action(state) for state in states]
    assert bm.apply(best, units)["action"].tolist() == wanted
    assert bm.apply(best, {"state": states})["action"].tolist() == wanted
    assert (wanted <= units["x"] + units["y"] + 1).all()


def test_apply_says_why_a_unit_has_no_action():
    with pytest.warns(UserWarning, match="no action for 4 of 5 rows"):
        units = bm.apply(bm.solve(spender(gamma=0)), {"cash": ["2,5", 5, None, "much", "1,500"]})
    assert units["action"][0] == 2
    assert units["reason"][1:].tolist() == [
        "its cash is outside the range 0.0 to 4.0",
        "its cash is missing",
        "its cash is not a clear number",
        "its cash is not a clear number",
    ]
