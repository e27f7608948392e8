import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import bellmap as bm
from tests.support.models import plan, room

KNOWN = {
    "FrozenLake-v1": (0.542026, 14 / 17),
    "FrozenLake8x8-v1": (0.414640, 1),
    "CliffWalking-v1": (-12.247898, -13),
    "CliffWalkingSlippery-v1": (-46.352672, -64.709176),
    "Taxi-v4": (6.327464, 7.93),
}


def play(env, act, episodes):
    totals = np.zeros(episodes)
    for episode in range(episodes):
        observation, _ = env.reset(seed=None if episode else 0)
        over = False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            totals[episode] += reward
            over = terminated or truncated
    return pytest.approx(totals.mean(), abs=4 * totals.std() / episodes**0.5 + 1e-9)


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


@pytest.mark.parametrize("name", KNOWN)
def test_published_start_values(name):
    found = [bm.solve(bm.load(name, gamma=gamma)).start_value for gamma in (0.99, 1)]
    assert found == pytest.approx(KNOWN[name], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "limit", "best"),
    [("FrozenLake-v1", 100, 0.744190), ("FrozenLake8x8-v1", 200, 0.913220), ("Taxi-v4", 200, 7.93)],
)
def test_best_return_within_the_step_limit(name, limit, best):
    assert bm.load(name).step_limit == limit
    assert bm.solve(bm.load(name, horizon=limit)).start_value == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("name", ["CliffWalkingSlippery-v1", "Taxi-v4"])
def test_the_policy_earns_its_value_in_the_real_environment(name):
    best = bm.solve(bm.load(name, gamma=1))
    assert best.start_value == play(gym.make(name), best.action, 300)


def test_success_matches_real_play():
    lake = bm.load("FrozenLake-v1")
    best = bm.solve(lake)
    success = bm.audit(lake, best).success.probability
    assert success == pytest.approx(0.740165, abs=1e-6)
    assert success == play(gym.make("FrozenLake-v1"), best.action, 1000)


def test_blackjack_values():
    best = bm.solve(bm.load("Blackjack-v1", gamma=1))
    assert best.start_value == pytest.approx(-0.043113, abs=1e-6)
    natural, drawn = best.value((21, 10, 1, "natural")), best.value((21, 10, 1))
    assert (natural, drawn) == pytest.approx((0.923, 0.889), abs=1e-3)


@pytest.mark.parametrize(("sab", "natural"), [(True, True), (False, True), (False, False)])
def test_blackjack_rules_match_real_play(sab, natural):
    env = gym.make("Blackjack-v1", sab=sab, natural=natural)
    mdp = bm.from_gymnasium(env, gamma=1)
    best = bm.solve(mdp)
    assert best.start_value == play(env, best.action, 20_000)
    if natural and not sab:
        assert best.value((21, 10, 1, "natural")) == pytest.approx(1.5 * best.value((21, 10, 1)))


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


def test_the_smallest_time_limit_applies():
    assert (
        bm.from_gymnasium(gym.wrappers.TimeLimit(gym.make("FrozenLake-v1"), 500)).step_limit == 100
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model", [plan, room, lambda: bm.load("gambler"), lambda: bm.load("inventory")]
)
def test_models_pass_gymnasiums_checker(model):
    env = bm.to_gymnasium(model())
    check_env(env)
    observation, info = env.reset(seed=0)
    legal = [env.mdp.actions[action] for action in np.flatnonzero(info["action_mask"])]
    assert legal == env.mdp.actions_in(env.mdp.states[observation])


def test_a_model_played_as_an_environment_earns_its_value():
    mdp = bm.load("russell-norvig")
    best = bm.solve(mdp)
    assert best.start_value == play(
        bm.to_gymnasium(mdp), lambda state: best.Q[state].argmax(), 1000
    )
