"""Lists every outcome of a model that `from_variables` makes, one chunk of pairs at a time.

`variable_step.py` calls the user's functions for a chunk, and `variable_store.py` writes the
outcomes into the arrays that the model keeps.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.outcomes import Pairs
from bellmap.model.timing import Timing
from bellmap.model.weights import Reward
from bellmap.sources.variable_step import VectorisedStep, broadcast_result
from bellmap.sources.variable_store import OutcomeStore

# So many outcomes at a time stay in the cache, and make the cost of a call to `step` negligible.
_OUTCOMES_PER_CHUNK = 100_000
# `allowed` is asked about more at a time, since a flag takes an eighth of a number's memory.
_CANDIDATES_PER_CHUNK = 1_000_000
# A candidate is a state with any action, allowed or not. This round figure leaves room for models
# that forbid most of them, and still gives up on one that would take very long merely to list.
_MAX_CANDIDATES = 10 * MAX_OUTCOMES


class StagePairs(NamedTuple):
    """The allowed pairs of one stage, which is None in a model that does not vary."""

    stage: int | None
    state: Ints
    action: Ints


def list_pairs(step: VectorisedStep, stages: Sequence[int | None]) -> list[StagePairs] | None:
    """List each stage's allowed pairs, or return None if their outcomes are too many to list."""
    acting_states = np.flatnonzero(~step.terminal)
    if len(acting_states) == 0:
        raise ModelError("every state is terminal")
    n_actions = len(step.actions.labels)
    n_pairs_left = MAX_OUTCOMES // step.n_columns
    fewest_actions = 1 if step.allowed else n_actions
    fewest_pairs = len(stages) * len(acting_states) * fewest_actions
    if fewest_pairs > n_pairs_left or len(acting_states) * n_actions > _MAX_CANDIDATES:
        return None

    listed: list[StagePairs] = []
    for stage in stages:
        if listed and not step.allowed:
            listed.append(listed[0]._replace(stage=stage))
            continue
        pairs = _allowed_pairs(dataclasses.replace(step, stage=stage), acting_states, n_pairs_left)
        if pairs is None:
            return None
        n_pairs_left -= len(pairs.state)
        listed.append(pairs)
    return listed


def _allowed_pairs(step: VectorisedStep, states: Ints, max_pairs: int) -> StagePairs | None:
    """Return the allowed pairs of some states at the step's stage, or None if they are too many."""
    state_chunks = []
    action_chunks = []
    n_pairs = 0
    states_per_chunk = max(1, _CANDIDATES_PER_CHUNK // len(step.actions.labels))
    for first in range(0, len(states), states_per_chunk):
        chunk = states[first : first + states_per_chunk]
        rows, columns = np.nonzero(step.allowed_flags(chunk))
        n_pairs += len(rows)
        if n_pairs > max_pairs:
            return None
        state_chunks.append(chunk[rows].astype(np.int32))
        action_chunks.append(columns.astype(np.int32))
    return StagePairs(step.stage, np.concatenate(state_chunks), np.concatenate(action_chunks))


def list_outcomes(step: VectorisedStep, listed: list[StagePairs], reward: Reward | None) -> Pairs:
    """Compute and store the outcomes of all pairs, one chunk at a time."""
    sizes = [len(stage_pairs.state) for stage_pairs in listed]
    n_columns = step.n_columns
    store = OutcomeStore(sum(sizes), n_columns)
    pairs_per_chunk = max(1, _OUTCOMES_PER_CHUNK // n_columns)
    with Progress("Building") as progress:
        for stage, state, action in listed:
            stage_step = dataclasses.replace(step, stage=stage)
            for first in range(0, len(state), pairs_per_chunk):
                chunk = slice(first, first + pairs_per_chunk)
                store.add(stage_step.outcomes(state[chunk], action[chunk]))
                progress.update(store.filled_share)

    state = np.concatenate([stage_pairs.state for stage_pairs in listed])
    action = np.concatenate([stage_pairs.action for stage_pairs in listed])
    pairs = store.pairs(step.variables.states, step.actions.labels, state, action, reward)
    if listed[0].stage is None:
        return pairs
    return dataclasses.replace(pairs, stage=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))


def with_durations(
    step: VectorisedStep, pairs: Pairs, duration: Callable[[Any, Any], Any]
) -> Pairs:
    """Add the time that each step takes, as the user's function gives it."""
    if not callable(duration):
        raise ModelError(f"duration must be a function of a state and an action, not {duration!r}")
    durations = duration(
        step.variables.values_at(pairs.state), step.actions.values_at(pairs.action)
    )
    per_pair = broadcast_result("duration", as_floats("duration", durations), pairs.state.shape)
    return dataclasses.replace(pairs, timing=Timing(np.repeat(per_pair, np.diff(pairs.offsets))))
