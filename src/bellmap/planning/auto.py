"""Choosing a method from the structure of the problem."""

from bellmap.core.arrays import Floats
from bellmap.planning.policy_iteration import first_policy, improve
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

_SWEEPS_AHEAD = 30


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    start = first_policy(problem, problem.reward)
    return improve(problem, start, tracker, sweeps=_SWEEPS_AHEAD)[0]
