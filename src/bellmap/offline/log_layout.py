"""Logs laid out for reading: rows of totals, and a unit or a date written once for each group.

    machine   condition   work     cost
    A         new         run      0
              worn        repair   150      <- filled in as machine A
    Total                          150      <- left out

`sources.table.groups` does the like for a model's table, by rules that do not suit a log. It looks
for "Total" among the states and actions alone, and it fills in nested groups of those.

Nothing is refused here. A label that cannot be filled in safely stays empty, and is refused later.
"""

import dataclasses
import re

import numpy as np

from bellmap.parsing.names import cell_text
from bellmap.sources.table.cells import InputTable
from bellmap.sources.table.groups import last_written_rows

# "Total", "Sum:", "Grand total" or "Sub-totals".
_TOTAL_WORD = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum)\b:?")
# With a smaller share of empty cells, they are more likely forgotten than left out on purpose.
# Groups of two rows, the smallest that there can be, leave half of the cells empty.
_MIN_SHARE_EMPTY = 0.25


def without_total_rows(table: InputTable) -> InputTable:
    """Leave out the rows that say Total in any column, and have neither a state nor an action."""
    columns = table.body.columns
    positions = table.header.positions
    is_unlabelled = np.ones(len(table), bool)
    for position in (*positions["state"], *positions["action"]):
        column = columns[position]
        if column.is_numeric:
            is_unlabelled &= column.blank
        else:
            is_unlabelled &= column.where(_is_blank_or_total)

    is_total = np.zeros(len(table), bool)
    for row in np.flatnonzero(is_unlabelled).tolist():
        texts = [cell_text(column.cell(row)) for column in columns]
        is_total[row] = any(_TOTAL_WORD.search(text) for text in texts)
    if is_total.all():
        return table
    return table.with_body(table.body.take(~is_total))


def _is_blank_or_total(cell: object) -> bool:
    text = cell_text(cell)
    return not text or bool(_TOTAL_WORD.fullmatch(text))


def with_role_filled_down(table: InputTable, role: str) -> InputTable:
    """Repeat a role's labels in the empty cells below them, if each is written just once."""
    positions = table.header.positions.get(role, ())
    columns = list(table.body.columns)
    if not any(columns[position].blank.any() for position in positions):
        return table

    starts_group = np.any([~columns[position].blank for position in positions], axis=0)
    group_codes = []
    for position in positions:
        column = columns[position]
        columns[position] = column.take(last_written_rows(column))
        group_codes.append(columns[position].with_distinct_cells().codes[starts_group])

    group_labels = np.stack(group_codes, axis=1)
    has_repeated_label = len(np.unique(group_labels, axis=0)) < len(group_labels)
    if has_repeated_label or np.mean(~starts_group) < _MIN_SHARE_EMPTY:
        return table
    return table.with_body(dataclasses.replace(table.body, columns=columns))
