"""Action masks are read in each of their forms, or refused if they are unclear."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm
from bellmap.learning.envs.observations import finite_labels
from bellmap.sources.gym.masks import ActionMaskReader

DIALS = spaces.MultiDiscrete([2, 3])
SQUARE = spaces.MultiDiscrete([2, 2])


class Dials(gym.Env):
    """One step, which pays 10 for each notch of the first dial, and 1 for each of the second."""

    observation_space = spaces.Discrete(1)

    def __init__(self, space, mask, in_info=False):
        self.action_space, self.mask, self.in_info = space, mask, in_info

    def reset(self, seed=None, options=None):
        return 0, {"action_mask": self.mask} if self.in_info else {}

    def action_masks(self):
        return self.mask

    def step(self, action):
        return 0, float(10 * action[0] + action[1]), True, False, {}


def int8(*rows):
    return tuple(np.array(row, np.int8) for row in rows)


@pytest.mark.parametrize(
    ("space", "mask", "best", "mean"),
    [
        (DIALS, np.array([True, False, True, True, False]), (0, 1), 0.5),
        (DIALS, [1, 0, 1, 1, 0], (0, 1), 0.5),
        (DIALS, int8([1, 0], [1, 1, 0]), (0, 1), 0.5),
        (DIALS, np.array([[0, 0, 1], [1, 0, 0]]), (1, 0), 6),
        (SQUARE, np.array([1, 0, 1, 1]), (0, 1), 0.5),
        (spaces.MultiDiscrete([2, 3], start=[1, 5]), [1, 0, 1, 1, 0], (1, 6), 15.5),
        (spaces.MultiBinary(2), [1, 0, 1, 1], (0, 1), 0.5),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]), (None, [1, 0, 0]), (1, 0), 5),
    ],
)
def test_only_allowed_combinations_are_played(space, mask, best, mean):
    env = Dials(space, mask)
    assert tuple(bm.learn(env, gamma=0.9, steps=500).action(0)) == best
    for method in "monte-carlo", "weighted-importance-sampling":
        values = bm.estimate(env, "uniform", method, gamma=0.9, steps=1000)
        assert values.value(0) == pytest.approx(mean, abs=0.6)


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (SQUARE, int8([0, 1], [1, 1])),
        (spaces.MultiDiscrete([[2, 3], [2, 2]]), (int8([1, 1], [1, 0, 1]), int8([0, 1], [1, 1]))),
        (spaces.MultiBinary(3), np.array([0, 1, 2], np.int8)),
        (spaces.Tuple([spaces.Discrete(2), DIALS]), (*int8([0, 1]), int8([1, 1], [0, 1, 1]))),
    ],
)
def test_a_mask_allows_what_gymnasium_samples_under_it(space, mask):
    space.seed(0)
    actions = finite_labels(space, "actions")
    sampled = {actions.find(space.sample(mask)) for _ in range(200)}
    legal = ActionMaskReader(Dials(space, None)).allowed_actions(0, {"action_mask": mask})
    assert set(np.flatnonzero(legal)) == sampled


@pytest.mark.parametrize(
    ("space", "mask", "cause"),
    [
        (SQUARE, np.array([1, 0, 1, 1]), "tuple with a mask for each part"),
        (SQUARE, np.array([[1, 0], [1, 1]]), "tuple with a mask for each part"),
        (spaces.MultiBinary(2), [1, 0], "may be on, or that it must"),
        (DIALS, [1, 1, 1, 1], "does not fit"),
        (DIALS, ([1, 1], [1, 1]), "does not fit"),
        (DIALS, [0, 0, 1, 1, 1], "allows no action"),
        (spaces.Discrete(3), [0, 1, 2], "other than 0 and 1"),
        (spaces.Discrete(3), [0, -np.inf, 0], "other than 0 and 1"),
    ],
)
def test_an_unclear_mask_is_refused(space, mask, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(Dials(space, mask, in_info=True), gamma=0.9, steps=10)


def test_a_policy_that_defies_the_mask_of_a_part_is_refused():
    with pytest.raises(bm.BellmapError, match="against the action mask"):
        bm.estimate(Dials(DIALS, [1, 0, 1, 1, 0]), {0: (1, 0)}, gamma=0.9, steps=10)
