"""A `Grid` splits each next value between its neighbours, and keeps its mean."""

import pickle

import numpy as np
import pytest

import bellmap as bm


def moving_to(value, points=(0, 1, 4), **options):
    """A model in which every state leads to one value."""
    return bm.from_variables(
        {"x": bm.Grid(points)}, ["go"], {0: 1}, lambda *_: (value, 1), gamma=0.5, **options
    )


def chances(mdp, state, action="go", stage=None):
    return {each.next_state: each.probability for each in mdp.outcomes(state, action, stage)}


def test_a_value_is_split_between_its_neighbours():
    assert chances(moving_to(1.75), (0,)) == pytest.approx({(1,): 0.75, (4,): 0.25})


@pytest.mark.parametrize(
    ("value", "point"), [(1, 1), (1 + 1e-15, 1), (1 - 1e-15, 1), (4 + 1e-12, 4), (-1e-12, 0)]
)
def test_a_value_on_a_point_has_one_outcome_despite_rounding(value, point):
    assert chances(moving_to(value), (0,)) == {(point,): 1}


@pytest.mark.parametrize("value", [4.001, -0.001, np.nan, np.inf])
def test_a_value_outside_is_refused(value):
    with pytest.raises(bm.ModelError, match=rf"lead to x {value}, which is outside 0\.0 to 4\.0"):
        moving_to(value)


def test_a_next_value_must_be_a_number():
    with pytest.raises(bm.ModelError, match="x is on a Grid, so step must give real numbers"):
        moving_to("high")


def test_an_outcome_that_ends_or_is_impossible_may_lead_outside():
    def step(state, action, event):
        return (np.array([0.5, np.nan, 9]), 0.25), event, event == 1

    def probability(state, action, event):
        return np.array([0.5, 0.5, 0])

    variables = {"x": bm.Grid([0, 1]), "y": bm.Grid([0, 1])}
    mdp = bm.from_variables(variables, ["go"], range(3), step, probability=probability, gamma=1)
    outcomes = mdp.outcomes((1, 1), "go")
    assert [each for each in outcomes if each.terminated] == [(0.5, (1, 1), 1, True)]
    assert bm.solve(mdp).value((1, 1)) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_means_and_products_are_kept_in_several_variables(seed):
    generator = np.random.default_rng(seed)
    x, y, z = (np.sort(np.append([0, 1], generator.random(size))) for size in (3, 1, 2))
    events = {0.2: 0.3, 0.9: 0.7}

    def after(x, mode, y, z, action, event):
        return x * event, 1 - mode, (y + action * x) / 2, action * event

    def step(state, action, event):
        return after(*state, action, event), {"revenue": state.x * event, "cost": action}

    variables = {"x": bm.Grid(x), "mode": [0, 1], "y": bm.Grid(y), "z": bm.Grid(z)}
    mdp = bm.from_variables(variables, [0.1, 1], events, step, reward="revenue - cost", gamma=0.5)

    def moments(x, mode, y, z, reward):
        return np.array([1, x, mode, y, z, x * y * z, reward, reward * x])

    for state in mdp.states:
        for action in mdp.actions:
            outcomes = mdp.outcomes(state, action)
            got = sum(p * moments(*following, reward) for p, following, reward, _ in outcomes)
            wanted = sum(
                p * moments(*after(*state, action, event), state[0] * event - action)
                for event, p in events.items()
            )
            np.testing.assert_allclose(got, wanted, atol=1e-12)


def test_a_grid_may_vary_by_stage():
    def step(state, action, event, stage):
        return state.x / (stage + 2), state.x

    mdp = bm.from_variables({"x": bm.Grid([0, 6])}, ["go"], {0: 1}, step, by_stage=True, horizon=3)
    assert chances(mdp, (6,), stage=1) == pytest.approx({(0,): 2 / 3, (6,): 1 / 3})
    assert bm.solve(mdp).value((6,)) == pytest.approx(6 + 3 + 1)


def test_a_grid_may_have_durations():
    mdp = moving_to(2.5, duration=lambda state, action: 2)
    assert bm.solve(mdp).value((0,)) == pytest.approx(1 / (1 - 0.25))
    assert str(mdp.objective).endswith("per unit of time, on a grid")


@pytest.mark.parametrize(
    ("start", "weights"),
    [
        ((1.75,), [0, 0.75, 0.25]),
        (1.75, [0, 0.75, 0.25]),
        ([(0.5,), (4,)], [0.25, 0.25, 0.5]),
        ({(0.5,): 0.2, (2.5,): 0.8}, [0.1, 0.5, 0.4]),
    ],
)
def test_a_start_between_points_is_split_too(start, weights):
    np.testing.assert_allclose(moving_to(0, start=start).start, weights)


def test_a_start_outside_is_refused():
    with pytest.raises(bm.BellmapError, match=r"5 is outside the grid's range of 0\.0 to 4\.0"):
        moving_to(0, start=(5,))


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (5, "takes its points"),
        ([1], "at least 2 points"),
        ([[0, 1], [2, 3]], "one list"),
        (["low", "high"], "must be real numbers"),
        ([0, np.inf], "must be finite"),
        ([0, 2, 1], "2 is followed by 1"),
        ([0, 0.3, 0.1 + 0.2], "0.3 is followed by 0.3"),
    ],
)
def test_faulty_points_are_refused(points, message):
    with pytest.raises(bm.BellmapError, match=message):
        bm.Grid(points)


def test_labels_are_exact_and_print_shortly():
    points = np.linspace(0, 1, 11)
    variables = {"x": bm.Grid(points), "y": [1 / 3, 0.1 + 0.2]}
    mdp = bm.from_variables(variables, points, {0: 1}, lambda s, a, _: (s, a), gamma=0.5)
    for model in (mdp, pickle.loads(pickle.dumps(mdp))):
        assert model.states[6] == (points[3], 1 / 3)
        assert repr(model.states[6]) == "(0.3, 0.333333)"
        assert f"{model.actions[3]}" == "0.3"
    assert mdp.outcomes((0.3, 0.3), 0.3)[0].reward == points[3]


def test_the_objective_and_every_verdict_name_the_grid():
    mdp = moving_to(2.5).replace(gamma=0.9)
    assert str(mdp.objective).endswith("on a grid")
    for result in (bm.solve(mdp), bm.audit(mdp, policy="uniform"), bm.explain(mdp)):
        assert "for this grid, and not for the continuous problem" in bm.verdict(result)
