"""What a solution's policy earns before its model's step limit, which its values leave out.

The policy is followed from the start for the L steps of the limit. With d_t the chances of the
states after t steps, the value within the limit is the sum over t < L of gamma^t x d_t . r. That
differs from V by gamma^L x d_L . V, so the work can stop as soon as that is sure to be small.

Only plain NumPy is used, and only on the states that the policy reaches, so nothing is compiled.
"""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints, ranges
from bellmap.analysis.success import goal_states
from bellmap.model.mdp import MDP
from bellmap.results.audit import NEAR_OPTIMAL_LOSS, Success
from bellmap.results.solution import Solution

# The policy is followed over at most this many outcomes, so that a verdict stays quick.
_MAX_WORK = 2_000_000
# NumPy's overhead makes a step cost about as much as this many outcomes, however few it has.
_WORK_PER_STEP = 1000


@dataclass(frozen=True)
class LimitEffect:
    """A step limit that changes what a policy is worth by more than 1%, or that may do so."""

    step_limit: int
    value: float | None = None
    """What the start is worth within the limit, or None if finding out would take too long."""
    success: Success | None = None


def limit_effect_of(solution: Solution) -> LimitEffect | None:
    """Return the effect of the model's step limit, or None if there is none that matters."""
    table = solution.table
    mdp = table.model
    if mdp is None or mdp.step_limit is None:
        return None
    limit = mdp.step_limit
    if mdp.horizon is not None and mdp.horizon <= limit:
        return None
    if mdp.staging is not None or mdp.timing is not None or mdp.unlisted is not None:
        # The flow below knows none of these, so all that can be said is that the limit may matter.
        return LimitEffect(limit)
    tolerance = _negligible_difference(solution)
    values_at_limit = table.V if table.stages is None else table.stages.values[limit]
    largest_left_out = mdp.gamma**limit * float(np.abs(values_at_limit).max())

    flow = _EpisodeFlow(mdp)
    for step in range(limit):
        if len(flow.states) == 0:
            return None
        if not mdp.objective.average and flow.chances.sum() * largest_left_out <= tolerance:
            return None
        weights = table.weights_at(0 if table.stages is None else step)
        if not flow.advance(step, weights, is_plan=table.stages is not None):
            return LimitEffect(limit)

    value = flow.earned / limit if mdp.objective.average else flow.earned
    if abs(value - solution.start_value) <= tolerance:
        return None
    if not mdp.dynamics.terminated.any():
        return LimitEffect(limit, value)
    success = Success(min(flow.succeeded, 1.0), at_goal=len(flow.goals) > 0, step_limit=limit)
    return LimitEffect(limit, value, success)


def _negligible_difference(solution: Solution) -> float:
    """Return 1% of the start's value, plus the error that the value may have anyway."""
    tolerance = 0.0
    if math.isfinite(solution.start_value):
        tolerance += NEAR_OPTIMAL_LOSS * abs(solution.start_value)
    if solution.error_bound is not None:
        tolerance += solution.error_bound
    return tolerance


class _EpisodeFlow:
    """The distribution of an episode from the start, which is moved on one step at a time.

    Attributes:
        states: The states in which the episode may still be going on.
        chances: The chance of each of those.
        earned: The expected discounted reward so far.
        succeeded: The chance of having ended well so far.
        goals: The states in which an ending is a success. If there are none, every ending is.
    """

    def __init__(self, mdp: MDP) -> None:
        self._mdp = mdp
        self._work = 0
        self.states: Ints = np.flatnonzero((mdp.start > 0) & ~mdp.space.terminal)
        self.chances: Floats = mdp.start[self.states]
        self.earned = 0.0
        self.succeeded = 0.0
        self.goals = goal_states(mdp)

    def advance(self, step: int, weights: Floats, is_plan: bool) -> bool:
        """Play one step by `weights`. Return False instead if that would be too much work."""
        dynamics = self._mdp.dynamics
        first_pairs = self._mdp.space.pair_offsets[self.states]
        stop_pairs = self._mdp.space.pair_offsets[self.states + 1]
        pairs = ranges(first_pairs, stop_pairs)
        pair_chances = np.repeat(self.chances, stop_pairs - first_pairs) * weights[pairs]
        # A plan's weights are made anew for every pair at each step.
        self._work += _WORK_PER_STEP + (len(weights) if is_plan else len(pairs))
        is_played = pair_chances > 0
        pairs = pairs[is_played]
        pair_chances = pair_chances[is_played]
        n_outcomes = dynamics.offsets[pairs + 1] - dynamics.offsets[pairs]
        self._work += int(n_outcomes.sum())
        if self._work > _MAX_WORK:
            return False

        outcomes = ranges(dynamics.offsets[pairs], dynamics.offsets[pairs + 1])
        outcome_chances = np.repeat(pair_chances, n_outcomes) * dynamics.probability[outcomes]
        next_states = dynamics.next_state[outcomes]
        ends = dynamics.terminated[outcomes]
        ends_well = ends
        if len(self.goals):
            ends_well = ends & np.isin(next_states, self.goals)
        self.earned += self._mdp.gamma**step * float(pair_chances @ dynamics.expected_reward[pairs])
        self.succeeded += float(outcome_chances[ends_well].sum())
        self.states, positions = np.unique(next_states[~ends], return_inverse=True)
        self.chances = np.bincount(positions, outcome_chances[~ends]).astype(np.float64)
        return True
