"""Reads what a Gymnasium environment tells without being stepped: its name, limit and looks."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import classic_control, toy_text

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Labels
from bellmap.model.layout import DIRECTIONS, Chart, Layout, Mark
from bellmap.model.limits import MAX_REWARD
from bellmap.model.observed import ObservedLabels
from bellmap.model.product import Product
from bellmap.sources import charts

Env = gymnasium.Env[Any, Any]
_NamesByClass = Mapping[type, tuple[str, ...]]

_ACTION_NAMES: _NamesByClass = {
    toy_text.FrozenLakeEnv: ("left", "down", "right", "up"),
    toy_text.CliffWalkingEnv: ("up", "right", "down", "left"),
    toy_text.TaxiEnv: ("south", "north", "east", "west", "pickup", "dropoff"),
    toy_text.BlackjackEnv: ("stick", "hit"),
    classic_control.CartPoleEnv: ("left", "right"),
    classic_control.MountainCarEnv: ("left", "coast", "right"),
    classic_control.AcrobotEnv: ("torque -1", "torque 0", "torque +1"),
}
_VARIABLE_NAMES: _NamesByClass = {
    toy_text.TaxiEnv: ("row", "col", "passenger", "destination"),
    toy_text.BlackjackEnv: ("total", "dealer", "usable ace"),
    classic_control.CartPoleEnv: ("position", "velocity", "angle", "angular velocity"),
    classic_control.MountainCarEnv: ("position", "velocity"),
    classic_control.AcrobotEnv: ("cos 1", "sin 1", "cos 2", "sin 2", "velocity 1", "velocity 2"),
}
_RELABELLING_WRAPPERS = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper)


def env_name(env: Env) -> str:
    """Return an environment's id, or else the name of its class."""
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def wrappers_of(env: Env) -> list[Env]:
    """Return the wrappers around an environment, outermost first."""
    wrappers: list[Env] = []
    while isinstance(env, gymnasium.Wrapper):
        wrappers.append(env)
        env = env.env
    return wrappers


def step_limit_of(env: Env) -> int | None:
    """Return the smallest time limit. `spec` reports the outermost, which may never apply."""
    limits = []
    for wrapper in wrappers_of(env):
        if isinstance(wrapper, gymnasium.wrappers.TimeLimit):
            limits.append(wrapper._max_episode_steps)
    return min(limits, default=None)


def base_if_not_relabelled(env: Env) -> Env | None:
    """Return the bare environment, unless a wrapper gives states or actions other meanings."""
    base = env.unwrapped
    if (env.observation_space, env.action_space) != (base.observation_space, base.action_space):
        return None
    if any(isinstance(wrapper, _RELABELLING_WRAPPERS) for wrapper in wrappers_of(env)):
        return None
    return base


def action_names(env: Env) -> tuple[str, ...] | None:
    """Return the names of a well-known environment's actions, or None for any other."""
    return _look_up_names(_ACTION_NAMES, base_if_not_relabelled(env))


def variable_names(env: Env) -> tuple[str, ...] | None:
    """Return the names of a well-known environment's variables, or None for any other."""
    return _look_up_names(_VARIABLE_NAMES, base_if_not_relabelled(env))


def _look_up_names(names_by_class: _NamesByClass, base: Env | None) -> tuple[str, ...] | None:
    for env_class, names in names_by_class.items():
        if isinstance(base, env_class):
            return names
    return None


def layout_of(env: Env) -> Layout | None:
    """Return the map of FrozenLake or CliffWalking, or None for any other environment."""
    base = base_if_not_relabelled(env)
    if isinstance(base, toy_text.FrozenLakeEnv):
        letters = np.asarray(base.desc)
        marks = np.where(letters == b"H", Mark.HOLE, Mark.FREE)
        marks[letters == b"G"] = Mark.GOAL
    elif isinstance(base, toy_text.CliffWalkingEnv):
        marks = np.where(base._cliff, Mark.HOLE, Mark.FREE)
        marks[-1, -1] = Mark.GOAL
    else:
        return None
    move_names = action_names(env)
    assert move_names is not None
    directions = tuple(DIRECTIONS[name] for name in move_names)
    state_at = np.arange(marks.size).reshape(marks.shape)
    return Layout(state_at, marks, directions)


def _chart_of(base: Env | None, states: Labels) -> Chart | None:
    """Return the chart of Blackjack, or of a Taxi of the usual size, or else None."""
    if isinstance(base, toy_text.BlackjackEnv):
        return charts.blackjack_chart(states)
    if isinstance(base, toy_text.TaxiEnv) and len(states) == math.prod(charts.TAXI_SHAPE):
        return charts.taxi_chart()
    return None


def appearance_of(env: Env, states: Labels) -> dict[str, Any]:
    """Return the fields of a `Space` that say how to show an environment's states and actions."""
    fields: dict[str, Any] = {"action_names": action_names(env)}
    if isinstance(states, ObservedLabels):
        fields["known_variable_names"] = _keys_of_observations(env, states)
        return fields

    base = base_if_not_relabelled(env)
    fields["layout"] = layout_of(env)
    fields["chart"] = _chart_of(base, states)
    if not isinstance(base, toy_text.TaxiEnv):
        fields["known_variable_names"] = variable_names(env)
    elif fields["chart"] is not None:
        # Taxi's states are plain numbers, so they have variables only where they can be decoded.
        fields["known_variable_names"] = variable_names(env)
        fields["decoded"] = _decoded_taxi_states()
    return fields


def _keys_of_observations(env: Env, states: ObservedLabels) -> tuple[str, ...] | None:
    """Return the keys of observations that are dictionaries, unless a function makes the states."""
    space = env.observation_space
    if not isinstance(space, gymnasium.spaces.Dict) or states.function:
        return None
    return tuple(sorted(map(str, space.keys())))


def _decoded_taxi_states() -> Product:
    """Return (row, column, passenger's place, destination) for each of Taxi's states."""
    side = range(charts.TAXI_GRID_SIDE)
    return Product([side, side, list(charts.TAXI_PASSENGER_PLACES), list(charts.TAXI_STANDS)])


def checked_reward(raw_reward: Any) -> float:
    """Return what an environment paid as a float, refusing anything but one finite number."""
    try:
        # This runs at every step, so plain numbers skip NumPy.
        if type(raw_reward) in (int, float):
            reward = float(raw_reward)
        else:
            reward = float(np.asarray(raw_reward).item())
    except (TypeError, ValueError):
        reward = math.nan
    # The comparison is negated so that a NaN is refused too.
    if not abs(reward) <= MAX_REWARD:
        raise BellmapError(f"the environment paid a reward of {raw_reward!r}")
    return reward
