"""Policies and values, written out in the shape of their map or chart."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from bellmap._util.arrays import Floats, Ints
from bellmap.model.layout import Chart, Layout, Mark
from bellmap.results.staged_table import absent_states
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import StatesView
from bellmap.views.presenters.shortening import (
    ANY_AMOUNT,
    action_symbols,
    short_action_name,
    symbol_meanings,
)
from bellmap.views.presenters.wording import ARROWS, aligned_numbers, and_more
from bellmap.views.terminal.printer import PrintedColumn, side_by_side

# A cell's text and its style, which is the pair that Rich's `Text.assemble` takes.
Cell = tuple[str, str]

_MARK_CELLS: dict[int, Cell] = {
    Mark.WALL: ("#", "dim"),
    Mark.GOAL: ("G", "bold green"),
    Mark.HOLE: ("H", "bold blue"),
}
_UNVISITED_CELL: Cell = ("?", "dim")
_BLANK_CELL: Cell = ("", "")

# An action's name is cut to this many characters at the head of a row.
_ROW_ACTION_WIDTH = 12
# This many spaces part two panels of a chart.
_PANEL_GAP = 2
# The legend is one line, so it names only this many of the cells that have rewards of their own.
_MOST_REWARDS_IN_LEGEND = 8


def policy_map(view: StatesView, layout: Layout) -> list[Text]:
    """Return the lines of a map that has each cell's arrows."""
    return _labelled_lines(_policy_cells(view, layout))


def value_map(table: ValueTable, layout: Layout) -> list[Text]:
    """Return the lines of a map that has each cell's value."""
    return _labelled_lines(_value_cells(table, layout))


def line_world_rows(view: StatesView, layout: Layout, with_q: bool) -> list[Text]:
    """Return a line world's positions, arrows, values and perhaps Q-values, each as a row."""
    _, length = layout.shape
    rows = {
        "position": [(str(position), "dim") for position in range(length)],
        "policy": _policy_cells(view, layout)[0],
        "value": _value_cells(view.table, layout)[0],
    }
    if with_q:
        rows |= _line_world_q_rows(view.table, layout)
    return _aligned_lines([[(name, "bold"), *cells] for name, cells in rows.items()])


def _line_world_q_rows(table: ValueTable, layout: Layout) -> dict[str, list[Cell]]:
    """Return a row of Q-values for each action, under its name."""
    space = table.space
    _, length = layout.shape
    texts = aligned_numbers(table.pair_values)
    rows = {}
    for action in range(len(space.actions)):
        cells = [_BLANK_CELL] * length
        for pair in np.flatnonzero(space.pair_action == action):
            state = space.pair_state[pair]
            column = layout.cell_of[state, 1]
            cells[column] = (texts[pair], "") if table.visited[state] else _UNVISITED_CELL
        name = short_action_name(space, action, _ROW_ACTION_WIDTH)
        rows[f"Q({name})"] = cells
    return rows


def chart_panels(view: StatesView, chart: Chart, width: int) -> list[Text]:
    """Return the lines of a chart of actions, with its panels side by side as `width` allows."""
    table = view.table
    symbols = action_symbols(table.space, chart)

    def cell_of_state(state: int) -> Cell:
        action = table.chosen_action[state]
        if state < 0 or action < 0:
            return _BLANK_CELL
        return _action_cell(view, state, symbols[action])

    panels = []
    for title, state_at in zip(chart.titles, chart.state_at, strict=True):
        cells = _map_cells(state_at, cell_of_state)
        lines = _labelled_lines(cells, chart.rows, chart.columns, gap=1)
        if title:
            lines.insert(0, Text(f" {title}", "italic"))
        panels.append(lines)
    return _tile_panels(panels, width)


def _tile_panels(panels: Sequence[list[Text]], width: int) -> list[Text]:
    """Set panels out in rows, with as many in each as fit and leave the last row full."""
    panel_width = max(line.cell_len for panel in panels for line in panel) + _PANEL_GAP
    per_row = max(1, width // panel_width)
    while len(panels) % per_row:
        per_row -= 1
    lines = []
    for first in range(0, len(panels), per_row):
        row = panels[first : first + per_row]
        lines += side_by_side([PrintedColumn(panel, "left", panel_width) for panel in row], gap=0)
    return lines


def legend(view: StatesView, lines: Sequence[Text], chart: Chart | None = None) -> Text:
    """Return a line that explains those signs that appear in `lines`."""
    table = view.table
    drawn = "".join(line.plain for line in lines)
    meanings = _sign_meanings(table, chart) | {"*": view.wrong_meaning}
    entries = [
        f"{sign} {meaning}" for sign, meaning in meanings.items() if sign in drawn + ANY_AMOUNT
    ]

    arrow_pairs = itertools.product(ARROWS.values(), repeat=2)
    if any(first + second in drawn for first, second in arrow_pairs):
        if table.weights is None:
            entries.append("several arrows are tied, and the first is played")
        else:
            entries.append("several arrows are played at random")

    layout = table.space.layout
    if layout and layout.own_rewards is not None:
        entries += _reward_entries(layout.own_rewards)
    return Text("  " + "; ".join(entries), "dim")


def _sign_meanings(table: ValueTable, chart: Chart | None) -> dict[str, str]:
    """Return the meaning of each sign that the table's map or chart could have."""
    space = table.space
    meanings = {}
    if space.layout:
        meanings = {"S": "start", "G": "goal", "H": "hole", "#": "wall"}
    elif chart:
        meanings = symbol_meanings(space, chart)
    return meanings | {"?": "never visited"}


def _reward_entries(rewards: Floats) -> list[str]:
    """Say what the cells with rewards of their own pay. The other cells hold NaN."""
    cells = np.argwhere(~np.isnan(rewards)).tolist()
    named = cells[:_MOST_REWARDS_IN_LEGEND]
    entries = [f"({row},{column}) pays {rewards[row, column]:g}" for row, column in named]
    if len(named) < len(cells):
        entries.append(and_more(len(cells) - len(named)))
    return entries


def _policy_cells(view: StatesView, layout: Layout) -> list[list[Cell]]:
    """Return each cell's mark, or the arrow of its action followed by those of any ties."""
    table = view.table
    space = table.space
    is_drawn = table.shown
    is_start = table.start > 0
    # If an episode can start in any free cell, marking them all would say nothing.
    marks_starts = is_start.sum() < np.count_nonzero(layout.marks == Mark.FREE)

    def cell_of_state(state: int) -> Cell:
        """Return the cell of the state at a position, or of a wall if that is -1."""
        if state < 0:
            return _MARK_CELLS[Mark.WALL]
        mark = layout.marks[tuple(layout.cell_of[state])]
        chosen = table.chosen[state]
        if mark != Mark.FREE or chosen < 0:
            return _MARK_CELLS.get(mark, _BLANK_CELL)

        others = [pair for pair in space.pairs_of(state) if is_drawn[pair] and pair != chosen]
        directions = [layout.directions[space.pair_action[pair]] for pair in (chosen, *others)]
        text = "".join(ARROWS[direction] for direction in directions if direction)
        if not text:  # None of the actions is a move.
            text = space.action_name(space.pair_action[chosen])
        text, style = _action_cell(view, state, text)
        if marks_starts and is_start[state]:
            return "S" + text, style or "bold"
        return text, style

    return _map_cells(layout.state_at, cell_of_state)


def _value_cells(table: ValueTable, layout: Layout) -> list[list[Cell]]:
    """Return each cell's value, or its mark where it has no value worth reading."""
    rows, columns = layout.cell_of.T
    marks = layout.marks[rows, columns]
    # No episode acts in Gymnasium's cliff or its goal, so their values would only mislead.
    is_never_acted_in = (marks != Mark.FREE) & ~table.space.terminal
    # Values that are not printed count as 0, so that they do not set the number of decimals.
    texts = aligned_numbers(np.where(table.visited & ~is_never_acted_in, table.V, 0))
    is_absent = absent_states(table)

    def cell_of_state(state: int) -> Cell:
        if state < 0:
            return _MARK_CELLS[Mark.WALL]
        if is_absent[state]:
            return _BLANK_CELL
        if is_never_acted_in[state]:
            return _MARK_CELLS[marks[state]]
        if not table.visited[state]:
            return _UNVISITED_CELL
        style = "dim" if table.space.terminal[state] else ""
        return texts[state], style

    return _map_cells(layout.state_at, cell_of_state)


def _action_cell(view: StatesView, state: int, action_text: str) -> Cell:
    """Return a state's action, or "?" if it was never visited, with "*" if it is a mistake."""
    is_visited = view.table.visited[state]
    if view.wrong is not None and view.wrong[state]:
        text = action_text if is_visited else "?"
        return text + "*", "bold red"
    return (action_text, "") if is_visited else _UNVISITED_CELL


def _map_cells(state_at: Ints, cell_of_state: Callable[[int], Cell]) -> list[list[Cell]]:
    return [[cell_of_state(state) for state in row] for row in state_at.tolist()]


def _labelled_lines(
    cells: list[list[Cell]],
    row_labels: Sequence[str] = (),
    column_labels: Sequence[str] = (),
    gap: int = 2,
) -> list[Text]:
    """Return a grid's lines, with labels at the left and on top. By default they are numbers."""
    if not row_labels:
        row_labels = [str(row) for row in range(len(cells))]
    if not column_labels:
        column_labels = [str(column) for column in range(len(cells[0]))]
    header = [(label, "dim") for label in column_labels]
    rows = [[_BLANK_CELL, *header]]
    for label, row in zip(row_labels, cells, strict=True):
        rows.append([(label, "dim"), *row])
    return _aligned_lines(rows, gap)


def _aligned_lines(rows: Sequence[Sequence[Cell]], gap: int = 2) -> list[Text]:
    """Return rows of cells as lines, flush right. All cells but a row's first have one width.

    A Rich table would do the same, but takes ten times as long.
    """
    labels = [row[0] for row in rows]
    label_width = max(cell_len(text) for text, _ in labels) + gap
    cell_width = max((cell_len(text) for row in rows for text, _ in row[1:]), default=0) + gap
    lines = []
    for label, *cells in rows:
        padded_cells = [_pad_cell(cell, cell_width) for cell in cells]
        lines.append(Text.assemble(_pad_cell(label, label_width), *padded_cells))
    return lines


def _pad_cell(cell: Cell, width: int) -> Cell:
    text, style = cell
    return " " * (width - cell_len(text)) + text, style
