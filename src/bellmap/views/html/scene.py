"""Everything that a page shows of a result, as JSON."""

from typing import Any

import numpy as np

from bellmap._util.spelling import in_prose, visible
from bellmap.model.labels import GridLabels
from bellmap.model.mdp import MDP
from bellmap.results.replay import Frame, Replay
from bellmap.results.value_table import ValueTable
from bellmap.views.html.packing import packed, size_of
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.base import Presenter
from bellmap.views.presenters.parts import Curves, ViewData
from bellmap.views.presenters.wording import number, sentence

Scene = dict[str, Any]

# Past these, a page leaves out the outcomes, and then the Q-values, to stay quick.
_MOST_OUTCOMES, _MOST_MODEL_BYTES = 3_000_000, 4_000_000
_MOST_PAIRS = 500_000


def scene_of(presenter: Presenter[Any], animated: bool = True) -> Scene:
    """Return a result's description, with its arrays packed."""
    view, replay = presenter.states(), presenter.replay(animated)
    return {
        "heading": presenter.heading(),
        "verdict": presenter.headline() or (view.title if view else ""),
        "notes": [
            visible(each) for each in (*presenter.summary(), *map(sentence, presenter.notes()))
        ],
        "figures": presenter.key_figures(),
        "tables": [
            {"title": table.title, "columns": list(table.cells.items()), "footer": table.footer}
            | {"text": list(table.text_columns)}
            for table in presenter.tables()
        ],
        "charts": list(map(_chart, presenter.curves(replay))),
        "checkpoints": list(presenter.checkpoints()),
    } | (_states(view, replay) if view and replay else {})


def _chart(curves: Curves) -> Scene:
    return {
        "title": f"{curves.title}: {curves.y_label}" if curves.y_label else curves.title,
        "unit": curves.x_label,
        "log": curves.scale in ("log", "log-log"),
        "shown": curves.y_range,
        "marks": list(curves.marks),
        "series": [
            {"name": visible(line.name)}
            | {key: packed(getattr(line, key), "f8") for key in ("x", "y", "low", "high")}
            for line in curves.series
        ],
    }


def _states(view: ViewData, replay: Replay) -> Scene:
    table, space = view.table, view.table.space
    last, optimal = replay.frames[-1], replay.optimal
    occupancy = view.occupancy()
    names = (visible(in_prose(each)) for each in space.states)
    if space.variable_names:
        names = (visible(each) for each in space.state_names(np.arange(len(space.states))))
    return {
        "title": view.title,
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
        "later": packed(frame.later, floats),
        "gain": packed(table.gain, floats),
    }
