"""DQN's loop."""

import contextlib
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints, frozen
from bellmap._util.progress import Progress
from bellmap.deep.best_network import BestNetwork
from bellmap.deep.feature_env import FeatureEnv
from bellmap.deep.networks import QNetworks, one_thread
from bellmap.deep.replay_buffer import ReplayBuffer
from bellmap.deep.settings import DQNSettings
from bellmap.deep.values import extent_of, signed, table_of
from bellmap.learning.learner import Checkpoint, Job, Setting, checkpoints
from bellmap.learning.schedules import Linear, curve_of, level
from bellmap.learning.streams import Stream
from bellmap.results.network import Network, NetworkRun
from bellmap.results.run import Run, Snapshots

DEFAULT_STEPS = 100_000
_ALPHA = Linear(2e-3, 1e-4)
_LAST_EPSILON, _SHARE_EXPLORING = 0.05, 0.1
# Gradient steps come in bursts, so that acting can use a plain copy of the network between them.
_BURST = 8
_MOST_JUDGEMENTS, _STEPS_PER_JUDGEMENT, _EPISODES_PER_JUDGEMENT = 40, 2500, 100
_SNAPSHOT_PAIRS = 12_000


def train(settings: DQNSettings, job: Job) -> Run:
    """Play, store and replay until the budget is spent or Ctrl-C is pressed."""
    training = _NetworkTraining(settings, job)
    interrupted = True
    with (
        one_thread(),
        contextlib.suppress(KeyboardInterrupt),
        Progress("Learning by dqn", quiet=bool(job.observe)) as progress,
    ):
        training.run(progress)
        interrupted = False
    return training.result(interrupted)


class _NetworkTraining:
    def __init__(self, settings: DQNSettings, job: Job) -> None:
        self.settings, self.job, self.source = settings, job, FeatureEnv(job)
        self.budget = job.episodes or job.steps or DEFAULT_STEPS
        source, capacity = self.source, min(settings.buffer, job.steps or settings.buffer)
        self.random = Stream.LEARNER.generator(job.seed)
        self.buffer = ReplayBuffer(capacity, source.point_size, len(source.actions))
        self.networks = QNetworks(settings, source.n_inputs, len(source.actions), self.random)
        self.network, self.selection = self.networks.network(), BestNetwork(source)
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
        source, settings = self.source, self.settings
        burst_every = _BURST * settings.train_every
        self._look(progress)
        while self.spent < self.budget:
            observation, legal = source.reset()
            point, earned, length, last = source.point(observation), 0.0, 0, False
            while not last and self.spent < self.budget:
                epsilon = self._epsilon()
                if self.random.random() < epsilon:
                    action = int(
                        self.random.choice(
                            len(source.moves) if legal is None else np.flatnonzero(legal)
                        )
                    )
                else:
                    action = source.greedy_action(self.network, point, legal)
                source.note(observation, legal, action, starts=length == 0)

                observation, legal, reward, terminated, truncated = source.step(action)
                self.steps, length, earned = self.steps + 1, length + 1, earned + reward
                last = terminated or truncated or length >= source.episode_limit
                next_point = point if terminated else source.point(observation)
                self.buffer.add(point, action, reward, next_point, legal, terminated, last)
                point = next_point
                if last:
                    self.history.append((earned, length, epsilon))

                if self.steps >= settings.warmup and self.steps % burst_every == 0:
                    self._learn()
                if self.steps % settings.target_every == 0:
                    self.networks.copy_to_target()
                self._look(progress)

    def _epsilon(self) -> float:
        used = self.spent / self.budget
        if self.settings.epsilon is None:
            return max(_LAST_EPSILON, 1 - used / _SHARE_EXPLORING)
        return level(curve_of(self.settings.epsilon), len(self.history), used)

    def _learn(self) -> None:
        source, settings, networks = self.source, self.settings, self.networks
        if self.gradient_steps == 0:
            networks.reward_unit = (
                source.model.dynamics.largest_reward if source.model else self.buffer.largest_reward
            ) or 1.0
            if source.states is None:
                spread = self.buffer.points.std(axis=0)
                networks.centre, networks.spread = (
                    self.buffer.points.mean(axis=0),
                    np.where(spread > 1e-6, spread, 1),
                )
        batch = self.buffer.sample(
            _BURST * settings.batch, settings.n, source.objective.gamma, self.random
        )
        batch = batch._replace(
            point=source.inputs(batch.point), next_point=source.inputs(batch.next_point)
        )
        alpha = _ALPHA if settings.alpha is None else settings.alpha
        networks.learn(batch, level(curve_of(alpha), len(self.history), self.spent / self.budget))
        self.network, self.gradient_steps = networks.network(), self.gradient_steps + _BURST

    def _look(self, progress: Progress) -> None:
        """Try the network, and report to whoever watches, when either is due."""
        while self._judgements and self.spent >= self._judgements[0]:
            del self._judgements[0]
            if self.gradient_steps or not self._judgements:
                self.selection.consider(self.network, self.steps)
            progress.update(self.spent / self.budget, f"{self.steps:,} steps")
        while self._checkpoints and self.spent >= self._checkpoints[0]:
            del self._checkpoints[0]
            if self.job.cancel and self.job.cancel.is_set():
                raise KeyboardInterrupt
            self._checkpoint(self.network)

    def _checkpoint(self, network: Network) -> None:
        source, selection = self.source, self.selection
        if self.job.observe:
            self.job.observe(
                Checkpoint(
                    self.steps,
                    len(self.history),
                    lambda: table_of(source, self.buffer, network),
                    lambda count: source.greedy_play.some(selection.acting(network), count),
                )
            )
        elif source.model and source.model.space.n_pairs <= _SNAPSHOT_PAIRS:
            table, visits = table_of(source, self.buffer, network)
            by_state = table.space.visits_by_state(visits)
            self.moments.append((self.steps, len(self.history), table.pair_values, by_state))

    def _settings_used(self) -> dict[str, Setting]:
        falling = (
            f"1 falling to {_LAST_EPSILON} at a rate of 1 in {_SHARE_EXPLORING:.0%} of the budget"
        )
        own = {name: self.settings.settings[name] for name in self.settings.given}
        limit = {"episode_limit": self.source.episode_limit}
        return {"alpha": str(_ALPHA), "epsilon": falling} | own | limit

    def result(self, interrupted: bool) -> Run:
        source, selection = self.source, self.selection
        network, at = (
            (selection.best, selection.best_at) if selection.best else (self.network, self.steps)
        )
        table, visits = table_of(source, self.buffer, network)
        returns, lengths, epsilons = np.array(self.history).reshape(-1, 3).T.copy()
        greedy = (
            None
            if interrupted or source.model
            else source.greedy_play.final(selection.acting(network), 10 * self.steps)
        )
        note = f"the best policy by periodic greedy play on its own seeds, from step {at:,}"
        if greedy is not None and source.greedy_play.note:
            note += f"; {source.greedy_play.note}"
        fields: dict[str, Any] = {
            "table": table,
            "learner": self.settings.name,
            "settings": self._settings_used(),
            "given": self.settings.given,
            "seed": self.job.seed,
            "steps": self.steps,
            "episodes": len(self.history),
            "episode_returns": frozen(source.objective.sign * returns),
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
        if source.states is not None:
            return Run(**fields)
        return NetworkRun(**fields, network=signed(source, network), extent=extent_of(self.buffer))
