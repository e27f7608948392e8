"""Unroll the run or the solution that a job with a horizon starts from."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Floats, offsets_of, ranges
from bellmap._util.errors import BellmapError
from bellmap.learning.learner import Job
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.planning.problem import Problem
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.positions import is_by_position
from bellmap.sources.unrolled import staged_labels


def check_start(job: Job) -> None:
    """Refuse a `start_from` that does not give Q-values for each stage of the job's horizon."""
    start_from = job.start_from
    if start_from is None:
        return
    horizon = job.objective.horizon
    stages = start_from.table.stages if isinstance(start_from, Result) else None
    if stages is None or len(stages.chosen) != horizon:
        raise BellmapError(
            "under a horizon, values depend on the stage, so start_from must be a run or a "
            f"solution with the same horizon, {horizon:,}"
        )
    table = start_from.table
    if stages.pair_values is None and _model_behind(table, job) is None:
        raise BellmapError(
            "a saved solution holds Q-values only for its first stage, so it can start a run only "
            "on its own model; solve that model again, and start from the result"
        )
    if is_by_position(table) != _shows_positions(job):
        raise BellmapError(
            "under a horizon, values cannot move between a model and its to_gymnasium "
            "environment; learn on the same one as start_from"
        )


def unrolled_start(job: Job) -> Result | None:
    """Return the job's `start_from` over (state, stage), where it knows the values."""
    result: Result | None = job.start_from
    if result is None:
        return None
    table = result.table
    space = table.space
    stages = table.stages
    assert stages is not None
    is_known = stages.chosen >= 0
    if stages.visited is not None:
        is_known = is_known & stages.visited
    stage, state = np.nonzero(is_known)
    n_pairs = np.diff(space.pair_offsets)[state]
    pair = ranges(space.pair_offsets[state], space.pair_offsets[state + 1])
    pair_stage = np.repeat(stage, n_pairs)

    unrolled_space = Space(
        states=staged_labels(space, state, stage),
        actions=space.actions,
        pair_offsets=offsets_of(n_pairs),
        pair_action=space.pair_action[pair],
        action_names=space.action_names,
    )
    objective = dataclasses.replace(table.objective, horizon=None)
    start = np.where(stage == 0, table.start[state], 0.0)
    scope = Scope(unrolled_space, objective, start, table.name)
    unrolled = ValueTable.greedy(scope, _q_by_stage(table, job)[pair_stage, pair])
    if isinstance(result, Run) and stages.visits is not None:
        return dataclasses.replace(result, table=unrolled, visits=stages.visits[pair_stage, pair])
    return dataclasses.replace(result, table=unrolled)


def _q_by_stage(table: ValueTable, job: Job) -> Floats:
    """Return stages x pairs. A solution's Q(t) is r + gamma P V(t + 1) in its own model."""
    stages = table.stages
    assert stages is not None
    if stages.pair_values is not None:
        return stages.pair_values
    model = _model_behind(table, job)
    assert model is not None
    problem = Problem.of(dataclasses.replace(model, objective=table.objective))
    sign = table.objective.sign
    return np.array([sign * problem.bellman_q(sign * values) for values in stages.values[1:]])


def _model_behind(table: ValueTable, job: Job) -> MDP | None:
    """Return a table's model. A saved table has none, but may recognise the job's as its own."""
    if table.model is not None:
        return table.model
    if isinstance(job.source, MDP) and job.source.fingerprint == table.fingerprint:
        return job.source
    return None


def _shows_positions(job: Job) -> bool:
    """Whether the source is a model's environment, which has positions in place of labels."""
    if isinstance(job.source, MDP):
        return False
    from bellmap.sources.gym.adapter import model_played_by  # This loads Gymnasium.

    return model_played_by(job.source) is not None
