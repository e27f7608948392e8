"""Makes the line world, which is the smallest model that is worth drawing."""

from typing import Unpack

import numpy as np

from bellmap._util.errors import require_count, require_number
from bellmap.model.builder import build
from bellmap.model.labels import Labels
from bellmap.model.layout import DIRECTIONS, Layout, Mark
from bellmap.model.limits import MAX_STATES
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
from bellmap.model.start import Start

# Each action is labelled by the change of position that it makes.
_MOVES = (-1, 1)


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

    A move off either end stays in place.

    Args:
        n: The number of positions, at least 2.
        goal: The position at which an episode ends. By default, it is the last.
        start: A position, a list of equally likely ones, or the probability of each. By default,
            an episode starts anywhere but at the goal.
        step_reward: The reward of a move that does not arrive at the goal.
        goal_reward: The reward of arriving at the goal.
        **objective: `gamma` (the discount factor, 0.99 by default), `horizon` (the number of
            decisions) or `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If an argument is out of range.

    Example:
        >>> import bellmap as bm
        >>> bm.solve(bm.lineworld(4, gamma=0.5)).V.round(3).tolist()
        [0.25, 0.5, 1.0, 0.0]
    """
    n = require_count("n", n, 2, MAX_STATES)
    if goal is None:
        goal = n - 1
    goal = require_count("goal", goal, 0, n - 1)
    goal_reward = require_number("goal_reward", goal_reward)
    step_reward = require_number("step_reward", step_reward)

    n_pairs = n * len(_MOVES)
    state, action = np.divmod(np.arange(n_pairs), len(_MOVES))
    next_state = np.clip(state + np.take(_MOVES, action), 0, n - 1)
    arrives_at_goal = next_state == goal
    transitions = Transitions(
        states=Labels(range(n)),
        actions=Labels(list(_MOVES)),
        state=state,
        action=action,
        next_state=next_state,
        probability=np.ones(n_pairs),
        payments=Payments(np.where(arrives_at_goal, goal_reward, step_reward)),
        terminated=arrives_at_goal,
    )

    # The line is drawn as a map with one row.
    marks = np.full((1, n), Mark.FREE, np.int8)
    marks[0, goal] = Mark.GOAL
    layout = Layout(np.arange(n).reshape(1, n), marks, (DIRECTIONS["left"], DIRECTIONS["right"]))
    return build(
        transitions,
        Objective.of(DEFAULT_GAMMA, **objective),
        start=start,
        terminal=marks[0] == Mark.GOAL,
        terminal_rewards="drop",
        layout=layout,
        name="line world",
    )
