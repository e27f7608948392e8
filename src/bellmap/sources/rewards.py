"""Models made from a reward for each state."""

import dataclasses
import math
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError
from bellmap.model.alignment import aligned
from bellmap.model.builder import build
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.layout import DIRECTIONS, Mark
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Payments, Transitions
from bellmap.sources.maps.grid import grid_layout, neighbours


def from_rewards(
    rewards: ArrayLike,
    *,
    moves: Literal["any", "grid"] = "any",
    action_rewards: ArrayLike | None = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model in which leaving a state pays its reward, and no episode ends.

    Args:
        rewards: A vector, whose states are 0, 1, ... and are laid out as a square if their
            number allows and as a line otherwise; or rows, whose states are `(row, col)`.
        moves: "any" lets any state follow any other, and the action is the next state. "grid"
            allows only a move up, down, left or right to a neighbour.
        action_rewards: Added to the state's reward: one for each action, or states x actions.
    """
    goal = Objective.of(**objective)
    (rewards,), known = aligned([rewards], ["state", "column"], {})
    rewards = as_floats("rewards", rewards)
    if rewards.ndim not in (1, 2) or rewards.size == 0:
        raise ModelError(f"rewards must be a vector or rows of numbers, not shape {rewards.shape}")
    if moves not in ("any", "grid"):
        raise ModelError(f"moves must be 'any' or 'grid', not {moves!r}")
    n, side = rewards.size, math.isqrt(rewards.size)
    check_size(states=n, outcomes=n * (n if moves == "any" else 4))
    shape = rewards.shape if rewards.ndim == 2 else (side, side) if side**2 == n else (1, n)
    layout = grid_layout(np.full(shape, Mark.FREE, np.int8))
    states = (
        GridLabels(layout.state_at) if rewards.ndim == 2 else known.get("state", Labels(range(n)))
    )

    if moves == "any":
        actions, reached = states, np.broadcast_to(np.arange(n), (n, n))
        layout = dataclasses.replace(layout, directions=(None,) * n)
    else:
        actions, reached = Labels(DIRECTIONS), neighbours(layout)
    nouns = ["state", "action"][-getattr(action_rewards, "ndim", 1) :]
    (action_rewards,), _ = aligned([action_rewards], nouns, {"state": states, "action": actions})
    extra = as_floats("action_rewards", np.zeros(1) if action_rewards is None else action_rewards)
    if action_rewards is not None and extra.shape not in (reached.shape, reached.shape[1:]):
        raise ModelError(
            f"action_rewards has shape {extra.shape}; it must be {reached.shape[1:]} "
            f"or {reached.shape}"
        )
    state, action = np.nonzero(reached >= 0)
    transitions = Transitions(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=reached[state, action],
        probability=np.ones(len(state)),
        payments=Payments(
            rewards.ravel()[state] + np.broadcast_to(extra, reached.shape)[state, action]
        ),
        terminated=np.zeros(len(state), bool),
    )
    return build(transitions, goal, layout=layout, name="state rewards")
