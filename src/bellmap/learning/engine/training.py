"""Training a tabular learner: run it to each checkpoint, and gather a `Run`."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, group_max
from bellmap._util.errors import BellmapError
from bellmap._util.jit import restoring_compiled_draws
from bellmap._util.progress import Progress
from bellmap.learning.approximation import FiniteApproximation
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.divergence import DivergenceWatch
from bellmap.learning.engine.history import history_of
from bellmap.learning.engine.preparation import prepare_trainer
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.snapshots import TableCopy, padded, snapshot_spacing, snapshots_of
from bellmap.learning.engine.start import earlier_steps, starting_point
from bellmap.learning.engine.step_size import fit_step_size
from bellmap.learning.engine.task import ModelTask, Task, in_users_sign
from bellmap.learning.learner import Checkpoint, Job, checkpoint_shares, observed_counts
from bellmap.learning.settings import TabularSettings
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.learning.engine.continuous_training import ContinuousTraining
    from bellmap.sources.gym.environment import Env


@restoring_compiled_draws()
def train(learner: TabularSettings, job: Job) -> Run:
    """Carry out a job on its model, or live with a closing trial of greedy play.

    Ctrl-C ends the run early, and what was learned is returned.
    """
    users_seed = job.seed
    steps_before = earlier_steps(job.start_from)
    if steps_before > 0:
        # Going on with the same seed must not replay the same draws.
        mixed_seed = np.random.SeedSequence([users_seed, steps_before]).generate_state(1)[0]
        job = dataclasses.replace(job, seed=int(mixed_seed))

    training = _training_of(learner, job)
    try:
        with Progress(f"Learning by {learner.name}", quiet=bool(job.observe)) as progress:
            training.run(progress)
    except KeyboardInterrupt:
        if not training.has_seen_a_state:
            raise
        return training.result(users_seed, interrupted=True)
    return training.result(users_seed, interrupted=False)


def _training_of(learner: TabularSettings, job: Job) -> "_Training | ContinuousTraining":
    """Return the run before its first step."""
    if isinstance(job.source, MDP):
        return _Training(learner, ModelTask(job.source, job), job)

    # These load Gymnasium.
    from bellmap.learning.engine.continuous import ContinuousTask, continuous_features
    from bellmap.learning.engine.continuous_training import ContinuousTraining
    from bellmap.learning.engine.live import LiveTask

    feature_set = continuous_features(learner, job)
    if feature_set is None:
        return _Training(learner, LiveTask(job), job)
    return ContinuousTraining(learner, ContinuousTask(job, learner, feature_set), job)


class _Training:
    """One run, from checkpoint to checkpoint."""

    def __init__(self, learner: TabularSettings, task: Task, job: Job) -> None:
        start = starting_point(task, job.start_from, learner.initial_value)
        self._approximation = _approximation_of(learner, task, start.q)
        task.approximation = self._approximation
        settings = RunSettings(learner, task, job, start)
        self._settings = settings
        self._task = task
        self._watch = None
        if self._approximation is not None:
            self._watch = DivergenceWatch(settings, self._approximation, task.scope()[0].name)
        self._trainer = prepare_trainer(settings)
        # They are kept here, since a run at gamma 1 changes its algorithm near the end.
        self._algorithm_settings = self._trainer.algorithm.reported_settings
        self._copies: list[TableCopy] = []
        self._fixed_policy: Floats | None = None
        """Once `undiscounted.fix_policy` has been called: 1 for each pair played, else 0."""

    @property
    def has_seen_a_state(self) -> bool:
        """Whether there is anything to make a table of."""
        return self._task.states_in_use > 0

    def run(self, progress: Progress) -> None:
        """Spend the budget. If the job has no observer, keep a copy at each checkpoint."""
        trainer = self._trainer
        job = self._settings.job
        budget = self._settings.budget
        shares = checkpoint_shares().tolist()
        self._schedule_events()

        def run_until(share: float) -> None:
            trainer.run_until(round(share * budget), progress, job.cancel)

        for number, share in enumerate(shares, start=1):
            is_policy_fixed = self._fixed_policy is not None
            if not is_policy_fixed:
                fit_step_size(trainer, self._settings)
            is_discounted = self._settings.fades_discount and not is_policy_fixed
            if is_discounted:
                undiscounted.run_discounted(trainer, share, run_until)
            else:
                run_until(share)
            self._check_divergence(is_last=share == 1)

            spacing = snapshot_spacing(len(shares), self._task.pairs_in_use)
            if not job.observe and number % spacing == 0:
                self._copies.append(self._copy_tables())

            if is_discounted and share >= undiscounted.DISCOUNTED_SHARE:
                self._fixed_policy = undiscounted.fix_policy(trainer, self._refresh_q())

    def _schedule_events(self) -> None:
        """Have the trainer pause for the job's observer, and for each change of the world."""
        job = self._settings.job
        budget = self._settings.budget
        if job.observe:
            for count in observed_counts(job, budget):
                self._trainer.call_at(count, partial(self._show_to, job.observe))
        models = [*(model for _, model in job.earlier_models), job.source]
        for (count, _), next_model in zip(job.earlier_models, models[1:], strict=True):
            if count >= budget:
                raise BellmapError(
                    f"the world would change at {count:,}, but the budget is only {budget:,}"
                )
            self._trainer.call_at(count, partial(self._change_world, next_model))

    def _show_to(self, observe: Callable[[Checkpoint], None]) -> None:
        self._check_divergence(is_last=False)
        observe(self._checkpoint())

    def _change_world(self, model: "MDP | Env") -> None:
        assert isinstance(self._task, ModelTask)
        assert isinstance(model, MDP)
        self._task.play_on(model)
        self._trainer.forget_types()

    def result(self, seed: int, interrupted: bool) -> Run:
        """Return the run as it stands. A live one that has finished tries its greedy policy."""
        if interrupted:
            self._check_divergence(is_last=True)
        table, pairs = self._table()
        run = Run(
            table,
            visits=freeze(self._trainer.learner.visits[pairs]),
            interrupted=interrupted,
            snapshots=snapshots_of(self._copies, table, pairs, self._task.pairs_in_use),
            note=undiscounted.NOTE if self._settings.fades_discount else None,
            **self._weights(),
            **history_of(self._settings, self._trainer, self._algorithm_settings, seed),
        )
        return self._task.with_greedy_trial(run)

    def _weights(self) -> dict[str, Any]:
        """Return the fields of `Run` that hold the weights of features, if there are any."""
        approximation = self._approximation
        if approximation is None:
            return {}
        weights = in_users_sign(approximation.weights, self._task.objective)
        fields = {"weights": freeze(approximation.by_feature(weights))}
        actor_weights = self._refresh_algorithm()
        if actor_weights is not None:
            fields["actor_weights"] = freeze(approximation.by_feature(actor_weights.copy()))
        return fields

    def _check_divergence(self, is_last: bool) -> None:
        """With features, raise an error if the values have grown far too large."""
        if self._watch is None or self._approximation is None:
            return
        trainer = self._trainer
        if trainer.steps > 0:
            # Features may give any value at all to a pair that they were never fitted to.
            values = self._approximation.values_of(np.flatnonzero(trainer.learner.visits > 0))
        else:
            values = self._approximation.pair_values(self._approximation.weights)
        self._watch.check(trainer.steps, values, is_last)

    def _refresh_q(self) -> Floats | None:
        """Bring Q up to date, and return what the policy is greedy in, if that is not Q."""
        preferences = self._refresh_algorithm()
        approximation = self._approximation
        if approximation is None:
            return preferences
        self._trainer.learner.q[:] = approximation.pair_values(approximation.weights)
        if preferences is None:
            return None
        return approximation.pair_values(preferences)

    def _refresh_algorithm(self) -> Floats | None:
        """Return the result of the algorithm's own `refresh_q`, or else any fixed policy."""
        refresh_q = self._trainer.algorithm.refresh_q
        if refresh_q is None:
            return self._fixed_policy
        return refresh_q(self._trainer.learner)

    def _table(self) -> tuple[ValueTable, Ints]:
        """Return what has been learned, and the loop's number for each pair of that table."""
        preferences = self._refresh_q()
        learner = self._trainer.learner
        n_pairs = self._task.pairs_in_use
        informed = (learner.visits[:n_pairs] > 0) | self._settings.start.informed[:n_pairs]
        has_estimate = self._trainer.algorithm.has_estimate
        if has_estimate is not None:
            informed &= has_estimate()[:n_pairs]
        table, pairs = self._task.greedy_table(learner.q, informed)
        if preferences is not None:
            preferences = padded(preferences, n_pairs)[pairs]
            table = table.preferring(preferences)
            if self._approximation is not None:
                table = _with_softmax_policy(table, preferences)
        if table.objective.average:
            gain = np.full(len(table.V), table.objective.sign * learner.rates.gain)
            table = dataclasses.replace(table, gain=freeze(gain))
        return table, pairs

    def _checkpoint(self) -> Checkpoint:
        """Return this moment for an observer. The table is built only if it is asked for."""
        trainer = self._trainer

        def table_and_visits() -> tuple[ValueTable, Ints]:
            table, pairs = self._table()
            return table, trainer.learner.visits[pairs]

        def greedy_returns(episodes: int) -> Floats:
            table, _ = self._table()
            return self._task.greedy_returns(table, episodes)

        return Checkpoint(trainer.steps, trainer.episodes, table_and_visits, greedy_returns)

    def _copy_tables(self) -> TableCopy:
        """Return a copy of the learner's tables as they stand."""
        trainer = self._trainer
        n_pairs = self._task.pairs_in_use
        preferences = self._refresh_q()
        return TableCopy(
            steps=trainer.steps,
            episodes=trainer.episodes,
            q=trainer.learner.q[:n_pairs].copy(),
            visits=trainer.learner.visits[:n_pairs].copy(),
            preferences=None if preferences is None else preferences[:n_pairs].copy(),
        )


def _approximation_of(
    learner: TabularSettings, task: Task, first_q: Floats
) -> FiniteApproximation | None:
    """Return the learner's features, if any, with weights that are fitted to the first Q-values."""
    if learner.feature_set is None:
        return None
    scope, pairs = task.scope()
    approximation = FiniteApproximation.of(
        learner.feature_set, scope.space, task.offsets, pairs, learner.values_states
    )
    if first_q.any():
        approximation.fit(first_q)
    return approximation


def _with_softmax_policy(table: ValueTable, preferences: Floats) -> ValueTable:
    """Return the table with an actor's own policy, and V as the mean of Q under it.

    Where features cannot tell states apart, the best policy may be random, and the likeliest action
    alone may never finish (Sutton and Barto, example 13.1).
    """
    space = table.space
    best = group_max(preferences, space.pair_offsets)
    odds = np.exp(preferences - best[space.pair_state])
    n_states = len(space.states)
    probabilities = odds / np.bincount(space.pair_state, odds, n_states)[space.pair_state]
    values = np.bincount(space.pair_state, probabilities * table.pair_values, n_states)
    return dataclasses.replace(table, weights=freeze(probabilities), V=freeze(values.astype(float)))
