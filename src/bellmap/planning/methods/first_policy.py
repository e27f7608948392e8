"""A policy for policy iteration to start from."""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem

# With longer episodes, rounding hides which changes would improve a policy.
SLOW = 1e7


def proper_greedy(problem: Problem, pair_values: Floats) -> Ints:
    """Return the greedy policy; at gamma 1, mended so that it finishes."""
    chosen = problem.greedy(pair_values)
    if problem.gamma < 1:
        return chosen
    return make_proper(problem, chosen, np.ones(problem.n_pairs, bool))


def longest_episode(problem: Problem, chosen: Ints) -> float:
    """Return the most steps that a policy is expected to take, from any state."""
    try:
        return float(
            np.abs(PolicyEquations(problem, chosen).values(np.ones(problem.n_pairs))).max()
        )
    except ArithmeticError:
        return math.inf
