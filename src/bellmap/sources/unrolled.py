"""A model with a horizon, as an episodic model whose states are (state, stage).

Every step leads to the next stage, and the last step ends the episode. That step pays
r + gamma x the final value of the state that it reaches. So the value of (s, t) is the V(t, s) of
backward induction. Only the states that some policy can reach at a stage are made.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Ints, offsets_of, ranges
from bellmap._util.errors import ModelError
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.limits import MAX_OUTCOMES, MAX_STATES, check_stage_table
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.plain import pairs_at_stage
from bellmap.model.space import Space


class Origins(NamedTuple):
    """What the states and pairs of an unrolled task stand for in the task with the horizon."""

    stage: Ints
    """Per unrolled state: its stage, which is the horizon after the last decision."""
    state: Ints
    """Per unrolled state: the position of its state."""
    pair: Ints
    """Per unrolled pair: the position of its pair, or -1 if there is none."""


class Reach(NamedTuple):
    """Where episodes can be under some policy, as arrays of (horizon + 1) x states."""

    entered: Flags
    """Whether an episode can start, arrive or end there."""
    acting: Flags
    """Whether an episode can have a decision to make there."""


def _row_offsets(mdp: MDP) -> Ints:
    """Return where each state's rows of the dynamics start, as horizon x (states + 1)."""
    assert mdp.horizon is not None
    pair_offsets = mdp.space.pair_offsets
    if mdp.staging is None:
        return np.broadcast_to(pair_offsets, (mdp.horizon, len(pair_offsets)))
    row_offsets = np.empty((mdp.horizon, len(pair_offsets)), np.int32)
    for stage in range(mdp.horizon):
        within_stage = np.searchsorted(pairs_at_stage(mdp, stage), pair_offsets)
        row_offsets[stage] = mdp.staging.row_offsets[stage] + within_stage
    return row_offsets


def _rows_of_decisions(mdp: MDP, reach: Reach) -> tuple[Ints, Ints]:
    """Return where the rows of each decision that can be reached start and stop, by stage."""
    row_offsets = _row_offsets(mdp)
    is_acting = reach.acting[:-1]
    return row_offsets[:, :-1][is_acting], row_offsets[:, 1:][is_acting]


def reach_by_stage(mdp: MDP) -> Reach:
    """Follow every action of a model with a horizon, from its start to its last stage."""
    assert mdp.horizon is not None
    dynamics = mdp.stored_dynamics
    entered = np.zeros((mdp.horizon + 1, mdp.n_states), bool)
    acting = np.zeros_like(entered)
    entered[0] = mdp.start > 0
    acting[0] = entered[0] & ~mdp.space.terminal
    for stage, row_offsets in enumerate(_row_offsets(mdp)):
        states = np.flatnonzero(acting[stage])
        first_outcomes = dynamics.offsets[row_offsets[states]]
        outcomes = ranges(first_outcomes, dynamics.offsets[row_offsets[states + 1]])
        next_states = dynamics.next_state[outcomes]
        entered[stage + 1, next_states] = True
        acting[stage + 1, next_states[~dynamics.terminated[outcomes]]] = True
        if mdp.staging is None and np.array_equal(acting[stage + 1], acting[stage]):
            # Every later stage repeats this one.
            entered[stage + 2 :] = entered[stage + 1]
            acting[stage + 2 :] = acting[stage + 1]
            break
    acting[-1] = False
    return Reach(entered, acting)


def checked_reach(mdp: MDP) -> Reach:
    """Return `reach_by_stage`, refusing a model that is too large to unroll."""
    assert mdp.horizon is not None
    check_stage_table(mdp.horizon, mdp.space.n_pairs)
    reach = reach_by_stage(mdp)
    _check_count(mdp.horizon, int(reach.entered.sum()), "states", MAX_STATES)
    first_row, stop_row = _rows_of_decisions(mdp, reach)
    offsets = mdp.stored_dynamics.offsets
    n_outcomes = int((offsets[stop_row] - offsets[first_row]).sum())
    _check_count(mdp.horizon, n_outcomes, "outcomes", MAX_OUTCOMES)
    return reach


def _check_count(horizon: int, count: int, noun: str, limit: int) -> None:
    if count > limit:
        raise ModelError(
            f"a learner tells the stages apart, so a horizon of {horizon:,} makes {count:,} "
            f"{noun}, and the limit is {limit:,}; give a shorter horizon, or learn under a gamma "
            "with no horizon"
        )


def unrolled_pair_count(mdp: MDP) -> int:
    """Return how many pairs the unrolled model has."""
    first_row, stop_row = _rows_of_decisions(mdp, checked_reach(mdp))
    return int((stop_row - first_row).sum())


def staged_labels(space: Space, state: Ints, stage: Ints) -> Labels:
    """Return the plain tuple (the state's own label, the stage) for each state and stage."""
    return Labels(zip(space.states.at(state), stage.tolist(), strict=True))


def unroll(mdp: MDP) -> tuple[MDP, Origins]:
    """Return the episodic model of one with a horizon, and what its states and pairs stand for.

    Raises:
        ModelError: If that model would be too large.
    """
    space = mdp.space
    dynamics = mdp.stored_dynamics
    reach = checked_reach(mdp)
    stage, state = np.nonzero(reach.entered)
    is_acting = reach.acting[stage, state]
    position_of = np.full(reach.entered.shape, -1, np.int32)
    position_of[stage, state] = np.arange(len(state))

    first_row, stop_row = _rows_of_decisions(mdp, reach)
    n_pairs = np.zeros(len(state), np.int32)
    n_pairs[is_acting] = stop_row - first_row
    row = ranges(first_row, stop_row)
    pair = row if mdp.staging is None else mdp.staging.row_pair[row]
    n_outcomes = np.diff(dynamics.offsets)[row]
    outcome = ranges(dynamics.offsets[row], dynamics.offsets[row + 1])
    next_stage = np.repeat(np.repeat(stage + 1, n_pairs), n_outcomes)
    next_state = dynamics.next_state[outcome]

    reward = dynamics.reward[outcome]
    terminated = dynamics.terminated[outcome]
    if mdp.final_values is not None:
        runs_out = (next_stage == mdp.horizon) & ~terminated
        reward[runs_out] += mdp.gamma * mdp.final_values[next_state[runs_out]]

    pairs = Pairs(
        states=staged_labels(space, state, stage),
        actions=space.actions,
        state=np.repeat(np.arange(len(state), dtype=np.int32), n_pairs),
        action=space.pair_action[pair],
        offsets=offsets_of(n_outcomes),
        next_state=position_of[next_stage, next_state],
        probability=dynamics.probability[outcome],
        payments=Payments(reward),
        terminated=terminated,
    )
    unrolled = build(
        pairs,
        dataclasses.replace(mdp.objective, horizon=None),
        start=np.where(stage == 0, mdp.start[state], 0.0),
        terminal=~is_acting,
        name=mdp.name,
    )
    return unrolled.displayed(action_names=space.action_names), Origins(stage, state, pair)
