"""The sweeps of value iteration and of Gauss-Seidel are the textbook's."""

import pytest

import bellmap as bm
from tests.support.models import room


def test_value_iteration_spreads_one_cell_a_sweep():
    first, second = (bm.solve(room(), "value-iteration", sweeps=n) for n in (1, 2))
    assert first.V.tolist() == [-1, -1, -1, -1, -1, 10, -1, 10, 0]
    assert pytest.approx([-1.9, -1.9, 8, -1.9, 8, 10, 8, 10, 0]) == second.V
    assert (second.iterations, second.converged) == (2, False)
    assert "2 sweeps" in second.note


def test_gauss_seidel_uses_new_values_at_once():
    line = bm.lineworld(4, goal=0, gamma=0.5)
    assert bm.solve(line, "gauss-seidel", sweeps=1).V.tolist() == [0, 1, 0.5, 0.25]
    assert bm.solve(line, "value-iteration", sweeps=1).V.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("method", ["value-iteration", "gauss-seidel"])
def test_sweeps_are_the_textbooks(method):
    mdp = bm.load("FrozenLake-v1")
    values = dict.fromkeys(mdp.states, 0.0)
    for _ in range(12):
        seen = values if method == "gauss-seidel" else dict(values)
        for state in values:
            backups = (
                sum(p * (r + mdp.gamma * seen[s]) for p, s, r, _ in mdp.outcomes(state, action))
                for action in mdp.actions_in(state)
            )
            values[state] = max(backups, default=0.0)
    assert bm.solve(mdp, method, sweeps=12).V.tolist() == pytest.approx(list(values.values()))
