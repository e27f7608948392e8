"""Telling what the rows and the columns of a matrix of rewards stand for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.model.outcomes import Transitions
from bellmap.parsing.headers import recognised_roles
from bellmap.parsing.names import cell_text, words_of
from bellmap.sources.table.finding import LocatedTable
from bellmap.sources.table.matrices import (
    LocatedMatrix,
    heading_label,
    is_sum_heading,
    locate_matrix,
)
from bellmap.sources.table.roles import LABEL_ROLES

# The roles that the rows and the columns can have.
_ORIENTATIONS = ("state", "action"), ("state", "next_state"), ("action", "state")
# What divides a corner cell such as "from\to", "state/action" or "state x action".
_CORNER_DIVIDER = re.compile(r"[\\/|]| x ")


@dataclass(frozen=True)
class RewardMatrix:
    """One way to read a matrix of rewards."""

    matrix: LocatedMatrix
    row_role: str
    column_role: str

    @property
    def column_labels(self) -> list[str]:
        """The headings of the columns, but for one of sums."""
        return _label_texts(self.matrix.column_headings)

    @property
    def row_labels(self) -> list[str]:
        """The labels of the first rows, but for one of sums."""
        side = self.matrix.side
        return _label_texts(row[side] for row in self.matrix.table.first_rows if len(row) > side)


class _Misfit(NamedTuple):
    """What speaks against one way to read a matrix. Comparisons take the fields in this order."""

    unknown_labels: int
    contradicts_corner: bool
    missing_columns: int


def _label_texts(cells: Iterable[object]) -> list[str]:
    return [cell_text(cell) for cell in cells if cell_text(cell) and not is_sum_heading(cell)]


def labels_for(role: str, transitions: Transitions) -> Labels:
    """Return the model's actions or its states, whichever a role takes its labels from."""
    return transitions.actions if role == "action" else transitions.states


def locate_reward_matrix(
    table: LocatedTable, transitions: Transitions, is_for_one_action: bool
) -> RewardMatrix | None:
    """Find a matrix whose headings are the model's labels, and tell which way round it is.

    The labels decide if they can. Where states and actions have the same labels, as numbers do,
    the corner cell decides, or else the matrix is refused. Return None if there is no matrix.
    """
    readings = []
    for row_role, column_role in _ORIENTATIONS:
        if is_for_one_action and "action" in (row_role, column_role):
            continue
        matrix = _matrix_headed_by(table, labels_for(column_role, transitions))
        if matrix is not None:
            readings.append(RewardMatrix(matrix, row_role, column_role))
    if not readings:
        return None

    misfits = [_misfit(reading, transitions) for reading in readings]
    least = min(misfits)
    best = [reading for reading, misfit in zip(readings, misfits, strict=True) if misfit == least]
    # If every reading has unknown labels, those are the fault to report, and any reading will.
    if len(best) == 1 or least.unknown_labels > 0:
        return best[0]
    return _choose_by_headings(best, transitions)


def _matrix_headed_by(table: LocatedTable, labels: Labels) -> LocatedMatrix | None:
    """Find a matrix with `labels` across its top. In Python, its side is the first column."""
    if table.sheet.is_from_file:
        return locate_matrix(table.sheet, labels)
    if any(heading_label(heading, labels) is not None for heading in table.headings[1:]):
        return LocatedMatrix(table, side=0)
    return None


def _misfit(reading: RewardMatrix, transitions: Transitions) -> _Misfit:
    """Compare a reading's labels with the model's, and its roles with the corner cell."""
    for_rows = labels_for(reading.row_role, transitions)
    for_columns = labels_for(reading.column_role, transitions)
    matches = [for_rows.match(text) for text in reading.row_labels]
    matches += [heading_label(text, for_columns) for text in reading.column_labels]
    corner_roles = _roles_in_corner(reading.matrix.corner)
    roles = [reading.row_role, reading.column_role]
    return _Misfit(
        unknown_labels=matches.count(None),
        contradicts_corner=corner_roles != roles[: len(corner_roles)],
        missing_columns=len(for_columns) - len(reading.column_labels),
    )


def _roles_in_corner(corner: str) -> list[str]:
    """Return the roles of the rows and of the columns, as far as a corner cell names them."""
    roles: list[str] = []
    for part in _CORNER_DIVIDER.split(corner):
        roles.extend(recognised_roles([part], LABEL_ROLES))
    return roles[:2]


def _choose_by_headings(readings: Sequence[RewardMatrix], transitions: Transitions) -> RewardMatrix:
    """Choose among readings that the labels fit equally well, or refuse the matrix."""
    reading_of = {(reading.row_role, reading.column_role): reading for reading in readings}
    corner = readings[0].matrix.corner
    headings = readings[0].column_labels

    # Only a next state is headed as "to 3", and only beside one is the state called "from".
    are_prefixed = all(transitions.states.match(heading) is None for heading in headings)
    if ("state", "next_state") in reading_of and (are_prefixed or "from" in words_of(corner)):
        return reading_of["state", "next_state"]
    if ("state", "action") in reading_of and _roles_in_corner(corner) == ["state"]:
        return reading_of["state", "action"]
    corners = " or ".join(f"{row_role}/{column_role}" for row_role, column_role in reading_of)
    raise ModelError(
        "the states and the actions have the same labels, so the matrix of rewards can be read in "
        f"several ways. Say what its rows and columns are by writing {corners} in its corner cell"
    )
