"""The table of objectives: how each is solved, how a policy is evaluated, and by which methods.

An objective's module is imported when it is first used, so that a solve loads only its own.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from bellmap.model.objective import Kind
from bellmap.planning.answer import Aim, Answer
from bellmap.planning.methods.table import AVERAGE_METHODS, METHODS
from bellmap.planning.objectives.discounted import solve_discounted
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

if TYPE_CHECKING:
    from bellmap.sources.policies.policy import Policy

# Each takes a problem, a method's name or a policy, the error to aim for, and a tracker.
Solve = Callable[[Problem, str, Aim, Tracker], Answer]
Evaluate = Callable[[Problem, "Policy", Aim, Tracker], Answer]


@dataclass(frozen=True)
class Driver:
    """What `solve` and `evaluate` need to know about one objective."""

    solve: Solve
    evaluate: Evaluate
    methods: tuple[str, ...]
    """The names of the methods that a user may ask for."""
    has_sweeps: bool = False
    """Whether a method can be stopped early and watched."""
    fixed_method: str | None = None
    """The name of the method that always runs, whichever is asked for."""


def _solve_discounted(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    return solve_discounted(problem, METHODS[method], aim, tracker)


def _solve_total(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    from bellmap.planning.objectives.total import solve_total

    return solve_total(problem, METHODS[method], aim, tracker)


def _solve_average(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    from bellmap.planning.objectives.average import solve_average

    return solve_average(problem, method, aim, tracker)


def _solve_horizon(problem: Problem, method: str, aim: Aim, tracker: Tracker) -> Answer:
    from bellmap.planning.objectives.horizon import backward_induction

    return backward_induction(problem, aim, tracker)


def _evaluate_chain(
    solve: Solve, problem: Problem, policy: "Policy", aim: Aim, tracker: Tracker
) -> Answer:
    """Solve the Markov chain of a policy, which is a problem with one action in each state."""
    answer = solve(problem.mixed_chain(policy.weights), "auto", aim, tracker)
    # The chain has Q-values only for the policy, and the result needs them for every action.
    pair_values = problem.bellman_q_with_losses(answer.values)
    if answer.gain is not None:
        pair_values -= answer.gain[problem.pair_state]
    return dataclasses.replace(answer, pair_values=pair_values)


def _evaluate_discounted(problem: Problem, policy: "Policy", aim: Aim, tracker: Tracker) -> Answer:
    from bellmap.planning.objectives.shared_chain import evaluate_by_shared_rows

    answer = evaluate_by_shared_rows(problem, policy.weights, aim, tracker)
    if answer is not None:
        return answer
    return _evaluate_chain(_solve_discounted, problem, policy, aim, tracker)


def _evaluate_horizon(problem: Problem, policy: "Policy", aim: Aim, tracker: Tracker) -> Answer:
    from bellmap.planning.objectives.horizon import backward_induction

    return backward_induction(problem, aim, tracker, policy)


DRIVERS: dict[Kind, Driver] = {
    "discounted": Driver(
        solve=_solve_discounted,
        evaluate=_evaluate_discounted,
        methods=tuple(METHODS),
        has_sweeps=True,
    ),
    "total": Driver(
        solve=_solve_total,
        evaluate=partial(_evaluate_chain, _solve_total),
        methods=tuple(METHODS),
        has_sweeps=True,
    ),
    "average": Driver(
        solve=_solve_average,
        evaluate=partial(_evaluate_chain, _solve_average),
        methods=AVERAGE_METHODS,
    ),
    "horizon": Driver(
        solve=_solve_horizon,
        evaluate=_evaluate_horizon,
        methods=("auto", "value-iteration"),
        fixed_method="backward-induction",
    ),
}
