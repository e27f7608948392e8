"""The first sentence of a verdict, which says what to do."""

import numpy as np

from bellmap.results.staged_table import varies_by_stage
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.stages import schedule_clause
from bellmap.views.presenters.wording import ADVISED, joined, places_in_prose, play_in_prose

# The verdict spells out a policy of up to this many decisions. More would bury the value.
_MOST_DECISIONS_IN_VERDICT = 4


def decision_clause(table: ValueTable) -> str:
    """Say what to do in each state if those are few, or else at the start if there is one."""
    every_decision = whole_policy_clause(table)
    if every_decision:
        return every_decision
    starts = np.flatnonzero(table.start)
    if len(starts) == 1 and table.chosen[starts[0]] >= 0:
        return f"first choose {play_in_prose(table, starts[0])}, and then follow {ADVISED}"
    return f"follow {ADVISED}"


def whole_policy_clause(table: ValueTable) -> str | None:
    """Spell out the whole policy, or return None if that would take too long."""
    schedule = schedule_clause(table) if varies_by_stage(table) else None
    if schedule:
        return schedule
    acting_states = np.flatnonzero(table.chosen >= 0)
    if len(acting_states) == 0 or len(table.space.actions) == 1:
        return "there is nothing to choose"
    if len(acting_states) > _MOST_DECISIONS_IN_VERDICT or table.stages is not None:
        return None
    places_by_play: dict[str, list[str]] = {}
    places = places_in_prose(table, acting_states)
    for state, place in zip(acting_states.tolist(), places, strict=True):
        places_by_play.setdefault(play_in_prose(table, state), []).append(place)
    if len(places_by_play) == 1:
        (play,) = places_by_play
        return f"choose {play}" if len(acting_states) == 1 else f"choose {play} in every state"
    decisions = [f"{play} in {joined(places, 'or')}" for play, places in places_by_play.items()]
    return f"choose {', '.join(decisions[:-1])}, and {decisions[-1]}"
