"""Logs laid out for reading: rows of totals, and a unit or a date written once for each group."""

import dataclasses
import re

import numpy as np

from bellmap.parsing.sheets import cell_text
from bellmap.sources.table.cells import InputTable

_TOTAL = re.compile(r"(?i)(grand |sub-? ?)?(totals?|sum)\b:?")
# With fewer empty cells than this, they are more likely forgotten than left out on purpose.
_LEAST_SHARE_EMPTY = 0.25


def without_total_rows(table: InputTable) -> InputTable:
    """Leave out the rows that say Total, and have neither a state nor an action."""
    columns = table.body.columns
    places = table.header.positions
    is_unlabelled = np.ones(len(table), bool)
    for place in (*places["state"], *places["action"]):
        if columns[place].is_numeric:
            is_unlabelled &= columns[place].blank
        else:
            is_unlabelled &= columns[place].where(_is_blank_or_total)
    is_sum = np.zeros(len(table), bool)
    for row in np.flatnonzero(is_unlabelled).tolist():
        texts = [cell_text(column.cell(row)) for column in columns]
        is_sum[row] = any(_TOTAL.search(text) for text in texts)
    if is_sum.all():
        return table
    return InputTable(table.body.take(~is_sum), table.header, table.to_label)


def _is_blank_or_total(cell: object) -> bool:
    text = cell_text(cell)
    return not text or bool(_TOTAL.fullmatch(text))


def with_groups_named(table: InputTable, role: str) -> InputTable:
    """Repeat the labels of a role down their groups, if each group has them just once."""
    places = table.header.positions.get(role, ())
    columns = list(table.body.columns)
    if not any(columns[place].blank.any() for place in places):
        return table
    is_written = np.any([~columns[place].blank for place in places], axis=0)
    for place in places:
        rows = np.where(columns[place].blank, 0, np.arange(len(table)))
        columns[place] = columns[place].take(np.maximum.accumulate(rows))
    labels = np.stack(
        [columns[place].with_distinct_cells().codes[is_written] for place in places], axis=1
    )
    is_once_each = len(np.unique(labels, axis=0)) == len(labels)
    if not is_once_each or np.mean(~is_written) < _LEAST_SHARE_EMPTY:
        return table
    return InputTable(
        dataclasses.replace(table.body, columns=columns), table.header, table.to_label
    )
