"""A solver's values before it has converged, for those who want to watch it work."""

from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.answer import Answer, ties
from bellmap.planning.methods.table import METHODS, NEEDING_PROPER
from bellmap.planning.objectives.discounted import Bracket
from bellmap.planning.objectives.total import Reduction
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


def iterate(
    problem: Problem, method: str, target: float, tracker: Tracker
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Run `method` up to the tracker's limit; return its values, and how to read any of them."""
    lift: Callable[[Floats], Floats] = np.asarray
    if tracker.limit and problem.gamma == 1 and method in NEEDING_PROPER:
        reduction = Reduction(problem, tracker)
        problem, lift = reduction.problem, reduction.lift
    runs = tracker.limit and problem.n_pairs
    return METHODS[method](problem, target, tracker) if runs else np.zeros(problem.n_states), lift


def as_they_stand(problem: Problem, values: Floats, sweeps: int) -> Answer:
    """Return unfinished values with their greedy policy, and whatever can be proved of them."""
    pair_values = problem.bellman_q_with_losses(values)
    is_best = ties(problem, values, pair_values, None)
    note, bound = f"stopped after {sweeps:,} sweep{'s' * (sweeps != 1)}, as asked", None
    note += "; the actions and Q-values are those that the next sweep would find"
    if problem.gamma < 1:
        bound = Bracket.of(problem, values, 0).bound
    else:
        note += "; at gamma 1 that proves nothing"
    return Answer(values, pair_values, problem.first(is_best), is_best, bound, note=note)
