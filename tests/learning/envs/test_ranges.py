"""A dimension's range comes from random play, and from its bounds if they say anything."""

import numpy as np
import pytest
from gymnasium import spaces

from bellmap.learning.envs.ranges import ranges_of


@pytest.mark.parametrize(
    ("bounds", "seen", "width"),
    [
        ((-8, 8), (1, 5), 8),
        ((-np.inf, np.inf), (1, 5), 4),
        ((0, np.inf), (1, 5), 4),
        ((-1e6, 1e6), (1, 5), 4),
        ((0, 1), (1, 5), 4),
        ((0, 10), (3, 3), 10),
        ((-np.inf, np.inf), (3, 3), 0),
    ],
)
def test_the_width_lies_between_those_of_play_and_of_the_bounds(bounds, seen, width):
    space = spaces.Box(*bounds, (1,), np.float64)
    low, high = ranges_of(space, np.array(seen, float)[:, np.newaxis])
    assert (low[0], high[0]) == pytest.approx((3 - width / 2, 3 + width / 2))
