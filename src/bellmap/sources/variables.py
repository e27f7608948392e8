"""Makes a large model from one step function that works on whole arrays.

`variable_inputs.py` reads the variables and the events, and `variable_step.py` calls the user's
functions. `variable_listing.py` lists the outcomes of a model that fits in memory, and the package
`factored` takes apart those of one that does not.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.errors import require_number
from bellmap.model.aim import NegativeCosts, settle_direction
from bellmap.model.builder import build
from bellmap.model.factored import needs_every_outcome
from bellmap.model.labels import Label
from bellmap.model.limits import check_horizon
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.staging import require_horizon
from bellmap.model.start import Start, States, terminal_flags
from bellmap.model.weights import Reward
from bellmap.sources.axis import Axis
from bellmap.sources.variable_inputs import EventAxes, Events, ModelOptions, StateVariables
from bellmap.sources.variable_listing import StagePairs, list_outcomes, list_pairs, with_durations
from bellmap.sources.variable_step import VectorisedStep, broadcast_result

# A smaller model is listed and solved in less time than it takes to load SciPy and to factor it.
_FEWEST_OUTCOMES_TO_FACTOR = 10_000_000
# Blocks take this share of `memory_gb`, and the chain of a policy takes the rest.
_BLOCK_MEMORY_SHARE = 2 / 3
# `terminal` is asked about this many states at a time, whose variables take 8 MB each.
_STATES_PER_CHUNK = 1_000_000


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
    memory_gb: float = 3,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model whose states are all combinations of some variables' values, as tuples.

    Each function gets arrays that broadcast, with the state as a named tuple of them. Actions or
    events that are tuples come as tuples of arrays. A model of over 100 million outcomes is never
    listed: the shapes of what the functions return show what depends on what, and the model is
    solved in that form.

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
        memory_gb: For a model too large to list, the most gigabytes that each process keeps of its
            outcomes. The rest are worked out again whenever they are needed, which is slower.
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

    max_bytes = _BLOCK_MEMORY_SHARE * 1e9 * require_number("memory_gb", memory_gb, 0)
    options = ModelOptions(objective, start, reward, negative_costs, name, max_bytes)

    listed = list_pairs(vectorised_step, stages)
    mdp = None
    if listed is None:
        if duration is not None:
            raise needs_every_outcome("duration")
        from bellmap.sources.factored.models import unlisted_model

        mdp = unlisted_model(vectorised_step, stages, options)
    elif duration is None and _is_worth_factoring(vectorised_step, listed, options):
        from bellmap.sources.factored.models import listable_model

        mdp = listable_model(vectorised_step, listed[0], options)
    if mdp is None:
        assert listed is not None
        mdp = _listed_model(vectorised_step, listed, duration, options)

    final_objective = dataclasses.replace(mdp.objective, on_grid=state_variables.n_grids > 0)
    mdp = dataclasses.replace(mdp, objective=final_objective)
    return mdp.displayed(known_variable_names=tuple(axis.name for axis in state_variables.axes))


def _is_worth_factoring(
    step: VectorisedStep, listed: list[StagePairs], options: ModelOptions
) -> bool:
    """Whether a model that fits in memory is large, and of a kind that both forms solve alike."""
    is_large = len(listed[0].state) * step.n_columns >= _FEWEST_OUTCOMES_TO_FACTOR
    is_plain_kind = listed[0].stage is None and step.variables.n_grids == 0
    return is_large and is_plain_kind and not step.terminal.any() and not options.negative_costs


def _listed_model(
    step: VectorisedStep,
    listed: list[StagePairs],
    duration: Callable[[Any, Any], Any] | None,
    options: ModelOptions,
) -> MDP:
    pairs = list_outcomes(step, listed, options.reward)
    if duration is not None:
        pairs = with_durations(step, pairs, duration)
    payments, objective = settle_direction(
        pairs.payments, options.objective, options.negative_costs
    )
    pairs = dataclasses.replace(pairs, payments=payments)
    return build(
        pairs,
        Objective.of(**objective),
        start=options.start,
        terminal=step.terminal,
        name=options.name,
    )


def _terminal_flags(variables: StateVariables, terminal: Callable[[Any], Any] | States) -> Flags:
    """Flag the states that `terminal` lists, or for which that function is true."""
    if not callable(terminal):
        return terminal_flags(variables.states, terminal)
    flags = np.empty(len(variables.states), bool)
    for first in range(0, len(flags), _STATES_PER_CHUNK):
        states = np.arange(first, min(first + _STATES_PER_CHUNK, len(flags)))
        answers = terminal(variables.values_at(states))
        flags[states] = broadcast_result("terminal", answers, states.shape)
    return flags
