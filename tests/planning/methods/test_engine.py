"""Each path of the engine, against exact fractions."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.planning.methods.engine import Engine
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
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
