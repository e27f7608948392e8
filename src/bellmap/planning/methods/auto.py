"""The method that needs no choosing."""

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.methods.policy_iteration import finish_from
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


def auto(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Solve a small problem by policy iteration, and a large one as its structure suggests."""
    if not problem.is_large:
        return finish_from(problem, np.zeros(problem.n_states), tracker)
    from bellmap.planning.methods import strategy

    solver = strategy.shortest_path_values if problem.gamma == 1 else strategy.discounted_values
    return solver(problem, target, tracker)
