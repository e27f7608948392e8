"""Keeping the best of a run's networks, by greedy play on seeds that training never sees."""

import math
from typing import Any

import numpy as np

from bellmap.deep.feature_env import FeatureEnv
from bellmap.learning.envs.greedy_play import Act, GreedyPlay
from bellmap.results.network import Network

# A quick look, and a longer one for a network that may be the best: episodes, or else steps.
_QUICK, _THOROUGH = (4, 1000), (20, 6000)


def greedy_action(source: FeatureEnv, network: Network, point: Any, legal: Any) -> int:
    q = network(source.inputs(point))
    return int(
        (q if legal is None or legal is source.anything else np.where(legal, q, -np.inf)).argmax()
    )


class BestNetwork:
    def __init__(self, source: FeatureEnv, seed: int) -> None:
        self._world, self.trials = source, GreedyPlay(source.env, source.episode_limit, seed)
        self.best: Network | None = None
        self.best_at, self._best_score = 0, -math.inf

    def acting(self, network: Network) -> Act:
        source = self._world
        return lambda observation, legal: source.moves[
            greedy_action(source, network, source.point(observation), legal)
        ]

    def consider(self, network: Network, steps: int) -> None:
        """Keep `network` if it earns at least as much as the best so far."""
        source, act = self._world, self.acting(network)

        # Live, it goes by the plain return that the verdict reports. A discount would hide the
        # rare episode that goes wrong late.
        gamma = source.objective.gamma if source.model else 1.0

        def score(episodes: int, budget: int) -> float:
            return source.sign * float(self.trials.some(act, episodes, budget, gamma).mean())

        margin = 0.1 * abs(self._best_score) if self.best else 0
        if (
            score(*_QUICK) >= self._best_score - margin
            and (found := score(*_THOROUGH)) >= self._best_score - 1e-9 * margin
        ):
            self.best, self.best_at, self._best_score = network, steps, found
