"""The replay buffer."""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError

MAX_BYTES = 8_000_000_000


class Batch(NamedTuple):
    """Stretches of up to n steps. The target is reward + discount x the value of `next_point`."""

    point: Any
    action: Any
    reward: Any
    discount: Any
    next_point: Any
    next_legal: Any


class ReplayBuffer:
    """A ring of the latest transitions, in the order in which they happened."""

    def __init__(self, capacity: int, point_size: int, n_actions: int) -> None:
        if capacity * (8 * point_size + n_actions + 10) > MAX_BYTES:
            raise BellmapError(
                f"a buffer of {capacity:,} would take over {MAX_BYTES:,} bytes; lower it"
            )
        self._points, self._next_points = np.zeros((2, capacity, point_size), np.float32)
        self._actions, self._rewards = np.zeros(capacity, np.int64), np.zeros(capacity, np.float32)
        self._terminated, self._last = np.zeros((2, capacity), bool)
        self._next_legal = np.zeros((capacity, n_actions), bool)
        self._added = 0

    @property
    def points(self) -> Any:
        """The observations that are held."""
        return self._points[: max(self._added, 1)]

    @property
    def largest_reward(self) -> float:
        """The largest size of a reward that is held."""
        return float(np.abs(self._rewards).max())

    def add(
        self,
        point: Any,
        action: int,
        reward: float,
        next_point: Any,
        next_legal: Any,
        terminated: bool,
        last: bool,
    ) -> None:
        """Keep a transition, in place of the oldest once the buffer is full."""
        at = self._added % len(self._actions)
        self._points[at], self._actions[at], self._rewards[at] = point, action, reward
        self._next_points[at], self._next_legal[at] = (
            next_point,
            True if next_legal is None else next_legal,
        )
        self._terminated[at], self._last[at] = terminated, last
        self._added += 1

    def sample(self, count: int, n: int, gamma: float, random: np.random.Generator) -> Batch:
        """A stretch stops at an episode's end, but only termination sets its discount to 0."""
        capacity = len(self._actions)
        first = random.integers(max(0, self._added - capacity), self._added, count)
        times = first[:, None] + np.arange(n)
        stops = self._last[times % capacity] | (times == self._added - 1)
        included = np.cumsum(stops, axis=1) == stops
        length = included.sum(axis=1)
        final = (first + length - 1) % capacity
        return Batch(
            self._points[first % capacity],
            self._actions[first % capacity],
            (self._rewards[times % capacity] * included) @ gamma ** np.arange(n),
            gamma**length * ~self._terminated[final],
            self._next_points[final],
            self._next_legal[final],
        )
