"""A trained Q-network as plain arrays, which can act, be saved and be drawn without PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.results.continuous import ContinuousRun, QFunction


@dataclass(frozen=True, eq=False, repr=False)
class Network(QFunction):
    """A multilayer perceptron: layers of x @ weights + bias, with max(x, 0) between them.

    Attributes:
        weights: For each layer, an array of inputs x outputs.
        biases: For each layer, an array with an entry for each output.
    """

    weights: Sequence[Any]
    biases: Sequence[Any]

    def __call__(self, inputs: Any) -> Any:
        """Return the outputs for one vector of inputs, or for each row of a matrix."""
        activations = inputs
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=False):
            activations = np.maximum(activations @ weights + bias, 0)
        return activations @ self.weights[-1] + self.biases[-1]

    def q_values(self, points: Floats) -> Floats:
        return np.asarray(self(points))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkRun(ContinuousRun):
    """A run of `DQN` on continuous observations.

    Attributes:
        network: The function from observations to Q-values.

    Example:
        >>> import bellmap as bm
        >>> import gymnasium as gym
        >>> run = bm.learn(gym.make("CartPole-v1"), bm.DQN(), gamma=0.99, steps=1)
        >>> run.network.weights[0].shape
        (4, 128)
    """

    network: Network

    @property
    def function(self) -> Network:
        """The network."""
        return self.network
