"""Everything that a page shows of a result, as JSON."""

from typing import Any

import numpy as np

from bellmap.model.labels import GridLabels, in_prose
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Compared, Comparison
from bellmap.results.replay import Frame, Replay
from bellmap.results.solution import Audit
from bellmap.results.value_table import ValueTable
from bellmap.views.html.curves import comparison_charts, replay_charts
from bellmap.views.html.packing import packed, size_of
from bellmap.views.presenters import comparison as standings
from bellmap.views.presenters.arrangement import coloured_states
from bellmap.views.presenters.audit import remarks, training_summary, verdict
from bellmap.views.presenters.view_data import ViewData
from bellmap.views.wording import number, percent, play_of, sentence, visible

Scene = dict[str, Any]

# Past these, a page leaves out the outcomes, and then the Q-values, to stay quick.
_MOST_OUTCOMES, _MOST_MODEL_BYTES = 3_000_000, 4_000_000
_MOST_PAIRS = 500_000


def scene_of(view: ViewData, replay: Replay) -> Scene:
    table, audit, judged = view.table, view.audit, view.judged
    space = table.space
    notes = [training_summary(view.run)] if view.run else []
    last, optimal = replay.frames[-1], replay.optimal
    return {
        "heading": view.heading,
        "verdict": sentence(verdict(judged)) if judged else view.values_title,
        "notes": notes + [sentence(remark) for remark in (remarks(judged) if judged else [])],
        "figures": _figures(view),
        "title": view.values_title,
        "learned": view.result is None or view.run is not None,
        "gamma": table.objective.gamma,
        "minimize": table.objective.minimize,
        "states": None
        if isinstance(space.states, GridLabels)
        else [visible(in_prose(each)) for each in space.states],
        "actions": [visible(space.action_name(action)) for action in range(len(space.actions))],
        "start": int(table.start.argmax()),
        "board": _board(table),
        "model": _model(audit.optimal.table.model if audit else table.model),
        "frames": [_frame(frame, final=frame is last) for frame in replay.frames],
        "optimal": None if optimal is None or optimal is last else _frame(optimal, final=True),
        "faults": _faults(audit),
        "endsOptimal": optimal is last,
        "charts": replay_charts(replay, view.run),
    }


def comparison_scene(compared: Compared) -> Scene:
    return {
        "heading": standings.heading(compared),
        "verdict": f"{verdict(compared)}.",
        "notes": [standings.scope(compared), *remarks(compared)],
        "figures": [],
        "ranking": standings.cells(compared),
        "checkpoints": compared.checkpoints.tolist() if isinstance(compared, Comparison) else [],
        "unit": compared.unit if isinstance(compared, Comparison) else "",
        "charts": comparison_charts(compared),
    }


def _figures(view: ViewData) -> list[tuple[str, str]]:
    """Return the few numbers that sum a result up, each with its name."""
    if audit := view.audit:
        figures = [
            ("this policy, from the start", number(audit.policy_value)),
            ("the optimum", number(audit.optimal_value)),
            ("lost", number(audit.loss, 3)),
            ("states that choose worse", f"{np.count_nonzero(audit.wrong & audit.reachable):,}"),
        ]
        success = audit.success
        return figures + (
            [("succeeds" if success.at_goal else "finishes", percent(success.probability))]
            if success
            else []
        )
    return []


def _faults(audit: Audit | None) -> dict[int, str] | None:
    """Under a horizon, say at which stage each wrong state does worst; the page shows the first."""
    if audit is None or audit.stage_regret is None:
        return None
    wrong = np.flatnonzero(audit.wrong)
    stages = audit.stage_regret[:, wrong].argmax(axis=0)
    return {
        state: f"at stage {stage} it plays {play_of(audit.played.table, state, stage)}, "
        f"and the best is {play_of(audit.optimal.table, state, stage)}"
        for state, stage in zip(wrong.tolist(), stages.tolist(), strict=True)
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
