"""Drawing states that have only names: a bar for each value, coloured by the action played."""

import numpy as np
from matplotlib.axes import Axes

from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.action_colours import action_colours
from bellmap.views.figures.style import escaped
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.parts import StatesView
from bellmap.views.presenters.wording import describe_play, number

# The names of more bars than this would overlap.
MOST_BARS = 40
# This is a darker shade of `style.WRONG`, which is too light for text.
_MISTAKE_INK = "#C23B00"
# A bar's label starts just outside the axes, whose right edge is at 1.
_LABEL_X = 1.01


def draw_bars(ax: Axes, view: StatesView) -> None:
    """Draw a labelled bar for each state, or for a spread of many. A tick marks the optimum."""
    table = view.table
    action_noun = "first action" if table.stages else "action"
    style.finish_axes(ax, f"{view.title}, and the {action_noun} played")

    states = np.flatnonzero(coloured_states(table))
    if len(states) > MOST_BARS:
        ranked = states[np.argsort(-table.V[states], kind="stable")]
        states = ranked[np.linspace(0, len(ranked) - 1, MOST_BARS).astype(int)]
        ax.set_ylabel(f"{MOST_BARS} of {len(ranked):,} states, evenly spaced by value")

    rows = np.arange(len(states))
    values = table.V[states]
    lengths = np.where(np.isfinite(values), values, 0)
    ax.barh(rows, lengths, height=0.7, color=action_colours(table)[table.chosen_action[states]])
    ax.set_yticks(rows, [escaped(name, width=30) for name in table.space.state_names(states)])
    style.limit_to_rows(ax, len(states))
    for row, state in enumerate(states.tolist()):
        _label_bar(ax, view, row, state)

    if view.optimal:
        optimal_values = view.optimal.table.V[states]
        ax.scatter(optimal_values, rows, s=220, c=style.INK, marker="|", label="optimal", zorder=3)
        ax.set_xlabel("the black mark is the optimal value", color=style.MUTED)
    ax.grid(False, axis="y")


def _label_bar(ax: Axes, view: StatesView, row: int, state: int) -> None:
    """Write a state's action and value beside its bar, with a correction if it is a mistake."""
    table = view.table
    text = f"{_play_text(table, state)}, {number(table.V[state])}"
    ink = style.INK
    if view.optimal and view.wrong is not None and view.wrong[state]:
        text += f" ({_correction(table, view.optimal.table, state)})"
        ink = _MISTAKE_INK
    ax.annotate(text, (_LABEL_X, row), xycoords=("axes fraction", "data"), va="center", color=ink)


def _correction(table: ValueTable, optimal: ValueTable, state: int) -> str:
    # Under a horizon the mistake may come at a later stage than the one drawn.
    is_right_at_first = optimal.stages is not None and optimal.is_best[table.chosen[state]]
    if is_right_at_first and table.weights is None:
        return "worse at a later stage"
    return f"best: {_play_text(optimal, state)}"


def _play_text(table: ValueTable, state: int) -> str:
    return escaped(describe_play(table, state, width=24))
