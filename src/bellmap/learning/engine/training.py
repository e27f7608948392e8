"""Training a tabular learner: settle its defaults, run it to each checkpoint, gather a `Run`."""

import math

import numpy as np

from bellmap._util.arrays import Floats, Ints, frozen
from bellmap._util.progress import Progress
from bellmap.learning.defaults import Defaults
from bellmap.learning.engine import undiscounted
from bellmap.learning.engine.loop import Plan
from bellmap.learning.engine.settings import STRATEGIES, TabularSettings
from bellmap.learning.engine.task import ModelTask, Task
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.learner import Checkpoint, Job, checkpoints
from bellmap.learning.rules.learner_state import LearnerState
from bellmap.learning.schedules import Linear, curve_of
from bellmap.learning.streams import Stream
from bellmap.model.mdp import MDP
from bellmap.results.run import Run, Snapshots
from bellmap.results.value_table import ValueTable

_SNAPSHOT_ENTRIES = 1 << 19


def train(learner: TabularSettings, job: Job) -> Run:
    """Carry out a job on its model, or live with a closing trial of greedy play."""
    if isinstance(job.source, MDP):
        return train_on(ModelTask(job.source, job.seed, job.episode_limit), learner, job)
    from bellmap.learning.engine.live import LiveTask

    task = LiveTask(job)
    return task.tried_out(train_on(task, learner, job))


def train_on(task: Task, learner: TabularSettings, job: Job) -> Run:
    """Run the loop from each checkpoint to the next, and gather the result."""
    defaults, detour = learner.defaults, False
    if task.objective.gamma == 1 and len(task.space.actions) > 1 and learner.alpha is None:
        detour = task.has_free_cycles
        defaults = defaults.undiscounted(detour) if isinstance(task, ModelTask) else defaults
    budget = job.episodes or job.steps or round(task.default_steps * defaults.effort)
    trainer = _trainer(task, learner, defaults, job, budget, detour)
    moments: list[tuple[int, int, Floats, Ints]] = []
    shares = checkpoints()
    spacing = math.ceil(len(shares) * task.space.n_pairs / _SNAPSHOT_ENTRIES)
    policy, interrupted = None, False
    try:
        with Progress(f"Learning by {learner.name}", quiet=bool(job.observe)) as progress:
            for index, share in enumerate(shares):
                if detour and policy is None:
                    undiscounted.fade_discount(trainer, share)
                trainer.run_until(round(share * budget), progress, job.cancel)
                if job.observe:
                    job.observe(_checkpoint(trainer, policy))
                elif (index + 1) % spacing == 0 and policy is None:
                    state = trainer.state
                    moments.append(
                        (trainer.steps, trainer.episodes, state.q.copy(), state.visits.copy())
                    )
                if detour and policy is None and share >= undiscounted.SHARE_DISCOUNTED:
                    policy = undiscounted.start_valuing(trainer)
    except KeyboardInterrupt:
        interrupted = True

    table, pairs = _table(trainer, policy)
    returns, lengths, epsilons = trainer.history()
    return Run(
        table,
        learner.name,
        learner.settings,
        job.seed,
        trainer.steps,
        trainer.episodes,
        frozen(task.objective.sign * returns + 0.0),
        frozen(lengths),
        frozen(epsilons),
        trainer.episodes_per_entry,
        frozen(trainer.state.visits[pairs]),
        interrupted,
        _snapshots(table, pairs, moments),
        note=undiscounted.NOTE if detour else None,
    )


def _trainer(
    task: Task, learner: TabularSettings, defaults: Defaults, job: Job, budget: int, detour: bool
) -> Trainer:
    space, gamma = task.space, task.objective.gamma
    alpha, step_size_horizon, initial = learner.alpha, math.inf, 0.0
    if alpha is None:
        alpha = Linear(1, 0) if defaults.fades else 1.0
        step_size_horizon = defaults.step_size_horizon * task.span
        initial = task.optimistic_value if defaults.optimistic else 0.0
    if learner.initial_value is not None:
        initial = task.objective.sign * learner.initial_value
    amount = getattr(learner, STRATEGIES[learner.strategy])
    state = LearnerState(
        q=np.full(space.n_pairs, initial),
        visits=np.zeros(space.n_pairs, np.int64),
        offsets=space.pair_offsets,
        legal=task.legal,
        gamma=gamma,
        step_size_horizon=step_size_horizon,
        strategy=list(STRATEGIES).index(learner.strategy),
        relative=amount is None,
        rates=np.zeros(2),
        random=Stream.LEARNER.generator(job.seed),
    )
    share = 1 / budget / (undiscounted.SHARE_DISCOUNTED if detour else 1)
    plan = Plan(
        alpha=curve_of(alpha),
        exploration=curve_of(defaults.exploration(learner.strategy) if amount is None else amount),
        share_per_step=0.0 if job.episodes else share,
        share_per_episode=share if job.episodes else 0.0,
        episode_limit=task.episode_limit,
        looks_ahead=learner.looks_ahead,
    )
    return Trainer(task, state, plan, *learner.rule(task, initial))


def _table(trainer: Trainer, policy: Ints | None) -> tuple[ValueTable, Ints]:
    table, pairs = trainer.task.table(trainer.state.q, trainer.state.visits)
    return table if policy is None else table.preferring(
        np.isin(pairs, policy).astype(np.float64)
    ), pairs


def _checkpoint(trainer: Trainer, policy: Ints | None) -> Checkpoint:
    def table() -> ValueTable:
        return _table(trainer, policy)[0]

    return Checkpoint(
        trainer.steps, trainer.episodes, table, lambda count: trainer.task.play(table(), count)
    )


def _snapshots(
    table: ValueTable, pairs: Ints, moments: list[tuple[int, int, Floats, Ints]]
) -> Snapshots | None:
    if not moments:
        return None
    steps, episodes, values, visits = map(np.array, zip(*moments, strict=True))
    space = table.space
    by_state = [space.visits_by_state(row[pairs]) for row in visits]
    values = table.objective.sign * values[:, pairs] + 0.0
    return Snapshots(steps, episodes, values, np.array(by_state, np.int64))
