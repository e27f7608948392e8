"""A trained Q-network as plain arrays, which act, save and draw without PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats, frozen, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective
from bellmap.model.product import Bins
from bellmap.model.space import Space
from bellmap.results.run import Run
from bellmap.results.value_table import Scope, ValueTable

_BINS = 40


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Layers of x @ weights + bias, with max(x, 0) between them."""

    weights: Sequence[Any]
    biases: Sequence[Any]

    def __call__(self, inputs: Any) -> Any:
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            inputs = np.maximum(inputs @ weights + bias, 0)
        return inputs @ self.weights[-1] + self.biases[-1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkRun(Run):
    """A run over continuous observations. Its table is one slice of the network's values."""

    network: Network
    """From observations to Q-values."""
    extent: Floats
    """Three rows over the dimensions: the low end, the median and the high end of what was seen."""

    def q_values(self, observation: Label) -> Floats:
        """Return the Q-value of each action."""
        point = as_floats("an observation", observation).ravel()
        if point.shape != self.extent.shape[1:]:
            raise BellmapError(
                f"an observation has {self.extent.shape[1]} numbers, not {len(point)}"
            )
        return np.asarray(self.network(point))

    def value(self, state: Label, stage: int = 0) -> float:
        return self.q_value(state, self.action(state))

    def q_value(self, state: Label, action: Label) -> float:
        return float(self.q_values(state)[self.table.space.locate_pair(0, action)])

    def action(self, state: Label, stage: int = 0) -> Label:
        return self.actions[int(np.argmax(self.objective.sign * self.q_values(state)))]

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        return {self.action(state): 1.0}

    def best_actions(self, state: Label) -> list[Label]:
        return [self.action(state)]

    def slice(self, dims: Sequence[int], at: Sequence[float] | None = None) -> ValueTable:
        """Return the values over two dimensions, with the others at `at`, or at their medians."""
        space = self.table.space
        return sliced(
            self.network,
            self.extent,
            dims,
            at,
            space.actions,
            space.action_names,
            self.objective,
            self.table.name,
        )


def sliced(
    network: Network,
    extent: Floats,
    dims: Sequence[int],
    at: Sequence[float] | None,
    actions: Labels,
    action_names: tuple[str, ...] | None,
    objective: Objective,
    name: str,
) -> ValueTable:
    """Return a network's table over a grid in two `dims`, with the others held `at` a point."""
    low, middle, high = extent
    middle = middle if at is None else as_floats("at", at)
    if middle.shape != low.shape:
        raise BellmapError(f"at must have {len(low)} numbers")
    if len(set(dims)) != min(2, len(low)) or not set(dims) <= set(range(len(low))):
        raise BellmapError(f"dims must be two different numbers from 0 to {len(low) - 1}")
    half = np.maximum(high - low, 1e-3) / 2 / _BINS
    states = Bins(
        [
            np.linspace(low[dim], low[dim] + 2 * _BINS * half[dim], _BINS + 1).tolist()
            if dim in dims
            else [middle[dim] - half[dim], middle[dim] + half[dim]]
            for dim in range(len(low))
        ]
    )
    n = len(states)
    pair_action = frozen(np.tile(np.arange(len(actions)), n))
    space = Space(
        states, actions, offsets_of(np.full(n, len(actions))), pair_action, None, action_names
    )
    values = np.asarray(network(np.array(list(states))), np.float64).ravel()
    return ValueTable.greedy(Scope(space, objective, np.full(n, 1 / n), name), values)
