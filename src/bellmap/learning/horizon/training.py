"""Carry out a job with any learner, unrolling its horizon if it has one."""

import dataclasses
from collections.abc import Callable

from bellmap._util.arrays import Ints
from bellmap.learning.horizon.folding import Folding, FoldingOf
from bellmap.learning.horizon.start import unrolled_start
from bellmap.learning.learner import Checkpoint, Job, Learner
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable
from bellmap.sources.unrolled import unroll


def train(learner: Learner, job: Job) -> Run:
    """Return the run of `learner` on `job`. It and its checkpoints are over the user's states."""
    if job.objective.horizon is None:
        return learner.train(job)
    unrolled_job, folding_of = unroll_job(job)
    run = learner.train(unrolled_job)
    return folding_of(run.table, run.visits).run(run)


def unroll_job(job: Job) -> tuple[Job, FoldingOf]:
    """Return the episodic job of one with a horizon, and the way back from its tables."""
    horizon = job.objective.horizon
    start_from = unrolled_start(job)
    if isinstance(job.source, MDP):
        unrolled, folding_of = _unroll_model(job, job.source)
    else:
        from bellmap.learning.horizon.live import unroll_environment  # This loads Gymnasium.

        unrolled, folding_of = unroll_environment(job)

    observe = None
    if job.observe is not None:
        observe = _folding_observer(job.observe, folding_of)
    unrolled = dataclasses.replace(
        unrolled,
        objective=dataclasses.replace(job.objective, horizon=None),
        episode_limit=horizon,
        start_from=start_from,
        observe=observe,
        n_stages=horizon,
    )
    return unrolled, folding_of


def _unroll_model(job: Job, mdp: MDP) -> tuple[Job, FoldingOf]:
    unrolled, origins = unroll(mdp)
    folding = Folding(mdp, unrolled.space, origins)
    return dataclasses.replace(job, source=unrolled), lambda _table, _visits: folding


def _folding_observer(
    observe: Callable[[Checkpoint], None], folding_of: FoldingOf
) -> Callable[[Checkpoint], None]:
    """Return an observer of the unrolled run, which shows `observe` folded tables."""

    def observe_unrolled(checkpoint: Checkpoint) -> None:
        def table_and_visits() -> tuple[ValueTable, Ints]:
            table, visits = checkpoint.table()
            return folding_of(table, visits).table_and_visits(table, visits)

        observe(dataclasses.replace(checkpoint, table=table_and_visits))

    return observe_unrolled
