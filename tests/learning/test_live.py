import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm
from tests.support.models import plan

CODINGS = {
    "offset": (spaces.Discrete(4, start=-2), lambda at: at - 2),
    "tuple": (
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2, start=5)]),
        lambda at: (at // 2, 5 + at % 2),
    ),
    "multi": (
        spaces.MultiDiscrete([2, 2], start=[1, -1]),
        lambda at: np.array([1 + at // 2, at % 2 - 1]),
    ),
    "box": (spaces.Box(0, 4, (1,)), lambda at: np.array([at + 0.3], np.float32)),
}


class Corridor(gym.Env):
    """Four cells; actions -1, 0 and 1; reaching the last cell pays 1, unless `endless`."""

    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, coding="offset", endless=False):
        self.observation_space, self.code = CODINGS[coding]
        self.endless, self.steps, self.seeds = endless, 0, []

    def reset(self, seed=None, options=None):
        self.at = 0
        self.seeds.append(seed)
        return self.code(0), {}

    def step(self, action):
        self.at, self.steps = min(max(self.at + action, 0), 3), self.steps + 1
        return self.code(self.at), self.at == 3, self.at == 3 and not self.endless, False, {}


@pytest.mark.parametrize("coding", CODINGS)
def test_each_kind_of_space(coding):
    env = Corridor(coding)
    run = bm.learn(env, gamma=0.5, steps=5000, bins=4 if coding == "box" else None)
    assert [run.value(env.code(at)) for at in range(4)] == pytest.approx(
        [0.25, 0.5, 1, 0], rel=1e-3
    )
    assert run.action(env.code(0)) == 1
    assert run.greedy_return.mean == 1


def test_the_environment_is_really_stepped_and_seeded_once():
    env = Corridor()
    bm.learn(env, gamma=0.9, steps=500)
    assert env.steps == 500
    assert type(env.seeds[0]) is int
    assert set(env.seeds[1:]) == {None}


def test_endless_episodes_cannot_hang():
    run = bm.learn(Corridor(endless=True), gamma=0.5, episodes=3)
    assert run.steps == 3000


def test_wrappers_count():
    doubled = gym.wrappers.TransformReward(
        gym.make("FrozenLake-v1", is_slippery=False), lambda r: 2 * r
    )
    assert bm.learn(doubled, gamma=0.9, steps=50_000).value(0) == pytest.approx(
        2 * 0.9**5, rel=0.01
    )


def test_one_seed_gives_one_result():
    first, again = (bm.learn(gym.make("Taxi-v4"), gamma=0.9, steps=3000, seed=3) for _ in range(2))
    assert np.array_equal(first.Q, again.Q)


def test_action_masks_are_respected():
    mdp = plan(gamma=0.8)
    run = bm.learn(bm.to_gymnasium(mdp), gamma=0.8, steps=30_000, episode_limit=20)
    best = bm.solve(mdp)
    assert np.array_equal(np.isinf(run.Q), np.isinf(best.Q))
    assert run.Q.argmax(axis=1).tolist() == best.Q.argmax(axis=1).tolist()


def test_live_blackjack_is_graded_by_the_exact_model():
    run = bm.learn(gym.make("Blackjack-v1"), gamma=1, steps=60_000)
    grade = bm.audit(bm.load("Blackjack-v1", gamma=1), run)
    assert grade.loss < 0.03
    reach = run.greedy_return.high - run.greedy_return.low
    assert abs(run.greedy_return.mean - grade.policy_value) < reach


def test_cartpole_learns_with_its_own_bins():
    assert bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=100_000).greedy_return.mean > 100


def test_an_environments_own_error_comes_through():
    env = Corridor()
    env.step = lambda action: 1 / 0
    with pytest.raises(ZeroDivisionError):
        bm.learn(env, gamma=0.9)


def broken(**changes):
    env = Corridor()
    vars(env).update(changes)
    return env


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        (Corridor, {"gamma": None}, "give gamma"),
        (lambda: Corridor("box"), {}, "give bins"),
        (Corridor, {"bins": 3}, "bins are for Box"),
        (
            lambda: broken(observation_space=spaces.Box(-np.inf, 1, (2,))),
            {"bins": 5},
            "dimension 0 .* unbounded",
        ),
        (lambda: gym.make("Acrobot-v1"), {"bins": 100}, "limit"),
        (lambda: gym.make("Pendulum-v1"), {"bins": 5}, "with actions from Box"),
        (lambda: gym.make_vec("FrozenLake-v1", 2), {}, "vector"),
        (lambda: broken(code=lambda at: 7), {}, "observation 7 is outside"),
        (lambda: broken(step=lambda action: (0, np.nan, False, False, {})), {}, "reward of nan"),
    ],
)
def test_what_cannot_be_learned_is_refused(env, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(env(), **({"gamma": 0.9, "steps": 50} | options))


def test_an_episode_limit_that_the_environment_would_override_is_refused():
    options = {"gamma": 0.9, "steps": 100, "episode_limit": 300}
    with pytest.raises(bm.BellmapError, match="max_episode_steps=300"):
        bm.learn(gym.make("Taxi-v4"), **options)
    longer = gym.make("Taxi-v4", max_episode_steps=300)
    assert bm.learn(longer, **options | {"steps": 900}).episode_lengths.max() > 200
