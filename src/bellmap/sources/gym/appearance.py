"""The maps and action names of Gymnasium's own environments."""

import numpy as np
from gymnasium.envs import toy_text

from bellmap.core.arrays import Ints
from bellmap.core.layout import DIRECTIONS, Layout, Mark
from bellmap.sources.gym.registry import Env

_ACTION_NAMES = {
    toy_text.FrozenLakeEnv: ("left", "down", "right", "up"),
    toy_text.CliffWalkingEnv: ("up", "right", "down", "left"),
    toy_text.TaxiEnv: ("south", "north", "east", "west", "pickup", "dropoff"),
    toy_text.BlackjackEnv: ("stick", "hit"),
}


def action_names(env: Env) -> tuple[str, ...] | None:
    stock = (names for kind, names in _ACTION_NAMES.items() if isinstance(env.unwrapped, kind))
    return next(stock, None)


def layout_of(env: Env) -> Layout | None:
    base = env.unwrapped
    marks: Ints
    if isinstance(base, toy_text.FrozenLakeEnv):
        marks = np.select([base.desc == b"G", base.desc == b"H"], [Mark.GOAL, Mark.HOLE], Mark.FREE)
    elif isinstance(base, toy_text.CliffWalkingEnv):
        marks = np.where(base._cliff, Mark.HOLE, Mark.FREE)
        marks[-1, -1] = Mark.GOAL
    else:
        return None
    directions = tuple(DIRECTIONS[name] for name in action_names(env) or ())
    return Layout(np.arange(marks.size).reshape(marks.shape), marks, directions)
