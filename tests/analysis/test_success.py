"""A policy's chance of success is that of real play, and is named only where there is a goal."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.environments import return_in_real_play


def test_success_matches_real_play():
    lake = bm.load("FrozenLake-v1")
    best = bm.solve(lake)
    success = bm.audit(lake, best).success.probability
    assert success == pytest.approx(0.740165, abs=1e-6)
    assert success == return_in_real_play(gym.make("FrozenLake-v1"), best.action, 1000)


def test_without_goal_marks_a_policy_only_finishes(folder):
    lake = bm.load("FrozenLake-v1")
    bm.save(lake, "lake.csv")
    assert "succeeds 1.4%" in bm.verdict(bm.audit(lake, policy="uniform"))
    grade = bm.audit(bm.load("lake.csv"), policy="uniform")
    assert not grade.success.at_goal
    assert "succeeds" not in bm.verdict(grade)


def ruin(n, up):
    """A walk from the middle of a row, with a hole at its left end and the goal at its right."""
    corridor = bm.gridworld("H" + "." * (n - 1) + "S" + "." * (n - 1) + "G", gamma=0.9)
    steps = {"right": up, "left": 1 - up}
    return bm.audit(corridor, policy=lambda state: steps).success.probability


@pytest.mark.parametrize("n", [3, 40])
def test_the_gamblers_ruin(n):
    assert ruin(n, 0.4) == pytest.approx(1 / (1 + 1.5**n), rel=1e-9)


def test_a_loop_that_is_never_left_is_a_failure():
    rows = [("s", "go", "s", 0.5, 0), ("s", "go", "end", 0.2, 1), ("s", "go", "trap", 0.3, 0)]
    rows.append(("trap", "go", "trap", 1, -1))
    mdp = bm.from_table(rows, start="s", terminal=["end"], gamma=0.9)
    assert bm.audit(mdp, policy="uniform").success.probability == pytest.approx(0.4)
