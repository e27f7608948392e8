"""Each kind of observation space is listed as states, or is refused."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import bellmap as bm
from tests.support.environments import CODINGS, Corridor
from tests.support.target_grid import GRID_NAMES, OBSERVATION


@pytest.mark.parametrize("coding", CODINGS)
def test_each_kind_of_space(coding):
    env = Corridor(coding)
    run = bm.learn(env, gamma=0.5, steps=5000, bins=4 if coding == "box" else None)
    assert [run.value(env.code(at)) for at in range(4)] == pytest.approx(
        [0.25, 0.5, 1, 0], rel=1e-3
    )
    assert run.action(env.code(0)) == 1
    assert run.greedy_return.mean == 1


def test_cartpole_learns_with_its_own_bins():
    run = bm.learn(gym.make("CartPole-v1"), bm.QLambda(), gamma=0.99, steps=100_000)
    assert run.greedy_return.mean > 100


def broken(**changes):
    env = Corridor()
    vars(env).update(changes)
    return env


@pytest.mark.parametrize(
    ("env", "options", "cause"),
    [
        (Corridor, {"gamma": None}, "give gamma"),
        (lambda: Corridor("box"), {"learner": bm.DoubleQ()}, "give bins"),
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


def test_dict_observations(folder):
    run = bm.learn(GRID_NAMES["Grid"](), gamma=0.9, steps=60_000)
    assert len(run.states) == 16 * 16
    bm.save(run, "run.npz")
    for each in run, bm.open_result("run.npz"):
        assert (each.action(OBSERVATION), each.value(OBSERVATION)) == (
            1,
            pytest.approx(0.81, abs=0.01),
        )
        assert each.value(((0, 0), (0, 3))) == each.value(OBSERVATION)
    assert run.greedy_return.mean == 1


def test_a_continuous_part_is_named():
    env = GRID_NAMES["Grid"]()
    env.observation_space = spaces.Dict({"speed": spaces.Box(0, 1)})
    with pytest.raises(bm.BellmapError, match=r"\['speed'\] of the observations is continuous"):
        bm.learn(env, bm.DoubleQ(), gamma=0.9)
