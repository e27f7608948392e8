"""Makes a model from nothing but a reward for each state."""

import dataclasses
import math
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bellmap._util.arrays import Floats, Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap.model.alignment import align_by_labels
from bellmap.model.builder import build
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.layout import DIRECTIONS, Mark
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.model.payments import Payments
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
        **objective: One of `gamma` (the discount factor), `horizon` (the number of decisions,
            which may have a `gamma` too) and `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the objective is missing, `moves` is unknown, or an array has the wrong
            shape or holds anything but finite numbers.

    Example:
        >>> import bellmap as bm
        >>> mdp = bm.from_rewards([0, 1, 2], gamma=0.5)
        >>> bm.solve(mdp).V.round(3).tolist()
        [2.0, 3.0, 4.0]
    """
    settled_objective = Objective.of(**objective)
    (rewards,), labels_by_noun = align_by_labels([rewards], ["state", "column"], {})
    rewards = as_floats("rewards", rewards)
    if rewards.ndim not in (1, 2) or rewards.size == 0:
        raise ModelError(f"rewards must be a vector or rows of numbers, not shape {rewards.shape}")
    if moves not in ("any", "grid"):
        raise ModelError(f"moves must be 'any' or 'grid', not {moves!r}")
    n_states = rewards.size
    n_actions = n_states if moves == "any" else len(DIRECTIONS)
    check_size(states=n_states, outcomes=n_states * n_actions)

    layout = grid_layout(np.full(_map_shape(rewards), Mark.FREE, np.int8))
    states: Labels
    if rewards.ndim == 2:
        states = GridLabels(layout.state_at)
    else:
        states = labels_by_noun.get("state", Labels(range(n_states)))

    if moves == "any":
        actions = states
        destinations = np.broadcast_to(np.arange(n_states), (n_states, n_states))
        layout = dataclasses.replace(layout, directions=(None,) * n_states)
    else:
        actions = Labels(DIRECTIONS)
        destinations = neighbours(layout)

    extra_rewards = _action_rewards_by_pair(action_rewards, states, actions)
    transitions = _make_transitions(states, actions, destinations, rewards.ravel(), extra_rewards)
    return build(transitions, settled_objective, layout=layout, name="state rewards")


def _map_shape(rewards: Floats) -> tuple[int, ...]:
    """Return the numbers of rows and columns in which the states are laid out."""
    if rewards.ndim == 2:
        return rewards.shape
    side = math.isqrt(rewards.size)
    if side**2 == rewards.size:
        return side, side
    return 1, rewards.size


def _action_rewards_by_pair(
    action_rewards: ArrayLike | None, states: Labels, actions: Labels
) -> Floats:
    """Return the user's `action_rewards` as states x actions, or zeros if there are none."""
    shape = (len(states), len(actions))
    if action_rewards is None:
        return np.broadcast_to(0.0, shape)
    is_vector = getattr(action_rewards, "ndim", 1) == 1
    nouns = ["action"] if is_vector else ["state", "action"]
    (in_order,), _ = align_by_labels([action_rewards], nouns, {"state": states, "action": actions})
    amounts = as_floats("action_rewards", in_order)
    if amounts.shape not in (shape, shape[1:]):
        raise ModelError(
            f"action_rewards has shape {amounts.shape}; it must be {shape[1:]} or {shape}"
        )
    return np.broadcast_to(amounts, shape)


def _make_transitions(
    states: Labels,
    actions: Labels,
    destinations: Ints,
    state_rewards: Floats,
    action_rewards: Floats,
) -> Transitions:
    """Return one certain outcome for each pair.

    `destinations` and `action_rewards` are states x actions. A destination of -1 means that the
    state lacks the action.
    """
    state, action = np.nonzero(destinations >= 0)
    return Transitions(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=destinations[state, action],
        probability=np.ones(len(state)),
        payments=Payments(state_rewards[state] + action_rewards[state, action]),
        terminated=np.zeros(len(state), bool),
    )
