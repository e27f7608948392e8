"""A model that is played as an environment keeps Gymnasium's rules and earns its value."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import bellmap as bm
from tests.support.environments import return_in_real_play
from tests.support.models import plan, room
from tests.support.stages import RandomStages
from tests.support.timed import maintenance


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
    assert best.start_value == return_in_real_play(
        bm.to_gymnasium(mdp), lambda state: best.Q[state].argmax(), 1000
    )


def test_a_horizon_terminates_and_the_environment_pickles():
    env = bm.to_gymnasium(bm.load("inventory").replace(final_values=lambda state: 10))
    for each in (env, pickle.loads(pickle.dumps(env)), gym.make(env.spec)):
        each.reset(seed=0)
        assert [each.step(0)[1:4] for _ in range(3)] == [(0, False, False)] * 2 + [
            (10, True, False)
        ]


def test_stages_and_time_are_refused_at_once():
    with pytest.raises(bm.BellmapError, match="varies by stage"):
        bm.to_gymnasium(RandomStages(0).model())
    with pytest.raises(bm.BellmapError, match="would optimise something else"):
        bm.to_gymnasium(maintenance(average=True))
