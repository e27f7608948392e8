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
from bellmap.model.limits import MAX_DENSE_ENTRIES, MAX_OUTCOMES, MAX_STATES
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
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


def reach_by_stage(mdp: MDP) -> Reach:
    """Follow every action of a model with a horizon, from its start to its last stage."""
    assert mdp.horizon is not None
    dynamics = mdp.dynamics
    first_outcome = dynamics.offsets[mdp.space.pair_offsets]
    entered = np.zeros((mdp.horizon + 1, mdp.n_states), bool)
    acting = np.zeros_like(entered)
    entered[0] = mdp.start > 0
    acting[0] = entered[0] & ~mdp.space.terminal
    for stage in range(mdp.horizon):
        states = np.flatnonzero(acting[stage])
        outcomes = ranges(first_outcome[states], first_outcome[states + 1])
        next_states = dynamics.next_state[outcomes]
        entered[stage + 1, next_states] = True
        acting[stage + 1, next_states[~dynamics.terminated[outcomes]]] = True
        if np.array_equal(acting[stage + 1], acting[stage]):
            # Every later stage repeats this one.
            entered[stage + 2 :] = entered[stage + 1]
            acting[stage + 2 :] = acting[stage + 1]
            break
    acting[-1] = False
    return Reach(entered, acting)


def check_stage_table(horizon: int, n_pairs: int) -> None:
    """Refuse a horizon for which a Q-value at every stage would not fit in memory."""
    _check_count(horizon, horizon * n_pairs, "Q-values", MAX_DENSE_ENTRIES)


def checked_reach(mdp: MDP) -> Reach:
    """Return `reach_by_stage`, refusing a model that is too large to unroll."""
    assert mdp.horizon is not None
    check_stage_table(mdp.horizon, mdp.space.n_pairs)
    reach = reach_by_stage(mdp)
    outcomes_per_state = np.diff(mdp.dynamics.offsets[mdp.space.pair_offsets])
    n_outcomes = int(reach.acting.sum(axis=0) @ outcomes_per_state)
    _check_count(mdp.horizon, int(reach.entered.sum()), "states", MAX_STATES)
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
    decisions_per_state = checked_reach(mdp).acting.sum(axis=0)
    return int(decisions_per_state @ np.diff(mdp.space.pair_offsets))


def staged_labels(space: Space, state: Ints, stage: Ints) -> Labels:
    """Return the plain tuple (the state's own label, the stage) for each state and stage."""
    return Labels(zip(space.states.at(state), stage.tolist(), strict=True))


def unroll(mdp: MDP) -> tuple[MDP, Origins]:
    """Return the episodic model of one with a horizon, and what its states and pairs stand for.

    Raises:
        ModelError: If that model would be too large.
    """
    space = mdp.space
    dynamics = mdp.dynamics
    reach = checked_reach(mdp)
    stage, state = np.nonzero(reach.entered)
    is_acting = reach.acting[stage, state]
    position_of = np.full(reach.entered.shape, -1, np.int32)
    position_of[stage, state] = np.arange(len(state))

    first_pair = space.pair_offsets[state]
    n_pairs = np.where(is_acting, space.pair_offsets[state + 1] - first_pair, 0)
    pair = ranges(first_pair, first_pair + n_pairs)
    n_outcomes = np.diff(dynamics.offsets)[pair]
    outcome = ranges(dynamics.offsets[pair], dynamics.offsets[pair + 1])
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
