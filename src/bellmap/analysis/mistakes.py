"""The states that are to blame for a policy's loss, and what each of them gives up."""

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.analysis.loss import shortfalls
from bellmap.planning.graph import reachability
from bellmap.planning.problem import Problem
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy


def regret_of(problem: Problem, optimal_q: Floats, is_best: Flags, weights: Floats) -> Floats:
    """Return each state's sum over a of pi(a | s) (V*(s) - Q*(s, a)), in which ties count 0."""
    is_mistake = (weights > 0) & ~is_best
    if not is_mistake.any():
        return np.zeros(problem.n_states)
    return problem.mean(np.where(is_mistake, weights, 0.0), problem.shortfall(optimal_q))


def wrong_states_and_regret(
    problem: Problem, optimal: Solution, played: Solution, policy: Policy
) -> tuple[Flags, Floats]:
    """Return which states are to blame for a loss, and what each of them costs.

    A state is wrong if the policy can play an action there that is not among the best. But actions
    that tie for best can lose too: at gamma 1, they may go round a loop and never collect what the
    state is worth. So a state is also wrong if it loses value, departs from the optimal policy,
    and never leads to a worse action that would explain the loss. It costs all that it loses.
    """
    table = optimal.table
    sign = optimal.objective.sign
    regret = regret_of(problem, sign * table.pair_values, table.is_best, policy.weights)
    is_played = policy.weights > 0
    plays_worse_action = problem.states_with(is_played & ~table.is_best)

    state_losses = shortfalls(optimal, played.worth, played.errors)
    surely_loses = state_losses > optimal.errors + played.errors
    departs = policy.weights[table.chosen] < 1
    loses_by_tie = surely_loses & departs & ~plays_worse_action
    if loses_by_tie.any():
        loses_by_tie &= reachability.steps_to(problem, is_played, plays_worse_action) < 0
    return plays_worse_action | loses_by_tie, np.where(loses_by_tie, state_losses, regret)
