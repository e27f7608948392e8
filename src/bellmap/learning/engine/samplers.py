"""Where steps come from: a model that is sampled, or an environment that is called back.

Each has one function, which plays a pair, or starts an episode if given `NO_PAIR`. It returns
the next state (negative if the world has failed), the reward, terminated and truncated.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import NO_PAIR

# Positions in `EnvCallback.mailbox`.
STATE, REWARD, TERMINATED, TRUNCATED = range(4)
_SHORT_LIST = 8


class ModelSampler(NamedTuple):
    """Outcome `i` has probability `cumulative[i + 1] - cumulative[i]`; starts likewise."""

    offsets: Ints
    cumulative: Floats
    next_state: Ints
    reward: Floats
    terminated: Flags
    starts: Ints
    start_cumulative: Floats
    seen: Flags
    """Per outcome: whether it has been drawn."""
    random: np.random.Generator


class EnvCallback(NamedTuple):
    """A C pointer to a Python function, which leaves its answer in the mailbox."""

    callback: Callable[[int], None]
    mailbox: Floats


@inlined
def sample(world: ModelSampler, pair: int) -> tuple[int, float, bool, bool]:
    """Draw an outcome of `pair`, or a start, from a model."""
    if pair == NO_PAIR:
        start = _draw(world.start_cumulative, 0, len(world.starts), world.random)
        return np.int64(world.starts[start]), 0.0, False, False  # type: ignore[return-value]
    first, stop = world.offsets[np.uint32(pair)], world.offsets[np.uint32(pair + 1)]
    outcome = np.uint32(_draw(world.cumulative, first, stop, world.random))
    next_state, world.seen[outcome] = np.int64(world.next_state[outcome]), True
    return next_state, world.reward[outcome], world.terminated[outcome], False  # type: ignore[return-value]


@inlined
def call(world: EnvCallback, pair: int) -> tuple[int, float, bool, bool]:
    """Have Python step or reset a live environment."""
    mailbox = world.mailbox
    mailbox[STATE] = -1
    world.callback(pair)
    return int(mailbox[STATE]), mailbox[REWARD], mailbox[TERMINATED] != 0, mailbox[TRUNCATED] != 0


@inlined
def _draw(cumulative: Floats, first: int, stop: int, random: np.random.Generator) -> int:
    if stop - first == 1:
        return first
    low, high = cumulative[np.uint32(first)], cumulative[np.uint32(stop)]
    point = low + random.random() * (high - low)
    while stop - first > _SHORT_LIST:
        middle = (first + stop) // 2
        first, stop = (middle, stop) if cumulative[middle] <= point else (first, middle)
    # Counting has no branch for the processor to guess wrongly.
    found = first
    for entry in range(first + 1, stop):
        found += cumulative[np.uint32(entry)] <= point
    return found
