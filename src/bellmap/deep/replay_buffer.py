"""Store the latest transitions, and sample n-step returns from them."""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.errors import BellmapError

# This round figure is about what an ordinary computer can spare.
MAX_BYTES = 8_000_000_000
# Each number of a point is kept twice in single precision, for the state and for the next state.
_BYTES_PER_COORDINATE = 8
# This is a rough allowance for a transition's action, reward and flags.
_OTHER_BYTES_PER_TRANSITION = 10


class Batch(NamedTuple):
    """Sampled segments of up to n steps in a row. Each array has a row for each segment.

    The target for Q(point, action) is reward + discount x the value of `next_point`.

    Attributes:
        point: Where the segment began.
        action: The first action.
        reward: The discounted sum of the segment's rewards.
        discount: gamma to the power of the segment's length, or 0 if the episode terminated.
        next_point: Where the segment ended.
        next_legal: Which actions are legal there.
    """

    point: Any
    action: Any
    reward: Any
    discount: Any
    next_point: Any
    next_legal: Any


class ReplayBuffer:
    """A ring buffer of transitions. That of time t is in row t modulo the capacity."""

    def __init__(self, capacity: int, point_size: int, n_actions: int) -> None:
        row_bytes = _BYTES_PER_COORDINATE * point_size + n_actions + _OTHER_BYTES_PER_TRANSITION
        if capacity * row_bytes > MAX_BYTES:
            raise BellmapError(
                f"a buffer of {capacity:,} would take over {MAX_BYTES:,} bytes; lower it"
            )
        self._capacity = capacity
        self._n_added = 0
        self._points = np.zeros((capacity, point_size), np.float32)
        self._actions = np.zeros(capacity, np.int64)
        self._rewards = np.zeros(capacity, np.float32)
        self._next_points = np.zeros((capacity, point_size), np.float32)
        self._next_legal = np.zeros((capacity, n_actions), bool)
        self._terminated = np.zeros(capacity, bool)
        self._ends_episode = np.zeros(capacity, bool)

    @property
    def points(self) -> Any:
        """The stored points. An empty buffer gives one row of zeros, so that statistics exist."""
        return self._points[: max(self._n_added, 1)]

    @property
    def largest_reward(self) -> float:
        """The largest absolute value of a stored reward."""
        return float(np.abs(self._rewards).max())

    def add(
        self,
        point: Any,
        action: int,
        reward: float,
        next_point: Any,
        next_legal: Any,
        terminated: bool,
        ends_episode: bool,
    ) -> None:
        """Store a transition, in place of the oldest once the buffer is full.

        `next_legal` is None if every action is legal. `ends_episode` is true both when the episode
        terminated and when it was cut short.
        """
        row = self._n_added % self._capacity
        self._points[row] = point
        self._actions[row] = action
        self._rewards[row] = reward
        self._next_points[row] = next_point
        self._next_legal[row] = True if next_legal is None else next_legal
        self._terminated[row] = terminated
        self._ends_episode[row] = ends_episode
        self._n_added += 1

    def sample(self, count: int, n: int, gamma: float, random: np.random.Generator) -> Batch:
        """Draw `count` segments of `n` steps, with starts that are uniform over the buffer.

        A segment stops early at the end of its episode, or at the newest transition. Only
        termination sets its discount to 0, since an episode that was cut short would have gone on.
        """
        oldest_time = max(0, self._n_added - self._capacity)
        newest_time = self._n_added - 1
        start_times = random.integers(oldest_time, newest_time + 1, count)

        # These arrays are count x n, with a column for each step of a segment.
        times = start_times[:, None] + np.arange(n)
        rows = times % self._capacity
        is_stop = self._ends_episode[rows] | (times == newest_time)
        # A step is included if the only stop so far, if there is any, is the step itself.
        is_included = np.cumsum(is_stop, axis=1) == is_stop
        rewards = np.where(is_included, self._rewards[rows], 0)

        lengths = is_included.sum(axis=1)
        first_rows = start_times % self._capacity
        last_rows = (start_times + lengths - 1) % self._capacity
        return Batch(
            point=self._points[first_rows],
            action=self._actions[first_rows],
            reward=rewards @ (gamma ** np.arange(n)),
            discount=np.where(self._terminated[last_rows], 0.0, gamma**lengths),
            next_point=self._next_points[last_rows],
            next_legal=self._next_legal[last_rows],
        )
