"""A policy drawn on a map, with a letter or an arrow in each cell."""

import re

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.layout import Mark, direction_named
from bellmap.model.space import Space

_IDLE = set("GH#X.-")


def drawn_rows(text: str) -> list[str] | None:
    """Return the rows of a drawing such as "RRD\\nURG", or None if `text` is something else."""
    lines = (line.strip().upper() for line in re.split(r"[\r\n/]", text))
    rows = [
        re.sub(r"[\s,;|\"']", "", re.sub(r"(?<=[,;])(?=[,;]|$)|^(?=[,;])", ".", line))
        for line in lines
    ]
    drawn = [at for at, row in enumerate(rows) if any(map(direction_named, row)) and _is_row(row)]
    if not drawn:
        return None
    # Words above or below the drawing are its title and its notes.
    return (
        [row for row in rows if _is_row(row) and row.strip(".")]
        if all(map(_is_row, rows[drawn[0] : drawn[-1]]))
        else None
    )


def drawn_policy(space: Space, text: str) -> dict[Label, Label]:
    """Return each state's action. Goals, holes and walls may hold any of G, H, #, X, . and -."""
    rows, layout = drawn_rows(text), space.layout
    if rows is None or layout is None:
        raise BellmapError(
            f'a policy in words is "uniform", or a map in U, D, L and R; not {text[:40]!r}. '
            "For a file, use read_policy"
        )
    if {(len(rows), len(row)) for row in rows} != {layout.shape}:
        raise BellmapError(
            f"the policy must have {layout.shape[0]} rows of {layout.shape[1]} cells"
        )
    actions = dict(zip(layout.directions, space.actions, strict=True))
    policy = {}
    for state, (row, col) in zip(space.states, layout.cell_of.tolist(), strict=True):
        # Gymnasium gives actions to the cliff and its goal, though no episode acts there.
        idle = None if layout.marks[row, col] == Mark.FREE else space.actions[0]
        direction = direction_named(rows[row][col])
        policy[state] = actions.get(direction) if direction else idle
    return policy


def _is_row(row: str) -> bool:
    return all(sign in _IDLE or direction_named(sign) for sign in row)
