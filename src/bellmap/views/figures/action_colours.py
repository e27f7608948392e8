"""A colour for each action, and the legend that explains those colours."""

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from bellmap._util.arrays import Floats, Ints
from bellmap.model.space import Space
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.shortening import short_action_name

# Up to this many actions are told apart best by distinct colours, even if they are numbers.
_FEW_ACTIONS = 3
# A legend of more amounts than the first number would be too long, and shows the second number.
_MOST_LEGEND_AMOUNTS = 14
_SAMPLED_LEGEND_AMOUNTS = 7
# Signed amounts reach this far from the middle of their colour map, short of its dark ends.
_DIVERGING_REACH = 0.45


def action_amounts(table: ValueTable) -> Floats | None:
    """Return each action's number, if the actions are amounts such as "order 5" and not codes."""
    space = table.space
    if len(space.actions) <= _FEW_ACTIONS or space.action_amounts is None:
        return None
    amounts, _, _ = space.action_amounts
    return amounts


def action_colours(table: ValueTable) -> Floats:
    """Return RGBA colours to index by action: a ramp for amounts, and otherwise distinct ones."""
    amounts = action_amounts(table)
    if amounts is None:
        n_actions = len(table.space.actions)
        if n_actions <= len(style.PALETTE):
            return to_rgba_array(style.PALETTE)
        return np.asarray(mpl.colormaps["turbo"](np.linspace(0, 1, n_actions)))

    largest = np.abs(amounts).max()
    if amounts.min() < 0:
        # Zero is white, negative amounts are blue, and positive ones are red.
        return np.asarray(mpl.colormaps["RdBu_r"](0.5 + _DIVERGING_REACH * amounts / largest))
    return np.asarray(mpl.colormaps["cividis"](amounts / largest))


def action_legend(table: ValueTable) -> list[Patch]:
    """Return legend entries for the actions that are played."""
    return legend_of_actions(table, np.unique(table.chosen_action[coloured_states(table)]))


def legend_of_actions(table: ValueTable, actions: Ints) -> list[Patch]:
    """Return legend entries for some actions, or for a spread of many amounts."""
    amounts = action_amounts(table)
    if amounts is not None and len(actions) > _MOST_LEGEND_AMOUNTS:
        ascending = actions[np.argsort(amounts[actions])]
        spread = np.linspace(0, len(actions) - 1, _SAMPLED_LEGEND_AMOUNTS)
        actions = ascending[spread.round().astype(int)]
    colours = action_colours(table).tolist()
    return [
        Patch(color=colours[action], label=legend_label(table.space, action)) for action in actions
    ]


def legend_label(space: Space, action: int) -> str:
    """Return an action's label, after a space, since matplotlib may hide one that starts with _."""
    return f" {style.escaped(short_action_name(space, action, width=24))}"
