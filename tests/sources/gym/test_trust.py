"""An environment's table is read only if the environment behaves as it says."""

import gymnasium as gym
import pytest

import bellmap as bm


class Coin(gym.Env):
    """One state, in which the only action pays 1 with some chance."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, claimed, real):
        self.P, self.real = {0: {0: [(claimed, 0, 1, True), (1 - claimed, 0, 0, True)]}}, real

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, int(self.np_random.random() < self.real), True, False, {}


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs), "TransformReward"),
        (lambda: gym.wrappers.StickyAction(gym.make("FrozenLake-v1"), 0.5), "StickyAction"),
        (lambda: gym.make("CartPole-v1"), "no transition table"),
        (lambda: Coin(claimed=0.5, real=0.6), "P gives that probability 0.5"),
    ],
)
def test_a_table_that_is_not_the_behaviour_is_refused(env, cause):
    with pytest.raises(bm.NoModelError, match=cause):
        bm.from_gymnasium(env())


def test_an_honest_environment_and_a_bare_table_are_read():
    honest = Coin(claimed=0.6, real=0.6)
    assert bm.solve(bm.from_gymnasium(honest)).start_value == pytest.approx(0.6)
    assert bm.solve(bm.from_gymnasium(honest.P, gamma=1)).start_value == pytest.approx(0.6)
