"""Makes a large model from one step function that works on whole arrays.

`variable_inputs.py` reads the variables and the events, and this module lists the allowed pairs.
Then, for one chunk of pairs at a time, `variable_step.py` calls the user's functions, and
`variable_store.py` writes the outcomes into the arrays that the model keeps.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts, settle_direction
from bellmap.model.builder import build
from bellmap.model.labels import Label
from bellmap.model.limits import MAX_OUTCOMES, check_horizon
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.staging import require_horizon
from bellmap.model.start import Start, States, terminal_flags
from bellmap.model.weights import Reward
from bellmap.sources.axis import Axis
from bellmap.sources.variable_inputs import EventAxes, Events, StateVariables
from bellmap.sources.variable_listing import list_outcomes, list_pairs, with_durations
from bellmap.sources.variable_step import VectorisedStep, broadcast_result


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
    event_axes = EventAxes(events, probability is not None)
    state_variables.shorten_labels(action_axis, *event_axes.axes)
    is_terminal = _terminal_flags(state_variables, terminal)
    vectorised_step = VectorisedStep(
        variables=state_variables,
        actions=action_axis,
        events=event_axes,
        step=step,
        probability=probability,
        allowed=allowed,
        terminal=is_terminal,
    )

    listed = list_pairs(vectorised_step, stages)
    if listed is None:
        raise ModelError(f"the model has too many outcomes; the limit is {MAX_OUTCOMES:,}")
    pairs = list_outcomes(vectorised_step, listed, reward)
    if duration is not None:
        pairs = with_durations(vectorised_step, pairs, duration)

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
