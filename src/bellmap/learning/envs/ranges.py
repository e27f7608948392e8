"""Find the range of each dimension of an environment's observations, from its bounds and from play.

A range only sets the size of the tiles, which go on beyond it. So it need not be exact.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from bellmap._util.arrays import Flags, Floats
from bellmap._util.errors import BellmapError
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.observations import bounds_of
from bellmap.learning.streams import Stream
from bellmap.results.features import point_of

# Random play takes this many steps. More would find wider ranges, and take time from learning.
SAMPLE_STEPS = 2000
# Holding an action for a while goes further than choosing anew at every step, which jitters.
_CHANCE_OF_NEW_ACTION = 0.3
# Bounds that are over this many times as wide as random play are taken for a formality.
_LOOSEST_BOUNDS = 30


def sample_points(live: LiveEnv, seed: int, n_steps: int) -> Floats:
    """Return the points of some steps of random play, which is apart from training."""
    generator = Stream.RANDOM_PLAY.generator(seed)
    n_dims = len(bounds_of(live.env.observation_space))
    action = 0

    def act(observation: Any, legal: Flags | None) -> Any:
        nonlocal action
        is_forbidden = legal is not None and not legal[action]
        if is_forbidden or generator.random() < _CHANCE_OF_NEW_ACTION:
            options = np.arange(len(live.moves)) if legal is None else np.flatnonzero(legal)
            action = int(options[generator.integers(len(options))])
        return live.moves[action]

    env_seed = int(generator.integers(2**31))
    observations: Iterator[Any] = live.greedy_play.observations(act, env_seed)
    points = []
    for observation in itertools.islice(observations, n_steps):
        # An environment may go on to change the array that it returned.
        point = point_of(observation).copy()
        if len(point) != n_dims or not np.isfinite(point).all():
            raise unusable_observation(observation, live.env.observation_space)
        points.append(point)
    return np.array(points)


def unusable_observation(observation: Any, space: spaces.Space[Any]) -> BellmapError:
    """Return the refusal of an observation that does not have the space's finite numbers."""
    return BellmapError(f"the observation {observation!r} is not finite, or does not fit {space}")


def ranges_of(space: spaces.Space[Any], points: Floats) -> tuple[Floats, Floats]:
    """Return the low and the high end of each dimension, given some points of random play.

    A good policy usually goes further than random play, and less far than the bounds allow. So the
    width is the geometric mean of the two, or that of random play if the bounds say nothing.
    """
    low, high = bounds_of(space).T
    lowest_seen = points.min(axis=0)
    highest_seen = points.max(axis=0)
    seen_width = highest_seen - lowest_seen
    bounded_width = high - low

    is_informative = bounded_width <= _LOOSEST_BOUNDS * seen_width
    # Observations do not always keep to their bounds.
    widest = np.where(is_informative, np.maximum(bounded_width, seen_width), seen_width)
    width = np.sqrt(seen_width) * np.sqrt(widest)
    # A dimension that random play never moved has only its bounds to go by.
    width = np.where((seen_width == 0) & np.isfinite(bounded_width), bounded_width, width)
    middle = (lowest_seen + highest_seen) / 2
    return middle - width / 2, middle + width / 2
