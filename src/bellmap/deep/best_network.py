"""Keep the best of a run's networks, as measured by greedy play on seeds that training never sees.

DQN does not improve steadily, so its last network is often not its best.
"""

import math
from typing import Any, NamedTuple

from bellmap._util.arrays import Flags
from bellmap.deep.feature_env import FeatureEnv
from bellmap.learning.envs.greedy_play import LivePolicy
from bellmap.results.network import Network


class EvaluationSize(NamedTuple):
    """Episodes are played until both of these minimums are reached."""

    min_episodes: int
    min_steps: int


# Every network gets a quick evaluation, and only one that may be the best gets a thorough one.
# The sizes are round figures, which trade the noise in a score against the time taken from
# training.
_QUICK_EVALUATION = EvaluationSize(min_episodes=4, min_steps=1000)
_THOROUGH_EVALUATION = EvaluationSize(min_episodes=20, min_steps=6000)
# A quick score is noisy, so it may fall short of the best score by this share of that score's size.
# A wider margin would miss fewer good networks, and run more thorough evaluations.
_QUICK_MARGIN = 0.1
# Thorough scores tie if they differ by this share of the margin, which allows for rounding.
_TIE_SHARE_OF_MARGIN = 1e-9


class BestNetwork:
    """The network that has scored best so far. Of two that tie, the later one is kept.

    Attributes:
        network: That network, or None until one has been considered.
        step: The number of steps for which it had been trained.
    """

    def __init__(self, env: FeatureEnv) -> None:
        self._env = env
        self._score = -math.inf
        self.network: Network | None = None
        self.step = 0

    def consider(self, network: Network, step: int) -> None:
        """Keep `network` if it earns at least as much as the best so far."""
        margin = 0.0 if self.network is None else _QUICK_MARGIN * abs(self._score)
        quick_score = self._evaluate(network, _QUICK_EVALUATION)
        if quick_score >= self._score - margin:
            score = self._evaluate(network, _THOROUGH_EVALUATION)
            if score >= self._score - _TIE_SHARE_OF_MARGIN * margin:
                self.network = network
                self.step = step
                self._score = score

    def _evaluate(self, network: Network, size: EvaluationSize) -> float:
        """Return the mean return of a network's greedy policy, signed so that more is better."""
        env = self._env
        # A live environment is scored by the undiscounted return, which the verdict reports too.
        # A discount would hide the rare episode that goes wrong late.
        gamma = 1.0 if env.model is None else env.objective.gamma
        policy = greedy_policy(env, network)
        returns = env.greedy_play.some(policy, size.min_episodes, size.min_steps, gamma)
        return env.sign * float(returns.mean())


def greedy_policy(env: FeatureEnv, network: Network) -> LivePolicy:
    """Return the greedy policy of `network`, in the environment's own observations and actions."""

    def act(observation: Any, legal: Flags | None) -> Any:
        action = env.greedy_action(network, env.encode(observation), legal)
        return env.moves[action]

    return act
