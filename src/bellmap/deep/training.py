"""Train a deep Q-network (Mnih et al., 2015), and gather the result.

    until the budget is spent:
        choose an action, epsilon-greedily in the network's Q-values
        take it, and store the transition in the replay buffer
        now and then, once the warm-up is over, take gradient steps on samples from the buffer
        every `target_every` steps, copy the online network to the target network
        now and then, evaluate the greedy policy, and keep the network if it is the best so far
    return the best network

Actions are chosen by a NumPy copy of the online network, which is quicker than PyTorch on a single
observation. Gradient steps are taken several at a time, so that the copy is seldom renewed.
"""

import contextlib
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.progress import Progress
from bellmap.deep.best_network import BestNetwork, greedy_policy
from bellmap.deep.feature_env import FeatureEnv
from bellmap.deep.networks import QNetworks, training_mode
from bellmap.deep.replay_buffer import ReplayBuffer
from bellmap.deep.settings import DQNSettings
from bellmap.deep.values import table_of, with_user_sign
from bellmap.learning.learner import Checkpoint, Job, Setting, observed_counts
from bellmap.learning.schedules import Linear, curve_of, value_at
from bellmap.learning.streams import Stream
from bellmap.results.continuous import extent_of
from bellmap.results.network import Network, NetworkRun
from bellmap.results.run import Run, Snapshots

# The next four are defaults. "DQN" in docs/benchmarks.md has their results on CartPole and Acrobot.
DEFAULT_STEPS = 100_000
_DEFAULT_ALPHA = Linear(2e-3, 1e-4)
# The default epsilon starts at 1, and falls until it reaches this.
_FINAL_EPSILON = 0.05
# It falls at the rate that would take it to 0 in this share of the budget.
_EPSILON_DECAY_SHARE = 0.1

# The constants below are round figures, chosen by judgement.

# More gradient steps at a time save on sampling and on copies, but the actions follow an older Q.
_GRADIENT_STEPS_PER_UPDATE = 8
# The greedy policy is evaluated about this often, in the unit of the budget. More evaluations are
# likelier to catch a good network, but each takes thousands of steps.
_STEPS_PER_EVALUATION = 2500
_EPISODES_PER_EVALUATION = 100
# Even a short run has a few networks to choose from, and a long one has a bounded cost.
_MIN_EVALUATIONS = 4
_MAX_EVALUATIONS = 40
# The closing trial is sized as for a tabular run of this many times the steps. A step of DQN is far
# slower than a tabular one, so a longer trial is still a small part of the run.
_FINAL_TRIAL_FACTOR = 10
# Snapshots of a model's table are kept up to this many pairs, which is about 4 MB of Q-values.
_MAX_SNAPSHOT_PAIRS = 12_000
# An input with a smaller standard deviation counts as constant, and is not scaled up.
_MIN_INPUT_STD = 1e-6


class EpisodeSummary(NamedTuple):
    """A finished episode: its undiscounted return, its number of steps, and its last epsilon."""

    total_reward: float
    length: int
    epsilon: float


class TableSnapshot(NamedTuple):
    """The table at one moment of training, which becomes one row of `Snapshots`."""

    steps: int
    episodes: int
    pair_values: Floats
    state_visits: Ints


def train(settings: DQNSettings, job: Job) -> Run:
    """Train until the budget is spent or Ctrl-C is pressed, and return what was learned."""
    training = _NetworkTraining(settings, job)
    interrupted = True
    with (
        training_mode(),
        contextlib.suppress(KeyboardInterrupt),
        Progress("Learning by dqn", quiet=bool(job.observe)) as progress,
    ):
        training.run(progress)
        interrupted = False
    return training.result(interrupted)


class _NetworkTraining:
    """The state of one run. Its budget is in episodes if the job gives those, or else in steps."""

    def __init__(self, settings: DQNSettings, job: Job) -> None:
        self.settings = settings
        self.job = job
        self.budget = job.episodes or job.steps or DEFAULT_STEPS
        self.env = FeatureEnv(job)
        self.random = Stream.LEARNER.generator(job.seed)

        n_actions = len(self.env.actions)
        capacity = min(settings.buffer, job.steps) if job.steps else settings.buffer
        self.buffer = ReplayBuffer(capacity, self.env.point_size, n_actions)
        self.networks = QNetworks(settings, self.env.n_inputs, n_actions, self.random)
        self.acting_network = self.networks.export()
        self.best = BestNetwork(self.env)

        self.steps = 0
        self.has_learned = False
        self.episodes: list[EpisodeSummary] = []
        self.snapshots: list[TableSnapshot] = []
        # These list the amounts of spent budget at which something is still due, soonest first.
        self._pending_evaluations = _evaluation_times(self.budget, bool(job.episodes))
        self._pending_checkpoints = observed_counts(job, self.budget)

    @property
    def spent(self) -> int:
        """How much of the budget is used, in the budget's unit."""
        return len(self.episodes) if self.job.episodes else self.steps

    def run(self, progress: Progress) -> None:
        """Play episodes until the budget is spent."""
        self._evaluate_and_report(progress)
        while self.spent < self.budget:
            self._play_episode(progress)

    def _play_episode(self, progress: Progress) -> None:
        """Play and learn until the episode ends or the budget is spent."""
        env = self.env
        settings = self.settings
        steps_per_update = _GRADIENT_STEPS_PER_UPDATE * settings.train_every

        observation, legal = env.reset()
        point = env.encode(observation)
        total_reward = 0.0
        length = 0
        is_over = False
        while not is_over and self.spent < self.budget:
            epsilon = self._epsilon()
            if self.random.random() < epsilon:
                action = self._random_action(legal)
            else:
                action = env.greedy_action(self.acting_network, point, legal)
            env.count_visit(observation, legal, action, is_start=length == 0)

            observation, legal, reward, terminated, truncated = env.step(action)
            self.steps += 1
            length += 1
            total_reward += reward
            is_over = terminated or truncated or length >= env.episode_limit

            # A terminal observation is never valued, and it may even lie outside the space.
            next_point = point if terminated else env.encode(observation)
            self.buffer.add(point, action, reward, next_point, legal, terminated, is_over)
            point = next_point
            if is_over:
                self.episodes.append(EpisodeSummary(total_reward, length, epsilon))

            if self.steps >= settings.warmup and self.steps % steps_per_update == 0:
                self._update_network()
            if self.steps % settings.target_every == 0:
                self.networks.copy_to_target()
            self._evaluate_and_report(progress)

    def _epsilon(self) -> float:
        share_spent = self.spent / self.budget
        if self.settings.epsilon is None:
            return max(_FINAL_EPSILON, 1 - share_spent / _EPSILON_DECAY_SHARE)
        return value_at(curve_of(self.settings.epsilon), len(self.episodes), share_spent)

    def _learning_rate(self) -> float:
        alpha = _DEFAULT_ALPHA if self.settings.alpha is None else self.settings.alpha
        return value_at(curve_of(alpha), len(self.episodes), self.spent / self.budget)

    def _random_action(self, legal: Flags | None) -> int:
        if legal is None:
            return int(self.random.choice(len(self.env.moves)))
        return int(self.random.choice(np.flatnonzero(legal)))

    def _update_network(self) -> None:
        """Take several gradient steps on samples from the buffer, and renew the acting network."""
        env = self.env
        if not self.has_learned:
            self._set_scales()
        n_samples = _GRADIENT_STEPS_PER_UPDATE * self.settings.batch
        batch = self.buffer.sample(n_samples, self.settings.n, env.objective.gamma, self.random)
        batch = batch._replace(
            point=env.inputs_of(batch.point), next_point=env.inputs_of(batch.next_point)
        )
        self.networks.learn(batch, self._learning_rate())
        self.acting_network = self.networks.export()
        self.has_learned = True

    def _set_scales(self) -> None:
        """Fix the scales of rewards and inputs for the rest of the run, when the warm-up ends."""
        if self.env.model is None:
            largest_reward = self.buffer.largest_reward
        else:
            largest_reward = self.env.model.dynamics.largest_reward
        if largest_reward != 0:
            self.networks.reward_scale = largest_reward

        # One-hot inputs need no scaling.
        if self.env.states is None:
            points = self.buffer.points
            std = points.std(axis=0)
            self.networks.input_mean = points.mean(axis=0)
            self.networks.input_scale = np.where(std > _MIN_INPUT_STD, std, 1)

    def _evaluate_and_report(self, progress: Progress) -> None:
        """Carry out the evaluations and the checkpoints that have become due."""
        while self._pending_evaluations and self.spent >= self._pending_evaluations[0]:
            del self._pending_evaluations[0]
            # An untrained network is worth evaluating only if there will be no other.
            is_last = not self._pending_evaluations
            if self.has_learned or is_last:
                self.best.consider(self.acting_network, self.steps)
            progress.update(self.spent / self.budget, f"{self.steps:,} steps")

        while self._pending_checkpoints and self.spent >= self._pending_checkpoints[0]:
            del self._pending_checkpoints[0]
            if self.job.cancel is not None and self.job.cancel.is_set():
                raise KeyboardInterrupt
            self._checkpoint(self.acting_network)

    def _checkpoint(self, network: Network) -> None:
        """Show `network` to the job's observer, or else keep a snapshot if the model is small."""
        env = self.env
        if self.job.observe:
            checkpoint = Checkpoint(
                steps=self.steps,
                episodes=len(self.episodes),
                table=lambda: table_of(env, self.buffer, network),
                play=lambda episodes: env.greedy_play.some(greedy_policy(env, network), episodes),
            )
            self.job.observe(checkpoint)
        elif env.model is not None and env.model.space.n_pairs <= _MAX_SNAPSHOT_PAIRS:
            table, visits = table_of(env, self.buffer, network)
            snapshot = TableSnapshot(
                steps=self.steps,
                episodes=len(self.episodes),
                pair_values=table.pair_values,
                state_visits=table.space.visits_by_state(visits),
            )
            self.snapshots.append(snapshot)

    def result(self, interrupted: bool) -> Run:
        """Return the run with its best network, or with its latest if none was evaluated."""
        env = self.env
        if self.best.network is None:
            network = self.acting_network
            network_step = self.steps
        else:
            network = self.best.network
            network_step = self.best.step
        table, visits = table_of(env, self.buffer, network)

        # A model needs no closing trial, because `audit` values a policy on it exactly.
        greedy_returns = None
        if env.model is None and not interrupted:
            policy = greedy_policy(env, network)
            greedy_returns = env.greedy_play.final(policy, _FINAL_TRIAL_FACTOR * self.steps)
        note = (
            f"the best policy by periodic greedy play on its own seeds, from step {network_step:,}"
        )
        if greedy_returns is not None and env.greedy_play.note:
            note += f"; {env.greedy_play.note}"

        fields: dict[str, Any] = {
            "table": table,
            "visits": freeze(visits),
            "interrupted": interrupted,
            "greedy_returns": greedy_returns,
            "note": note,
            **self._history_fields(),
        }
        if env.states is not None:
            return Run(**fields)
        user_network = with_user_sign(env, network)
        return NetworkRun(**fields, network=user_network, extent=extent_of(self.buffer.points))

    def _history_fields(self) -> dict[str, Any]:
        """Return the fields of `Run` that say how training was set up, and how it went."""
        returns = np.array([episode.total_reward for episode in self.episodes], np.float64)
        lengths = np.array([episode.length for episode in self.episodes], np.float64)
        epsilons = np.array([episode.epsilon for episode in self.episodes], np.float64)
        return {
            "learner": self.settings.name,
            "settings": self._settings_used(),
            "given": self.settings.given,
            "seed": self.job.seed,
            "steps": self.steps,
            "episodes": len(self.episodes),
            "episode_returns": freeze(self.env.objective.sign * returns),
            "episode_lengths": freeze(lengths),
            "epsilons": freeze(epsilons),
            "episodes_per_entry": 1,
            "snapshots": _stack_snapshots(self.snapshots),
        }

    def _settings_used(self) -> dict[str, Setting]:
        """Return every setting as the run really had it, with the defaults spelled out."""
        used: dict[str, Setting] = {
            "alpha": str(_DEFAULT_ALPHA),
            "epsilon": (
                f"1 falling to {_FINAL_EPSILON} at a rate of 1 in "
                f"{_EPSILON_DECAY_SHARE:.0%} of the budget"
            ),
        }
        for name in self.settings.given:
            used[name] = self.settings.settings[name]
        used["episode_limit"] = self.env.episode_limit
        return used


def _evaluation_times(budget: int, is_in_episodes: bool) -> list[float]:
    """Return evenly spaced amounts of the budget, of which the last is the whole budget."""
    spacing = _EPISODES_PER_EVALUATION if is_in_episodes else _STEPS_PER_EVALUATION
    count = min(max(budget // spacing, _MIN_EVALUATIONS), _MAX_EVALUATIONS)
    times = np.linspace(0, budget, count + 1)[1:]
    return list(np.unique(np.ceil(times)).tolist())


def _stack_snapshots(snapshots: list[TableSnapshot]) -> Snapshots | None:
    if not snapshots:
        return None
    return Snapshots(
        steps=np.array([snapshot.steps for snapshot in snapshots]),
        episodes=np.array([snapshot.episodes for snapshot in snapshots]),
        pair_values=np.array([snapshot.pair_values for snapshot in snapshots]),
        visits=np.array([snapshot.state_visits for snapshot in snapshots]),
    )
