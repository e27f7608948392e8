"""Makes a model from functions for its actions and outcomes, by searching from the start."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError, require_function
from bellmap.model.aim import NegativeCosts
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.staging import require_horizon
from bellmap.model.start import Start, States
from bellmap.model.timing import Timing
from bellmap.model.weights import Reward
from bellmap.sources.search import Actions, Search, for_each_pair
from bellmap.sources.staged_search import search_by_stage


def from_function(
    start: Start,
    actions: Actions,
    outcomes: Callable[..., Iterable[Iterable[Any]]],
    *,
    by_stage: bool = False,
    duration: Callable[[Label, Label], float] | None = None,
    terminal: Callable[[Label], bool] | States = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    max_states: int = 200_000,
    name: str = "function",
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model of the states that can be reached from `start`.

    States that are numbers or tuples are sorted; others stay in the order in which they are found.

    Args:
        start: A state, a list of equally likely states, or a mapping to probabilities.
        actions: A function from a state to its actions, or one list for every state.
        outcomes: A function from a state and an action to `(probability, next_state, reward)`
            triples, with `terminated` as an optional fourth. A reward may be several, by name.
        by_stage: Whether the model varies over its horizon. `actions` and `outcomes` then take the
            stage, from 0, as their last argument.
        duration: A function from a state and an action to the time that the step takes. Gamma,
            gains and shares are then per unit of time, and a step's reward is paid as it begins.
        terminal: The states in which nothing more happens, or a function that tells them.
            `outcomes` is never called for them.
        reward: Which sum of named rewards to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        max_states: The search gives up past this many states, or 50 times as many outcomes.
        name: What to call the model.
        **objective: One of `gamma` (the discount factor), `horizon` (the number of decisions,
            which may have a `gamma` too) and `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the objective is missing, the search passes its limits, an outcome is
            malformed, a pair's probabilities are not a distribution, or the terminal states are
            misspelt or all out of reach.

    Example:
        Bet a dollar on a fair coin until you have 0 or 4 dollars. Reaching 4 pays 1.

        >>> import bellmap as bm
        >>> def outcomes(money, action):
        ...     yield 0.5, money + 1, 1 if money == 3 else 0
        ...     yield 0.5, money - 1, 0
        >>> mdp = bm.from_function(2, ["bet"], outcomes, terminal=[0, 4], gamma=1)
        >>> bm.solve(mdp).V.round(3).tolist()
        [0.0, 0.25, 0.5, 0.75, 0.0]
    """
    # A faulty objective is refused before any work is done.
    checked_objective = Objective.of(**objective)
    _check_functions(actions, outcomes, terminal, by_stage)
    search = Search(start, actions, outcomes, terminal, max_states)
    if by_stage:
        search_by_stage(search, require_horizon(checked_objective, is_timed=duration is not None))
    else:
        if duration is not None:
            checked_objective.in_time()
        search.run()
    pairs = search.collector.pairs(reward)
    if duration is not None:
        pairs = _with_durations(pairs, duration)
    return search.model(pairs, objective, negative_costs, name)


def _check_functions(actions: Actions, outcomes: object, terminal: object, by_stage: bool) -> None:
    stage = ["stage"] if by_stage else []
    hint = "" if by_stage else "; if the last argument is the stage, give by_stage=True"
    require_function("outcomes", outcomes, ["state", "action", *stage], hint)
    if callable(actions):
        require_function("actions", actions, ["state", *stage], hint)
    if callable(terminal):
        hint = "; to end an episode at some stage, give an outcome a fourth item, terminated"
        require_function("terminal", terminal, ["state"], hint if by_stage else "")


def _with_durations(pairs: Pairs, duration: Callable[[Label, Label], float]) -> Pairs:
    if not callable(duration):
        raise ModelError(f"duration must be a function of a state and an action, not {duration!r}")
    durations = as_floats("duration", for_each_pair(pairs, duration))
    if durations.ndim != 1:
        raise ModelError("duration must return one number for a state and an action")
    return dataclasses.replace(pairs, timing=Timing(np.repeat(durations, np.diff(pairs.offsets))))
