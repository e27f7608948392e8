"""An episode is animated on its map, or by its environment's own renderer."""

import numpy as np
from PIL import Image

import bellmap as bm
from tests.support.models import room


def test_an_episode_is_played_on_its_map(folder):
    bm.report(bm.simulate(room(), bm.solve(room()), 1), path="walk.gif")
    bm.animate(room(), bm.solve(room()), "again.gif")
    for name in "walk.gif", "again.gif":
        with Image.open(name) as gif:
            assert gif.n_frames == 5
    env = bm.to_gymnasium(room(), render_mode="ansi")
    env.reset(seed=0)
    env.step(room().actions.index("down"))
    assert env.render() == "...\n@..\n..G\n"


def test_an_environment_may_end_its_episode_with_a_numpy_boolean(folder):
    import gymnasium as gym

    class NumpyFlags(gym.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward, np.bool_(terminated), np.bool_(truncated), info

    corridor = bm.gridworld("S.G", gamma=0.9)
    right = corridor.actions.index("right")
    env = bm.to_gymnasium(corridor, render_mode="rgb_array")
    bm.animate(env, lambda observation: right, "plain.gif")
    bm.animate(NumpyFlags(env), lambda observation: right, "numpy.gif")
    assert (folder / "numpy.gif").read_bytes() == (folder / "plain.gif").read_bytes()


def test_an_episode_is_played_by_gymnasiums_own_renderer(run_cli, needs):
    import importlib.util

    needs(importlib.util.find_spec("pygame"), "pygame")
    assert run_cli("simulate CliffWalking-v1 -o episode.gif")[0] == 0
    with Image.open("episode.gif") as gif:
        assert (gif.n_frames, gif.width) == (14, 12 * 64)
    assert run_cli("learn CartPole-v1 --steps 200 --plot episode -o pole.gif")[0] == 0
