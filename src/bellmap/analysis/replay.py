"""Gathering the moments of a result, each graded against the optimum, within a budget."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP
from bellmap.model.route import onward_states
from bellmap.planning.answer import Answer, ties
from bellmap.planning.evaluate import evaluate
from bellmap.planning.objectives.partial import as_they_stand, iterate
from bellmap.planning.problem import Problem
from bellmap.planning.solution import solution_of
from bellmap.planning.solve import METHODS
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.replay import Frame, Replay
from bellmap.results.solution import Audit, Run, Solution
from bellmap.results.value_table import Scope, ValueTable
from bellmap.sources.policies.policy import policy_of
from bellmap.views.presenters.view_data import ViewData

# Earlier moments may hold this many Q-values in all: about 2 MB before compression.
_FRAME_ENTRIES = 500_000
_MOST_FRAMES = 60
_MOST_SWEEPS, _MOST_SWEPT_ENTRIES = 5000, 500_000_000
_WATCHABLE = "value-iteration", "gauss-seidel", "policy-iteration", "modified-policy-iteration"


def still(subject: ViewData, caption: str = "result") -> Replay:
    """Return the result alone, beside the optimum if it was audited."""
    table, audit = subject.table, subject.audit
    if audit is None:
        return Replay([_frame(caption, 0, table, table.model)])
    model = audit.optimal.table.model
    final = dataclasses.replace(
        _frame(caption, 0, table, model, audit.played.table.chosen),
        wrong=audit.wrong & audit.reachable,
        worth=audit.policy_value,
    )
    return Replay([final], optimal=_frame("optimal", 0, audit.optimal.table, model))


def replay_of(subject: ViewData) -> Replay:
    result, model = subject.result, subject.table.model
    room = min(_MOST_FRAMES, _FRAME_ENTRIES // subject.table.space.n_pairs)
    if isinstance(result, Run):
        return _of_run(still(subject), result, subject.audit, room)
    if result is None or subject.audit or result.method == "evaluation":
        return still(subject)
    if model is None or room < 2 or model.objective.average:
        return dataclasses.replace(still(subject), residuals=result.residuals)
    return (
        _of_stages(model, result, room) if result.table.stages else _of_sweeps(model, result, room)
    )


def _frame(
    caption: str, position: float, table: ValueTable, model: MDP | None, chosen: Ints | None = None
) -> Frame:
    onward = (
        None if model is None else onward_states(model, table.chosen if chosen is None else chosen)
    )
    return Frame(
        caption,
        position,
        table,
        onward=onward,
        later=None if table.stages is None else table.stages.values[1],
    )


def _spread(count: int, room: int) -> list[int]:
    """Choose up to `room` of `count` moments, close together at first."""
    if count <= room:
        return list(range(count))
    return sorted({round(place) - 1 for place in np.geomspace(1, count + 1, room + 1)[:-1]})


def _of_run(end: Replay, run: Run, audit: Audit | None, room: int) -> Replay:
    table, moments = run.table, run.snapshots
    if len(table.V) != len(end.frames[0].table.V):
        return end
    model = audit.optimal.table.model if audit else None
    over = Scope(table.space, table.objective, table.start, table.name)
    frames = []
    for at in _spread(
        0 if moments is None else int(np.count_nonzero(moments.steps < run.steps)), room
    ):
        assert moments is not None
        seen = (moments.visits[at] > 0) | (
            table.visited & (table.V == 0) & (moments.visits[-1] == 0)
        )
        early = ValueTable.greedy(over, moments.pair_values[at].copy(), seen | table.space.terminal)
        frame = Frame(
            _after(moments.steps[at], moments.episodes[at]),
            float(moments.steps[at]),
            early,
            moments.visits[at],
        )
        frames.append(_graded(frame, model, audit) if model and audit else frame)
    visits = table.space.visits_by_state(run.visits)
    last = dataclasses.replace(
        end.frames[0], caption=_after(run.steps, run.episodes), position=run.steps, visits=visits
    )
    return Replay([*frames, last], "steps", end.optimal)


def _after(steps: int, episodes: int) -> str:
    return f"{steps:,} steps, {episodes:,} episodes"


def _graded(frame: Frame, model: MDP, audit: Audit) -> Frame:
    played = evaluate(model, policy_of(model, frame.table), AUDIT_TOLERANCE)
    chosen = played.table.chosen
    wrong = audit.reachable & ~audit.optimal.table.is_best[chosen]
    return dataclasses.replace(
        frame, wrong=wrong, worth=played.start_value, onward=onward_states(model, chosen)
    )


def _of_sweeps(model: MDP, solution: Solution, room: int) -> Replay:
    """Run the method again and watch it. One that has no sweeps is shown by value iteration."""
    problem, own = Problem.of(model), solution.method in _WATCHABLE
    method = solution.method if own else "value-iteration"
    limit = min(
        _MOST_SWEEPS,
        _MOST_SWEPT_ENTRIES // len(problem.probability),
        solution.iterations if own else _MOST_SWEEPS,
    )
    kept: list[tuple[int, Floats]] = []

    def watch(iteration: int, values: Floats) -> None:
        if not kept or iteration >= 1.08 * kept[-1][0]:
            kept.append((iteration, values.copy()))

    tracker = Tracker(limit=limit, watch=watch)
    scale = min(1.0, problem.reward_unit)
    _, lift = iterate(problem, METHODS[method], 0 if own else 1e-3 * scale, tracker)
    end = solution.iterations if own else tracker.iterations
    states = [
        (0, np.zeros(model.n_states)),
        *((at, lift(values)) for at, values in kept if at < end),
    ]
    noun = "iteration" if "policy" in method else "sweep"
    frames = []
    for at, values in (states[index] for index in _spread(len(states), room)):
        table = solution_of(
            model, as_they_stand(problem, values, at), method, Tolerance(), Tracker()
        ).table
        frames.append(_frame(f"{noun} {at:,} of {method}", at, table, model))
    last = _frame(f"{noun} {end:,} of {method}" if own else "solved", end, solution.table, model)
    optimal = last if solution.converged else None
    return Replay([*frames, last], noun, optimal, solution.residuals if own else tracker.residuals)


def _of_stages(model: MDP, solution: Solution, room: int) -> Replay:
    """Show the stages in the order in which they are solved: from the last to the first."""
    problem, stages, sign = Problem.of(model), solution.table.stages, model.objective.sign
    assert stages is not None
    horizon, frames = len(stages.chosen), []
    for to_go in (index + 1 for index in _spread(horizon - 1, room)):
        stage = horizon - to_go
        values, later = stages.values[stage : stage + 2]
        pair_values = problem.bellman_q(sign * later)
        is_best = ties(problem, sign * values, pair_values, None)
        answer = Answer(
            sign * values, pair_values, stages.chosen[stage], is_best, None, note="a stage"
        )
        table = solution_of(model, answer, "auto", Tolerance(), Tracker()).table
        frames.append(
            dataclasses.replace(
                _frame(f"stage {stage:,}: {to_go:,} to go", to_go, table, model), later=later
            )
        )
    last = _frame(f"stage 0: {horizon:,} to go", horizon, solution.table, model)
    return Replay([*frames, last], "steps to go", residuals=solution.residuals)
