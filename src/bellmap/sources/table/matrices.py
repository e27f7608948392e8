"""Finding a matrix in a sheet: a table with labels across its top and down its side."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.spelling import fold_text
from bellmap.model.labels import Label, Labels
from bellmap.parsing.names import cell_text, plain_name
from bellmap.parsing.sheets import Sheet, is_blank
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.column_options import ColumnOptions
from bellmap.sources.table.finding import LocatedTable
from bellmap.sources.table.header import Header

# A matrix's corner is sought within this many rows and columns. That leaves room for a few titles
# and a margin, while every further cell would be another chance of a false match.
_CORNER_ROWS = 10
_CORNER_COLUMNS = 3
# A label after a prefix: worn in "to worn", "P(worn)", "next: worn", "prob_to_worn" or "-> worn".
_PREFIXED_LABEL = re.compile(
    r"(?i)(?:(?:p|prob|probability|to|next)[ _.:(\[]+|-?> *|→ *)+(?P<label>.+?)[)\]]?"
)
_SUM_HEADINGS = "sum", "total", "rowsum", "rowtotal", "check", "checksum"


@dataclass(frozen=True)
class LocatedMatrix:
    """A matrix whose corner has been found, but whose rows have not been read yet."""

    table: LocatedTable
    side: int
    """The position of the column that holds the labels of the rows."""

    @property
    def corner(self) -> str:
        """The cell above the labels of the rows."""
        return cell_text(self.table.headings[self.side])

    @property
    def column_headings(self) -> Sequence[object]:
        """The cells to the right of the corner."""
        return self.table.headings[self.side + 1 :]

    def read(self, options: ColumnOptions, row_role: str) -> InputTable:
        """Read the rows, whose labels have `row_role`, but for a last row of column sums."""
        # The user's headings for roles are about lists, and could be labels here.
        options = dataclasses.replace(options, role_headings={})
        header = Header.of(self.table.headings, options, roles=())
        header = dataclasses.replace(header, positions={row_role: (self.side,)}, variables=None)
        table = self.table.read(header)

        last_row = len(table) - 1
        last_label = table.body.columns[self.side].cell(last_row)
        if last_row > 0 and is_sum_heading(last_label):
            return table.with_body(table.body.take(np.arange(len(table)) < last_row))
        return table


def locate_matrix(sheet: Sheet, column_labels: Labels | None = None) -> LocatedMatrix | None:
    """Find the corner whose row names the most labels, or return None if none names enough.

    With `column_labels`, more than half of the headings must name different ones of those. Without
    them the matrix is taken to be square, and the headings are matched with the labels down the
    side. Then half of the headings, or half of those labels, are enough.
    """
    texts = [[fold_text(cell_text(cell)) for cell in cells] for _, cells in sheet.top]
    best_matrix = None
    most_matches = 0
    for row, (_, cells) in enumerate(sheet.top[:_CORNER_ROWS]):
        for side in range(min(_CORNER_COLUMNS, len(cells))):
            side_texts = [below[side] for below in texts[row + 1 :] if len(below) > side]
            row_labels = Labels(dict.fromkeys(filter(None, side_texts)))
            if not row_labels:
                continue
            headings = [cell for cell in cells[side + 1 :] if not is_blank(cell)]
            labels = column_labels or row_labels
            n_matches = len({heading_label(heading, labels) for heading in headings} - {None})
            if column_labels is None:
                is_enough = 2 * n_matches >= min(len(headings), len(row_labels))
            else:
                is_enough = 2 * n_matches > len(headings)
            if is_enough and n_matches > most_matches:
                most_matches = n_matches
                best_matrix = LocatedMatrix(LocatedTable(sheet, skip=row + 1, headings=cells), side)
    return best_matrix


def heading_label(heading: object, labels: Labels) -> int | None:
    """Return the position of the label that a heading names: worn, "to worn" or "P(worn)"."""
    text = cell_text(heading)
    position = labels.match(heading if isinstance(heading, tuple) else text)
    if position is not None:
        return position
    prefixed = _PREFIXED_LABEL.fullmatch(text)
    return labels.match(prefixed["label"]) if prefixed else None


def label_columns(header: Header, labels: Labels) -> dict[int, Label]:
    """Return, by position, the label of each spare column that is headed by one of `labels`."""
    columns = {}
    for position in header.spare:
        label_position = heading_label(header.cells[position], labels)
        if label_position is not None:
            columns[position] = labels[label_position]
    return columns


def is_sum_heading(heading: object) -> bool:
    """Whether a heading is that of a matrix's row sums or column sums."""
    return plain_name(heading) in _SUM_HEADINGS


def sum_columns(header: Header) -> list[int]:
    """Return the positions of the spare columns that are headed as row sums."""
    return [position for position in header.spare if is_sum_heading(header.cells[position])]
