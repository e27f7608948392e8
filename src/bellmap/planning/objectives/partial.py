"""A solver's values before it has converged, for those who want to watch it work.

The bound of `discounted.py` holds for any values at all, so it is given for these too. At gamma 1
no bound is sought.
"""

from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.planning.answer import Answer, flag_tied_pairs
from bellmap.planning.methods.table import METHODS, METHODS_NEEDING_PROPER_POLICY
from bellmap.planning.objectives.discounted import Bracket
from bellmap.planning.objectives.total import Reduction
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


def run_to_limit(
    problem: Problem, method: str, target: float, tracker: Tracker
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Run `method` until it is within `target`, or has reached the tracker's limit.

    Returns:
        The method's last values, and a function that turns any of its values into those of the
        problem's states. They differ where the method must run on a `Reduction`.
    """
    if not tracker.limit:
        return np.zeros(problem.n_states), np.asarray
    to_original_states: Callable[[Floats], Floats] = np.asarray
    if problem.gamma == 1 and method in METHODS_NEEDING_PROPER_POLICY:
        reduction = Reduction(problem, tracker)
        problem = reduction.problem
        to_original_states = reduction.original_values
    if problem.n_pairs == 0:
        return np.zeros(problem.n_states), to_original_states
    return METHODS[method](problem, target, tracker), to_original_states


def unfinished_answer(
    problem: Problem,
    values: Floats,
    sweeps: int,
    asked: int | None = None,
    lookahead: str = "actions and Q-values",
) -> Answer:
    """Return unfinished values with their greedy policy, and whatever can be proved of them.

    The note says whether the values settled in fewer `sweeps` than were `asked` for, and that the
    parts of the result which `lookahead` names are one sweep ahead of them.
    """
    pair_values = problem.bellman_q_with_losses(values)
    is_best = flag_tied_pairs(problem, values, pair_values, None)
    noun = "sweep" if sweeps == 1 else "sweeps"
    if asked is not None and sweeps < asked:
        note = f"the values settled after {sweeps:,} {noun}, of the {asked:,} that were asked for"
    else:
        note = (
            f"stopped after {sweeps:,} {noun}, as asked; "
            f"the {lookahead} are those that the next sweep would find"
        )
    bound = None
    if problem.gamma < 1:
        bound = Bracket.of(problem, values).bound
    else:
        note += "; at gamma 1 that proves nothing"
    return Answer(values, pair_values, problem.first(is_best), is_best, bound, note=note)
