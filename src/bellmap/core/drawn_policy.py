"""A policy drawn on a map, with a letter or an arrow in each cell."""

import re

from bellmap.core.errors import BellmapError
from bellmap.core.labels import Label
from bellmap.core.layout import DIRECTIONS, Mark
from bellmap.core.space import Space

_SIGNS = {"up": "U^↑", "down": "DV↓", "left": "L<←", "right": "R>→"}
_DIRECTION_OF = {sign: DIRECTIONS[name] for name, signs in _SIGNS.items() for sign in signs}


def drawn_rows(text: str) -> list[str] | None:
    """Return the rows of a drawing such as "RRD\\nURG", or None if `text` is something else."""
    rows = [re.sub(r"[\s,;|\"']", "", line).upper() for line in re.split(r"[\r\n/]", text)]
    rows = [row for row in rows if row]
    drawn = [set(row) <= {*_DIRECTION_OF, *"GH#X.-"} for row in rows]
    # Whatever stands above the drawing is its title.
    first = drawn.index(True) if True in drawn else 0
    is_drawing = rows and all(drawn[first:]) and _DIRECTION_OF.keys() & set("".join(rows[first:]))
    return rows[first:] if is_drawing else None


def drawn_policy(space: Space, text: str) -> dict[Label, Label]:
    """Return each state's action. Goals, holes and walls may hold any of G, H, #, X, . and -."""
    rows, layout = drawn_rows(text), space.layout
    if rows is None or layout is None:
        raise BellmapError(
            f'a policy in words is "uniform", or a map in U, D, L and R; not {text[:40]!r}'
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
        direction = _DIRECTION_OF.get(rows[row][col])
        policy[state] = actions.get(direction) if direction else idle
    return policy
