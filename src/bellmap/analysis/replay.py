"""Gathering the moments of a result, each graded against the optimum, within a budget."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.loss import AUDIT_TOLERANCE
from bellmap.model.mdp import MDP
from bellmap.model.route import onward_states
from bellmap.planning.answer import Answer, ties
from bellmap.planning.evaluate import evaluate
from bellmap.planning.objectives.partial import as_they_stand, iterate
from bellmap.planning.problem import Problem
from bellmap.planning.solution import solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.audit import Audit
from bellmap.results.replay import Frame, Replay
from bellmap.results.run import Run
from bellmap.results.solution import Solution
from bellmap.results.value_table import Scope, ValueTable
from bellmap.sources.policies.policy import policy_of

# Earlier moments may hold this many Q-values in all: about 2 MB before compression.
_FRAME_ENTRIES = 500_000
_MOST_FRAMES = 120
_MOST_SWEEPS, _MOST_SWEPT_ENTRIES = 5000, 500_000_000
_WATCHABLE = "value-iteration", "gauss-seidel", "policy-iteration", "modified-policy-iteration"


def drawn_table(table: ValueTable, audit: Audit | None) -> ValueTable:
    """Return `table`, unless its states are not the audited model's, as for live Blackjack."""
    return audit.played.table if audit and len(table.V) != len(audit.wrong) else table


def still(table: ValueTable, audit: Audit | None = None) -> Replay:
    """Return the result alone, beside the optimum if it was audited."""
    if audit is None:
        return Replay([_frame("result", 0, table, table.model)])
    model = audit.optimal.table.model
    final = dataclasses.replace(
        _frame("result", 0, drawn_table(table, audit), model, audit.played.table),
        wrong=audit.wrong & audit.reachable,
        worth=audit.policy_value,
        regret=audit.regret,
        loss=audit.loss_by_state,
        true_worth=audit.played.worth,
    )
    return Replay([final], optimal=_frame("optimal", 0, audit.optimal.table, model))


def solution_replay(solution: Solution) -> Replay:
    """Return a solve sweep by sweep, or stage by stage."""
    model, room = solution.table.model, _room(solution.table)
    watch = {"horizon": _of_stages, "average": None}.get(solution.objective.kind, _of_sweeps)
    if model is None or room < 2 or watch is None:
        return dataclasses.replace(still(solution.table), residuals=solution.residuals)
    return watch(model, solution, room)


def _room(table: ValueTable) -> int:
    return min(_MOST_FRAMES, _FRAME_ENTRIES // table.space.n_pairs)


def _frame(
    caption: str,
    position: float,
    table: ValueTable,
    model: MDP | None,
    played: ValueTable | None = None,
) -> Frame:
    """Without a `model` it has no paths. Those are of `played`, if that is not the table."""
    played, has_horizon = played or table, table.objective.horizon is not None
    return Frame(
        caption,
        position,
        _without_residues(table),
        onward=None if model is None or has_horizon else onward_states(model, played.usual),
        route=played.route if model and has_horizon else None,
        later=None if table.stages is None else table.stages.values[1],
    )


def _without_residues(table: ValueTable) -> ValueTable:
    """Write 0 where rewards and values cancel, and only their rounding is left."""
    if table.model is None or table.space.n_pairs > _FRAME_ENTRIES:
        return table
    sizes = np.abs(np.nan_to_num(table.V, posinf=0, neginf=0))
    terms = 1e-12 * (table.model.dynamics.reward_size + Problem.of(table.model).expected(sizes))
    values, pair_values = (
        np.where(np.abs(numbers) < noise, 0.0, numbers)
        for numbers, noise in (
            (table.V, np.append(terms, 0)[table.chosen]),
            (table.pair_values, terms),
        )
    )
    return dataclasses.replace(table, V=values, pair_values=pair_values)


def _spread(count: int, room: int) -> list[int]:
    """Choose up to `room` of `count` moments: all of the first, and then ever fewer."""
    if count <= room:
        return list(range(count))
    later = np.geomspace(room // 2 + 1, count + 1, room - room // 2 + 1)[:-1]
    return sorted({*range(room // 2), *(round(place) - 1 for place in later)})


def run_replay(run: Run, audit: Audit | None) -> Replay:
    """Return a run's snapshots, each graded exactly if the run was audited."""
    table, moments, end, room = run.table, run.snapshots, still(run.table, audit), _room(run.table)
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
        if moments.chosen is not None:
            early = early.preferring(np.isin(np.arange(len(early.pair_values)), moments.chosen[at]))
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
        frame,
        wrong=wrong,
        worth=played.start_value,
        onward=onward_states(model, chosen),
        true_worth=played.worth,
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

    starts, curve = np.flatnonzero(model.start), [(0.0, 0.0)]
    lift = iterate(problem, method, 0, Tracker(limit=1))[1]

    def watch(iteration: int, values: Floats) -> None:
        worth = float(model.start[starts] @ lift(values)[starts])
        curve.append((iteration, model.objective.sign * worth))
        if not kept or iteration <= room or iteration >= 1.05 * kept[-1][0]:
            kept.append((iteration, values.copy()))

    tracker = Tracker(limit=limit, watch=watch)
    scale = min(1.0, problem.reward_unit)
    iterate(problem, method, 0 if own else 1e-3 * scale, tracker)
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
        frame = _frame(f"{noun} {at:,} of {method}", at, table, model)
        frames.append(dataclasses.replace(frame, following=f"{noun} {at + 1:,}"))
    last = _frame(f"{noun} {end:,} of {method}" if own else "solved", end, solution.table, model)
    optimal = last if solution.converged else None
    residuals = solution.residuals if own else tracker.residuals
    return Replay([*frames, last], noun, optimal, residuals, np.array(curve))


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
                _frame(f"stage {stage:,}: {to_go:,} to go", to_go, table, None), later=later
            )
        )
    last = _frame(f"stage 0: {horizon:,} to go", horizon, solution.table, model)
    to_go_each = np.unique(np.linspace(1, horizon, 2000).round().astype(int))
    curve = np.stack(
        [to_go_each, [stages.values[horizon - each] @ model.start for each in to_go_each]], 1
    )
    return Replay([*frames, last], "steps to go", None, solution.residuals, curve)
