"""Everything that a page shows of a result, as JSON."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.spelling import in_prose, visible
from bellmap.model.labels import GridLabels
from bellmap.model.mdp import MDP
from bellmap.results.replay import Frame, Replay
from bellmap.results.value_table import ValueTable
from bellmap.views.html.packing import packed, size_of
from bellmap.views.presenters.arrangement import as_numbers, chart_for, coloured_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import Bars, Curves, Heatmap, Plot, Ranges, Series, StatesView
from bellmap.views.presenters.stages import stage_changes
from bellmap.views.presenters.wording import number, sentence

Scene = dict[str, Any]

# Past these, a page leaves out the outcomes, and then the Q-values, to stay quick.
_MOST_OUTCOMES, _MOST_MODEL_BYTES = 3_000_000, 4_000_000
_MOST_PAIRS = 500_000
_FEW_STATES, _MOST_CHARTED, _MOST_POINTS = 12, 40, 1000


def scene_of(presenter: Presenter[Any], animated: bool = True) -> Scene:
    """Return a result's description, with its arrays packed."""
    view, replay = presenter.states(), presenter.replay(animated)
    switches = stage_changes(view.table, _MOST_POINTS) if view else []
    return {
        "heading": presenter.heading(),
        "verdict": presenter.headline() or (view.title if view else ""),
        "notes": [
            visible(each) for each in (*presenter.summary(), *map(sentence, presenter.notes()))
        ],
        "figures": presenter.key_figures(),
        "tables": [
            {"title": table.title, "columns": list(table.cells.items()), "footer": table.footer}
            | {"text": list(table.text_columns), "shown": table.shown}
            for table in (*presenter.tables(), *switches)
        ],
        "charts": list(map(_chart, presenter.curves(replay))),
        "graphics": list(map(_graphic, presenter.graphics())),
        "checkpoints": list(presenter.checkpoints()),
    } | (_states(view, replay) if view and replay else {})


def _chart(curves: Curves) -> Scene:
    return {
        "title": f"{curves.title}: {curves.y_label}" if curves.y_label else curves.title,
        "unit": curves.x_label,
        "log": curves.scale in ("log", "log-log"),
        "logX": curves.scale == "log-log",
        "shown": curves.y_range,
        "marks": list(curves.marks),
        "series": [
            {"name": visible(line.name)}
            | {key: packed(getattr(line, key), "f8") for key in ("x", "y", "low", "high")}
            for line in curves.series
        ],
    }


def _graphic(plot: Plot) -> Scene:
    """Return a heatmap as its cells, and bars or ranges as rows of a name, a span and a text."""
    if isinstance(plot, Heatmap):
        (down, rows), (across, columns) = plot.axes.items()
        texts = {"rowName": down, "rows": rows[::-1], "columnName": across, "columns": columns}
        cells = {"cells": packed(plot.values[::-1], "f8"), "reversed": plot.lower_is_better}
        return {"title": f"{plot.title}: {plot.value_name}"} | texts | cells
    if isinstance(plot, Bars):
        texts_ = (f"{number(each, 2)} {plot.unit}" for each in plot.lengths)
        return _spans(plot.title, plot.names, [(each, 0, each) for each in plot.lengths], texts_)
    assert isinstance(plot, Ranges)
    written = ("{} ({} to {})".format(*(number(end, 7) for end in each)) for each in plot.ranges)
    return _spans(plot.title, plot.names, plot.ranges, written) | {"zero": plot.has_zero}


def _spans(title: str, names: Iterable[str], spans: Any, texts: Iterable[str]) -> Scene:
    labels = {"names": list(map(visible, names)), "texts": list(texts)}
    return {"title": title, "spans": packed(spans, "f8")} | labels


def _panels(table: ValueTable) -> Scene | None:
    """Return the states' chart, with only every few rows and columns of a large one."""
    if table.space.layout or len(table.V) <= _FEW_STATES or not (chart := chart_for(table)):
        return None
    down, across = (-(-size // _MOST_CHARTED) for size in chart.state_at.shape[1:])
    return {
        "titles": chart.titles,
        "rowName": chart.row_name + f" (one in {down} shown)" * (down > 1),
        "rows": chart.rows[::down],
        "columnName": chart.column_name + f" (one in {across} shown)" * (across > 1),
        "columns": chart.columns[::across],
        "stateAt": packed(chart.state_at[:, ::down, ::across], "i4"),
        "symbols": chart.symbols,
        "fences": [f"{row},{column}" for row, column in chart.fences],
        "amounts": packed(table.space.action_amounts and table.space.action_amounts[0], "f8"),
    }


def _along_states(view: StatesView) -> list[Curves]:
    """Return the values, and the actions if they are amounts, of states that are numbers."""
    space = view.table.space
    if space.layout or len(space.states) <= _FEW_STATES or len(space.variables) > 1:
        return []
    if (x := as_numbers(space.states)) is None:
        return []
    states = np.flatnonzero(~np.isnan(x) & ~space.terminal)
    states = states[np.argsort(x[states])][:: max(1, len(states) // _MOST_POINTS)]
    sides = {"played": view.table} | ({"optimal": view.optimal.table} if view.optimal else {})
    layers = {view.title: [table.V for table in sides.values()]}
    if space.action_amounts:
        layers[view.policy_title] = [
            space.action_amounts[0][each.chosen_action] for each in sides.values()
        ]
    axis = space.variables[0].name
    return [
        Curves(
            title,
            axis,
            "",
            [Series(name, x[states], y[states]) for name, y in zip(sides, ys, strict=True)],
        )
        for title, ys in layers.items()
    ]


def _states(view: StatesView, replay: Replay) -> Scene:
    table, space = view.table, view.table.space
    last, optimal = replay.frames[-1], replay.optimal
    occupancy = view.occupancy()
    names = (visible(in_prose(each)) for each in space.states)
    if space.variable_names:
        names = (visible(each) for each in space.state_names(np.arange(len(space.states))))
    return {
        "title": view.title,
        "remark": view.remark,
        "learned": view.learned,
        "tablesFirst": view.is_aside,
        "layer": "shares" if view.colours_shares else "values",
        "shares": packed(occupancy and occupancy.by_state(space), "f4"),
        "gamma": table.objective.gamma,
        "minimize": table.objective.minimize,
        "states": None if isinstance(space.states, GridLabels) else list(names),
        "actions": [visible(space.action_name(action)) for action in range(len(space.actions))],
        "start": int(table.start.argmax()),
        "board": _board(table),
        "panels": _panels(table),
        "stateCharts": list(map(_chart, _along_states(view))),
        "model": _model((view.optimal or view).table.model),
        "frames": [_frame(frame, final=frame is last) for frame in replay.frames],
        "optimal": None if optimal is None or optimal is last else _frame(optimal, final=True),
        "faults": view.faults and view.faults(),
        "endsOptimal": optimal is last,
    }


def _board(table: ValueTable) -> Scene | None:
    layout = table.space.layout
    if layout is None:
        return None
    return {
        "rows": layout.shape[0],
        "cols": layout.shape[1],
        "marks": packed(layout.marks, "u1"),
        "starts": packed(table.start > 0, "u1"),
        "directions": layout.directions,
        "rewards": packed(layout.own_rewards, "f4"),
    }


def _model(mdp: MDP | None) -> Scene | None:
    if mdp is None or len(mdp.dynamics.probability) > _MOST_OUTCOMES:
        return None
    dynamics = mdp.dynamics
    arrays = {
        "sizes": packed(np.diff(dynamics.offsets), "i4"),
        "actionCounts": packed(np.diff(mdp.space.pair_offsets), "i4"),
        "action": packed(mdp.space.pair_action, "i4"),
        # Differences repeat across a map, and so compress well.
        "jump": packed(dynamics.next_state - mdp.space.pair_state[dynamics.outcome_pair()], "i4"),
        "probability": packed(dynamics.probability, "f8"),
        "reward": packed(dynamics.reward, "f8"),
        "terminated": packed(dynamics.terminated, "u1"),
    }
    return arrays if size_of(*arrays.values()) <= _MOST_MODEL_BYTES else None


def _frame(frame: Frame, final: bool) -> Scene:
    table, space = frame.table, frame.table.space
    small = space.n_pairs <= _MOST_PAIRS
    sizes = np.abs(table.pair_values[np.isfinite(table.pair_values)])
    # Single precision halves the page, where it can hold the numbers.
    precise = (final and small) or not 1e-30 < sizes.max(initial=0) < 1e30
    floats = "f8" if precise else "f4"
    states = np.arange(len(table.V))
    return {
        "caption": frame.caption,
        "position": frame.position,
        "worth": None if frame.worth is None else number(frame.worth),
        "actionCounts": packed(np.diff(space.pair_offsets), "i4"),
        "action": packed(space.pair_action, "i4"),
        "V": packed(table.V, floats),
        "Q": packed(table.pair_values if small else None, floats),
        "best": packed(table.shown, "u1"),
        "weights": packed(table.weights, "f4"),
        "played": packed(table.chosen_action, "i4"),
        "visited": packed(table.visited, "u1"),
        "shown": packed(coloured_states(table), "u1"),
        "visits": packed(frame.visits, "f8"),
        "wrong": packed(frame.wrong, "u1"),
        "onward": packed(
            None if frame.onward is None else np.where(frame.onward < 0, 0, frame.onward - states),
            "i4",
        ),
        "route": packed(frame.route, "i4"),
        "later": packed(frame.later, floats),
        "gain": packed(table.gain, floats),
        "regret": packed(frame.regret, "f8"),
        "loss": packed(frame.loss, "f8"),
        "trueWorth": packed(frame.true_worth, floats),
        "following": frame.following,
    }
