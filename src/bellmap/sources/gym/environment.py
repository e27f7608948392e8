"""What can be read off a Gymnasium environment without stepping it."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs import classic_control, toy_text

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError
from bellmap.model.labels import Labels
from bellmap.model.layout import DIRECTIONS, Chart, Layout, Mark
from bellmap.model.limits import MAX_REWARD
from bellmap.model.observed import ObservedLabels
from bellmap.model.product import Product
from bellmap.sources.charts import blackjack_chart, taxi_chart

Env = gymnasium.Env[Any, Any]

_ACTION_NAMES = {
    toy_text.FrozenLakeEnv: ("left", "down", "right", "up"),
    toy_text.CliffWalkingEnv: ("up", "right", "down", "left"),
    toy_text.TaxiEnv: ("south", "north", "east", "west", "pickup", "dropoff"),
    toy_text.BlackjackEnv: ("stick", "hit"),
    classic_control.CartPoleEnv: ("left", "right"),
    classic_control.MountainCarEnv: ("left", "coast", "right"),
    classic_control.AcrobotEnv: ("torque -1", "torque 0", "torque +1"),
}
_VARIABLES = {
    toy_text.TaxiEnv: ("row", "col", "passenger", "destination"),
    toy_text.BlackjackEnv: ("total", "dealer", "usable ace"),
    classic_control.CartPoleEnv: ("position", "velocity", "angle", "angular velocity"),
    classic_control.MountainCarEnv: ("position", "velocity"),
}
_RELABELLING = gymnasium.ObservationWrapper, gymnasium.ActionWrapper


def env_name(env: Env) -> str:
    """Return an environment's id, or else the name of its class."""
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def wrappers_of(env: Env) -> list[Env]:
    """Return the wrappers around an environment, outermost first."""
    return [env, *wrappers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else []


def step_limit_of(env: Env) -> int | None:
    """Return the smallest time limit. `spec` reports the outermost, which may never apply."""
    limits = (each for each in wrappers_of(env) if isinstance(each, gymnasium.wrappers.TimeLimit))
    return min((limit._max_episode_steps for limit in limits), default=None)


def stock_base(env: Env) -> Env | None:
    """Return the bare environment, unless a wrapper gives states or actions other meanings."""
    base = env.unwrapped
    same = (env.observation_space, env.action_space) == (base.observation_space, base.action_space)
    relabelled = any(isinstance(wrapper, _RELABELLING) for wrapper in wrappers_of(env))
    return base if same and not relabelled else None


def action_names(env: Env) -> tuple[str, ...] | None:
    """Return the names of a well-known environment's actions."""
    base = stock_base(env)
    return next((names for kind, names in _ACTION_NAMES.items() if isinstance(base, kind)), None)


def layout_of(env: Env) -> Layout | None:
    """Return the map of a lake or a cliff."""
    base = stock_base(env)
    marks: Ints
    if isinstance(base, toy_text.FrozenLakeEnv):
        letters = np.asarray(base.desc)
        marks = np.where(
            letters == b"G", Mark.GOAL, np.where(letters == b"H", Mark.HOLE, Mark.FREE)
        )
    elif isinstance(base, toy_text.CliffWalkingEnv):
        marks = np.where(base._cliff, Mark.HOLE, Mark.FREE)
        marks[-1, -1] = Mark.GOAL
    else:
        return None
    directions = tuple(DIRECTIONS[name] for name in action_names(env) or ())
    return Layout(np.arange(marks.size).reshape(marks.shape), marks, directions)


def chart_of(env: Env, states: Labels) -> Chart | None:
    """Return the chart of Blackjack or Taxi."""
    base = stock_base(env)
    if isinstance(base, toy_text.BlackjackEnv):
        return blackjack_chart(states)
    return taxi_chart() if isinstance(base, toy_text.TaxiEnv) and len(states) == 500 else None


def appearance_of(env: Env, states: Labels) -> dict[str, Any]:
    """Return the fields of a `Space` that say how to show an environment's states and actions."""
    found: dict[str, Any] = {"action_names": action_names(env)}
    space, base = env.observation_space, stock_base(env)
    if isinstance(states, ObservedLabels):
        is_dict = isinstance(space, gymnasium.spaces.Dict) and not states.function
        return found | {"known_variable_names": tuple(sorted(map(str, space))) if is_dict else None}  # type: ignore[call-overload]
    names = next((each for kind, each in _VARIABLES.items() if isinstance(base, kind)), None)
    found |= {"layout": layout_of(env), "chart": (chart := chart_of(env, states))}
    if isinstance(base, toy_text.TaxiEnv):
        stands = ["red", "green", "yellow", "blue"]
        decoded = Product([range(5), range(5), [*stands, "in taxi"], stands])
        return found | ({"known_variable_names": names, "decoded": decoded} if chart else {})
    return found | {"known_variable_names": names}


def checked_reward(paid: Any) -> float:
    """Return a reward as a float, refusing anything but one finite number."""
    try:
        reward = float(paid if type(paid) in (int, float) else np.asarray(paid).item())
    except (TypeError, ValueError):
        reward = math.nan
    if not abs(reward) <= MAX_REWARD:
        raise BellmapError(f"the environment paid a reward of {paid!r}")
    return reward
