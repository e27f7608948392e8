"""Makes a large model from one step function that works on whole arrays.

`variable_inputs.py` reads the variables and the events, and this module lists the allowed pairs.
Then, for one chunk of pairs at a time, `variable_step.py` calls the user's functions, and
`variable_store.py` writes the outcomes into the arrays that the model keeps.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from bellmap._util.arrays import Flags, Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap._util.progress import Progress
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts, settle_direction
from bellmap.model.builder import build
from bellmap.model.labels import Label
from bellmap.model.limits import MAX_OUTCOMES, check_horizon, check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.staging import require_horizon
from bellmap.model.start import Start, States, terminal_flags
from bellmap.model.timing import Timing
from bellmap.model.weights import Reward
from bellmap.sources.axis import Axis
from bellmap.sources.variable_inputs import Events, StateVariables, read_events
from bellmap.sources.variable_step import (
    VectorisedStep,
    at_stage,
    broadcast_result,
    stage_arguments,
)
from bellmap.sources.variable_store import OutcomeStore

# So many outcomes at a time stay in the cache, and make the cost of a call to `step` negligible.
_OUTCOMES_PER_CHUNK = 100_000
# `allowed` is asked about more at a time, since a flag takes an eighth of a number's memory.
_CANDIDATES_PER_CHUNK = 1_000_000
# A candidate is a state with any action, allowed or not. This round figure leaves room for models
# that forbid most of them, and still refuses one that would take very long merely to list.
_MAX_CANDIDATES = 10 * MAX_OUTCOMES


def from_variables(
    variables: Mapping[str, Iterable[Any]],
    actions: Iterable[Label],
    events: Events,
    step: Callable[..., Any],
    *,
    allowed: Callable[..., Any] | None = None,
    probability: Callable[..., Any] | None = None,
    by_stage: bool = False,
    duration: Callable[[Any, Any], Any] | None = None,
    terminal: Callable[[Any], Any] | States = (),
    start: Start = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    name: str = "variables",
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model whose states are all combinations of some variables' values, as tuples.

    Each function gets arrays that broadcast, with the state as a named tuple of them. Actions or
    events that are tuples come as tuples of arrays.

    Args:
        variables: Each variable's values, by name, or a `Grid` if it is continuous.
        actions: The actions: all numbers, all texts, or all tuples.
        events: The chance of each event; or by name, those of several independent ones.
        step: From a state, an action and an event to the next state's variables and the reward,
            with `terminated` as an optional third. The reward may be several, by name.
        allowed: From a state and an action to whether the state has that action. By default,
            every state has every action.
        probability: From a state, an action and an event to its chance, if that depends on them.
            `events` is then a list.
        by_stage: Whether the model varies over its horizon. `step`, `allowed` and `probability`
            then take the stage, a whole number from 0, as their last argument.
        duration: From a state and an action to the time that the step takes. Gamma, gains and
            shares are then per unit of time, and a step's reward is paid as it begins.
        terminal: The states in which nothing more happens, or a function that tells them.
        start: A state, a list of equally likely states, or the probability of each state. By
            default, an episode starts in any state that is not terminal.
        reward: Which sum of named rewards to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        name: What to call the model.
        **objective: One of `gamma` (the discount factor), `horizon` (the number of decisions,
            which may have a `gamma` too) and `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the objective is missing, the model is too large, the chances are not a
            distribution, a state has no allowed action, or `step` returns something malformed or
            leads to a value that a variable lacks.

    Example:
        A shop holds up to 2 units, buys at 1 and sells at 3.

        >>> import bellmap as bm
        >>> import numpy as np
        >>> def step(state, order, demand):
        ...     stock = np.minimum(state.stock + order, 2)
        ...     sold = np.minimum(stock, demand)
        ...     return stock - sold, 3 * sold - order
        >>> shop = bm.from_variables({"stock": range(3)}, [0, 1], {0: 0.5, 1: 0.5}, step, gamma=0.5)
        >>> bm.solve(shop).V.round(2).tolist()
        [1.5, 2.5, 2.83]
    """
    # A faulty objective is refused before any work is done.
    checked_objective = Objective.of(**objective)
    state_variables = StateVariables(variables)
    stages: Sequence[int | None] = [None]
    if by_stage:
        horizon = require_horizon(checked_objective, is_timed=duration is not None)
        check_horizon(horizon, len(state_variables.states))
        stages = range(horizon)
    elif duration is not None:
        checked_objective.in_time()
    action_axis = Axis("actions", actions)
    event_axis, fixed_probabilities = read_events(events, probability is not None)
    state_variables.shorten_labels(action_axis, event_axis)
    vectorised_step = VectorisedStep(
        variables=state_variables,
        actions=action_axis,
        events=event_axis,
        step=step,
        probability=probability,
        fixed_probabilities=fixed_probabilities,
    )

    is_terminal = _terminal_flags(state_variables, terminal)
    listed = _pairs_of_stages(vectorised_step, is_terminal, allowed, stages)
    pairs = _compute_outcomes(vectorised_step, listed, reward)
    if duration is not None:
        pairs = _with_durations(vectorised_step, pairs, duration)

    payments, objective = settle_direction(pairs.payments, objective, negative_costs)
    pairs = dataclasses.replace(pairs, payments=payments)
    final_objective = Objective.of(**objective)
    final_objective = dataclasses.replace(final_objective, on_grid=state_variables.n_grids > 0)
    mdp = build(pairs, final_objective, start=start, terminal=is_terminal, name=name)
    return mdp.displayed(known_variable_names=tuple(axis.name for axis in state_variables.axes))


def _terminal_flags(variables: StateVariables, terminal: Callable[[Any], Any] | States) -> Flags:
    """Flag the states that `terminal` lists, or for which that function is true."""
    if not callable(terminal):
        return terminal_flags(variables.states, terminal)
    all_states = np.arange(len(variables.states))
    answers = terminal(variables.values_at(all_states))
    return np.array(broadcast_result("terminal", answers, all_states.shape), bool)


class _StagePairs(NamedTuple):
    """The allowed pairs of one stage, which is None in a model that does not vary."""

    stage: int | None
    state: Ints
    action: Ints


def _pairs_of_stages(
    step: VectorisedStep,
    is_terminal: Flags,
    allowed: Callable[..., Any] | None,
    stages: Sequence[int | None],
) -> list[_StagePairs]:
    """List each stage's allowed pairs, refusing a model that is too large in all."""
    n_columns = step.n_columns
    fewest_actions = 1 if allowed else len(step.actions.labels)
    check_size(outcomes=len(stages) * int((~is_terminal).sum()) * fewest_actions * n_columns)
    listed: list[_StagePairs] = []
    n_pairs = 0
    for stage in stages:
        if listed and not allowed:
            _, state, action = listed[0]
        else:
            state, action = _list_pairs(
                step.variables, step.actions, is_terminal, allowed, n_columns, stage
            )
        n_pairs += len(state)
        check_size(outcomes=n_pairs * n_columns)
        listed.append(_StagePairs(stage, state, action))
    return listed


def _list_pairs(
    variables: StateVariables,
    actions: Axis,
    is_terminal: Flags,
    allowed: Callable[..., Any] | None,
    n_columns: int,
    stage: int | None,
) -> tuple[Ints, Ints]:
    """Return the state and the action of each allowed pair, refusing a model that is too large."""
    acting_states = np.flatnonzero(~is_terminal)
    n_actions = len(actions.labels)
    if len(acting_states) * n_actions > _MAX_CANDIDATES:
        raise ModelError(f"there are over {_MAX_CANDIDATES:,} states x actions to try")
    if len(acting_states) == 0:
        raise ModelError("every state is terminal")

    state_chunks = []
    action_chunks = []
    n_pairs = 0
    states_per_chunk = max(1, _CANDIDATES_PER_CHUNK // n_actions)
    for first in range(0, len(acting_states), states_per_chunk):
        states = acting_states[first : first + states_per_chunk]
        rows, columns = np.nonzero(_allowed_flags(variables, actions, states, allowed, stage))
        n_pairs += len(rows)
        check_size(outcomes=n_pairs * n_columns)
        state_chunks.append(states[rows].astype(np.int32))
        action_chunks.append(columns.astype(np.int32))
    return np.concatenate(state_chunks), np.concatenate(action_chunks)


def _allowed_flags(
    variables: StateVariables,
    actions: Axis,
    states: Ints,
    allowed: Callable[..., Any] | None,
    stage: int | None,
) -> Any:
    """Return whether each of `states` has each action, refusing a state that has none."""
    n_actions = len(actions.labels)
    answers = True
    if allowed:
        state_values = variables.values_at(states[:, np.newaxis])
        action_values = actions.values_at(np.arange(n_actions)[np.newaxis])
        answers = allowed(state_values, action_values, *stage_arguments(stage))
    is_allowed = broadcast_result("allowed", answers, (len(states), n_actions))

    states_without_actions = states[~is_allowed.any(axis=1)]
    if len(states_without_actions) > 0:
        label = variables.states[int(states_without_actions[0])]
        raise ModelError(
            f"state {in_prose(label)} has no allowed action{at_stage(stage)}, and is not terminal"
        )
    return is_allowed


def _compute_outcomes(
    step: VectorisedStep, listed: list[_StagePairs], reward: Reward | None
) -> Pairs:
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


def _with_durations(
    step: VectorisedStep, pairs: Pairs, duration: Callable[[Any, Any], Any]
) -> Pairs:
    if not callable(duration):
        raise ModelError(f"duration must be a function of a state and an action, not {duration!r}")
    durations = duration(
        step.variables.values_at(pairs.state), step.actions.values_at(pairs.action)
    )
    per_pair = broadcast_result("duration", as_floats("duration", durations), pairs.state.shape)
    return dataclasses.replace(pairs, timing=Timing(np.repeat(per_pair, np.diff(pairs.offsets))))
