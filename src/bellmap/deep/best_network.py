"""Keeping the best of a run's networks, by greedy play on seeds that training never sees."""

import math

from bellmap.deep.feature_env import FeatureEnv
from bellmap.learning.envs.greedy_play import Act
from bellmap.results.network import Network

# A quick look, and a longer one for a network that may be the best: episodes, or else steps.
_QUICK, _THOROUGH = (4, 1000), (20, 6000)


class BestNetwork:
    """The network that has done best so far, and the step at which it was found."""

    def __init__(self, source: FeatureEnv) -> None:
        self._source = source
        self.best: Network | None = None
        self.best_at, self._best_score = 0, -math.inf

    def acting(self, network: Network) -> Act:
        """Return the greedy policy of `network`."""
        source = self._source
        return lambda observation, legal: source.moves[
            source.greedy_action(network, source.point(observation), legal)
        ]

    def consider(self, network: Network, steps: int) -> None:
        """Keep `network` if it earns at least as much as the best so far."""
        source, act = self._source, self.acting(network)

        # Live, it goes by the plain return that the verdict reports. A discount would hide the
        # rare episode that goes wrong late.
        gamma = source.objective.gamma if source.model else 1.0

        def score(episodes: int, budget: int) -> float:
            return source.sign * float(source.greedy_play.some(act, episodes, budget, gamma).mean())

        margin = 0.1 * abs(self._best_score) if self.best else 0
        if (
            score(*_QUICK) >= self._best_score - margin
            and (found := score(*_THOROUGH)) >= self._best_score - 1e-9 * margin
        ):
            self.best, self.best_at, self._best_score = network, steps, found
