"""Each path of the engine, against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.planning.methods.engine import Engine
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from benchmarks import families
from tests.support import exact, paths
from tests.support.engine import OBJECTIVES, check_solution, largest_advantage, worth


@st.composite
def layered(draw):
    """Groups of states, numbered at random, that lead only within themselves or to earlier ones."""
    sizes = draw(st.lists(st.integers(1, 3), min_size=2, max_size=8))
    names, rows, stop = draw(st.permutations(range(sum(sizes)))), [], 0
    for size in sizes:
        stop += size
        for state in range(stop - size, stop):
            for action in range(draw(st.integers(1, 3))):
                inside, any_before = st.integers(stop - size, stop - 1), st.integers(0, stop - 1)
                paid, ends = -Fraction(draw(st.integers(1, 5))), action == 0 and stop == size
                rows.append(
                    (names[state], action, names[draw(inside)], Fraction(2, 3), paid, False)
                )
                onward = 0 if action == 0 else draw(any_before)
                rows.append((names[state], action, names[onward], Fraction(1, 3), paid, ends))
    return sorted(rows)


@pytest.mark.parametrize("name", ["discounted", "patient", "total"])
@given(rows=layered(), size=paths.sizes)
def test_many_components(name, rows, size):
    check_solution(name, rows)
    check_solution(name, rows, paths.enlarged(rows, size, **OBJECTIVES[name]))


@pytest.mark.parametrize("name", ["discounted", "patient", "total"])
@given(rows=layered(), max_small_entries=st.sampled_from([1, 8, 1000]))
def test_the_engine_alone_solves_components_in_either_loop(name, rows, max_small_entries):
    """No proof refines these values, and no component is small enough for elimination alone."""
    problem = Problem.of(exact.as_model(rows, **OBJECTIVES[name]))
    engine = Engine(
        problem, 1e-10, Tracker(), max_direct_states=0, max_small_entries=max_small_entries
    )
    engine.solve_in_order(*problem.components)
    earned = worth(name, rows, greedy_policy(problem, engine.values))
    assert exact.largest_gap(engine.values, earned) <= 1e-6
    assert largest_advantage(rows, Fraction(str(problem.gamma)), earned) <= 1e-6


def greedy_policy(problem, values):
    return (problem.greedy(problem.bellman_q(values)) - problem.pair_offsets[:-1]).tolist()


@pytest.mark.parametrize("name", OBJECTIVES)
@given(
    rows=exact.models(st.sampled_from([0, 0, -1, -1, -3, 2]), most_states=5)
    | exact.models(ending_odds=0),
    size=paths.sizes,
)
def test_any_model_on_the_paths_of_large_ones(name, rows, size):
    try:
        true = exact.best(lambda policy: worth(name, rows, policy), rows)
    except exact.NoAnswerError:
        return
    best = bm.solve(paths.enlarged(rows, size, **OBJECTIVES[name]))
    assert paths.largest_gap(best, true) <= best.error_bound


class ImpatientTracker(Tracker):
    """Fails the test, where a loop that does not end would hang it."""

    def record_all(self, residuals, values=None):
        super().record_all(residuals, values)
        assert self.iterations < 500


def model_with_tiny_chances(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 7))
    rows = []
    for state, action in np.ndindex(n, 2):
        chance = 10.0 ** -rng.integers(8, 300)
        usual = int(rng.integers(n))
        if rng.random() < 0.25:
            rows.append((state, action, usual, 0.1, 3 * 0.3, False))
            rows.append((state, action, int(rng.integers(n)), 0.9, -0.1, False))
            continue
        if rng.random() < 0.5:
            usual = state
        rows.append((state, action, usual, 1 - chance, float(rng.integers(-2, 2)), False))
        rare = int(rng.integers(n))
        rows.append((state, action, rare, chance, -rng.random(), bool(rng.random() < 0.3)))
    return bm.from_table(rows, gamma=1)


def test_a_proof_ends_on_a_model_with_tiny_chances(monkeypatch):
    monkeypatch.setattr(Tracker, "aside", lambda self: ImpatientTracker())
    best = bm.solve(model_with_tiny_chances(0))
    assert best.converged or best.note


def test_a_sticky_torus_is_evaluated_closely_enough_to_settle():
    side = 40
    rng = np.random.default_rng(0)
    x, y, _ = families.grid_of(side, side, 3)
    steps = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
    reached = np.column_stack([(x + dx) % side * side + (y + dy) % side for dx, dy in steps])
    leaving = 10.0 ** rng.uniform(-6, -1, len(x))
    chances = np.column_stack([1 - leaving, leaving[:, None] * rng.dirichlet([3] * 4, len(x))])
    reward = -rng.random(len(x))
    mdp = families.model_of(side**2, reached, chances, reward, 0.5).replace(average=True)
    best = bm.solve(mdp)
    changes = best.bias[reached] - best.bias[reached[:, :1]]
    advantages = reward + (chances * changes).sum(axis=1)
    assert advantages.reshape(-1, 3).max(axis=1) == pytest.approx(best.gain, abs=1e-7)
    assert best.iterations <= 40
