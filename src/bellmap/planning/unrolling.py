"""All the stages of a horizon as one problem, in which (stage, state) is a state."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Ints, freeze, offsets_of
from bellmap.model.mdp import MDP
from bellmap.planning.problem import Problem


class UnrolledProblem(NamedTuple):
    """A problem in which state s at stage t has the number t x n_states + s.

    Attributes:
        problem: The problem. Its last states are those after the horizon, which have no pairs. It
            leaves out final values.
        stages: For each of its pairs, the stage. These are in increasing order.
        pairs: For each of its pairs, the model's own number for it.
        rows: For each of its pairs, the row of the model's dynamics.
    """

    problem: Problem
    stages: Ints
    pairs: Ints
    rows: Ints


def unrolled_entries(mdp: MDP) -> int:
    """Return the number of outcomes that a model has over all the stages of any horizon."""
    offsets = mdp.stored_dynamics.offsets
    if mdp.staging is None:
        return int(offsets[-1]) * (mdp.horizon or 1)
    return int(offsets[mdp.staging.row_offsets[mdp.horizon]])


def unroll(mdp: MDP) -> UnrolledProblem:
    """Unroll a model that has a horizon, whether or not it varies by stage."""
    assert mdp.horizon is not None
    dynamics = mdp.stored_dynamics
    if mdp.staging is None:
        stage_sizes = np.full(mdp.horizon, mdp.space.n_pairs)
        pairs = np.tile(np.arange(mdp.space.n_pairs, dtype=np.int32), mdp.horizon)
        rows = pairs
        next_state = np.tile(dynamics.next_state, mdp.horizon)
        probability = np.tile(dynamics.continuing, mdp.horizon)
    else:
        stage_sizes = np.diff(mdp.staging.row_offsets[: mdp.horizon + 1])
        pairs = mdp.staging.row_pair[: stage_sizes.sum()]
        rows = np.arange(len(pairs), dtype=np.int32)
        outcomes = slice(unrolled_entries(mdp))
        next_state = dynamics.next_state[outcomes]
        probability = dynamics.continuing[outcomes]

    stages = np.repeat(np.arange(mdp.horizon, dtype=np.int32), stage_sizes)
    states = stages * mdp.n_states + mdp.space.pair_state[pairs]
    row_lengths = np.diff(dynamics.offsets)[rows]
    problem = Problem(
        pair_offsets=offsets_of(np.bincount(states, minlength=(mdp.horizon + 1) * mdp.n_states)),
        offsets=offsets_of(row_lengths),
        next_state=np.repeat((stages + 1) * mdp.n_states, row_lengths) + next_state,
        probability=probability,
        ending=dynamics.ending[rows],
        reward=freeze(mdp.objective.sign * dynamics.expected_reward[rows]),
        reward_size=freeze(dynamics.reward_size[rows]),
        gamma=mdp.gamma,
    )
    return UnrolledProblem(problem, stages, pairs, rows)
