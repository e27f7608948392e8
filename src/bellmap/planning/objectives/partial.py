"""A solver's values before it has converged, for those who want to watch it work.

The bound of `discounted.py` holds for any values at all, so it is given for these too. At gamma 1
no bound is sought.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.answer import Answer, flag_tied_pairs
from bellmap.planning.methods.policy_iteration import (
    EvaluatedPolicy,
    evaluate_and_improve,
    first_policy,
)
from bellmap.planning.methods.table import METHODS
from bellmap.planning.objectives.discounted import Bracket
from bellmap.planning.objectives.total import Reduction, original_policy
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker


class Iterate(NamedTuple):
    """What a method holds after some iterations."""

    values: Floats
    next_policy: Ints | None = None
    """In policy iteration: for each state, the pair that the next iteration evaluates."""


def run_to_limit(problem: Problem, method: str, target: float, tracker: Tracker) -> Iterate:
    """Run `method` until it is within `target`, or has reached the tracker's limit."""
    if method == "policy-iteration":
        for iterate in policy_iterates(problem, tracker):
            if tracker.remaining <= 0:
                return iterate
        return iterate
    if not tracker.limit or problem.n_pairs == 0:
        return Iterate(np.zeros(problem.n_states))
    return Iterate(METHODS[method](problem, target, tracker))


def policy_iterates(problem: Problem, tracker: Tracker) -> Iterator[Iterate]:
    """Yield what policy iteration holds after 0, 1, 2 ... iterations, which `tracker` counts.

    The next policy need not be the first that is greedy for the values. A state keeps its action in
    a tie, and at gamma 1 the policy must have a finite total.
    """
    values = np.zeros(problem.n_states)
    for evaluation in _evaluated_policies(problem, tracker):
        yield Iterate(values, evaluation.chosen)
        tracker.record(evaluation.residual)
        values = evaluation.values
    yield Iterate(values, evaluation.chosen)


def _evaluated_policies(problem: Problem, tracker: Tracker) -> Iterator[EvaluatedPolicy]:
    """Yield the policies of policy iteration. At gamma 1 it runs on the problem's `Reduction`."""
    if problem.gamma < 1:
        yield from _evaluated_from_first(problem)
        return
    reduction = Reduction(problem, tracker)
    for reduced in _evaluated_from_first(reduction.problem):
        values = reduction.original_values(reduced.values)
        chosen = original_policy(problem, reduction, reduced.chosen, values)
        yield EvaluatedPolicy(chosen, values, reduced.residual)


def _evaluated_from_first(problem: Problem) -> Iterator[EvaluatedPolicy]:
    if problem.n_pairs == 0:
        yield EvaluatedPolicy(np.full(problem.n_states, -1), np.zeros(problem.n_states), 0.0)
        return
    problem.share_rows()
    yield from evaluate_and_improve(problem, first_policy(problem, problem.reward))


def unfinished_answer(
    problem: Problem,
    iterate: Iterate,
    sweeps: int,
    asked: int | None = None,
    lookahead: str = "actions and Q-values",
) -> Answer:
    """Return unfinished values with the policy that comes next, and what can be proved of them.

    The note says whether the values settled in fewer `sweeps` than were `asked` for, and that the
    parts of the result which `lookahead` names are one sweep ahead of them.
    """
    values, chosen = iterate
    pair_values = problem.bellman_q_with_losses(values)
    is_best = flag_tied_pairs(problem, values, pair_values, None)
    if chosen is None:
        chosen = problem.first(is_best)
    else:
        # Where the next policy is not greedy, no other action counts as tied with its own.
        is_played = problem.played_pairs(chosen)
        is_greedy = problem.states_with(is_played & is_best)
        is_best = np.where(is_greedy[problem.pair_state], is_best, is_played)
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
    return Answer(values, pair_values, chosen, is_best, bound, note=note)
