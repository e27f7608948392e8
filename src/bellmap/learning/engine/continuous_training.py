"""Training with features on continuous observations, whose result is a function and not a table."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze
from bellmap._util.errors import BellmapError
from bellmap._util.progress import Progress
from bellmap.learning.engine.continuous import ContinuousTask
from bellmap.learning.engine.divergence import DivergenceWatch
from bellmap.learning.engine.encoders import TileEncoder
from bellmap.learning.engine.history import history_of
from bellmap.learning.engine.optimism import Optimism
from bellmap.learning.engine.preparation import prepare_trainer
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.start import StartingPoint, continuing
from bellmap.learning.envs.observations import dimension_names
from bellmap.learning.learner import Checkpoint, Job, checkpoint_shares, observed_counts
from bellmap.learning.settings import TabularSettings
from bellmap.results.continuous import extent_of, slice_table
from bellmap.results.features import UNSEEN_TILE, TileFeatures
from bellmap.results.linear import LinearFunction, LinearRun
from bellmap.results.value_table import ValueTable
from bellmap.sources.gym.environment import action_names


class ContinuousTraining:
    """One run, from checkpoint to checkpoint."""

    @property
    def has_seen_a_state(self) -> bool:
        """Whether there is anything to make a result of."""
        return self._trainer.steps > 0

    def __init__(self, learner: TabularSettings, task: ContinuousTask, job: Job) -> None:
        self._task = task
        self._settings = RunSettings(learner, task, job, _starting_point(task, learner))
        self._trainer = prepare_trainer(self._settings)
        self._watch = DivergenceWatch(self._settings, task.encoder.approximation, task.live.name)
        self._set_earlier_weights()
        self._optimism = _optimism_of(task, learner)

    def _set_earlier_weights(self) -> None:
        """Take the weights of the run that this one continues, if there is one."""
        earlier = self._task.earlier
        if earlier is None:
            return
        assert earlier.weights is not None
        approximation = self._task.encoder.approximation
        _, numbers = self._task.encoder.learned_features()
        if len(numbers) != len(earlier.weights):
            raise BellmapError(
                f"start_from has {len(earlier.weights):,} features, and this run {len(numbers):,}"
            )
        pairs_of_weights = [(approximation.weights, earlier.objective.sign * earlier.weights)]
        actor_weights = self._actor_weights()
        if actor_weights is not None and earlier.actor_weights is not None:
            pairs_of_weights.append((actor_weights, earlier.actor_weights))
        for weights, earlier_weights in pairs_of_weights:
            by_feature = approximation.by_feature(weights)
            if isinstance(earlier.features, TileFeatures):
                # A tile that is met later starts where it stood in the earlier run.
                by_feature[:] = earlier_weights[UNSEEN_TILE]
            by_feature[numbers] = earlier_weights

    def run(self, progress: Progress) -> None:
        """Spend the budget, and look for divergence at each checkpoint."""
        job = self._settings.job
        budget = self._settings.budget
        if job.observe:
            for count in observed_counts(job, budget):
                self._trainer.call_at(count, partial(self._show_to, job.observe))
        for share in checkpoint_shares().tolist():
            self._trainer.run_until(round(share * budget), progress, job.cancel)
            self._watch.check(self._trainer.steps, self._some_values(), is_last=share == 1)
            if self._optimism is not None:
                self._optimism.update(self._trainer.learner, share)

    def _show_to(self, observe: Callable[[Checkpoint], None]) -> None:
        self._watch.check(self._trainer.steps, self._some_values(), is_last=False)
        observe(self._checkpoint())

    def result(self, seed: int, interrupted: bool) -> LinearRun:
        """Return the run as it stands, with a closing trial of greedy play if it has finished."""
        task = self._task
        trainer = self._trainer
        greedy_play = task.live.greedy_play
        function = self._function()
        greedy_returns = None
        if interrupted:
            self._watch.check(trainer.steps, self._some_values(), is_last=True)
        else:
            policy = task.greedy_policy(self._actor_weights())
            greedy_returns = greedy_play.final(policy, trainer.steps)
        table, visits = self._slice(function)
        notes = [note for note in (task.encoder.note, greedy_play.note) if note]
        reported_settings = dict(trainer.algorithm.reported_settings)
        if self._optimism is not None and self._optimism.level > 0:
            reported_settings["optimism"] = task.objective.sign * self._optimism.level
        return LinearRun(
            table=table,
            visits=freeze(visits),
            interrupted=interrupted,
            greedy_returns=greedy_returns,
            note="; ".join(notes) or None,
            features=function.features,
            weights=function.weights,
            actor_weights=function.actor_weights,
            extent=extent_of(task.recent_points),
            known_start_value=self._start_value(function),
            **history_of(self._settings, trainer, reported_settings, seed),
        )

    def _start_value(self, function: LinearFunction) -> float:
        """Return the mean Q-value of the policy's action, over the starts of some episodes."""
        # Before the first episode, the first point of random play is the only start.
        starts = np.array(self._task.starts or self._task.recent_points[:1])
        actions = function.preferences(starts, self._task.objective.sign).argmax(axis=1)
        return float(function.q_values(starts)[np.arange(len(starts)), actions].mean())

    def _some_values(self) -> Floats:
        """Return the Q-values of the latest observations, or before any step, of a typical one."""
        if self._trainer.steps > 0:
            return self._trainer.learner.q
        return self._function().q_values(self._task.recent_points[0])

    def _actor_weights(self) -> Floats | None:
        refresh_q = self._trainer.algorithm.refresh_q
        if refresh_q is None:
            return None
        return refresh_q(self._trainer.learner)

    def _function(self) -> LinearFunction:
        return self._task.learned_function(self._actor_weights())

    def _slice(self, function: LinearFunction) -> tuple[ValueTable, Ints]:
        """Return the table over the last two dimensions, and its visits, which are all 0."""
        live = self._task.live
        extent = extent_of(self._task.recent_points)
        table = slice_table(
            function,
            extent,
            dims=range(extent.shape[1])[-2:],
            fixed_point=None,
            actions=live.actions,
            action_names=action_names(live.env),
            dimension_names=dimension_names(live.env),
            objective=live.objective,
            name=live.name,
        )
        return table, np.zeros(table.space.n_pairs, np.int64)

    def _checkpoint(self) -> Checkpoint:
        """Return this moment for an observer. The function is copied only if it is asked for."""
        task = self._task

        def greedy_returns(episodes: int) -> Floats:
            return task.live.greedy_play.some(task.greedy_policy(self._actor_weights()), episodes)

        return Checkpoint(
            steps=self._trainer.steps,
            episodes=self._trainer.episodes,
            table=lambda: self._slice(self._function()),
            play=greedy_returns,
        )


def _optimism_of(task: ContinuousTask, learner: TabularSettings) -> Optimism | None:
    """Return what keeps the values optimistic, unless the user has said where they start."""
    has_first_values = learner.initial_value is not None or task.earlier is not None
    if has_first_values or not task.is_greedy_with_tiles:
        return None
    assert isinstance(task.encoder, TileEncoder)
    return Optimism(task.encoder.recent_rewards, task.objective)


def _starting_point(task: ContinuousTask, learner: TabularSettings) -> StartingPoint:
    """Set the weights to the learner's first value, and return the rows' empty tables."""
    if learner.initial_value:
        task.encoder.start_at(task.objective.sign * learner.initial_value)
    n_pairs = int(task.offsets[-1])
    start = StartingPoint(
        q=np.zeros(n_pairs), visits=np.zeros(n_pairs, np.int64), informed=np.zeros(n_pairs, bool)
    )
    if task.earlier is None:
        return start
    return continuing(start, task.earlier)
