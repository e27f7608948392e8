"""The chosen policy does not depend on the way in which the values were found."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import bellmap as bm
from bellmap.planning.answer import Aim
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.shortest_path import solve_shortest_path
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import TIE_RTOL
from bellmap.planning.tracker import Tracker
from benchmarks import families
from tests.support import ways
from tests.support.models import random_map


def grid(side, walls=0.0, **options):
    return bm.gridworld(random_map(side, 3, walls=walls), slip=0.2, **options)


def with_duplicated_actions(n, **objective):
    """Actions 2 and 3 repeat 0 and 1, with their outcomes listed in the other order."""
    random = np.random.default_rng(0)
    successors = random.integers(n, size=(n, 2, 5))
    chances = random.dirichlet(np.ones(5), (n, 2))
    successors = np.hstack([successors, successors[..., ::-1]]).ravel()
    chances = np.hstack([chances, chances[..., ::-1]]).ravel()
    P = sparse.csr_array((chances, successors, np.arange(0, 20 * n + 1, 5)), (4 * n, n))
    rewards = np.tile(random.random((n, 2)), 2).ravel()
    return bm.from_pairs(P, rewards, np.repeat(np.arange(n), 4), **objective)


def symmetric_queues(size, **objective):
    """An arrival is sent to one of two equal queues, so the actions tie when those are as long."""
    first, second, action = np.indices((size, size, 2)).reshape(3, -1)
    joining_first = np.minimum(first + 1, size - 1) * size + second
    joining_second = first * size + np.minimum(second + 1, size - 1)
    successors = np.column_stack(
        [
            np.where(action == 0, joining_first, joining_second),
            np.maximum(first - 1, 0) * size + second,
            first * size + np.maximum(second - 1, 0),
        ]
    )
    pairs = np.repeat(np.arange(len(action)), 3)
    P = sparse.csr_array((np.tile([0.4, 0.3, 0.3], len(action)), (pairs, successors.ravel())))
    return bm.from_pairs(P, -1.0 * (first + second), first * size + second, **objective)


MODELS = {
    "open grid": lambda: grid(45, step_reward=-1, gamma=0.99),
    "open grid, total": lambda: grid(45, step_reward=-1, gamma=1),
    "open grid, horizon": lambda: grid(45, step_reward=-1, horizon=100),
    "small grid": lambda: grid(20, step_reward=-1, gamma=0.95),
    "small grid, total": lambda: grid(20, step_reward=-1, gamma=1),
    "large grid": lambda: grid(135, step_reward=-1, gamma=0.99),
    "tiny values": lambda: grid(50, walls=0.15, gamma=0.7),
    "tiny values, small": lambda: grid(25, walls=0.15, gamma=0.5),
    "tiny values, horizon": lambda: grid(45, walls=0.15, gamma=0.7, horizon=120),
    "nearly sure prize, horizon": lambda: grid(22, horizon=60),
    "sure prize": lambda: grid(50, walls=0.15, gamma=1),
    "sure prize, holes": lambda: bm.gridworld(random_map(50, 252, 0.15, 0.05), slip=0.2, gamma=1),
    "open grid, average": lambda: bm.gridworld(
        random_map(36, 0), slip=0.1, step_reward=-1, average=True
    ),
    "lake": lambda: families.lake(scale=0.03, gamma=0.99),
    "duplicates": lambda: with_duplicated_actions(11_000, gamma=0.95),
    "duplicates, average": lambda: with_duplicated_actions(1500, average=True),
    "duplicates, horizon": lambda: with_duplicated_actions(1500, horizon=20),
    "queues": lambda: symmetric_queues(65, gamma=0.99),
    "queues, average": lambda: symmetric_queues(65, average=True),
    "queues, horizon": lambda: symmetric_queues(65, horizon=50),
}
OTHER_WAYS = {
    "two threads": ways.compiled,
    "arrays": ways.on_arrays,
    "early switch": lambda: ways.switching_after(2),
    "late switch": lambda: ways.switching_after(7),
}


def policy_of(solution):
    table = solution.table
    return table.chosen if table.stages is None else table.stages.chosen


@functools.cache
def model_and_policy(name):
    mdp = MODELS[name]()
    return mdp, policy_of(bm.solve(mdp, threads=1))


@pytest.mark.parametrize("other_way", OTHER_WAYS)
@pytest.mark.parametrize("name", MODELS)
def test_every_way_chooses_the_same_policy(name, other_way):
    mdp, expected = model_and_policy(name)
    with OTHER_WAYS[other_way]():
        best = bm.solve(mdp, threads=2)
    assert best.converged
    assert_array_equal(policy_of(best), expected)
    if name.startswith("duplicates"):
        assert (expected % 4 < 2).all()


@ways.on_large_models
@pytest.mark.parametrize("gamma", [0.5, 1])
@pytest.mark.parametrize(("shortfall", "expected"), [(0.9, "near"), (1.1, "best")])
def test_a_close_call_is_refined(way, gamma, shortfall, expected):
    """A method's error puts the first action on the wrong side of the margin."""
    n = 400
    margin = TIE_RTOL * gamma
    rows = []
    for copy in range(n):
        rows += [
            (f"start {copy}", "near", f"lower {copy}", 1, 0, False),
            (f"start {copy}", "best", f"upper {copy}", 1, 0, False),
            (f"lower {copy}", "end", "end", 1, 1 - shortfall * margin / gamma, True),
            (f"upper {copy}", "end", "end", 1, 1, True),
        ]
    mdp = bm.from_table(rows, gamma=gamma)
    states = list(mdp.states)
    misleading = bm.solve(mdp).V.copy()
    misleading[states.index("lower 0")] = 1 - (2 - shortfall) * margin / gamma

    problem = Problem.of(mdp)
    arguments = problem, lambda *_: misleading, Aim(1e-4), Tracker()
    answer = solve_discounted(*arguments) if gamma < 1 else solve_shortest_path(*arguments)[0]
    start = states.index("start 0")
    assert ["near", "best"][answer.chosen[start] - problem.pair_offsets[start]] == expected
