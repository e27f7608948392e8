"""Policies and values written out in the shape of their map or chart."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from bellmap._util.arrays import Ints
from bellmap.model.layout import Chart, Layout, Mark
from bellmap.results.value_table import ValueTable
from bellmap.views.presenters.parts import ViewData
from bellmap.views.presenters.wording import ARROWS, numbers, shortened
from bellmap.views.terminal.printer import side_by_side

# A cell's text and its style.
Cell = tuple[str, str]

_MARKS: dict[int, Cell] = {
    Mark.WALL: ("#", "dim"),
    Mark.GOAL: ("G", "bold green"),
    Mark.HOLE: ("H", "bold blue"),
}
_UNVISITED = "?", "dim"
_BLANK = "", ""


def aligned(rows: Sequence[Sequence[Cell]], gap: int = 2) -> list[Text]:
    """Return a map's lines, with cells of one width. A Rich table takes ten times as long."""
    first = max(cell_len(row[0][0]) for row in rows) + gap
    other = max((cell_len(text) for row in rows for text, _ in row[1:]), default=0) + gap

    def padded(cell: Cell, width: int) -> Cell:
        return " " * (width - cell_len(cell[0])) + cell[0], cell[1]

    return [Text.assemble(*map(padded, row, [first, *[other] * len(row)])) for row in rows]


def policy_map(view: ViewData, layout: Layout) -> list[Text]:
    """Return each cell's arrows, under the numbers of the columns."""
    return _framed(_policy_cells(view, layout))


def value_map(table: ValueTable, layout: Layout) -> list[Text]:
    """Return each cell's value, under the numbers of the columns."""
    return _framed(_value_cells(table, layout))


def line_rows(view: ViewData, layout: Layout, with_q: bool) -> list[Text]:
    """Return a line world's positions, arrows, values and Q-values, one under the other."""
    table, space = view.table, view.table.space
    rows = {
        "position": [(str(position), "dim") for position in range(layout.shape[1])],
        "policy": _policy_cells(view, layout)[0],
        "value": _value_cells(table, layout)[0],
    }
    if with_q:
        texts = numbers(table.pair_values)
        for action in range(len(space.actions)):
            cells = [_BLANK] * layout.shape[1]
            for pair in np.flatnonzero(space.pair_action == action):
                state = space.pair_state[pair]
                cells[layout.cell_of[state, 1]] = (
                    (texts[pair], "") if table.visited[state] else _UNVISITED
                )
            rows[f"Q({shortened(space.action_name(action), 12)})"] = cells
    return aligned([[(name, "bold"), *cells] for name, cells in rows.items()])


def chart_panels(view: ViewData, chart: Chart, width: int) -> list[Text]:
    """Return a chart's actions, with as many panels side by side as `width` allows."""
    table = view.table
    names = chart.symbols or [
        shortened(table.space.action_name(a), 6) for a in range(len(table.space.actions))
    ]

    def cell(state: int) -> Cell:
        action = table.chosen_action[state]
        return _graded(view, state, names[action]) if state >= 0 and action >= 0 else _BLANK

    panels = []
    for title, state_at in zip(chart.titles, chart.state_at, strict=True):
        lines = _framed(_each(state_at, cell), chart.rows, chart.columns, gap=1)
        panels.append([Text(f" {title}", "italic"), *lines] if title else lines)
    panel_width = max(line.cell_len for panel in panels for line in panel) + 2
    across = max(1, width // panel_width)
    across = max(count for count in range(1, across + 1) if len(panels) % count == 0)
    rows = (panels[first : first + across] for first in range(0, len(panels), across))
    return [
        line
        for row in rows
        for line in side_by_side(((each, "left", panel_width) for each in row), 0)
    ]


def key(view: ViewData, lines: Sequence[Text]) -> Text:
    """Explain the signs that appear in `lines`."""
    shown = "".join(line.plain for line in lines)
    meanings = {"?": "never visited", "*": "a worse action"}
    if view.table.space.layout:
        meanings = {"S": "start", "G": "goal", "H": "hole", "#": "wall"} | meanings
    elif (chart := view.table.space.chart) and chart.symbols:
        names = view.table.space.action_names or ()
        meanings = dict(zip(chart.symbols, names, strict=False)) | meanings
    parts = [f"{sign} {meaning}" for sign, meaning in meanings.items() if sign in shown]
    if any(a + b in shown for a in ARROWS.values() for b in ARROWS.values()):
        tied = view.table.weights is None
        parts.append(
            f"several arrows are {'tied, and the first is played' if tied else 'played at random'}"
        )
    layout = view.table.space.layout
    if layout and layout.own_rewards is not None:
        cells = np.argwhere(~np.isnan(layout.own_rewards)).tolist()
        parts += [f"({row},{col}) pays {layout.own_rewards[row, col]:g}" for row, col in cells[:8]]
        parts += [f"and {len(cells) - 8:,} more"] * (len(cells) > 8)
    return Text("  " + "; ".join(parts), "dim")


def _each(state_at: Ints, cell: Callable[[int], Cell]) -> list[list[Cell]]:
    return [[cell(state) for state in row] for row in state_at.tolist()]


def _framed(
    cells: list[list[Cell]], rows: Sequence[str] = (), columns: Sequence[str] = (), gap: int = 2
) -> list[Text]:
    header = [_BLANK, *((str(name), "dim") for name in columns or range(len(cells[0])))]
    names = rows or range(len(cells))
    return aligned(
        [header, *([(str(name), "dim"), *row] for name, row in zip(names, cells, strict=True))], gap
    )


def _graded(view: ViewData, state: int, text: str) -> Cell:
    if view.wrong is not None and view.wrong[state]:
        return (text if view.table.visited[state] else "?") + "*", "bold red"
    return (text, "") if view.table.visited[state] else _UNVISITED


def _policy_cells(view: ViewData, layout: Layout) -> list[list[Cell]]:
    table, space = view.table, view.table.space
    starts, shown = table.start > 0, table.shown
    starts &= starts.sum() < np.count_nonzero(layout.marks == Mark.FREE)

    def cell(state: int) -> Cell:
        mark = layout.marks[tuple(layout.cell_of[state])] if state >= 0 else Mark.WALL
        if mark != Mark.FREE or table.chosen[state] < 0:
            return _MARKS.get(mark, _BLANK)
        chosen = table.chosen[state]
        tied = [pair for pair in space.pairs_of(state) if shown[pair] and pair != chosen]
        directions = [layout.directions[space.pair_action[pair]] for pair in (chosen, *tied)]
        text = "".join(ARROWS[direction] for direction in directions if direction)
        text, style = _graded(view, state, text or space.action_name(space.pair_action[chosen]))
        return ("S" + text, style or "bold") if starts[state] else (text, style)

    return _each(layout.state_at, cell)


def _value_cells(table: ValueTable, layout: Layout) -> list[list[Cell]]:
    marks = layout.marks[tuple(layout.cell_of.T)]
    # No episode acts in Gymnasium's cliff or its goal, so their values would only mislead.
    idle = (marks != Mark.FREE) & ~table.space.terminal
    texts = numbers(np.where(table.visited & ~idle, table.V, 0))

    def cell(state: int) -> Cell:
        if state < 0 or idle[state]:
            return _MARKS[marks[state] if state >= 0 else Mark.WALL]
        if not table.visited[state]:
            return _UNVISITED
        return texts[state], "dim" if table.space.terminal[state] else ""

    return _each(layout.state_at, cell)
