"""DQN's loop."""

import contextlib
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints, frozen
from bellmap._util.progress import Progress
from bellmap.deep.best_network import Judge, greedy_action
from bellmap.deep.dqn import DQN
from bellmap.deep.feature_env import World
from bellmap.deep.networks import Brain, one_thread
from bellmap.deep.replay_buffer import Replay
from bellmap.deep.values import extent_of, signed, table_of
from bellmap.learning.learner import Checkpoint, Job, checkpoints
from bellmap.learning.schedules import Linear, curve_of, level
from bellmap.results.network import Network, NetworkRun
from bellmap.results.solution import Run, Snapshots
from bellmap.sources.gym import environment

DEFAULT_STEPS = 100_000
_ALPHA = Linear(2e-3, 1e-4)
_LAST_EPSILON, _SHARE_EXPLORING = 0.05, 0.1
# Gradient steps come in bursts, so that acting can use a plain copy of the network between them.
_BURST = 8
_MOST_JUDGEMENTS, _STEPS_PER_JUDGEMENT, _EPISODES_PER_JUDGEMENT = 40, 2500, 100
_SNAPSHOT_PAIRS = 12_000


def train(settings: DQN, job: Job) -> Run:
    training = _Training(settings, job)
    interrupted = True
    with (
        one_thread(),
        contextlib.suppress(KeyboardInterrupt),
        Progress("Learning by dqn", quiet=bool(job.observe)) as progress,
    ):
        training.run(progress)
        interrupted = False
    return training.result(interrupted)


class _Training:
    def __init__(self, settings: DQN, job: Job) -> None:
        self.settings, self.job, self.world = settings, job, World(job)
        self.budget = job.episodes or job.steps or DEFAULT_STEPS
        world, capacity = self.world, min(settings.buffer, job.steps or settings.buffer)
        self.random = np.random.default_rng(np.random.SeedSequence(job.seed, spawn_key=(1,)))
        self.replay = Replay(capacity, world.point_size, len(world.actions))
        self.brain = Brain(settings, world.n_inputs, len(world.actions), self.random)
        self.network, self.judge = self.brain.network(), Judge(world, job.seed)
        self.steps, self.gradient_steps = 0, 0
        self.history: list[tuple[float, int, float]] = []
        self.moments: list[tuple[int, int, Any, Ints]] = []
        self._checkpoints = np.round(checkpoints() * self.budget).tolist()
        spacing = _EPISODES_PER_JUDGEMENT if job.episodes else _STEPS_PER_JUDGEMENT
        judgements = min(max(self.budget // spacing, 4), _MOST_JUDGEMENTS)
        self._judgements = np.unique(
            np.ceil(np.linspace(0, self.budget, judgements + 1)[1:])
        ).tolist()

    @property
    def spent(self) -> int:
        return len(self.history) if self.job.episodes else self.steps

    def run(self, progress: Progress) -> None:
        world, settings = self.world, self.settings
        seed: int | None = int(
            np.random.SeedSequence(self.job.seed, spawn_key=(0,)).generate_state(1)[0]
        )
        burst_every = _BURST * settings.train_every
        self._look(progress)
        while self.spent < self.budget:
            observation, info = world.env.reset(seed=seed)
            point, legal = world.point(observation), world.legal(info)
            seed, earned, length, last = None, 0.0, 0, False
            while not last and self.spent < self.budget:
                epsilon = self._epsilon()
                if self.random.random() < epsilon:
                    action = int(self.random.choice(np.flatnonzero(legal)))
                else:
                    action = greedy_action(world, self.network, point, legal)
                world.note(observation, legal, action, starts=length == 0)

                observation, paid, terminated, truncated, info = world.env.step(world.moves[action])
                reward = world.sign * environment.checked_reward(paid)
                self.steps, length, earned = self.steps + 1, length + 1, earned + reward
                last = terminated or truncated or length >= world.episode_limit
                next_point = point if terminated else world.point(observation)
                legal = world.legal(info, last)
                self.replay.add(point, action, reward, next_point, legal, terminated, last)
                point = next_point
                if last:
                    self.history.append((earned, length, epsilon))

                if self.steps >= settings.warmup and self.steps % burst_every == 0:
                    self._learn()
                if self.steps % settings.target_every == 0:
                    self.brain.copy_to_target()
                self._look(progress)

    def _epsilon(self) -> float:
        used = self.spent / self.budget
        if self.settings.epsilon is None:
            return max(_LAST_EPSILON, 1 - used / _SHARE_EXPLORING)
        return level(curve_of(self.settings.epsilon), len(self.history), used)

    def _learn(self) -> None:
        world, settings, brain = self.world, self.settings, self.brain
        if self.gradient_steps == 0:
            brain.reward_unit = (
                world.model.dynamics.largest_reward if world.model else self.replay.largest_reward
            ) or 1.0
            if world.states is None:
                spread = self.replay.points.std(axis=0)
                brain.centre, brain.spread = (
                    self.replay.points.mean(axis=0),
                    np.where(spread > 1e-6, spread, 1),
                )
        batch = self.replay.sample(
            _BURST * settings.batch, settings.n, world.objective.gamma, self.random
        )
        batch = batch._replace(
            point=world.inputs(batch.point), next_point=world.inputs(batch.next_point)
        )
        alpha = _ALPHA if settings.alpha is None else settings.alpha
        brain.learn(batch, level(curve_of(alpha), len(self.history), self.spent / self.budget))
        self.network, self.gradient_steps = brain.network(), self.gradient_steps + _BURST

    def _look(self, progress: Progress) -> None:
        """Judge the network, and report to whoever watches, when either is due."""
        while self._judgements and self.spent >= self._judgements[0]:
            del self._judgements[0]
            if self.gradient_steps or not self._judgements:
                self.judge.consider(self.network, self.steps)
            progress.update(self.spent / self.budget, f"{self.steps:,} steps")
        while self._checkpoints and self.spent >= self._checkpoints[0]:
            del self._checkpoints[0]
            if self.job.cancel and self.job.cancel.is_set():
                raise KeyboardInterrupt
            self._checkpoint(self.network)

    def _checkpoint(self, network: Network) -> None:
        world, judge = self.world, self.judge
        if self.job.observe:
            self.job.observe(
                Checkpoint(
                    self.steps,
                    len(self.history),
                    lambda: table_of(world, self.replay, network)[0],
                    lambda count: judge.trials.some(judge.acting(network), count),
                )
            )
        elif world.model and world.model.space.n_pairs <= _SNAPSHOT_PAIRS:
            table, visits = table_of(world, self.replay, network)
            by_state = table.space.visits_by_state(visits)
            self.moments.append((self.steps, len(self.history), table.pair_values, by_state))

    def result(self, interrupted: bool) -> Run:
        world, judge = self.world, self.judge
        network, at = (judge.best, judge.best_at) if judge.best else (self.network, self.steps)
        table, visits = table_of(world, self.replay, network)
        returns, lengths, epsilons = np.array(self.history).reshape(-1, 3).T.copy()
        greedy = (
            None
            if interrupted or world.model
            else judge.trials.final(judge.acting(network), 10 * self.steps)
        )
        note = f"the best policy by periodic greedy play on its own seeds, from step {at:,}"
        if greedy is not None and judge.trials.note:
            note += f"; {judge.trials.note}"
        fields: dict[str, Any] = {
            "table": table,
            "learner": self.settings.name,
            "settings": self.settings.settings,
            "seed": self.job.seed,
            "steps": self.steps,
            "episodes": len(self.history),
            "episode_returns": frozen(world.objective.sign * returns),
            "episode_lengths": frozen(lengths),
            "epsilons": frozen(epsilons),
            "episodes_per_entry": 1,
            "visits": frozen(visits),
            "interrupted": interrupted,
            "snapshots": Snapshots(*map(np.array, zip(*self.moments, strict=True)))
            if self.moments
            else None,
            "greedy_returns": greedy,
            "note": note,
        }
        if world.states is not None:
            return Run(**fields)
        return NetworkRun(**fields, network=signed(world, network), extent=extent_of(self.replay))
