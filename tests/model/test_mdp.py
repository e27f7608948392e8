"""`replace` gives a changed model that shares the arrays, or refuses the change."""

import pytest

import bellmap as bm
from tests.support.models import plan, room


def test_replace_shares_the_arrays_and_leaves_the_original():
    mdp = room()
    other = mdp.replace(gamma=0.5)
    assert other.dynamics is mdp.dynamics
    assert (mdp.gamma, other.gamma) == (0.9, 0.5)
    with pytest.raises(ValueError, match="read-only"):
        mdp.dynamics.reward[0] = 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"gamma": float("nan")}, "finite"),
        ({"horizon": 2.5}, "whole number"),
        ({"average": True, "gamma": 0.5}, "neither"),
        ({"start": "neww"}, "did you mean 'new'"),
        ({"start": {"new": 0.5}}, "sum to 0.5"),
        ({"final_values": {"new": 1}}, "give a horizon"),
    ],
)
def test_bad_changes_are_refused(changes, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        plan().replace(**changes)


def test_a_horizon_keeps_a_stated_gamma_but_not_a_default():
    stated = bm.from_table([("ok", "run", "ok", 1, 1)], gamma=0.5)
    assert bm.solve(stated.replace(horizon=2)).start_value == pytest.approx(1.5)
    assert stated.replace(average=True).replace(horizon=2).gamma == 1
    assert bm.lineworld(3).replace(horizon=2).gamma == 1
    assert bm.lineworld(3).replace(start=1).replace(horizon=2).gamma == 1
    assert bm.lineworld(3, gamma=0.99).replace(horizon=2).gamma == 0.99
    assert bm.lineworld(3).replace(gamma=0.9).replace(horizon=2).gamma == 0.9


def test_final_values_do_not_turn_from_gains_into_costs(folder):
    model = bm.from_function(
        0, [0], lambda *_: [(1, 0, {"revenue": 10, "cost": 1})], horizon=1, reward="revenue - cost"
    ).replace(final_values=[100])
    bm.save(model, "saved.csv")
    with pytest.raises(bm.ModelError, match="final values"):
        model.replace(reward="cost")
    with pytest.raises(bm.ModelError, match="final values"):
        bm.load("saved.csv", reward="cost")
    assert bm.solve(model.replace(reward="cost", final_values=None)).start_value == 1
    assert bm.solve(bm.load("saved.csv", reward="cost", ignore="final_value")).start_value == 1
    assert bm.solve(model.replace(reward="revenue")).start_value == 110
