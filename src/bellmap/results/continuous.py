"""A run over continuous observations, whose values are a function and not a table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, as_floats, freeze, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective
from bellmap.model.product import Bins
from bellmap.model.space import Space
from bellmap.results.features import point_of
from bellmap.results.run import Run
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable

# The number of bins along each side of a slice. It is a round figure: more would give a smoother
# picture, but the table and its exports grow with the square of it.
_BINS_PER_SIDE = 40
# A dimension that never varied gets this range, or this share of its size if that is more.
_RANGE_IF_CONSTANT = 1e-3
# The ends are not the minimum and the maximum, so that a few outliers do not stretch a plot.
_EXTENT_PERCENTILES = (1, 50, 99)


class QFunction(ABC):
    """Q-values and a policy. Each method takes one point, or a row for each of several."""

    @abstractmethod
    def q_values(self, points: Floats) -> Floats:
        """Return the Q-value of every action."""

    def preferences(self, points: Floats, sign: float) -> Floats:
        """Return the numbers that the policy is greedy in. `sign` is -1 if Q holds costs."""
        return sign * self.q_values(points)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ContinuousRun(Run):
    """A run on continuous observations, with linear features or a network.

    Its methods take any observation, and need only NumPy. Its `table`, and so `V`, `Q`, `policy`
    and its exports, hold only a `slice` over the last two dimensions.

    Attributes:
        extent: Three rows over the dimensions, with the 1st percentile, the median and the 99th
            percentile of the later observations of training.

    Example:
        >>> import bellmap as bm
        >>> import gymnasium as gym
        >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
        >>> run.extent.shape
        (3, 4)
    """

    extent: Floats

    @property
    @abstractmethod
    def function(self) -> QFunction:
        """What was learned."""

    def q_values(self, observation: Label) -> Floats:
        """Work out the Q-value of every action.

        Args:
            observation: A sequence or an array, with a number for each dimension.

        Returns:
            The Q-values, in the order of `actions`.

        Raises:
            BellmapError: If the observation is not that many numbers.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.q_values([0, 0, 0.1, 1]).shape
            (2,)
        """
        return self.function.q_values(self._checked_point(observation))

    def value(self, state: Label, stage: int = 0) -> float:
        """Work out the value of an observation.

        Args:
            state: An observation, with a number for each dimension.
            stage: It is ignored, since these runs have no stages.

        Returns:
            The Q-value of the policy's action.

        Raises:
            BellmapError: If the observation is not that many numbers.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.value([0, 0, 0.1, 1]) == float(run.q_values([0, 0, 0.1, 1]).max())
            True
        """
        return self.q_value(state, self.action(state))

    def q_value(self, state: Label, action: Label, stage: int = 0) -> float:
        """Work out the value of one action.

        Args:
            state: An observation, with a number for each dimension.
            action: The action's label.
            stage: It is ignored, since these runs have no stages.

        Returns:
            Q(state, action).

        Raises:
            BellmapError: If the observation is not that many numbers, or there is no such action.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.q_value([0, 0, 0.1, 1], 0) <= run.value([0, 0, 0.1, 1])
            True
        """
        q_values = self.q_values(state)
        # Every state has every action, so the first state's pairs are numbered as the actions are.
        position = self.table.space.locate_pair(0, action)
        return float(q_values[position])

    def action(self, state: Label, stage: int = 0) -> Label:
        """Work out the policy's action.

        Args:
            state: An observation, with a number for each dimension.
            stage: It is ignored, since these runs have no stages.

        Returns:
            The first action with the best Q-value, or an actor's likeliest action.

        Raises:
            BellmapError: If the observation is not that many numbers.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.action([0, 0, 0.1, 1]) in (0, 1)
            True
        """
        preferences = self.function.preferences(self._checked_point(state), self.objective.sign)
        return self.actions[int(preferences.argmax())]

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Give the greedy policy's choice as probabilities, as other results do.

        Args:
            state: An observation, with a number for each dimension.
            stage: It is ignored, since these runs have no stages.

        Returns:
            A dictionary from the greedy action to 1.

        Raises:
            BellmapError: If the observation is not that many numbers.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> list(run.probabilities([0, 0, 0.1, 1]).values())
            [1.0]
        """
        return {self.action(state): 1.0}

    def best_actions(self, state: Label, stage: int = 0) -> list[Label]:
        """Give the greedy action in a list, as other results do. Ties are not looked for.

        Args:
            state: An observation, with a number for each dimension.
            stage: It is ignored, since these runs have no stages.

        Returns:
            A list of one action.

        Raises:
            BellmapError: If the observation is not that many numbers.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.best_actions([0, 0, 0.1, 1]) == [run.action([0, 0, 0.1, 1])]
            True
        """
        return [self.action(state)]

    def slice(self, dims: Sequence[int], at: Sequence[float] | None = None) -> ValueTable:
        """Tabulate the Q-values over two dimensions, with the others held fixed.

        Args:
            dims: The positions of the two dimensions, or just 0 if there is only one.
            at: A whole observation, at whose numbers the other dimensions are held. By default
                they are held at their medians.

        Returns:
            The greedy table over a grid of 40 x 40 bins that spans `extent`. Each state is labelled
            by the centre of its bin.

        Raises:
            BellmapError: If `dims` are not two different dimensions, or `at` has the wrong length.

        Example:
            >>> import bellmap as bm
            >>> import gymnasium as gym
            >>> run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=10)
            >>> run.slice((0, 1), at=[0, 0, 0.1, 1]).Q.shape
            (1600, 2)
        """
        return slice_table(
            self.function,
            self.extent,
            dims,
            at,
            actions=self.table.space.actions,
            action_names=self.table.space.action_names,
            objective=self.objective,
            name=self.table.name,
            dimension_names=self.table.space.known_variable_names,
        )

    def _checked_point(self, observation: Label) -> Floats:
        """Return an observation's numbers in one row, refusing the wrong count and NaN."""
        point = point_of(observation)
        n_dims = self.extent.shape[1]
        if len(point) != n_dims:
            raise BellmapError(f"an observation has {n_dims} numbers, not {len(point)}")
        if np.isnan(point).any():
            raise BellmapError(f"the observation {observation!r} is not a number")
        return point


def slice_table(
    function: QFunction,
    extent: Floats,
    dims: Sequence[int],
    fixed_point: Sequence[float] | None,
    actions: Labels,
    action_names: tuple[str, ...] | None,
    objective: Objective,
    name: str,
    dimension_names: tuple[str, ...] | None = None,
) -> ValueTable:
    """Return a function's table over a grid in two dimensions.

    The first four arguments are as in `ContinuousRun` and its `slice`, which calls `fixed_point`
    `at`. The others label the table.
    """
    states = _grid_of_slice(extent, dims, fixed_point)
    n_states = len(states)
    n_actions = len(actions)
    space = Space(
        states=states,
        actions=actions,
        pair_offsets=offsets_of(np.full(n_states, n_actions)),
        pair_action=freeze(np.tile(np.arange(n_actions), n_states)),
        action_names=action_names,
        known_variable_names=dimension_names,
    )
    centres = np.array(list(states))
    pair_values = np.asarray(function.q_values(centres), np.float64).ravel()
    uniform_start = np.full(n_states, 1 / n_states)
    table = ValueTable.greedy(Scope(space, objective, uniform_start, name), pair_values)
    return table.preferring(function.preferences(centres, objective.sign).ravel())


def extent_of(points: Floats) -> Floats:
    """Return three rows, with the low end, the median and the high end of some points."""
    return np.asarray(np.percentile(points.astype(np.float64), _EXTENT_PERCENTILES, axis=0))


def _grid_of_slice(
    extent: Floats, dims: Sequence[int], fixed_point: Sequence[float] | None
) -> Bins:
    """Return bins that span `extent` along `dims`, with one bin along each other dimension."""
    low, median, high = extent
    n_dims = len(low)
    centre = median if fixed_point is None else as_floats("at", fixed_point)
    if centre.shape != low.shape:
        raise BellmapError(f"at must have {n_dims} numbers")
    if len(set(dims)) != min(2, n_dims) or not set(dims) <= set(range(n_dims)):
        raise BellmapError(f"dims must be two different numbers from 0 to {n_dims - 1}")

    ranges = np.where(high > low, high - low, _RANGE_IF_CONSTANT * np.maximum(np.abs(low), 1))
    half_widths = ranges / 2 / _BINS_PER_SIDE
    edges = []
    for dim in range(n_dims):
        half_width = half_widths[dim]
        if dim in dims:
            last_edge = low[dim] + 2 * _BINS_PER_SIDE * half_width
            edges.append(np.linspace(low[dim], last_edge, _BINS_PER_SIDE + 1).tolist())
        else:
            edges.append([centre[dim] - half_width, centre[dim] + half_width])
    return Bins(edges)
