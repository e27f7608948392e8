"""Searches stage by stage for the states of a model whose functions take the stage."""

from collections.abc import Callable, Iterable
from typing import Any

from bellmap.model.faults import MAX_SUM_ERROR
from bellmap.model.labels import Label
from bellmap.model.limits import MAX_REWARD, check_horizon
from bellmap.model.mdp import Outcome
from bellmap.sources.named_rewards import named_rewards
from bellmap.sources.search import Search

# The stages at which a state cannot be reached are filled in if they are at most this many, plus
# this share of the others. More would make the model much slower to build, for little use.
_FEW_UNREACHED = 1000
_FEW_UNREACHED_SHARE = 0.25


def search_by_stage(search: Search, horizon: int) -> None:
    """Add each state at each stage at which it can be reached, and if that is cheap, at the rest.

    A model that starts in one state would otherwise say nothing of its other states at stage 0.
    """
    collector = search.collector
    acting_by_stage: list[set[Label]] = []
    acting_states: dict[Label, None] = {}
    states = list(collector.reached)
    for stage in range(horizon):
        check_horizon(horizon, collector.n_states)
        collector.begin_stage(stage)
        outcomes = _at_stage(search.outcomes, stage)
        states = [state for state in states if not search.is_terminal(state)]
        for state in states:
            collector.add(state, search.actions_in(state, stage), outcomes)
            search.check_count(collector.n_states, state)
        acting_by_stage.append(set(states))
        acting_states.update(dict.fromkeys(states))
        states = collector.continuing_states()

    n_reached = sum(map(len, acting_by_stage))
    n_unreached = horizon * len(acting_states) - n_reached
    if n_unreached <= _FEW_UNREACHED + _FEW_UNREACHED_SHARE * n_reached:
        _add_unreached(search, acting_states, acting_by_stage, last_states={*states})


def _at_stage(function: Callable[..., Any], stage: int) -> Callable[[Label, Label], Any]:
    return lambda state, action: function(state, action, stage)


def _add_unreached(
    search: Search,
    states: Iterable[Label],
    acting_by_stage: list[set[Label]],
    last_states: set[Label],
) -> None:
    """Add `states` at the stages at which they cannot be reached, from the last stage back."""
    next_states = {*states, *last_states}
    for stage in reversed(range(len(acting_by_stage))):
        search.collector.begin_stage(stage)
        acting = acting_by_stage[stage]
        for state in states:
            if state not in acting and _add_if_defined(search, state, stage, next_states):
                acting.add(state)
        next_states = acting


def _add_if_defined(search: Search, state: Label, stage: int, next_states: set[Label]) -> bool:
    """Add a state at a stage, if the user's functions make sense there and add no other state."""
    try:
        outcomes = {
            action: [Outcome(*entry) for entry in search.outcomes(state, action, stage)]
            for action in search.actions_in(state, stage)
        }
        is_defined = all(_fits(search, entries, next_states) for entries in outcomes.values())
    except Exception:
        # The functions need not work where the model can never be, as by dividing by the stage.
        return False
    if not outcomes or not is_defined:
        return False
    search.collector.add(state, outcomes, lambda _, action: outcomes[action])
    return True


def _fits(search: Search, outcomes: list[Outcome], next_states: set[Label]) -> bool:
    """Whether some outcomes are a distribution with finite rewards, over states of the model."""
    for probability, next_state, reward, terminated in outcomes:
        amounts = named_rewards(reward).values()
        if not probability >= 0 or not all(abs(amount) <= MAX_REWARD for amount in amounts):
            return False
        if probability > 0 and next_state not in next_states:
            ends = terminated or search.is_terminal(next_state)
            if not ends or not search.collector.has_state(next_state):
                return False
    return abs(sum(outcome.probability for outcome in outcomes) - 1) <= MAX_SUM_ERROR
