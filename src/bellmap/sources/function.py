"""Models written as two functions, whose states are found by following them."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Unpack

import numpy as np

from bellmap._util.errors import ModelError, require_count
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts, aimed
from bellmap.model.builder import build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import MAX_STATES
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.start import Start, States, named_states
from bellmap.model.weights import Reward
from bellmap.sources.collector import Collector

_OUTCOMES_PER_STATE_ALLOWED = 50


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
    """
    Objective.of(**objective)
    max_states = require_count("max_states", max_states, 1, MAX_STATES)
    if isinstance(start, np.ndarray | Iterator):
        start = list(start)
    starts = start if isinstance(start, list | set | frozenset | range | Mapping) else [start]
    shared = None if callable(actions) else _listed(actions)
    collector = Collector((), dict.fromkeys(starts), _OUTCOMES_PER_STATE_ALLOWED * max_states)
    pending = collector.reached
    named = [] if terminal is None or callable(terminal) else named_states(terminal)
    listed = Labels(tuple(each) if isinstance(each, list) else each for each in named)
    is_terminal = terminal if callable(terminal) else frozenset(listed).__contains__
    for state in pending:
        if not is_terminal(state) and (
            own := _listed(actions(state)) if callable(actions) else shared
        ):
            collector.add(state, own, outcomes)
        if len(pending) > max_states:
            check_distinct(Labels(pending), "states")
            raise ModelError(
                f"passed the limit of {max_states:,} states, at {in_prose(pending[-1])}; "
                "cap the state so that the model is finite, or raise max_states"
            )
    rows = collector.pairs(reward)
    flags = np.fromiter(map(is_terminal, rows.states), bool, len(rows.states))
    if listed:
        _refuse_missed(listed, rows.states, bool(flags.any()))
    payments, objective = aimed(rows.payments, objective, negative_costs)
    rows = dataclasses.replace(rows, payments=payments)
    return build(rows, Objective.of(**objective), start=start, terminal=flags, name=name)


def _refuse_missed(listed: Labels, states: Labels, any_met: bool) -> None:
    """Some terminal states may be out of reach, but not all, and none by a mere slip."""
    missed = [each for each in listed if each not in states]
    for each in missed:
        if (position := states.match(each)) is not None:
            raise ModelError(
                f"no state is {each!r}, but one is {states[position]!r}; spell them alike"
            )
    words = [state for state in states if isinstance(state, str) and state not in listed]
    for label in missed:
        # Numbered labels such as s10 and s11 are alike on purpose.
        is_word = isinstance(label, str) and not any(map(str.isdigit, label))
        similar = difflib.get_close_matches(label, words, 1, cutoff=0.75) if is_word else []
        if similar:
            raise ModelError(
                f"the terminal state {label!r} is never reached, but {similar[0]!r} is; spell "
                "them alike, or leave it out"
            )
    check_distinct(Labels([*states, *missed]), "states")
    if not any_met:
        raise ModelError(f"none of the terminal states, such as {missed[0]!r}, can be reached")


def _listed(actions: object) -> list[Label]:
    if isinstance(actions, str) or not hasattr(actions, "__iter__"):
        raise ModelError(f"a state's actions must be a list, not {actions!r}")
    return list(actions)
