"""Drawing how a plan changes with the stage.

The stages run across, and each state is a row that is blank where a stage lacks it. Many states of
several variables would make too many rows, so they get their chart at a few stages instead.
"""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.model.layout import Chart
from bellmap.results.value_table import ValueTable
from bellmap.views.figures import style
from bellmap.views.figures.action_colours import action_colours, legend_of_actions
from bellmap.views.figures.charts import draw_chart_panel
from bellmap.views.figures.panels import Panels
from bellmap.views.presenters.arrangement import as_numbers, chart_for, held_states
from bellmap.views.presenters.parts import ChartSlice, StatesView
from bellmap.views.presenters.stages import acting_by_stage, view_at_stage
from bellmap.views.presenters.wording import stage_phrase

# Up to this many rows are all named and set apart. Of more, only some are named.
_MOST_NAMED_ROWS = 24
_THINNED_NAMES = 10
# A figure has fewer pixels down than this, so it loses nothing by skipping further rows.
_MOST_ROWS = 1000
# The charts of this many stages make a square.
_CHARTED_STAGES = 4
# A panel of up to this many rows is a wide strip, and the panels are stacked.
_FEW_ROWS = 6
_STRIP_ASPECT = 4.5
_USUAL_ASPECT = 1.2
# A cell of a random policy is cut into this many bands, which its actions share. With more stages
# than the second figure, or with rows too many to name, the cells are too small to show that.
_BANDS = 40
_MOST_BANDED_STAGES = 200


def stage_panels(view: StatesView, kind: str, chart_slice: ChartSlice) -> Panels:
    """Return the panels of a whole plan. `kind` is that of `bellmap.plot`."""
    table = view.table
    if table.stages is None:
        raise BellmapError("only a result with a horizon has stages")
    states = np.flatnonzero(acting_by_stage(table).any(axis=0) & held_states(table, chart_slice))
    if len(states) == 0:
        raise BellmapError("no state has an action where at holds the variables")

    n_free_variables = len(table.space.variables) - len(chart_slice.at or ())
    is_crowded = n_free_variables > 1 and len(states) > _MOST_NAMED_ROWS
    chart = None
    if chart_slice.dims or is_crowded:
        chart = chart_for(table, chart_slice)
    if chart is not None and kind not in ("stages", "shares"):
        return _chart_panels(view, chart, kind)
    return _row_panels(view, _in_drawn_order(table, states), kind)


def _in_drawn_order(table: ValueTable, states: Ints) -> Ints:
    """Return the states from the top row down. Numbers rise upwards, as on any axis."""
    numbers = as_numbers(table.space.states)
    if numbers is not None:
        states = states[np.argsort(-numbers[states], kind="stable")]
    return states[:: 1 + len(states) // _MOST_ROWS]


def _row_panels(view: StatesView, states: Ints, kind: str) -> Panels:
    """Return the actions by stage and state, beside the optimal ones or beside some numbers."""
    panels = Panels(aspect=_STRIP_ASPECT if len(states) <= _FEW_ROWS else _USUAL_ASPECT)
    titled_tables = {}
    if kind != "values":
        title = "Likeliest action" if view.table.is_random else "Policy"
        if _is_banded(view.table, states):
            title = "Each action's share"
        titled_tables[f"{title} by stage"] = view.table
    if view.optimal is not None and kind in ("auto", "audit"):
        titled_tables["Optimal policy by stage"] = view.optimal.table

    played_actions = []
    for title, table in titled_tables.items():
        if _is_banded(table, states):
            actions = _actions_by_band(table, states)
        else:
            actions = _actions_by_stage(table)[:, states]
        colours = action_colours(table)[actions]
        panels.main.append(
            partial(_draw_rows, table=table, states=states, colours=colours, title=title)
        )
        played_actions.append(actions[acting_by_stage(table)[:, states]].ravel())
    if played_actions:
        panels.legend = [*legend_of_actions(view.table, np.unique(np.concatenate(played_actions)))]
    if kind != "policy" and len(titled_tables) < 2:
        _add_numbers(panels, view, states, kind)
    if not acting_by_stage(view.table)[:, states].all():
        label = "not visited at that stage" if view.learned else "no such state at that stage"
        panels.legend.append(Patch(facecolor="none", edgecolor=style.MUTED, label=label))
    return panels


def _actions_by_stage(table: ValueTable) -> Ints:
    assert table.stages is not None
    return np.asarray(table.space.pair_action[table.stages.chosen])


def _is_banded(table: ValueTable, states: Ints) -> bool:
    assert table.stages is not None
    has_room = len(states) <= _MOST_NAMED_ROWS and len(table.stages.chosen) <= _MOST_BANDED_STAGES
    return table.is_random and has_room


def _actions_by_band(table: ValueTable, states: Ints) -> Ints:
    """Return stages x states x bands of actions, each about as often as it is played."""
    assert table.stages is not None
    space = table.space
    middles = (np.arange(_BANDS) + 0.5) / _BANDS
    pairs = np.zeros((len(table.stages.chosen), len(states), _BANDS), np.int64)
    for stage in range(len(pairs)):
        weights = table.weights_at(stage)
        for row, state in enumerate(states.tolist()):
            own_pairs = space.pairs_of(state)
            cumulative = np.cumsum(weights[own_pairs.start : own_pairs.stop])
            pairs[stage, row] = own_pairs.start + np.searchsorted(cumulative[:-1], middles)
    return np.asarray(space.pair_action[pairs])


def _add_numbers(panels: Panels, view: StatesView, states: Ints, kind: str) -> None:
    """Add a panel of the values, or of the chance of being in each state, with its scale."""
    table = view.table
    assert table.stages is not None
    if kind == "shares" or (kind == "auto" and view.colours_shares):
        occupancy = view.occupancy()
        if occupancy is None or occupancy.stages is None:
            raise BellmapError("shares need the model; explain(model, result) has them")
        numbers = 100 * occupancy.stages[:, states]
        title = "Chance of being in each state"
        panels.value_name = "%"
    else:
        numbers = table.stages.values[:-1, states]
        title = view.title.replace(stage_phrase(table), "by stage")
        panels.value_name = table.objective.value_noun
    panels.scale = style.colour_scale(numbers[acting_by_stage(table)[:, states]])
    panels.first_scaled = len(panels.main)
    colours = style.VALUE_COLOURS(panels.scale(numbers))
    panels.main.append(
        partial(_draw_rows, table=table, states=states, colours=colours, title=title)
    )


def _draw_rows(ax: Axes, table: ValueTable, states: Ints, colours: Floats, title: str) -> None:
    """Draw RGBA colours, which are by stage, state and any band, with a row for each state."""
    is_acting: Flags = acting_by_stage(table)[:, states]
    n_stages, n_rows = is_acting.shape
    bands = colours.reshape(n_stages, n_rows, -1, 4)
    bands = np.where(is_acting[..., np.newaxis, np.newaxis], bands, 0.0)
    image = bands.reshape(n_stages, -1, 4).transpose(1, 0, 2)
    extent = (-0.5, n_stages - 0.5, n_rows - 0.5, -0.5)
    ax.imshow(image, interpolation="nearest", aspect="auto", extent=extent)
    rows: Any = np.arange(len(states))
    if len(rows) > _MOST_NAMED_ROWS:
        rows = rows[::-1][:: round(len(rows) / _THINNED_NAMES)]
    else:
        for row in rows[1:]:
            ax.axhline(row - 0.5, color="w", linewidth=2)
    names = table.space.state_names(states[rows])
    ax.set_yticks(rows, style.escaped_apart(names, width=30))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[:].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.set(title=title, xlabel="stage", ylabel="state")


def _chart_panels(view: StatesView, chart: Chart, kind: str) -> Panels:
    """Return a chart's first panel at a few evenly spaced stages, with its actions or values."""
    table = view.table
    is_acting = acting_by_stage(table)
    last_stage = np.flatnonzero(is_acting.any(axis=1))[-1]
    stages = np.unique(np.linspace(0, last_stage, _CHARTED_STAGES).round().astype(int))
    views = [view_at_stage(view, stage) for stage in stages.tolist()]
    states = np.intersect1d(chart.state_at[0], np.arange(len(table.V)))

    panels = Panels(aspect=_USUAL_ASPECT, value_name=table.objective.value_noun)
    if kind == "values":
        values = [drawn.table.V[states] for drawn in views]
        panels.scale = style.colour_scale(*values)
    else:
        actions = _actions_by_stage(table)[stages][:, states]
        played_actions = np.unique(actions[is_acting[stages][:, states]])
        panels.legend = [*legend_of_actions(table, played_actions)]
    if any(drawn.wrong is not None and drawn.wrong.any() for drawn in views):
        panels.legend.append(Patch(fill=False, color=style.INK, label="a worse action"))
    panels.main = [
        partial(_draw_chart, view=drawn, chart=chart, scale=panels.scale) for drawn in views
    ]
    return panels


def _draw_chart(ax: Axes, view: StatesView, chart: Chart, scale: Normalize | None) -> None:
    shows_values = scale is not None
    draw_chart_panel(ax, view.table, chart, 0, scale, writes_values=shows_values, wrong=view.wrong)
    title = view.title if shows_values else view.policy_title
    ax.set_title(f"{title}\n{style.escaped(chart.titles[0])}".strip())
