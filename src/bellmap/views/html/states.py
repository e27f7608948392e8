"""A result's states, encoded as part of a page's scene.

That part says where the states go (on a map, in a chart or along a number line), holds the model
for the Bellman sums, and has the values and the policy at each frame of the replay.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.spelling import escape_controls, in_prose
from bellmap.model.labels import GridLabels
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage
from bellmap.model.space import Space
from bellmap.results.replay import Frame, Replay
from bellmap.results.staged_table import varies_by_stage, without_absent_pairs
from bellmap.results.value_table import ValueTable
from bellmap.views.html.packing import Packed, TypeCode, pack, packed_size
from bellmap.views.html.panels import FEW_STATES, encode_panels
from bellmap.views.html.plots import encode_curves
from bellmap.views.presenters.arrangement import as_numbers, coloured_states
from bellmap.views.presenters.parts import ChartSlice, Curves, Series, StatesView
from bellmap.views.presenters.stages import states_to_follow, view_at_stage
from bellmap.views.presenters.wording import number, per_period

# The next three limits trade detail for a page that opens quickly (see docs/views.md).
# A model that takes more characters than this is left out.
_MOST_MODEL_BYTES = 4_000_000
# A model with more outcomes than this is left out without spending the time to compress it.
_MOST_OUTCOMES = 3_000_000
# With more pairs than this, the Q-values are left out.
_MOST_PAIRS = 500_000
# The stages of a plan are thinned to this many, which share the second number of pairs.
_MOST_STAGES = 400
_MOST_STAGED_PAIRS = 1_000_000
# This many states get a row that shows their action at every stage.
_MOST_STAGE_ROWS = 24

# A curve is thinned to about this many points, which is about one for each pixel.
_CURVE_POINTS = 1000

# Single precision spans about 1e-38 to 3e38. These leave room for its seven digits.
_SMALLEST_SINGLE = 1e-30
_LARGEST_SINGLE = 1e30

_ONLY_PLAYED = "The model is too large to list, so only the actions that are played are shown."


def encode_states(view: StatesView, replay: Replay, section: ChartSlice) -> dict[str, Any]:
    """Return the entries of a scene that describe the states and their replay."""
    table = view.table
    space = table.space
    occupancy = view.occupancy()
    # After an audit the occupancy is over the model's pairs, which a live run's may not be.
    played_space = view.optimal.table.space if view.optimal else space
    if table.has_only_played_pairs:
        played_space = space
    shares = None if occupancy is None else pack(occupancy.by_state(played_space), "f4")
    model = view.optimal.table.model if view.optimal else table.model
    if table.has_only_played_pairs:
        model = None
    stage, section = section.split_stage(space)
    if varies_by_stage(table) or stage is not None:
        moments = _encode_stages(view, model, stage or 0)
    else:
        moments = _encode_replay(view, replay, model)

    return {
        "title": view.title,
        "remark": view.remark or (_ONLY_PLAYED if table.has_only_played_pairs else view.remark),
        "learned": view.learned,
        "isEstimate": view.is_estimate,
        "tablesFirst": view.is_aside,
        "layer": "shares" if view.colours_shares else "values",
        "shares": shares,
        "gamma": table.objective.gamma,
        "period": per_period(table.objective),
        "minimize": table.objective.minimize,
        "states": _state_names(space),
        "actions": [
            escape_controls(space.action_name(action)) for action in range(len(space.actions))
        ],
        "start": int(table.start.argmax()),
        "board": _encode_map(table),
        "panels": encode_panels(table, section),
        "faults": view.faults() if view.faults else None,
        **moments,
    }


def _encode_replay(view: StatesView, replay: Replay, model: MDP | None) -> dict[str, Any]:
    """Return the entries of a scene whose timeline shows how the result came about."""
    last_frame = replay.frames[-1]
    if last_frame.stage is not None or (model is not None and model.staging is not None):
        # The page's sums over outcomes take every state to be at one stage.
        model = None
    ends_optimal = replay.optimal is last_frame
    optimal_frame = None
    if replay.optimal is not None and not ends_optimal:
        optimal_frame = _encode_frame(replay.optimal, is_exact=True)
    (outcomes,) = _encode_models([model])
    # A solver's Q-values are the sums that the page shows, whereas a learner's are only estimates.
    shows_sums = outcomes is not None and not view.learned
    frames = [_encode_frame(frame, shows_sums or frame is last_frame) for frame in replay.frames]
    return {
        "stateCharts": [encode_curves(curves) for curves in _number_line_curves(view)],
        "model": outcomes,
        "frames": frames,
        "optimal": optimal_frame,
        "endsOptimal": ends_optimal,
    }


def _encode_stages(view: StatesView, model: MDP | None, first_shown: int) -> dict[str, Any]:
    """Return the entries of a scene whose timeline goes through the stages, from the first.

    Each frame has its own title, outcomes and optimum, which take the place of the scene's.
    """
    # This refuses a stage that the result lacks.
    view_at_stage(view, first_shown)
    horizon = view.table.objective.horizon
    assert horizon is not None
    most_frames = np.clip(_MOST_STAGED_PAIRS // view.table.space.n_pairs, 2, _MOST_STAGES)
    spread = np.linspace(0, horizon - 1, min(horizon, most_frames)).round().astype(int)
    stages = np.union1d(spread, first_shown).tolist()
    if model is not None and model.staging is not None:
        shared_outcomes = None
        own_outcomes = _encode_models([model_at_stage(model, stage) for stage in stages])
    else:
        (shared_outcomes,) = _encode_models([model])
        own_outcomes = [None] * len(stages)

    frames = []
    for stage, outcomes in zip(stages, own_outcomes, strict=True):
        frame = _encode_stage(view, stage)
        optimum = None if view.optimal is None else _encode_stage(view.optimal, stage)
        frames.append(frame | {"model": outcomes, "optimal": optimum})
    return {
        "stateCharts": [],
        "model": shared_outcomes,
        "firstShown": stages.index(first_shown),
        "frames": frames,
        "optimal": frames[0]["optimal"],
        "endsOptimal": False,
        "stageRows": pack(states_to_follow(view.table, _MOST_STAGE_ROWS), "i4"),
    }


def _encode_stage(view: StatesView, stage: int) -> dict[str, Any]:
    """Encode one stage of a plan as a frame, with its title."""
    assert view.table.stages is not None
    drawn = view_at_stage(view, stage)
    later = view.table.stages.values[stage + 1]
    frame = Frame(f"stage {stage:,}", stage, drawn.table, wrong=drawn.wrong, later=later)
    return _encode_frame(frame, is_exact=True) | {"title": drawn.title}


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


def _number_line_curves(view: StatesView) -> list[Curves]:
    """For states that are numbers, return curves of the values, and of actions that are amounts."""
    space = view.table.space
    if space.layout or len(space.states) <= FEW_STATES or len(space.variables) > 1:
        return []
    x = as_numbers(space.states)
    if x is None:
        return []
    states = np.flatnonzero(~np.isnan(x) & (view.table.chosen >= 0))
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


def _encode_models(models: Sequence[MDP | None]) -> Sequence[dict[str, Any] | None]:
    """Encode some models, or give None for each if any is missing or they are too large."""
    left_out = [None] * len(models)
    known_models = [mdp for mdp in models if mdp is not None]
    n_outcomes = sum(len(mdp.stored_dynamics.next_state) for mdp in known_models)
    if len(known_models) < len(models) or n_outcomes > _MOST_OUTCOMES:
        return left_out
    encoded = [_pack_outcomes(mdp) for mdp in known_models]
    if sum(packed_size(*arrays.values()) for arrays in encoded) > _MOST_MODEL_BYTES:
        return left_out
    return encoded


def _pack_outcomes(mdp: MDP) -> dict[str, Packed | None]:
    """Pack every outcome of a model that does not vary by stage."""
    dynamics = mdp.stored_dynamics
    space = mdp.space
    return {
        "sizes": pack(np.diff(dynamics.offsets), "i4"),
        "actionCounts": pack(np.diff(space.pair_offsets), "i4"),
        "action": pack(space.pair_action, "i4"),
        # The next state is sent minus the state. That repeats across a map, and so compresses well.
        "jump": pack(dynamics.next_state - space.pair_state[dynamics.outcome_pair()], "i4"),
        "probability": pack(dynamics.probability, "f8"),
        "reward": pack(dynamics.reward, "f8"),
        "terminated": pack(dynamics.terminated, "u1"),
        **_pack_timing(mdp),
    }


def _pack_timing(mdp: MDP) -> dict[str, Packed | None]:
    """Pack each outcome's duration and discount, as `sources/timed.py` states them."""
    if mdp.timing is None:
        return {}
    duration = mdp.timing.duration
    if mdp.timing.is_exponential:
        discount = 1 / (1 - duration * math.log(mdp.gamma))
        return {"duration": pack(duration, "f8"), "wholeDiscount": pack(discount, "f8")}
    return {"duration": pack(duration, "f8"), "discount": pack(mdp.gamma**duration, "f8")}


def _encode_frame(frame: Frame, is_exact: bool) -> dict[str, Any]:
    """Encode one moment of a replay. It `is_exact` if sums must match its numbers."""
    table = without_absent_pairs(frame.table)
    space = table.space
    includes_q = space.n_pairs <= _MOST_PAIRS and not table.has_only_played_pairs
    # Single precision halves the page, so it is used wherever the last digit does not matter.
    needs_double = (is_exact and includes_q) or not _fits_single_precision(table)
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
        "circling": pack(frame.circling, "u1"),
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
    values = table.V if table.has_only_played_pairs else table.pair_values
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return bool(_SMALLEST_SINGLE < largest < _LARGEST_SINGLE)


def _pack_onward_jumps(frame: Frame) -> Packed | None:
    """Pack each state's successor on the likeliest path minus the state, or 0 if it has none."""
    if frame.onward is None:
        return None
    states = np.arange(len(frame.table.V))
    return pack(np.where(frame.onward < 0, 0, frame.onward - states), "i4")
