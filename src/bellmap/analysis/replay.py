"""Gathering the frames that show how a result came about, for a report or an animation.

A run's frames come from its snapshots, and a horizon's from its stages. Any other solve keeps no
history, so its method is run again and watched. Frames are thinned out to fit a budget of size.
"""

import dataclasses

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.analysis.iterations import WATCHABLE_METHODS, WatchedMethod
from bellmap.analysis.loss import evaluate_against, problem_of_steps
from bellmap.analysis.loss_parts import gaps_by_stage
from bellmap.analysis.mistakes import wrong_states_and_regret
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_of_steps
from bellmap.model.route import onward_states
from bellmap.planning.answer import Answer, flag_tied_pairs
from bellmap.planning.objectives.partial import unfinished_answer
from bellmap.planning.problem import Problem
from bellmap.planning.solution import solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.results.audit import Audit, circling_states
from bellmap.results.replay import Frame, Replay
from bellmap.results.run import Run, scope_of
from bellmap.results.solution import Solution
from bellmap.results.staged_table import (
    at_stages,
    drawn_stages,
    table_of_stages,
    values_at,
    varies_by_stage,
)
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import policy_of
from bellmap.sources.unrolled import reach_by_stage

# The frames before the last may hold this many Q-values in all: about 2 MB before compression.
_MAX_Q_VALUES = 500_000
# More frames would play more smoothly, but each has to be graded and drawn.
_MAX_FRAMES = 120
# A curve over the stages of a long horizon needs no more points than a screen has pixels across.
_MAX_CURVE_POINTS = 2000
# A value below this share of the terms that it sums is taken for rounding error. That allows for
# some thousands of roundings.
_ROUNDING_SHARE = 1e-12
# Values that agree to this share of their size look the same in every view.
_SAME_VALUE_RTOL = 1e-9


def table_to_draw(table: ValueTable, audit: Audit | None) -> ValueTable:
    """Return the table to draw. That is `table`, unless the audited model has other states.

    A run on live Blackjack is such a case. The audit's table of the same policy is drawn instead.
    So it is for a table without stages, whose best actions a model's stages may not allow.
    """
    if audit is None:
        return table
    lacks_stages = table.stages is None and varies_by_stage(audit.played.table)
    if lacks_stages or len(table.V) != len(audit.wrong):
        return audit.played.table
    return table


def optimum_to_draw(audit: Audit, stage: Ints | None) -> ValueTable:
    """Return the optimum with each state at the `stage` at which a run's is drawn, if any."""
    table = audit.optimal.table
    if stage is None or table.stages is None:
        return table
    if table.model is not None and table.stages.pair_values is None:
        gaps = gaps_by_stage(Problem.of(table.model), audit.optimal)
        values = table.stages.values[:-1, table.space.pair_state]
        stages = dataclasses.replace(table.stages, pair_values=values - table.objective.sign * gaps)
        table = dataclasses.replace(table, stages=stages)
    return at_stages(table, stage)


def still_replay(table: ValueTable, audit: Audit | None = None) -> Replay:
    """Return a replay of one frame: the result alone, beside the optimum if it was audited."""
    if audit is None:
        return Replay([_make_frame("result", 0, table, table.model)])
    model = audit.optimal.table.model
    frame = _make_frame("result", 0, table_to_draw(table, audit), model, audit.played.table)
    graded_frame = dataclasses.replace(
        frame,
        wrong=audit.wrong & audit.reachable,
        circling=audit.circling & audit.reachable,
        worth=audit.policy_value,
        regret=audit.regret,
        loss=audit.loss_by_state,
        true_worth=_worth_as_drawn(audit.played, frame),
    )
    optimum = optimum_to_draw(audit, frame.stage)
    return Replay([graded_frame], optimal=_make_frame("optimal", 0, optimum, model))


def _worth_as_drawn(played: Solution, frame: Frame) -> Floats:
    """Return what a policy earns from each state, at the stage at which `frame` shows it."""
    if frame.stage is None:
        return played.worth
    return values_at(played.table, frame.stage)


def solution_replay(solution: Solution) -> Replay:
    """Return a solve sweep by sweep, or stage by stage. Where neither can be shown, it is still."""
    model = solution.table.model
    max_frames = _frame_budget(solution.table)
    # The sweeps of a model whose steps take time are those of its translation.
    has_no_sweeps = solution.objective.average or solution.objective.timed
    has_no_sweeps |= solution.table.has_only_played_pairs
    if model is None or max_frames < 2 or has_no_sweeps:
        return dataclasses.replace(still_replay(solution.table), residuals=solution.residuals)
    if solution.objective.kind == "horizon":
        return _replay_stages(model, solution, max_frames)
    if solution.find_policies is not None:
        return _replay_policies(model, solution, max_frames)
    return _replay_sweeps(model, solution, max_frames)


def run_replay(run: Run, audit: Audit | None) -> Replay:
    """Return a run's snapshots, each graded exactly if the run was audited."""
    table = run.table
    result = still_replay(table, audit)
    max_frames = _frame_budget(table)
    if len(table.V) != len(result.frames[0].table.V):
        # The snapshots are over other states than those that are drawn.
        return result

    frames: list[Frame] = []
    if run.snapshots is not None:
        n_earlier = int(np.count_nonzero(run.snapshots.steps < run.steps))
        for index in _choose_moments(n_earlier, max_frames):
            frame = _snapshot_frame(run, index)
            if audit is not None:
                frame = _grade_frame(frame, audit, frames[-1] if frames else None)
            frames.append(frame)
    last_frame = dataclasses.replace(
        result.frames[0],
        caption=_run_caption(run.steps, run.episodes),
        position=run.steps,
        visits=table.space.visits_by_state(run.visits),
    )
    return Replay([*frames, last_frame], unit="steps", optimal=result.optimal)


def _frame_budget(table: ValueTable) -> int:
    """Return how many frames may come before the last."""
    return min(_MAX_FRAMES, _MAX_Q_VALUES // table.space.n_pairs)


def _choose_moments(count: int, max_frames: int) -> list[int]:
    """Return the positions of up to `max_frames` of `count` moments.

    Most changes come early. So half of the frames go to the first moments, one each, and the others
    lie at intervals that grow geometrically.
    """
    if count <= max_frames:
        return list(range(count))
    n_early = max_frames // 2
    n_late = max_frames - n_early
    # A geometric series cannot start at 0, so this one counts the moments from 1.
    late_numbers = np.geomspace(n_early + 1, count + 1, n_late + 1)[:-1]
    late_positions = {round(number) - 1 for number in late_numbers}
    return sorted(late_positions.union(range(n_early)))


def _make_frame(
    caption: str,
    position: float,
    table: ValueTable,
    model: MDP | None,
    played: ValueTable | None = None,
) -> Frame:
    """Return the frame of a table, with the likeliest paths of its policy if there is a `model`.

    `played` is the table whose policy makes the paths, if that is not `table` itself.
    """
    if played is None:
        played = table
    onward = None
    route = None
    if model is not None and model.unlisted is None:
        if table.objective.horizon is None:
            onward = onward_states(model_of_steps(model), played.usual)
        else:
            route = played.route
    later = None if table.stages is None else table.stages.values[1]
    stage = drawn_stages(table)
    cleaned = _without_rounding_noise(at_stages(table, stage))
    return Frame(caption, position, cleaned, onward=onward, route=route, later=later, stage=stage)


def _without_rounding_noise(table: ValueTable) -> ValueTable:
    """Return the table with 0 where rewards and values cancel, and only their rounding is left."""
    model = None if table.has_only_played_pairs else table.model
    if model is None or model.staging is not None or table.space.n_pairs > _MAX_Q_VALUES:
        return table
    model = model_of_steps(model)
    value_sizes = np.abs(np.nan_to_num(table.V, posinf=0, neginf=0))
    term_sizes = model.dynamics.reward_size + Problem.of(model).expected(value_sizes)
    pair_noise = _ROUNDING_SHARE * term_sizes
    # A terminal state's chosen pair is -1, which picks the appended 0.
    state_noise = np.append(pair_noise, 0)[table.chosen]
    return dataclasses.replace(
        table,
        V=np.where(np.abs(table.V) < state_noise, 0.0, table.V),
        pair_values=np.where(np.abs(table.pair_values) < pair_noise, 0.0, table.pair_values),
    )


def _run_caption(steps: int, episodes: int) -> str:
    return f"{steps:,} steps, {episodes:,} episodes"


def _snapshot_frame(run: Run, index: int) -> Frame:
    """Return the frame of one of a run's snapshots."""
    snapshots = run.snapshots
    assert snapshots is not None
    caption = _run_caption(snapshots.steps[index], snapshots.episodes[index])
    position = float(snapshots.steps[index])
    table = snapshots.table_at(index, run.table)
    if table.stages is None:
        return Frame(caption, position, table, snapshots.visits[index])
    stage = drawn_stages(run.table)
    visits = snapshots.visits[index].sum(axis=0)
    later = table.stages.values[1]
    return Frame(caption, position, at_stages(table, stage), visits, later=later, stage=stage)


def _grade_frame(frame: Frame, audit: Audit, previous: Frame | None) -> Frame:
    """Add the exact value, the mistakes and the paths of a frame's policy on the audited model."""
    model = audit.optimal.table.model
    if model is None:
        return frame
    if previous is not None and _play_alike(frame.table, previous.table):
        return dataclasses.replace(
            previous,
            caption=frame.caption,
            position=frame.position,
            table=frame.table,
            visits=frame.visits,
            later=frame.later,
        )
    table = frame.table
    if table.stages is not None:
        # The frame shows its states at several stages, but a policy is read from the first.
        table = table_of_stages(scope_of(table), table.stages)
    policy = policy_of(model, table)
    problem = problem_of_steps(model)
    played = evaluate_against(model, problem, audit.optimal, policy)
    true_worth = _worth_as_drawn(played, frame)
    frame = dataclasses.replace(frame, worth=played.start_value, true_worth=true_worth)
    if model.horizon is not None:
        wrong = _wrong_at_some_stage(model, audit.optimal, played)
        return dataclasses.replace(frame, wrong=wrong, route=played.table.route)
    assert problem is not None
    wrong, _ = wrong_states_and_regret(problem, audit.optimal, played, policy)
    wrong &= audit.reachable
    return dataclasses.replace(
        frame,
        wrong=wrong,
        circling=circling_states(wrong, audit.optimal.table, played.table),
        onward=onward_states(model, played.table.chosen),
    )


def _wrong_at_some_stage(model: MDP, optimal: Solution, played: Solution) -> Flags:
    """Flag the states that choose a worse action at a stage at which an episode can be there."""
    assert played.table.stages is not None
    gaps = gaps_by_stage(problem_of_steps(model), optimal)
    regret = np.take_along_axis(gaps, played.table.stages.chosen, axis=1)
    is_wrong = (regret > 0) & reach_by_stage(model).acting[:-1]
    return np.asarray(is_wrong.any(axis=0))


def _play_alike(table: ValueTable, other: ValueTable) -> bool:
    """Whether two snapshots have one policy. A state that is not visited may play a default."""
    if table.stages is not None and other.stages is not None:
        return np.array_equal(table.stages.chosen, other.stages.chosen)
    has_same_choices = np.array_equal(table.chosen, other.chosen)
    return has_same_choices and np.array_equal(table.visited, other.visited)


def _replay_sweeps(model: MDP, solution: Solution, max_frames: int) -> Replay:
    """Run the solution's method again and watch it. Value iteration stands in for any other.

    A solve may do more than sweep: it simplifies the model first, proves its values, and settles
    ties. So unless the last sweep is the solution itself, the solution follows as a jump.
    """
    problem = Problem.of(model)

    def watch(method: str, iterations: int | None) -> WatchedMethod:
        return WatchedMethod(model, problem, method, iterations, max_frames)

    def frame_of(watched: WatchedMethod, iteration: int) -> Frame:
        answer = unfinished_answer(problem, watched.kept[iteration], iteration)
        caption = f"{watched.unit} {iteration:,} of {watched.method}"
        frame = _make_frame(caption, iteration, _table_of(model, answer, watched.method), model)
        return dataclasses.replace(frame, following=watched.next_step(iteration))

    result = _make_frame("", 0, solution.table, model)
    if solution.method in WATCHABLE_METHODS:
        watched = watch(solution.method, solution.iterations)
        last_sweep = frame_of(watched, max(watched.kept))
        if model.gamma == 1 and solution.converged and not _have_same_values(last_sweep, result):
            # The solve counted the iterations on the simplified model, which may need fewer.
            settled = watch(solution.method, None)
            watched = max(watched, settled, key=lambda record: max(record.kept))
    else:
        watched = watch("value-iteration", None)

    *earlier, last = watched.kept
    shown = [earlier[index] for index in _choose_moments(len(earlier), max_frames - 1)]
    frames = [frame_of(watched, iteration) for iteration in shown]
    last_frame = frame_of(watched, last)
    is_own_method = watched.method == solution.method
    if not is_own_method or not _look_alike(last_frame, result):
        frames.append(last_frame)
        name = "solved" if solution.converged else "the result"
        caption = f"{name}: a jump from {watched.unit} {last:,}"
        last_frame = dataclasses.replace(result, caption=caption, position=last)
    elif solution.converged:
        last_frame = dataclasses.replace(result, caption=last_frame.caption, position=last)
    return Replay(
        [*frames, last_frame],
        unit=watched.unit,
        optimal=last_frame if solution.converged else None,
        residuals=watched.residuals,
        start_values=np.array(watched.curve),
    )


def _have_same_values(frame: Frame, other: Frame) -> bool:
    return np.allclose(frame.table.V, other.table.V, rtol=_SAME_VALUE_RTOL, atol=0)


def _look_alike(frame: Frame, other: Frame) -> bool:
    """Whether two frames have the same values, the same policy and the same ties."""
    has_same_policy = np.array_equal(frame.table.chosen, other.table.chosen)
    has_same_ties = np.array_equal(frame.table.is_best, other.table.is_best)
    return has_same_policy and has_same_ties and _have_same_values(frame, other)


def _replay_policies(model: MDP, solution: Solution, max_frames: int) -> Replay:
    """Show each policy with its own values, from the one that the user gave."""
    assert solution.find_policies is not None
    shown = _choose_moments(solution.iterations, max_frames)
    frames = []
    curve = []
    for index, evaluation in enumerate(solution.find_policies()):
        if np.isfinite(evaluation.start_value):
            curve.append((index, evaluation.start_value))
        if index in shown:
            frames.append(_make_frame(f"policy {index:,}", index, evaluation.table, model))
    last_frame = _make_frame("result", solution.iterations, solution.table, model)
    return Replay(
        [*frames, last_frame],
        unit="iteration",
        optimal=last_frame if solution.converged else None,
        residuals=solution.residuals,
        start_values=np.array(curve),
    )


def _replay_stages(model: MDP, solution: Solution, max_frames: int) -> Replay:
    """Show the stages in the order in which they are solved: from the last to the first."""
    stages = solution.table.stages
    assert stages is not None
    horizon = len(stages.chosen)

    frames = []
    for index in _choose_moments(horizon - 1, max_frames):
        steps_to_go = index + 1
        stage = horizon - steps_to_go
        caption = f"stage {stage:,}: {steps_to_go:,} to go"
        table = _table_at_stage(model, solution.table, stage)
        frame = _make_frame(caption, steps_to_go, table, model=None)
        frames.append(dataclasses.replace(frame, later=stages.values[stage + 1]))
    last_frame = _make_frame(f"stage 0: {horizon:,} to go", horizon, solution.table, model)

    curve_steps = np.unique(np.linspace(1, horizon, _MAX_CURVE_POINTS).round().astype(int))
    starts = np.flatnonzero(model.start)
    curve_values = stages.values[np.ix_(horizon - curve_steps, starts)] @ model.start[starts]
    curve = np.stack([curve_steps, curve_values], axis=1)
    return Replay(
        [*frames, last_frame],
        unit="steps to go",
        residuals=solution.residuals,
        # A model that varies by stage may lack the start at later stages.
        start_values=curve[~np.isnan(curve_values)],
    )


def _table_at_stage(model: MDP, table: ValueTable, stage: int) -> ValueTable:
    """Return the values and the policy of one stage of a solution, as a table without stages."""
    stages = table.stages
    assert stages is not None
    if model.staging is not None:
        assert stages.is_best is not None
        at_stage = at_stages(table, np.full(model.n_states, stage))
        return dataclasses.replace(at_stage, is_best=stages.is_best[stage], stages=None)
    problem = Problem.of(model)
    sign = model.objective.sign
    values = sign * stages.values[stage]
    pair_values = problem.bellman_q(sign * stages.values[stage + 1])
    is_best = flag_tied_pairs(problem, values, pair_values, None)
    answer = Answer(values, pair_values, stages.chosen[stage], is_best, None, note="a stage")
    return _table_of(model, answer, "auto")


def _table_of(model: MDP, answer: Answer, method: str) -> ValueTable:
    """Put a solver's answer into the model's labels and signs."""
    return solution_of(model, answer, method, Tolerance(), Tracker()).table
