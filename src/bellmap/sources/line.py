"""The line world: the smallest model that is worth drawing."""

from typing import Unpack

import numpy as np

from bellmap._util.errors import require_count, require_number
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.layout import DIRECTIONS, Layout, Mark
from bellmap.model.limits import MAX_STATES
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Payments, Transitions
from bellmap.model.start import Start


def lineworld(
    n: int,
    *,
    goal: int | None = None,
    start: Start = None,
    step_reward: float = 0,
    goal_reward: float = 1,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a line of positions 0 to n - 1, with the actions -1 and +1.

    Arriving at `goal` (the last position unless given) pays `goal_reward` and ends the episode.
    A move off either end stays in place. Episodes start anywhere unless `start` is given.
    """
    n = require_count("n", n, 2, MAX_STATES)
    goal = n - 1 if goal is None else require_count("goal", goal, 0, n - 1)
    marks = np.full((1, n), Mark.FREE, np.int8)
    marks[0, goal] = Mark.GOAL
    state, action = np.divmod(np.arange(2 * n), 2)
    next_state = np.clip(state + 2 * action - 1, 0, n - 1)
    rewards = require_number("goal_reward", goal_reward), require_number("step_reward", step_reward)
    transitions = Transitions(
        states=Labels(range(n)),
        actions=Labels([-1, 1]),
        state=state,
        action=action,
        next_state=next_state,
        probability=np.ones(2 * n),
        payments=Payments(np.where(next_state == goal, *rewards)),
        terminated=next_state == goal,
    )
    return build(
        transitions,
        Objective.of(DEFAULT_GAMMA, **objective),
        start=start,
        terminal=marks[0] == Mark.GOAL,
        terminal_rewards="drop",
        layout=Layout(np.arange(n)[None], marks, (DIRECTIONS["left"], DIRECTIONS["right"])),
        name="line world",
    )
