"""The description of a finite-horizon plan: one of its stages, or where it changes with them."""

import dataclasses
import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.space import Space
from bellmap.results.occupancy import Occupancy
from bellmap.results.staged_table import (
    at_earliest_visits,
    table_at_stage,
    varies_by_stage,
    without_absent_pairs,
)
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import Curves, Series, StatesView, TextTable
from bellmap.views.presenters.wording import (
    and_more,
    describe_play,
    stage_phrase,
    state_names,
    state_names_in_prose,
)

# This many states keep the printed table within a screen.
_MOST_STATES_PRINTED = 20
# A state's spans of stages share one line. Where there are more, only the ends are written.
_MOST_SPANS = 6
_FIRST_SPANS = 3
_LAST_SPANS = 2
# More spans than this would bury the value in a verdict.
_MOST_SPANS_IN_VERDICT = 3
_ACTION_WIDTH = 24
# More lines than this could not be told apart.
_MOST_VALUE_CURVES = 6


def view_at_stage(view: StatesView, stage: int | None) -> StatesView:
    """Return a view of one stage, with only the actions that exist then.

    If `stage` is None, the states stay at the stage at which `view` has them.

    Raises:
        BellmapError: If the table has no such stage.
    """
    if stage is None and varies_by_stage(view.table):
        stage = 0
    return _view_at(view, stage)


def _view_at(view: StatesView, stage: int | None) -> StatesView:
    """Take a view and its optimum to the same stage, or with None, leave both where they are."""
    old_phrase = stage_phrase(view.table)
    if stage is None:
        table = without_absent_pairs(view.table)
        if table is view.table:
            return view
        when = old_phrase
        wrong = view.wrong
    else:
        whole_table = table_at_stage(view.table, stage)
        table = without_absent_pairs(whole_table)
        when = f"at stage {stage:,}"
        wrong = _wrong_at_stage(view, whole_table, stage)
    return dataclasses.replace(
        view,
        table=table,
        title=view.title.replace(old_phrase, when),
        when=when,
        wrong=wrong,
        optimal=None if view.optimal is None else _view_at(view.optimal, stage),
        occupancy=partial(_occupancy_in, table, view, stage),
    )


def _wrong_at_stage(view: StatesView, played: ValueTable, stage: int) -> Flags | None:
    """Flag those of a view's wrong states that play a worse action at this stage."""
    if view.wrong is None or view.optimal is None:
        return None
    if view.stage_regret is not None and played.has_only_played_pairs:
        return np.asarray(view.wrong & (view.stage_regret[stage] > 0))
    is_worse = (played.weights_at() > 0) & ~table_at_stage(view.optimal.table, stage).is_best
    return np.asarray(view.wrong & (played.space.visits_by_state(is_worse.astype(int)) > 0))


def _occupancy_in(table: ValueTable, view: StatesView, stage: int | None) -> Occupancy | None:
    """Return a view's occupancy at one stage, or over all, by the pairs of the drawn `table`."""
    occupancy = view.occupancy()
    if occupancy is None or occupancy.stages is None:
        return None
    chances = occupancy.stages.sum(axis=0) if stage is None else occupancy.stages[stage]
    plays = chances[table.space.pair_state] * table.weights_at()
    if plays.any():
        plays /= plays.sum()
    return dataclasses.replace(occupancy, plays=plays)


def acting_by_stage(table: ValueTable) -> Flags:
    """Flag, by stage and state, where there is a decision, and a learner has made it."""
    stages = table.stages
    assert stages is not None
    is_acting = stages.chosen >= 0
    if stages.visited is not None:
        is_acting &= stages.visited
    return is_acting


def stage_changes_tables(table: ValueTable, most: int = _MOST_STATES_PRINTED) -> list[TextTable]:
    """Return a table of up to `most` states whose action depends on the stage, if any does.

    If the model varies by stage, the other states follow, since the first stage may lack them.
    """
    if table.stages is None:
        return []
    if varies_by_stage(table):
        title = "Actions by stage"
        states = _changing_first(table, _MOST_STATES_PRINTED)
    else:
        title = "Where the action changes with the stage"
        differs = table.stages.chosen != at_earliest_visits(table).chosen
        states = np.flatnonzero((differs & acting_by_stage(table)).any(axis=0))
    if len(states) == 0:
        return []

    listed = states[:most]
    spans_by_state = spans_of(table, listed)
    schedules = list(map(partial(_schedule_text, table), listed.tolist(), spans_by_state))
    changes = TextTable(
        title,
        {"state": state_names(table, listed), "stages: action": schedules},
        text_columns=["state", "stages: action"],
        footer=and_more(len(states) - most),
        shown=_MOST_STATES_PRINTED,
    )
    return [changes]


def _changing_first(table: ValueTable, room: int) -> Ints:
    """Return the states that ever act. If they exceed `room`, those that change come first."""
    assert table.stages is not None
    is_acting = acting_by_stage(table)
    states = np.flatnonzero(is_acting.any(axis=0))
    if len(states) <= room:
        return states
    chosen = table.stages.chosen
    first_choices = chosen[is_acting.argmax(axis=0), np.arange(len(table.V))]
    is_changing = ((chosen != first_choices) & is_acting).any(axis=0)
    return states[np.argsort(~is_changing[states], kind="stable")]


def states_to_follow(table: ValueTable, most: int) -> Ints:
    """Return up to `most` states to show at every stage, preferring those whose action changes."""
    return np.sort(_changing_first(table, most)[:most])


def spans_of(table: ValueTable, states: Ints) -> list[list[range]]:
    """Return for each of some states the runs of stages over which it plays in one way."""
    stages = table.stages
    assert stages is not None
    horizon = len(stages.chosen)
    is_acting = acting_by_stage(table)[:, states]
    chosen = np.where(is_acting, stages.chosen[:, states], -1)
    switches_after = chosen[1:] != chosen[:-1]
    if stages.mixes is not None:
        for stage in range(horizon - 1):
            is_changed = table.weights_at(stage) != table.weights_at(stage + 1)
            switches_after[stage] |= np.isin(states, table.space.pair_state[is_changed])

    spans_by_state = []
    for column in range(len(states)):
        switches = np.flatnonzero(switches_after[:, column]) + 1
        spans = itertools.starmap(range, itertools.pairwise([0, *switches.tolist(), horizon]))
        spans_by_state.append([span for span in spans if is_acting[span.start, column]])
    return spans_by_state


def _schedule_text(table: ValueTable, state: int, spans: list[range]) -> str:
    """Write what a state plays over each span of stages, as in "0-3: order; 4: wait"."""
    is_abridged = len(spans) > _MOST_SPANS
    if is_abridged:
        spans = spans[:_FIRST_SPANS] + spans[-_LAST_SPANS:]

    entries = []
    for span in spans:
        play = describe_play(table, state, span.start, _ACTION_WIDTH)
        entries.append(f"{_span_text(span)}: {play}")
    if is_abridged:
        entries.insert(_FIRST_SPANS, "...")
    return "; ".join(entries)


def _span_text(span: range) -> str:
    return f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}"


def value_curves(table: ValueTable) -> list[Curves]:
    """Plot each state's value against the stage, if the states are few."""
    assert table.stages is not None
    states = np.flatnonzero(acting_by_stage(table).any(axis=0))
    stages = np.arange(len(table.stages.chosen))
    if len(states) > _MOST_VALUE_CURVES or len(stages) == 1:
        return []
    series = [
        Series(name, stages, table.stages.values[:-1, state])
        for state, name in zip(states.tolist(), state_names(table, states), strict=True)
    ]
    title = f"{table.objective.value_noun.capitalize()}s by stage"
    return [Curves(title, "stage", "", series, has_legend=True)]


def schedule_clause(table: ValueTable) -> str | None:
    """Say what to do at each stage, if only one state has a choice and it seldom changes."""
    choosing_states = np.flatnonzero(np.diff(table.space.pair_offsets) > 1)
    if len(choosing_states) != 1 or table.is_random:
        return None
    (spans,) = spans_of(table, choosing_states)
    if not 0 < len(spans) <= _MOST_SPANS_IN_VERDICT:
        return None
    entries = []
    for span in spans:
        play = describe_play(table, choosing_states[0], span.start)
        noun = "stages" if len(span) > 1 else "stage"
        entries.append(f"{play} at {noun} {_span_text(span)}")
    (name,) = state_names_in_prose(table, choosing_states)
    return f"in state {name}, choose {', then '.join(entries)}"


def changes_document(
    table: ValueTable, state_keys: Sequence[str], action_keys: Sequence[int | str]
) -> dict[str, Any]:
    """Return, by stage, the new choice of each state that does not repeat the stage before.

    A plan has stages x states choices, but most plans change in few of them. The keys are what
    the JSON document calls each state and each action.
    """
    if table.stages is None or table.weights is not None:
        return {}
    space = table.space
    changes = {}
    previous_weights = table.weights_at(0)
    for stage in range(1, len(table.stages.chosen)):
        weights = table.weights_at(stage)
        changed = np.unique(space.pair_state[weights != previous_weights])
        # A state that this stage lacks has no new choice.
        changed_states = changed[table.stages.chosen[stage, changed] >= 0].tolist()
        if changed_states:
            changes[str(stage)] = {
                state_keys[state]: _choice_document(space, state, weights, action_keys)
                for state in changed_states
            }
        previous_weights = weights
    return changes


def _choice_document(
    space: Space, state: int, weights: Floats, action_keys: Sequence[int | str]
) -> int | str | dict[str, float]:
    """Return the action that a state plays, or the chance of each if it plays at random."""
    pairs = [pair for pair in space.pairs_of(state) if weights[pair] > 0]
    chances = {action_keys[space.pair_action[pair]]: float(weights[pair]) for pair in pairs}
    if len(chances) == 1:
        only_action: int | str = next(iter(chances))
        return only_action
    return {str(action): chance for action, chance in chances.items()}
