"""Describing where a finite-horizon plan changes with the stage."""

from collections.abc import Sequence

import numpy as np

from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import TextTable
from bellmap.views.presenters.wording import play_of, state_names

_SHOWN = 20


def stage_changes(table: ValueTable, most: int = _SHOWN) -> list[TextTable]:
    """List the stages at which the action switches, in up to `most` states."""
    if table.stages is None:
        return []
    chosen = table.stages.chosen
    states = np.flatnonzero((chosen != chosen[0]).any(axis=0))

    def course(state: int) -> str:
        firsts = np.flatnonzero(np.diff(chosen[:, state], prepend=-2)).tolist()
        spans = list(zip(firsts, [*firsts[1:], len(chosen)], strict=True))
        parts = [
            f"{first}{f'-{stop - 1}' * (stop > first + 1)}: {play_of(table, state, first, 24)}"
            for first, stop in (spans if len(spans) <= 6 else [*spans[:3], *spans[-2:]])
        ]
        return "; ".join(parts if len(spans) <= 6 else [*parts[:3], "...", *parts[3:]])

    cells: dict[str, Sequence[str]] = {"state": state_names(table, states[:most])}
    cells["stages: action"] = list(map(course, states[:most].tolist()))
    more = f"and {len(states) - most:,} more" * (len(states) > most)
    title = "Where the action changes with the stage"
    return [TextTable(title, cells, list(cells), more, _SHOWN)] * bool(len(states))
