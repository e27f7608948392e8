"""Training a tabular learner: settle its defaults, run it to each checkpoint, gather a `Run`."""

import math

import numpy as np

from bellmap.core.arrays import Floats, Ints, frozen, group_argmax
from bellmap.core.model import MDP
from bellmap.core.progress import Progress
from bellmap.core.results import Run, Snapshots
from bellmap.core.table import ValueTable
from bellmap.learning.compiled import one_step
from bellmap.learning.compiled.loop import Plan
from bellmap.learning.compiled.mind import Mind
from bellmap.learning.learner import Checkpoint, Job, checkpoints
from bellmap.learning.schedules import Linear, curve_of
from bellmap.learning.session import Session
from bellmap.learning.tabular import STRATEGIES, TabularLearner
from bellmap.learning.task import ModelTask, Task

# At gamma 1, circling at no cost looks as good as arriving. So default learners first find a
# policy under a slight discount, and spend the rest of the budget on its undiscounted values.
SLIGHT_DISCOUNT = 0.999
_SHARE_DISCOUNTED = 0.9
_LONGEST_PATIENCE = 100
_SNAPSHOT_ENTRIES = 1 << 19


def train(learner: TabularLearner, job: Job) -> Run:
    world_seed = np.random.SeedSequence(job.seed, spawn_key=(0,))
    if isinstance(job.source, MDP):
        return train_on(ModelTask(job.source, world_seed, job.episode_limit), learner, job)
    from bellmap.learning.live import LiveTask

    task = LiveTask(job, world_seed)
    return task.tried_out(train_on(task, learner, job))


def train_on(task: Task, learner: TabularLearner, job: Job) -> Run:
    budget = job.episodes or job.steps or round(task.default_steps * learner.recipe.effort)
    undiscounted = task.objective.gamma == 1 and len(task.space.actions) > 1
    detour = undiscounted and learner.alpha is None and task.has_free_cycles
    session = _session(task, learner, job, budget, detour)
    moments: list[tuple[int, int, Floats, Ints]] = []
    shares = checkpoints()
    spacing = math.ceil(len(shares) * task.space.n_pairs / _SNAPSHOT_ENTRIES)
    policy, interrupted = None, False
    try:
        with Progress(f"Learning by {learner.name}") as progress:
            for index, share in enumerate(shares):
                session.run_until(round(share * budget), progress)
                if job.observe:
                    table = _table(session, policy)[0]
                    job.observe(Checkpoint(session.steps, session.episodes, table))
                elif (index + 1) % spacing == 0 and policy is None:
                    mind = session.mind
                    moments.append(
                        (session.steps, session.episodes, mind.q.copy(), mind.visits.copy())
                    )
                if detour and policy is None and share >= _SHARE_DISCOUNTED:
                    policy = _start_valuing(session)
    except KeyboardInterrupt:
        interrupted = True

    table, pairs = _table(session, policy)
    returns, lengths, epsilons = session.history()
    note = f"the policy was found at gamma {SLIGHT_DISCOUNT}, to rule out circling for ever"
    return Run(
        table,
        learner.name,
        learner.settings,
        job.seed,
        session.steps,
        session.episodes,
        frozen(task.objective.sign * returns + 0.0),
        frozen(lengths),
        frozen(epsilons),
        session.episodes_per_entry,
        frozen(session.mind.visits[pairs]),
        interrupted,
        _snapshots(table, pairs, moments),
        note=note if detour else None,
    )


def _session(task: Task, learner: TabularLearner, job: Job, budget: int, detour: bool) -> Session:
    recipe, space = learner.recipe, task.space
    gamma = SLIGHT_DISCOUNT if detour else task.objective.gamma
    alpha, patience, initial = learner.alpha, math.inf, 0.0
    if alpha is None:
        alpha = Linear(recipe.alpha, 0) if recipe.fades else recipe.alpha
        patience = recipe.patience / max(1 - gamma, 1 / _LONGEST_PATIENCE)
        initial = task.hopeful_value if recipe.optimistic else 0.0
    if learner.initial_value is not None:
        initial = task.objective.sign * learner.initial_value
    amount = getattr(learner, STRATEGIES[learner.strategy])
    mind = Mind(
        q=np.full(space.n_pairs, initial),
        visits=np.zeros(space.n_pairs, np.int64),
        first=space.pair_offsets,
        stop=task.stop,
        gamma=gamma,
        patience=patience,
        strategy=list(STRATEGIES).index(learner.strategy),
        relative=amount is None,
        dials=np.zeros(2),
        random=np.random.default_rng(np.random.SeedSequence(job.seed, spawn_key=(1,))),
    )
    share = 1 / budget / (_SHARE_DISCOUNTED if detour else 1)
    plan = Plan(
        alpha=curve_of(alpha),
        exploration=curve_of(recipe.exploration(learner.strategy) if amount is None else amount),
        share_per_step=0.0 if job.episodes else share,
        share_per_episode=share if job.episodes else 0.0,
        episode_limit=task.episode_limit,
        looks_ahead=learner.looks_ahead,
    )
    return Session(task, mind, plan, *learner.rule(task, initial))


def _start_valuing(session: Session) -> Ints:
    """Fix the greedy policy, and have the rest of the run learn its values at gamma 1."""
    mind, space = session.mind, session.task.space
    playable = np.arange(space.n_pairs) < mind.stop[space.pair_state]
    policy = group_argmax(np.where(playable, mind.q, -np.inf), space.pair_offsets)
    session.rule, session.memory = one_step.policy_q, policy
    session.mind = mind._replace(gamma=1.0, patience=math.inf)
    # The line through 0 at the end of the budget, which is where `used` passes 1.
    fading = curve_of(Linear(0.5, 0))._replace(per_budget=_SHARE_DISCOUNTED)
    session.plan = session.plan._replace(alpha=fading)
    return policy


def _table(session: Session, policy: Ints | None) -> tuple[ValueTable, Ints]:
    table, pairs = session.task.table(session.mind.q, session.mind.visits)
    return table if policy is None else table.playing(np.isin(pairs, policy)), pairs


def _snapshots(
    table: ValueTable, pairs: Ints, moments: list[tuple[int, int, Floats, Ints]]
) -> Snapshots | None:
    if not moments:
        return None
    steps, episodes, values, visits = map(np.array, zip(*moments, strict=True))
    space = table.space
    by_state = [np.bincount(space.pair_state, row[pairs], len(space.states)) for row in visits]
    values = table.objective.sign * values[:, pairs] + 0.0
    return Snapshots(steps, episodes, values, np.array(by_state, np.int64))
