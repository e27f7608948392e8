import numpy as np
import pandas as pd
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


def test_outcomes_with_one_next_state_stay_apart():
    mdp = bm.from_table([("a", "go", "a", 0.5, 1), ("a", "go", "a", 0.5, 3)], gamma=0.5)
    assert [outcome.reward for outcome in mdp.outcomes("a", "go")] == [1, 3]


def test_nearly_whole_probabilities_are_rescaled():
    thirds = [(0, 0, 0, 0.333333, 1)] * 3
    assert pytest.approx([100]) == bm.solve(bm.from_table(thirds, gamma=0.99)).V


def test_missing_actions_are_infinitely_bad_and_terminal_states_have_none():
    assert bm.solve(plan()).Q[0, 1] == -np.inf
    best = bm.solve(room())
    assert (best.action((2, 2)), best.best_actions((0, 0))) == (None, ["down", "right"])


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("usé", [0, 1, 0, 0]),
        (["new", "NA"], [0.5, 0, 0.5, 0]),
        ({"new": 0.2, "007": 0.8}, [0.2, 0, 0, 0.8]),
    ],
)
def test_starts(start, expected):
    assert plan().replace(start=start).start.tolist() == expected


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


def test_labels_that_print_alike_are_refused():
    with pytest.raises(bm.ModelError, match="look alike"):
        bm.from_table([(1, "a", "1", 1, 0), ("1", "a", 1, 1, 0)], gamma=0.5)


def test_a_horizon_keeps_a_stated_gamma_but_not_a_default():
    stated = bm.from_table([("ok", "run", "ok", 1, 1)], gamma=0.5)
    assert bm.solve(stated.replace(horizon=2)).start_value == pytest.approx(1.5)
    assert stated.replace(average=True).replace(horizon=2).gamma == 1
    assert bm.lineworld(3).replace(horizon=2).gamma == 1
    assert bm.lineworld(3).replace(start=1).replace(horizon=2).gamma == 1
    assert bm.lineworld(3, gamma=0.99).replace(horizon=2).gamma == 0.99
    assert bm.lineworld(3).replace(gamma=0.9).replace(horizon=2).gamma == 0.9


@pytest.mark.parametrize(
    "start",
    [
        ["a", "a", "a", "c"],
        pd.Series(["a", "c", "a", "a"]),
        pd.Series(["c", "a", "a", "a"]).value_counts(),
        pd.Series({"c": 0.25, "a": 0.75}),
    ],
)
def test_a_start_keeps_its_weights(start):
    model = bm.from_table([(state, "go", state, 1, 0) for state in "abc"], gamma=0.5)
    assert model.replace(start=start).start.tolist() == [0.75, 0, 0.25]
    assert model.replace(start=pd.Series({"c": 1, "a": 0, "b": 0})).start.tolist() == [0, 0, 1]


def test_a_start_that_could_be_states_or_chances_is_refused():
    with pytest.raises(bm.ModelError, match="two states or their probabilities"):
        bm.from_table([(0, "go", 1, 1, 0), (1, "go", 0, 1, 0)], gamma=0.5, start=[1, 0])
