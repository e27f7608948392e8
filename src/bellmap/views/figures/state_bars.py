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
_UNPLAYED_COLOUR = "#B4BAC4"
# A bar's label starts just outside the axes, whose right edge is at 1.
_LABEL_X = 1.01


def draw_bars(ax: Axes, view: StatesView) -> None:
    """Draw a labelled bar for each state, or for a spread of many. A tick marks the optimum."""
    table = view.table
    action_noun = "first action" if table.stages else "action"
    title = view.title if view.is_estimate else f"{view.title}, and the {action_noun} played"
    style.finish_axes(ax, title)

    states = np.flatnonzero(coloured_states(table))
    if len(states) > MOST_BARS:
        ranked = states[np.argsort(-table.V[states], kind="stable")]
        states = ranked[np.linspace(0, len(ranked) - 1, MOST_BARS).astype(int)]
        ax.set_ylabel(f"{MOST_BARS} of {len(ranked):,} states, evenly spaced by value")

    rows = np.arange(len(states))
    values = table.V[states]
    lengths = np.where(np.isfinite(values), values, 0)
    ax.barh(rows, lengths, height=0.7, color=action_colours(table)[table.chosen_action[states]])
    ax.set_yticks(rows, style.escaped_apart(table.space.state_names(states), width=30))
    style.limit_to_rows(ax, len(states))
    for row, state in enumerate(states.tolist()):
        _label_bar(ax, view, row, state)

    if view.optimal:
        optimal_values = view.optimal.table.V[states]
        name = view.optimal_name
        ax.scatter(optimal_values, rows, s=220, c=style.INK, marker="|", label=name, zorder=3)
        ax.set_xlabel(f"the black mark is the {name} value", color=style.MUTED)
    ax.grid(False, axis="y")


def draw_arms(ax: Axes, view: StatesView) -> None:
    """Draw a bar for the Q-value of each arm of a bandit. A tick marks the true mean."""
    table = view.table
    arms = np.arange(table.space.n_pairs)
    is_played = table.weights > 0 if table.weights is not None else arms == table.chosen.max()
    colours = np.where(is_played, style.PALETTE[0], _UNPLAYED_COLOUR)
    ax.bar(arms, table.pair_values, color=colours.tolist())
    if len(arms) <= MOST_BARS:
        names = list(map(table.space.action_name, table.space.pair_action.tolist()))
        ax.set_xticks(arms, style.escaped_apart(names, width=12))

    x_label = "arm (the policy plays the blue)"
    if view.optimal and view.optimal.table.space.n_pairs == len(arms):
        ax.scatter(arms, view.optimal.table.pair_values, s=220, c=style.INK, marker="_", zorder=3)
        x_label += "; the black mark is its true mean"
    style.finish_axes(ax, f"{view.title} of the arms", x_label)
    ax.grid(False, axis="x")


def _label_bar(ax: Axes, view: StatesView, row: int, state: int) -> None:
    """Write a state's action and value beside its bar, with a correction if it is a mistake."""
    table = view.table
    text = number(table.V[state])
    if not view.is_estimate:
        text = f"{text}, plays {_play_text(table, state)}"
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
