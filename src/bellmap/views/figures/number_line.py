"""Drawing the values and the actions of states that are numbers, along an axis.

Throughout, `x` holds each state's number, or NaN for a state that is not a number.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Floats, Ints
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.action_colours import action_amounts
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.parts import StatesView

_PLAYED_COLOUR = style.PALETTE[0]
_OPTIMAL_COLOUR = style.PALETTE[1]
_TIE_COLOUR = "#B4BAC4"

# More dots on a line, or more names on the y axis, than these would run together.
_MOST_DOTTED_STATES = 30
_MOST_NAMED_ACTIONS = 30
# More dots for ties than this would only be a slow way to draw a grey area.
_MOST_TIE_DOTS = 50_000


def draw_values(ax: Axes, view: StatesView, x: Floats) -> None:
    """Plot each state's value against its number, over the optimal values if they are known."""
    if view.optimal:
        _plot_values(ax, view.optimal.table, x, view.optimal_name, _OPTIMAL_COLOUR)
    _plot_values(ax, view.table, x, view.title.lower(), _PLAYED_COLOUR)
    style.finish_axes(ax, view.title, _axis_name(view))
    if view.optimal:
        ax.legend(frameon=False)


def draw_policy(ax: Axes, view: StatesView, x: Floats) -> None:
    """Plot each state's action against its number, over the optimal policy if it is known."""
    if view.optimal:
        _plot_actions(ax, view.optimal.table, x, "optimal", _OPTIMAL_COLOUR, shows_ties=True)
    _plot_actions(ax, view.table, x, "played", _PLAYED_COLOUR, shows_ties=not view.optimal)
    style.finish_axes(ax, view.policy_title, _axis_name(view), _action_axis_name(view.table))
    handles, _ = ax.get_legend_handles_labels()
    if len(handles) > 1:
        ax.legend(frameon=False)


def _plot_values(ax: Axes, table: ValueTable, x: Floats, label: str, colour: str) -> None:
    states = _states_in_order(table, x)
    marker = _marker_for(states)
    ax.plot(x[states], table.V[states], marker=marker, color=colour, linewidth=2, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _plot_actions(
    ax: Axes, table: ValueTable, x: Floats, label: str, colour: str, shows_ties: bool
) -> None:
    """Plot one policy as steps. An action's height is its amount, or else its position."""
    space = table.space
    n_actions = len(space.actions)
    states = _states_in_order(table, x)
    amounts = action_amounts(table)
    heights = np.arange(n_actions) if amounts is None else amounts

    is_random = table.weights is not None
    pairs = np.flatnonzero(table.shown & np.isin(space.pair_state, states))
    if (shows_ties or is_random) and len(states) < len(pairs) <= _MOST_TIE_DOTS:
        ax.scatter(
            x[space.pair_state[pairs]],
            heights[space.pair_action[pairs]],
            s=9,
            c=_TIE_COLOUR,
            label="also played" if is_random else "as good",
        )
    ax.plot(
        x[states],
        heights[table.chosen_action[states]],
        drawstyle="steps-mid",
        marker=_marker_for(states),
        color=colour,
        linewidth=2,
        label=label,
    )

    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if amounts is None and n_actions <= _MOST_NAMED_ACTIONS:
        names = style.escaped_apart(list(map(space.action_name, range(n_actions))), width=20)
        ax.set_yticks(heights, names)
        ax.set_ylim(-0.4, n_actions - 0.6)


def _action_axis_name(table: ValueTable) -> str:
    """Name the axis of actions. For amounts, that is the words around them, as in "order N"."""
    if action_amounts(table) is None or table.space.action_amounts is None:
        return "action"
    _, before, after = table.space.action_amounts
    return style.escaped(f"{before}N{after}") if before or after else "action"


def _states_in_order(table: ValueTable, x: Floats) -> Ints:
    """Return the states that have a value to draw and a number, from left to right."""
    states = np.flatnonzero(coloured_states(table) & ~np.isnan(x))
    return states[np.argsort(x[states])]


def _marker_for(states: Ints) -> str:
    return "o" if len(states) <= _MOST_DOTTED_STATES else ""


def _axis_name(view: StatesView) -> str:
    names = view.table.space.variable_names
    return style.escaped(names[0]) if names else "state"
