"""A policy's chance of success: of reaching a goal, or where the model marks none, of any ending.

That chance is the policy's value at gamma 1, if each pair's reward is its chance of ending well.
It is also the sum over the states of their expected visits x that reward (Puterman, section 6.9).
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.layout import Mark
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Aim
from bellmap.planning.graph.reachability import steps_to
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.occupancy import StateVisits
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.results.audit import Success
from bellmap.sources.policies.policy import Policy

# The chance is shown as a percentage with few digits, so more accuracy would only cost time.
_ACCURACY = 1e-5


def goal_states(mdp: MDP) -> Ints:
    """Return the states that the model's map marks as goals, or none if it has no map."""
    if mdp.layout is None:
        return np.zeros(0, int)
    return mdp.layout.states_marked(Mark.GOAL)


def success_of(mdp: MDP, problem: Problem, policy: Policy, endless: Flags) -> Success | None:
    """Return the policy's chance of success from the start, within any horizon or step limit.

    `endless` flags the states from which the policy never finishes. The result is None if no
    episode can succeed under any policy, or if the chance cannot be calculated.
    """
    if not problem.can_end:
        return None
    dynamics = mdp.dynamics
    last_outcomes = np.flatnonzero(dynamics.terminated).astype(np.int32)
    goals = goal_states(mdp)
    if len(goals):
        ends_well = np.isin(dynamics.next_state[last_outcomes], goals)
    else:
        ends_well = np.ones(len(last_outcomes), bool)
    if not ends_well.any():
        return None
    last_pairs = np.searchsorted(dynamics.offsets, last_outcomes, "right") - 1
    rewards = np.bincount(
        last_pairs, np.where(ends_well, dynamics.terminated_probability, 0.0), problem.n_pairs
    ).astype(np.float64)
    success_problem = problem.with_rewards(rewards).with_gamma(1)

    limits = [limit for limit in (mdp.horizon, mdp.step_limit) if limit]
    limit = min(limits, default=None)
    if limit is not None:
        chance = float(mdp.start @ _values_within(limit, success_problem, policy))
    elif _is_outcome_certain(mdp, problem, policy, endless, last_pairs[~ends_well]):
        chance = float(mdp.start @ np.where(problem.acting & ~endless, 1.0, 0.0))
    else:
        try:
            chance = _start_value(success_problem, policy, mdp.start, endless)
        except ArithmeticError:
            return None
    probability = float(np.clip(chance, 0, 1))
    return Success(probability, at_goal=len(goals) > 0, step_limit=limit)


def _start_value(problem: Problem, policy: Policy, start: Floats, endless: Flags) -> float:
    """Return a policy's chance of success, which is its value in `problem`, from `start`.

    Visits take one linear solve, where values take a second for their proof. The flow that the
    visits leave unaccounted for bounds the error, since none of it is worth more than 1.
    """
    try:
        visits = StateVisits(problem, policy.weights, start).before_entering(endless)
    except ArithmeticError:
        # The episodes are too long to count their steps, yet the values stay between 0 and 1.
        answer = DRIVERS["total"].evaluate(problem, policy, Aim(_ACCURACY), Tracker())
        return float(start @ answer.values)
    return float(visits @ problem.mean(policy.weights, problem.reward))


def _is_outcome_certain(
    mdp: MDP, problem: Problem, policy: Policy, endless: Flags, failing_pairs: Ints
) -> bool:
    """Whether the graph alone shows that each start either never finishes or surely succeeds.

    `failing_pairs` lists the pairs that can end an episode anywhere but at a goal.
    """
    is_played = policy.weights > 0
    played_failing_pairs = failing_pairs[is_played[failing_pairs]]
    fails_here = endless.copy()
    fails_here[problem.pair_state[played_failing_pairs]] = True
    if not fails_here.any():
        return True
    can_fail = steps_to(problem, is_played, fails_here) >= 0
    is_in_doubt = can_fail & ~endless
    return not is_in_doubt[mdp.start > 0].any()


def _values_within(limit: int, problem: Problem, policy: Policy) -> Floats:
    """Return the policy's values over `limit` steps, by backward induction."""
    values = np.zeros(problem.n_states)
    for stage in reversed(range(limit)):
        later_values = values
        values = problem.mean(policy.at(stage), problem.bellman_q(later_values))
        if policy.stages is None and np.array_equal(values, later_values):
            # Every earlier stage would repeat these values.
            break
    return values
