"""What a solution's policy earns before its model's step limit, which its values leave out."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import ranges
from bellmap.model.layout import Mark
from bellmap.results.audit import NEAR, Success
from bellmap.results.solution import Solution

# The policy is followed over at most this many outcomes, so that a verdict stays quick.
_MOST_OUTCOMES = 2_000_000
# A step costs as much as this many outcomes do, however few it has.
_OUTCOMES_PER_STEP = 1000


@dataclass(frozen=True)
class LimitEffect:
    """A step limit that changes what a policy is worth by more than 1%, or that may do so."""

    step_limit: int
    value: float | None = None
    """What the start is worth within the limit; None if finding out would take too long."""
    success: Success | None = None


def limit_effect_of(solution: Solution) -> LimitEffect | None:
    """Follow the policy from the start for the L steps of the limit, if those could matter.

    With d_t the chances of the states after t steps, the value is the sum over t < L of
    gamma^t x d_t . r. That differs from V by gamma^L x d_L . V. Only plain NumPy is used, and only
    on the states that the policy reaches, so that nothing is compiled.
    """
    table = solution.table
    mdp = table.model
    if mdp is None or mdp.step_limit is None or mdp.step_limit >= (mdp.horizon or math.inf):
        return None
    limit = mdp.step_limit
    dynamics = mdp.dynamics
    pair_offsets = mdp.space.pair_offsets
    tolerance = NEAR * abs(solution.start_value) if math.isfinite(solution.start_value) else 0.0
    tolerance += solution.error_bound or 0.0
    values = table.V if table.stages is None else table.stages.values[limit]
    most_left_out = mdp.gamma**limit * float(np.abs(values).max())
    goals = mdp.layout.states_marked(Mark.GOAL) if mdp.layout else np.zeros(0, int)

    states = np.flatnonzero((mdp.start > 0) & ~mdp.space.terminal)
    chances = mdp.start[states]
    earned = 0.0
    succeeded = 0.0
    work = 0
    for step in range(limit):
        if len(states) == 0:
            return None
        if not mdp.objective.average and chances.sum() * most_left_out <= tolerance:
            return None
        weights = table.weights_at(0 if table.stages is None else step)
        pairs = ranges(pair_offsets[states], pair_offsets[states + 1])
        plays = np.repeat(chances, pair_offsets[states + 1] - pair_offsets[states]) * weights[pairs]
        work += _OUTCOMES_PER_STEP + len(pairs if table.stages is None else weights)
        pairs = pairs[plays > 0]
        plays = plays[plays > 0]
        sizes = dynamics.offsets[pairs + 1] - dynamics.offsets[pairs]
        work += int(sizes.sum())
        if work > _MOST_OUTCOMES:
            return LimitEffect(limit)
        outcomes = ranges(dynamics.offsets[pairs], dynamics.offsets[pairs + 1])
        flow = np.repeat(plays, sizes) * dynamics.probability[outcomes]
        next_states = dynamics.next_state[outcomes]
        ends = dynamics.terminated[outcomes]
        ends_well = ends & np.isin(next_states, goals) if len(goals) else ends
        earned += mdp.gamma**step * float(plays @ dynamics.expected_reward[pairs])
        succeeded += float(flow[ends_well].sum())
        states, positions = np.unique(next_states[~ends], return_inverse=True)
        chances = np.bincount(positions, flow[~ends]).astype(np.float64)

    value = earned / limit if mdp.objective.average else earned
    if abs(value - solution.start_value) <= tolerance:
        return None
    success = Success(min(succeeded, 1.0), len(goals) > 0, limit)
    return LimitEffect(limit, value, success if dynamics.terminated.any() else None)
