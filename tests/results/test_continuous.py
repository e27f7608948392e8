"""A continuous run is printed by its dimensions, and drawn over any two of them."""

import io

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformObservation

import bellmap as bm
from tests.support.continuous import PickTheLarger


@pytest.fixture(scope="module")
def run():
    return bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=2000)


def test_the_terminal_lists_the_dimensions_and_no_states(run):
    text = io.StringIO()
    bm.show(run, file=text)
    assert "angular velocity" in text.getvalue()
    assert "states" not in text.getvalue()


def test_a_plot_takes_dimensions_by_name_and_holds_the_others_where_it_is_told(run):
    figure = bm.plot(run, kind="values", dims=("angle", 0), at={"velocity": 0.5})
    axes = figure.axes[0]
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("angle", "position")
    assert "velocity = 0.5," in axes.get_title()


def test_a_slice_spans_what_was_seen_in_any_units_and_is_named_by_the_keys():
    space = spaces.Dict({"size": spaces.Box(0, 1e-6, (2,), np.float64)})
    env = TransformObservation(PickTheLarger(), lambda x: {"size": 1e-6 * x}, space)
    table = bm.learn(env, gamma=0.9, steps=3000).slice((0, 1))
    assert table.space.variable_names == ("size[0]", "size[1]")
    assert np.max(list(table.space.states)) == pytest.approx(1e-6, rel=0.1)
