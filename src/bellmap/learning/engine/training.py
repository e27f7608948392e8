"""Training a tabular learner: run it to each checkpoint, and gather a `Run`."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, frozen, group_argmax
from bellmap._util.jit import restoring_compiled_draws
from bellmap._util.progress import Progress
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.start import earlier_steps, start_of
from bellmap.learning.engine.task import ModelTask, Task
from bellmap.learning.learner import Checkpoint, Job, checkpoints
from bellmap.learning.rules.learner_state import GAIN
from bellmap.learning.settings import TabularSettings
from bellmap.model.mdp import MDP
from bellmap.results.run import Run, Snapshots
from bellmap.results.value_table import ValueTable

_SNAPSHOT_ENTRIES = 1 << 19


class _Moment(NamedTuple):
    steps: int
    episodes: int
    q: Floats
    visits: Ints
    preferences: Floats | None


@restoring_compiled_draws()
def train(learner: TabularSettings, job: Job) -> Run:
    """Carry out a job on its model, or live with a closing trial of greedy play."""
    seed = job.seed
    if earlier := earlier_steps(job.start_from):
        # Going on with the same seed must not replay the same draws.
        mixed = np.random.SeedSequence([seed, earlier]).generate_state(1)
        job = dataclasses.replace(job, seed=int(mixed[0]))
    task: Task
    if isinstance(job.source, MDP):
        task = ModelTask(job.source, job)
    else:
        from bellmap.learning.engine.live import LiveTask

        task = LiveTask(job)
    training = _Training(
        RunSettings(learner, task, job, start_of(task, job.start_from, learner.initial_value))
    )
    try:
        with Progress(f"Learning by {learner.name}", quiet=bool(job.observe)) as progress:
            training.run(progress)
    except KeyboardInterrupt:
        if task.states_in_use == 0:
            raise
        return training.result(seed, interrupted=True)
    return task.tried_out(training.result(seed, interrupted=False))


class _Training:
    def __init__(self, recipe: RunSettings) -> None:
        self._recipe, self._task, self._trainer = recipe, recipe.task, recipe.trainer()
        self._moments: list[_Moment] = []
        self._fixed: Floats | None = None
        """Once the policy is fixed: per pair, whether it is played."""

    def run(self, progress: Progress) -> None:
        recipe, trainer, shares = self._recipe, self._trainer, checkpoints().tolist()
        job, budget, fades = recipe.job, recipe.budget, recipe.fades_discount

        def run_until(share: float) -> None:
            trainer.run_until(round(share * budget), progress, job.cancel)

        for index, share in enumerate(shares):
            if self._fixed is None:
                trainer.state = trainer.state._replace(**recipe.step_sizes(trainer.reach))
            if fades and self._fixed is None:
                undiscounted.run_discounted(trainer, share, run_until)
            else:
                run_until(share)
            spacing = math.ceil(len(shares) * max(self._task.pairs_in_use, 1) / _SNAPSHOT_ENTRIES)
            if job.observe:
                job.observe(self._checkpoint())
            elif (index + 1) % spacing == 0:
                self._moments.append(self._moment())
            if fades and self._fixed is None and share >= undiscounted.SHARE_DISCOUNTED:
                self._fixed = undiscounted.start_valuing(trainer, self._preferences())

    def _preferences(self) -> Floats | None:
        """Bring Q up to date, and return what the policy is greedy in, if that is not Q."""
        conclude = self._trainer.algorithm.conclude
        return conclude(self._trainer.state) if conclude else self._fixed

    def _moment(self) -> _Moment:
        trainer, used, preferences = self._trainer, self._task.pairs_in_use, self._preferences()
        q, visits = trainer.state.q[:used].copy(), trainer.state.visits[:used].copy()
        preferences = None if preferences is None else preferences[:used].copy()
        return _Moment(trainer.steps, trainer.episodes, q, visits, preferences)

    def _table(self) -> tuple[ValueTable, Ints]:
        state, used, preferences = self._trainer.state, self._task.pairs_in_use, self._preferences()
        informed = (state.visits[:used] > 0) | self._recipe.start.informed[:used]
        if has_estimate := self._trainer.algorithm.has_estimate:
            informed &= has_estimate()[:used]
        table, pairs = self._task.table(state.q, informed)
        if preferences is not None:
            table = table.preferring(_padded(preferences, used)[pairs])
        if table.objective.average:
            gain = np.full(len(table.V), table.objective.sign * state.rates[GAIN])
            table = dataclasses.replace(table, gain=frozen(gain))
        return table, pairs

    def _checkpoint(self) -> Checkpoint:
        trainer = self._trainer

        def learned() -> tuple[ValueTable, Ints]:
            table, pairs = self._table()
            return table, trainer.state.visits[pairs]

        def play(count: int) -> Floats:
            return self._task.play(self._table()[0], count)

        return Checkpoint(trainer.steps, trainer.episodes, learned, play)

    def result(self, seed: int, interrupted: bool) -> Run:
        recipe, trainer, (table, pairs) = self._recipe, self._trainer, self._table()
        returns, lengths, epsilons = trainer.history()
        return Run(
            table,
            recipe.learner.name,
            recipe.used(),
            seed,
            trainer.steps,
            trainer.episodes,
            frozen(table.objective.sign * returns + 0.0),
            frozen(lengths),
            frozen(epsilons),
            trainer.episodes_per_entry,
            frozen(trainer.state.visits[pairs]),
            interrupted,
            self._snapshots(table, pairs),
            note=undiscounted.NOTE if recipe.fades_discount else None,
            given=recipe.learner.given,
        )

    def _snapshots(self, table: ValueTable, pairs: Ints) -> Snapshots | None:
        size, space = self._task.pairs_in_use, table.space
        # Moments were kept by the size of the table at the time, and it may have grown since.
        spacing = math.ceil(len(self._moments) * size / _SNAPSHOT_ENTRIES) or 1
        if not (moments := self._moments[spacing - 1 :: spacing]):
            return None
        values = np.array([_padded(each.q, size)[pairs] for each in moments])
        visits = [space.visits_by_state(_padded(each.visits, size)[pairs]) for each in moments]
        chosen = None
        if any(each.preferences is not None for each in moments):
            ranks = (each.q if each.preferences is None else each.preferences for each in moments)
            chosen = np.array(
                [group_argmax(_padded(each, size)[pairs], space.pair_offsets) for each in ranks]
            )
        return Snapshots(
            np.array([each.steps for each in moments]),
            np.array([each.episodes for each in moments]),
            table.objective.sign * values + 0.0,
            np.array(visits, np.int64),
            chosen,
        )


def _padded(per_pair: Floats, size: int) -> Floats:
    return per_pair if len(per_pair) >= size else np.pad(per_pair, (0, size - len(per_pair)))
