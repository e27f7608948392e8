"""What the rows and the columns of a matrix of rewards stand for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.headers import recognised, words_of
from bellmap.parsing.sheets import cell_text
from bellmap.sources.table.finding import LocatedTable
from bellmap.sources.table.header import LABEL_ROLES
from bellmap.sources.table.layouts import matrix_in
from bellmap.sources.table.outcomes import heading_label, is_check_sum

# The roles of the rows and of the columns.
_ORIENTATIONS = ("state", "action"), ("state", "next_state"), ("action", "state")


@dataclass(frozen=True)
class RewardMatrix:
    """One way to read a matrix of rewards."""

    found: LocatedTable
    side: int
    """The column that holds the labels of the rows."""
    row_role: str
    column_role: str

    @property
    def corner(self) -> str:
        """The cell above the labels of the rows."""
        return cell_text(self.found.headings[self.side])

    @property
    def across(self) -> list[str]:
        """The headings of the columns, but for one of sums."""
        return _labels_among(self.found.headings[self.side + 1 :])

    @property
    def down(self) -> list[str]:
        """The labels of the first rows, but for one of sums."""
        cells = [row[self.side] for row in self.found.rows if len(row) > self.side]
        return _labels_among(cells)


def _labels_among(cells: Sequence[object]) -> list[str]:
    return [cell_text(cell) for cell in cells if cell_text(cell) and not is_check_sum(cell)]


def labels_for(role: str, rows: Transitions) -> Labels:
    """Return the model's actions or states, as a role asks."""
    return rows.actions if role == "action" else rows.states


def reward_matrix_in(
    found: LocatedTable, rows: Transitions, has_action: bool
) -> RewardMatrix | None:
    """Find a matrix whose headings are the model's labels, and tell which way round it is.

    The labels decide if they can. Where states and actions have the same labels, as numbers do,
    the corner cell decides, or else the matrix is refused.
    """
    readings = []
    for row_role, column_role in _ORIENTATIONS:
        if has_action and "action" in (row_role, column_role):
            continue
        position = _position(found, labels_for(column_role, rows))
        if position is not None:
            readings.append(RewardMatrix(*position, row_role, column_role))
    if not readings:
        return None
    misfits = [_misfit(reading, rows) for reading in readings]
    least = min(misfits)
    best = [reading for reading, misfit in zip(readings, misfits, strict=True) if misfit == least]
    if len(best) == 1 or least[0] > 0:
        return best[0]
    return _chosen_by_headings(best, rows)


def _position(found: LocatedTable, labels: Labels) -> tuple[LocatedTable, int] | None:
    """Return the table whose columns are headed by `labels`, and the column of its own labels."""
    if found.sheet.title or found.sheet.text:
        return matrix_in(found.sheet, labels)
    has_label = any(heading_label(cell, labels) is not None for cell in found.headings[1:])
    return (found, 0) if has_label else None


def _misfit(matrix: RewardMatrix, rows: Transitions) -> tuple[int, bool, int]:
    """Count what speaks against a reading: unknown labels, then its corner, then missing labels."""
    row_labels = labels_for(matrix.row_role, rows)
    column_labels = labels_for(matrix.column_role, rows)
    unknown = sum(row_labels.match(label) is None for label in matrix.down)
    unknown += sum(heading_label(label, column_labels) is None for label in matrix.across)
    named = _roles_in(matrix.corner)
    defies_corner = named != [matrix.row_role, matrix.column_role][: len(named)]
    missing = len(column_labels) - len(matrix.across)
    return unknown, defies_corner, missing


def _roles_in(corner: str) -> list[str]:
    """Return the roles of the rows and the columns, as far as a corner such as from\\to says."""
    roles = [
        role for part in re.split(r"[\\/|]| x ", corner) for role in recognised([part], LABEL_ROLES)
    ]
    return roles[:2]


def _chosen_by_headings(readings: Sequence[RewardMatrix], rows: Transitions) -> RewardMatrix:
    """Choose among readings that the labels fit equally well."""
    first = readings[0]
    by_roles = {(reading.row_role, reading.column_role): reading for reading in readings}
    # Only a next state is headed as "to 3", and only beside one is the state called from.
    is_wrapped = all(rows.states.match(label) is None for label in first.across)
    if ("state", "next_state") in by_roles and (is_wrapped or "from" in words_of(first.corner)):
        return by_roles["state", "next_state"]
    if _roles_in(first.corner) == ["state"] and ("state", "action") in by_roles:
        return by_roles["state", "action"]
    corners = " or ".join(f"{row_role}/{column_role}" for row_role, column_role in by_roles)
    raise ModelError(
        "the states and the actions have the same labels, so the matrix of rewards can be read in "
        f"several ways. Say what its rows and columns are by writing {corners} in its corner cell"
    )
