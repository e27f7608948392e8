"""A result's states, encoded as part of a page's scene.

That part says where the states go (on a map, in a chart or along a number line), holds the model
for the Bellman sums, and has the values and the policy at each frame of the replay.
"""

import math
from typing import Any

import numpy as np

from bellmap._util.spelling import escape_controls, in_prose
from bellmap.model.labels import GridLabels
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.results.replay import Frame, Replay
from bellmap.results.value_table import ValueTable
from bellmap.views.html.packing import Packed, TypeCode, pack, packed_size
from bellmap.views.html.plots import encode_curves
from bellmap.views.presenters.arrangement import as_numbers, chart_for, coloured_states
from bellmap.views.presenters.parts import Curves, Series, StatesView
from bellmap.views.presenters.wording import number

# The next three limits trade detail for a page that opens quickly (see docs/views.md).
# A model that takes more characters than this is left out.
_MOST_MODEL_BYTES = 4_000_000
# A model with more outcomes than this is left out without spending the time to compress it.
_MOST_OUTCOMES = 3_000_000
# With more pairs than this, the Q-values are left out.
_MOST_PAIRS = 500_000

# Up to this many states are read more easily in their table than in a chart or on a curve.
_FEW_STATES = 12
# A chart is thinned to this many rows and columns, so that its cells can still be clicked.
_MOST_CHART_SIDE = 40
# A curve is thinned to about this many points, which is about one for each pixel.
_CURVE_POINTS = 1000

# Single precision spans about 1e-38 to 3e38. These leave room for its seven digits.
_SMALLEST_SINGLE = 1e-30
_LARGEST_SINGLE = 1e30


def encode_states(view: StatesView, replay: Replay) -> dict[str, Any]:
    """Return the entries of a scene that describe the states and their replay."""
    table = view.table
    space = table.space
    occupancy = view.occupancy()
    # After an audit the occupancy is over the model's pairs, which a live run's may not be.
    played_space = view.optimal.table.space if view.optimal else space
    shares = None if occupancy is None else pack(occupancy.by_state(played_space), "f4")
    model = view.optimal.table.model if view.optimal else table.model

    last_frame = replay.frames[-1]
    if last_frame.stage is not None:
        # The page's sums over outcomes take every state to be at one stage.
        model = None
    ends_optimal = replay.optimal is last_frame
    optimal_frame = None
    if replay.optimal is not None and not ends_optimal:
        optimal_frame = _encode_frame(replay.optimal, is_final=True)

    return {
        "title": view.title,
        "remark": view.remark,
        "learned": view.learned,
        "isEstimate": view.is_estimate,
        "tablesFirst": view.is_aside,
        "layer": "shares" if view.colours_shares else "values",
        "shares": shares,
        "gamma": table.objective.gamma,
        "minimize": table.objective.minimize,
        "states": _state_names(space),
        "actions": [
            escape_controls(space.action_name(action)) for action in range(len(space.actions))
        ],
        "start": int(table.start.argmax()),
        "board": _encode_map(table),
        "panels": _encode_chart(table),
        "stateCharts": [encode_curves(curves) for curves in _number_line_curves(view)],
        "model": _encode_model(model),
        "frames": [_encode_frame(frame, is_final=frame is last_frame) for frame in replay.frames],
        "optimal": optimal_frame,
        "faults": view.faults() if view.faults else None,
        "endsOptimal": ends_optimal,
    }


def _state_names(space: Space) -> list[str] | None:
    """Name every state, or return None for a grid's cells, which the page names by itself."""
    if isinstance(space.states, GridLabels):
        return None
    if space.variable_names:
        return [escape_controls(name) for name in space.state_names(np.arange(len(space.states)))]
    return [escape_controls(in_prose(state)) for state in space.states]


def _encode_map(table: ValueTable) -> dict[str, Any] | None:
    """Encode the states' map, if they have one."""
    layout = table.space.layout
    if layout is None:
        return None
    n_rows, n_columns = layout.shape
    return {
        "rows": n_rows,
        "cols": n_columns,
        "marks": pack(layout.marks, "u1"),
        "starts": pack(table.start > 0, "u1"),
        "directions": layout.directions,
        "rewards": pack(layout.own_rewards, "f4"),
    }


def _encode_chart(table: ValueTable) -> dict[str, Any] | None:
    """Encode the states' chart, if one suits them. A large one keeps every few rows and columns."""
    if table.space.layout or len(table.V) <= _FEW_STATES:
        return None
    chart = chart_for(table)
    if chart is None:
        return None
    _, n_rows, n_columns = chart.state_at.shape
    row_stride = math.ceil(n_rows / _MOST_CHART_SIDE)
    column_stride = math.ceil(n_columns / _MOST_CHART_SIDE)
    amounts = table.space.action_amounts
    return {
        "titles": chart.titles,
        "rowName": _thinned_axis_name(chart.row_name, row_stride),
        "rows": chart.rows[::row_stride],
        "columnName": _thinned_axis_name(chart.column_name, column_stride),
        "columns": chart.columns[::column_stride],
        "stateAt": pack(chart.state_at[:, ::row_stride, ::column_stride], "i4"),
        "symbols": chart.symbols,
        "fences": [f"{row},{column}" for row, column in chart.fences],
        "amounts": pack(amounts[0], "f8") if amounts else None,
    }


def _thinned_axis_name(name: str, stride: int) -> str:
    return f"{name} (one in {stride} shown)" if stride > 1 else name


def _number_line_curves(view: StatesView) -> list[Curves]:
    """For states that are numbers, return curves of the values, and of actions that are amounts."""
    space = view.table.space
    if space.layout or len(space.states) <= _FEW_STATES or len(space.variables) > 1:
        return []
    x = as_numbers(space.states)
    if x is None:
        return []
    states = np.flatnonzero(~np.isnan(x) & ~space.terminal)
    stride = max(1, len(states) // _CURVE_POINTS)
    states = states[np.argsort(x[states])][::stride]

    tables = {"estimated" if view.is_estimate else "played": view.table}
    if view.optimal:
        tables[view.optimal_name] = view.optimal.table
    x_label = space.variables[0].name

    values = [Series(name, x[states], table.V[states]) for name, table in tables.items()]
    curves = [Curves(view.title, x_label, "", values)]
    if space.action_amounts and not view.is_estimate:
        amounts = space.action_amounts[0]
        actions = [
            Series(name, x[states], amounts[table.chosen_action[states]])
            for name, table in tables.items()
        ]
        curves.append(Curves(view.policy_title, x_label, "", actions))
    return curves


def _encode_model(mdp: MDP | None) -> dict[str, Any] | None:
    """Encode every outcome of a model, or return None if there is no model or it is too large."""
    if mdp is None or len(mdp.dynamics.probability) > _MOST_OUTCOMES:
        return None
    dynamics = mdp.dynamics
    space = mdp.space
    arrays = {
        "sizes": pack(np.diff(dynamics.offsets), "i4"),
        "actionCounts": pack(np.diff(space.pair_offsets), "i4"),
        "action": pack(space.pair_action, "i4"),
        # The next state is sent minus the state. That repeats across a map, and so compresses well.
        "jump": pack(dynamics.next_state - space.pair_state[dynamics.outcome_pair()], "i4"),
        "probability": pack(dynamics.probability, "f8"),
        "reward": pack(dynamics.reward, "f8"),
        "terminated": pack(dynamics.terminated, "u1"),
    }
    if packed_size(*arrays.values()) > _MOST_MODEL_BYTES:
        return None
    return arrays


def _encode_frame(frame: Frame, is_final: bool) -> dict[str, Any]:
    """Encode one moment of a replay. A final frame is the result itself, or the optimum."""
    table = frame.table
    space = table.space
    includes_q = space.n_pairs <= _MOST_PAIRS
    # Single precision halves the page, so it is used unless the page shows final Bellman sums.
    needs_double = (is_final and includes_q) or not _fits_single_precision(table)
    float_type: TypeCode = "f8" if needs_double else "f4"
    return {
        "caption": frame.caption,
        "position": frame.position,
        "worth": None if frame.worth is None else number(frame.worth),
        "actionCounts": pack(np.diff(space.pair_offsets), "i4"),
        "action": pack(space.pair_action, "i4"),
        "V": pack(table.V, float_type),
        "Q": pack(table.pair_values, float_type) if includes_q else None,
        "best": pack(table.shown, "u1"),
        "weights": pack(table.weights, "f4"),
        "played": pack(table.chosen_action, "i4"),
        "visited": pack(table.visited, "u1"),
        "shown": pack(coloured_states(table), "u1"),
        "visits": pack(frame.visits, "f8"),
        "wrong": pack(frame.wrong, "u1"),
        "onward": _pack_onward_jumps(frame),
        "route": pack(frame.route, "i4"),
        "stage": pack(frame.stage, "i4"),
        "later": pack(frame.later, float_type),
        "gain": pack(table.gain, float_type),
        "regret": pack(frame.regret, "f8"),
        "loss": pack(frame.loss, "f8"),
        "trueWorth": pack(frame.true_worth, float_type),
        "following": frame.following,
    }


def _fits_single_precision(table: ValueTable) -> bool:
    """Return whether the largest finite Q-value lies well inside the range of single precision."""
    largest = np.abs(table.pair_values[np.isfinite(table.pair_values)]).max(initial=0)
    return bool(_SMALLEST_SINGLE < largest < _LARGEST_SINGLE)


def _pack_onward_jumps(frame: Frame) -> Packed | None:
    """Pack each state's successor on the likeliest path minus the state, or 0 if it has none."""
    if frame.onward is None:
        return None
    states = np.arange(len(frame.table.V))
    return pack(np.where(frame.onward < 0, 0, frame.onward - states), "i4")
