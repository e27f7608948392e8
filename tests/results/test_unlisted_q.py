"""An unlisted model's results give the Q-values and lookups of its listed twin, or say why not."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.factored import OBJECTIVES, shop, twins, unlisted
from tests.support.results import shown


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(5))
def test_lookups_are_those_of_the_listed_twin(objective, seed):
    large, listed = twins(seed, objective)
    found = bm.solve(large, tol=1e-9)
    expected = bm.solve(listed, tol=1e-9)
    assert pytest.approx(expected.Q, abs=1e-6) == found.Q
    stage = 2 if listed.horizon else 0
    for state in list(listed.states)[::3]:
        assert found.best_actions(state, stage) == expected.best_actions(state, stage)
        assert large.actions_in(state) == listed.actions_in(state)
        actions = listed.actions_in(state, stage)
        assert large.actions_in(state, stage) == actions
        for action in listed.actions:
            if action not in actions:
                with pytest.raises(bm.BellmapError, match="has no action"):
                    found.q_value(state, action, stage)
                continue
            q = expected.q_value(state, action, stage)
            assert found.q_value(state, action, stage) == pytest.approx(q, abs=1e-6)
            means = [
                sum(each.probability * each.reward for each in mdp.outcomes(state, action, stage))
                for mdp in (large, listed)
            ]
            assert means[0] == pytest.approx(means[1])


def test_a_saved_result_says_that_it_has_no_q_values(folder):
    model = unlisted(**shop())
    best = bm.solve(model)
    bm.save(best, "best.npz")
    saved = bm.open_result("best.npz")
    assert saved.policy == best.policy
    assert saved.totals == best.totals
    for ask in (lambda: saved.Q, lambda: saved.q_value((0, 0), 1)):
        with pytest.raises(bm.BellmapError, match="a saved result has no model"):
            ask()
    with pytest.raises(bm.BellmapError, match="a saved result has no model"):
        saved.best_actions((0, 0))
    assert bm.evaluate(model, saved).q_value((0, 0), 1) == pytest.approx(best.q_value((0, 0), 1))


def test_views_have_q_values_only_where_the_model_gives_them():
    best = bm.solve(unlisted(**shop()))
    assert not [name for name in best.columns() if name.startswith(("Q(", "best"))]
    assert shown(best, q=True).count("Q(3)") == 1
    assert "nan" not in shown(best, q=True)


def savings(**options):
    """Spending must not pass one's wealth, and it is best to spend nearly all of it."""
    return {
        "variables": {"wealth": bm.Grid(np.linspace(0, 4, 9))},
        "actions": np.linspace(0, 4, 17).tolist(),
        "events": {0.0: 0.5, 0.7: 0.5},
        "allowed": lambda state, spend, *_: spend <= state.wealth,
        "step": lambda state, spend, pay, *_: (
            np.clip(state.wealth - spend + pay, 0, 4),
            spend**0.8,
        ),
        "start": (2.2,),
        "gamma": 0.8,
    } | options


@pytest.mark.parametrize("options", [{}, {"horizon": 3, "by_stage": True}])
def test_a_grid_is_read_between_its_points_as_in_the_listed_twin(folder, options):
    large = unlisted(**savings(**options))
    listed = bm.from_variables(**savings(**options))
    found = bm.solve(large)
    expected = bm.solve(listed)
    bm.save(found, "best.npz")
    saved = bm.open_result("best.npz")
    for wealth in np.linspace(0.05, 3.95, 14).tolist():
        action = expected.action((wealth,))
        assert found.action((wealth,)) == saved.action((wealth,)) == action <= wealth
        assert found.q_value((wealth,), 0.0) == pytest.approx(expected.q_value((wealth,), 0.0))
    table = pd.DataFrame({"wealth": np.linspace(0.05, 3.95, 14), "stage": 0})
    assert bm.apply(saved, table).equals(bm.apply(expected, table))
    assert saved.coarse_grid.move == pytest.approx(expected.coarse_grid.move, abs=1e-5)
    moves = [bm.evaluate(mdp, "uniform").coarse_grid.largest_move for mdp in (large, listed)]
    assert moves[0] == pytest.approx(moves[1], abs=1e-5)
