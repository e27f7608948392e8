"""Asking about columns of a log that may have another role than the one they were given."""

import shlex

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import ModelError
from bellmap.model.labels import Labels
from bellmap.offline.histories import Order
from bellmap.parsing.sheets import as_typed, plain_name
from bellmap.sources.table.cells import Table


def refuse_unnamed_roles(table: Table, order: Order, states: Labels) -> None:
    """Refuse text that may be the unit or the next state, where the rows' order would stand in."""
    places = table.header.places
    for place in table.header.spare if "next_state" not in places else ():
        column = table.body.columns[place]
        if column.is_numeric or place in order.by or column.blank.any():
            continue
        cells = column.in_order().cells
        if not 2 <= len(cells) <= max(len(table) / 2, 2):
            continue
        if not order.by and np.mean([states.match(each) is not None for each in cells]) > 0.5:
            role, doubt = "next_state", "holds states"
        elif "episode" not in places and all(as_typed(each).count(" ") < 3 for each in cells):
            role, doubt = "episode", "may tell units apart"
        else:
            continue
        name = shlex.quote(table.header.name(place))
        raise ModelError(
            f"the column {name} {doubt}, but is not used. If so, say --columns {role}={name}; "
            f"or make it part of the state with --state, or leave it out with --ignore {name}"
        )


def refuse_doubtful_count(table: Table, count: Floats) -> None:
    """Refuse a column headed n, where it may number the rows or the steps instead."""
    places = table.header.places
    name = table.header.name(places["count"][0])
    is_index = len(count) > 3 and (np.diff(np.sort(count)) == 1).all()
    if plain_name(name) == "n" and (is_index or {"episode", "time"} & places.keys()):
        raise ModelError(
            f"does the column {name} count how often a row occurred, or number the rows? Say "
            f"--columns count={name} or --columns time={name}, or leave it out with --ignore {name}"
        )
