"""The description of where a finite-horizon plan changes with the stage, as a table or as JSON."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.space import Space
from bellmap.results.staged_table import at_earliest_visits
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import TextTable
from bellmap.views.presenters.wording import and_more, describe_play, state_names

# This many states keep the printed table within a screen.
_MOST_STATES_PRINTED = 20
# A state's spans of stages share one line. Where there are more, only the ends are written.
_MOST_SPANS = 6
_FIRST_SPANS = 3
_LAST_SPANS = 2
_ACTION_WIDTH = 24
# This stands in for the pair at a stage at which a learner never visited the state.
_UNVISITED = -2


def stage_changes_tables(table: ValueTable, most: int = _MOST_STATES_PRINTED) -> list[TextTable]:
    """Return a table of up to `most` states whose action depends on the stage, if any does."""
    if table.stages is None:
        return []
    chosen = table.stages.chosen
    differs = chosen != at_earliest_visits(table).chosen
    if table.stages.visited is not None:
        differs &= table.stages.visited
        chosen = np.where(table.stages.visited, chosen, _UNVISITED)
    changing_states = np.flatnonzero(differs.any(axis=0))
    if len(changing_states) == 0:
        return []

    listed = changing_states[:most]
    schedules = [_schedule_text(table, state, chosen[:, state]) for state in listed.tolist()]
    changes = TextTable(
        "Where the action changes with the stage",
        {"state": state_names(table, listed), "stages: action": schedules},
        text_columns=["state", "stages: action"],
        footer=and_more(len(changing_states) - most),
        shown=_MOST_STATES_PRINTED,
    )
    return [changes]


def _schedule_text(table: ValueTable, state: int, pair_by_stage: Ints) -> str:
    """Write what a state plays over each span of stages, as in "0-3: order; 4: wait"."""
    switches = np.flatnonzero(np.diff(pair_by_stage)) + 1
    spans = list(itertools.pairwise([0, *switches.tolist(), len(pair_by_stage)]))
    spans = [(first, stop) for first, stop in spans if pair_by_stage[first] != _UNVISITED]
    is_abridged = len(spans) > _MOST_SPANS
    if is_abridged:
        spans = spans[:_FIRST_SPANS] + spans[-_LAST_SPANS:]

    entries = []
    for first, stop in spans:
        last = stop - 1
        stages = f"{first}-{last}" if last > first else f"{first}"
        entries.append(f"{stages}: {describe_play(table, state, first, _ACTION_WIDTH)}")
    if is_abridged:
        entries.insert(_FIRST_SPANS, "...")
    return "; ".join(entries)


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
        changed_states = np.unique(space.pair_state[weights != previous_weights]).tolist()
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
