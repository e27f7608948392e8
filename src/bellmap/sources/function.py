"""Makes a model from functions for its actions and outcomes, by searching from the start."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np

from bellmap._util.errors import ModelError, require_count
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts, settle_direction
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_STATES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.start import Start, States, named_states
from bellmap.model.weights import Reward
from bellmap.sources.collector import Collector

# The search gives up past `max_states` times this many outcomes. It is a round figure, which
# balances room for models with many outcomes against the wait for one that never ends.
_MAX_OUTCOMES_PER_STATE = 50
# How alike two words must be, from 0 to 1, for one to count as a typo of the other. It is above
# difflib's default of 0.6, since a match here refuses the model and does not merely suggest.
_TYPO_SIMILARITY = 0.75


def from_function(
    start: Start,
    actions: Callable[[Label], Iterable[Label]] | Iterable[Label],
    outcomes: Callable[[Label, Label], Iterable[Iterable[Any]]],
    *,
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
    Objective.of(**objective)
    max_states = require_count("max_states", max_states, 1, MAX_STATES)
    if isinstance(start, np.ndarray | Iterator):
        start = list(start)
    if not callable(actions):
        actions = _as_action_list(actions)
    max_outcomes = _MAX_OUTCOMES_PER_STATE * max_states
    collector = Collector(starts=_distinct_starts(start), max_outcomes=max_outcomes)
    listed_terminal = _listed_terminal_states(terminal)
    is_terminal: Callable[[Label], bool] = frozenset(listed_terminal).__contains__
    if callable(terminal):
        is_terminal = terminal

    _search(collector, actions, outcomes, is_terminal, max_states)
    pairs = collector.pairs(reward)
    terminal_flags = np.fromiter(map(is_terminal, pairs.states), bool, len(pairs.states))
    if listed_terminal:
        _check_terminal_states(listed_terminal, pairs.states, bool(terminal_flags.any()))

    payments, objective = settle_direction(pairs.payments, objective, negative_costs)
    pairs = dataclasses.replace(pairs, payments=payments)
    return build(pairs, Objective.of(**objective), start=start, terminal=terminal_flags, name=name)


def _distinct_starts(start: Start) -> Iterable[Label]:
    """Return each state that `start` names, once. A tuple is one state."""
    if isinstance(start, list | set | frozenset | range | Mapping):
        return dict.fromkeys(start)
    return [start]


def _as_action_list(actions: object) -> list[Label]:
    if isinstance(actions, str) or not hasattr(actions, "__iter__"):
        raise ModelError(f"a state's actions must be a list, not {actions!r}")
    return list(actions)


def _listed_terminal_states(terminal: Callable[[Label], bool] | States) -> Labels:
    """Return the states that `terminal` lists, which are none if it is a function."""
    if terminal is None or callable(terminal):
        return Labels([])
    states = named_states(terminal)
    return Labels(tuple(state) if isinstance(state, list) else state for state in states)


def _search(
    collector: Collector,
    actions: Callable[[Label], Iterable[Label]] | Iterable[Label],
    outcomes: Callable[[Label, Label], Iterable[Iterable[Any]]],
    is_terminal: Callable[[Label], bool],
    max_states: int,
) -> None:
    """Add every state that can be reached from the collector's starts to it, breadth first."""
    # The collector appends each new state to this list, so the loop comes to it in turn.
    reached = collector.reached
    for state in reached:
        if not is_terminal(state):
            state_actions = _as_action_list(actions(state)) if callable(actions) else actions
            if state_actions:
                collector.add(state, state_actions, outcomes)
        if len(reached) > max_states:
            # States that differ only by rounding are a likely cause, with a message of their own.
            check_distinct(Labels(reached), "states")
            raise ModelError(
                f"passed the limit of {max_states:,} states, at {in_prose(reached[-1])}; "
                "cap the state so that the model is finite, or raise max_states"
            )


def _check_terminal_states(terminal: Labels, states: Labels, is_any_reached: bool) -> None:
    """Refuse a list of terminal states that seems misspelt, or of which none is among `states`.

    Otherwise some of the list may be out of reach.
    """
    unreached = [label for label in terminal if label not in states]
    for label in unreached:
        position = states.match(label)
        if position is not None:
            raise ModelError(
                f"no state is {label!r}, but one is {states[position]!r}; spell them alike"
            )

    other_words = [state for state in states if isinstance(state, str) and state not in terminal]
    for label in unreached:
        # Numbered labels such as s10 and s11 are alike on purpose.
        if not isinstance(label, str) or any(map(str.isdigit, label)):
            continue
        similar = difflib.get_close_matches(label, other_words, n=1, cutoff=_TYPO_SIMILARITY)
        if similar:
            raise ModelError(
                f"the terminal state {label!r} is never reached, but {similar[0]!r} is; spell "
                "them alike, or leave it out"
            )

    check_distinct(Labels([*states, *unreached]), "states")
    if not is_any_reached:
        raise ModelError(f"none of the terminal states, such as {unreached[0]!r}, can be reached")
