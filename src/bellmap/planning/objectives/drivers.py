"""The table of objectives: how each is solved, how a policy is evaluated, and by which methods."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.objective import Kind
from bellmap.planning.answer import Aim, Answer, Method
from bellmap.planning.methods.auto import solve_by_components
from bellmap.planning.methods.table import METHODS
from bellmap.planning.objectives.average import AVERAGE_METHODS, solve_average
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.objectives.horizon import backward_induction
from bellmap.planning.objectives.shared_chain import by_shared_rows
from bellmap.planning.objectives.total import solve_total
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.sources.policies.policy import Policy

# Each takes a problem, a method's name or a policy, the error to aim for, and a tracker.
Solve = Callable[[Problem, str, Aim, Tracker], Answer]
Evaluate = Callable[[Problem, Policy, Aim, Tracker], Answer]


@dataclass(frozen=True)
class Driver:
    """What `solve` and `evaluate` need to know about one objective."""

    solve: Solve
    evaluate: Evaluate
    methods: tuple[str, ...]
    has_sweeps: bool = False
    """Whether a method can be stopped early and watched."""
    own_method: str | None = None
    """The name of the method that always runs, whichever is asked for."""


def _evaluate_chain(
    solve: Solve, problem: Problem, policy: Policy, aim: Aim, tracker: Tracker
) -> Answer:
    """Solve the Markov chain of a policy, which is a problem with one action in each state."""
    answer = solve(problem.mixed_chain(policy.weights), "auto", aim, tracker)
    pair_values = problem.bellman_q_with_losses(answer.values)
    if answer.gain is not None:
        pair_values -= answer.gain[problem.pair_state]
    return dataclasses.replace(answer, pair_values=pair_values)


def _evaluate_discounted(problem: Problem, policy: Policy, aim: Aim, tracker: Tracker) -> Answer:
    answer = by_shared_rows(problem, policy.weights, aim, tracker)
    return answer or _DISCOUNTED.evaluate(problem, policy, aim, tracker)


def _summing(prove: Callable[[Problem, Method, Aim, Tracker], Answer]) -> Driver:
    def solve(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
        return prove(problem, METHODS[method], aim, tracker)

    return Driver(solve, partial(_evaluate_chain, solve), tuple(METHODS), has_sweeps=True)


def solve_from_values(
    problem: Problem, kind: Kind, first: Floats | None, aim: Aim, tracker: Tracker
) -> Answer:
    """Solve, going on from the values of a similar problem where that is possible.

    Only the engine for discounted reward can start from any values at all.
    """
    if first is None or kind != "discounted" or not np.isfinite(first).all():
        return DRIVERS[kind].solve(problem, "auto", aim, tracker)

    def going_on(problem: Problem, target: float, tracker: Tracker) -> Floats:
        tolerance = 0.8 * target * (1 - problem.gamma)
        return solve_by_components(problem, tolerance, tracker, values=first.copy())

    return solve_discounted(problem, going_on, aim, tracker)


_DISCOUNTED = _summing(solve_discounted)
DRIVERS: dict[Kind, Driver] = {
    "discounted": dataclasses.replace(_DISCOUNTED, evaluate=_evaluate_discounted),
    "total": _summing(solve_total),
    "average": Driver(solve_average, partial(_evaluate_chain, solve_average), AVERAGE_METHODS),
    "horizon": Driver(
        lambda problem, _, *more: backward_induction(problem, *more),
        lambda problem, policy, aim, tracker: backward_induction(problem, aim, tracker, policy),
        ("auto", "value-iteration"),
        own_method="backward-induction",
    ),
}
