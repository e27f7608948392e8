"""Q-values that are linear in the features of a continuous observation."""

from dataclasses import dataclass

from bellmap._util.arrays import Floats
from bellmap.results.continuous import ContinuousRun, QFunction
from bellmap.results.features import FunctionFeatures, TileFeatures


@dataclass(frozen=True, eq=False, repr=False)
class LinearFunction(QFunction):
    """Features with their weights, which are arrays of features x actions."""

    features: TileFeatures | FunctionFeatures
    weights: Floats
    actor_weights: Floats | None = None
    """The weights of an actor's preferences, if the policy is not greedy in Q."""

    def q_values(self, points: Floats) -> Floats:
        return self.features.times(points, self.weights)

    def preferences(self, points: Floats, sign: float) -> Floats:
        if self.actor_weights is None:
            return super().preferences(points, sign)
        return self.features.times(points, self.actor_weights)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearRun(ContinuousRun):
    """A run with linear features on continuous observations.

    Attributes:
        features: The tiles that training met, or the user's function. Each feature has a row of
            `weights`.
        known_start_value: What `start_value` returns.

    Example:
        >>> import bellmap as bm
        >>> import gymnasium as gym
        >>> learner = bm.Sarsa(features=lambda observation: [1, *observation])
        >>> run = bm.learn(gym.make("CartPole-v1"), learner, gamma=0.99, steps=10)
        >>> run.weights.shape
        (5, 2)
    """

    features: TileFeatures | FunctionFeatures
    known_start_value: float

    @property
    def start_value(self) -> float:
        """The mean learned value of the first observations of some training episodes."""
        return self.known_start_value

    @property
    def function(self) -> LinearFunction:
        """The features with their weights."""
        assert self.weights is not None
        return LinearFunction(self.features, self.weights, self.actor_weights)
