"""The outcome that each pair would have in a world without slip."""

from typing import Literal

import numpy as np

from bellmap._util.arrays import Floats, Ints, group_argmax, owners
from bellmap.model.layout import Layout, Mark
from bellmap.model.mdp import MDP

# Which of a pair's outcomes can happen.
Possible = Literal["all", "intended", "likeliest"]


def chances_of(mdp: MDP, possible: Possible, pairs: Ints, outcomes: Ints, offsets: Ints) -> Floats:
    """Return the probabilities of some pairs' outcomes, if only the `possible` ones can happen.

    Args:
        mdp: The model. For "intended", it must have a map.
        possible: Which outcomes can happen.
        pairs: Some of the model's pairs.
        outcomes: The positions of those pairs' outcomes in the model.
        offsets: Where each pair's outcomes start in `outcomes`.
    """
    if possible == "intended":
        return _intended(mdp, pairs, outcomes, offsets)
    probability = mdp.dynamics.probability[outcomes]
    if possible == "likeliest":
        return _certain(probability, offsets)
    return probability


def _intended(mdp: MDP, pairs: Ints, outcomes: Ints, offsets: Ints) -> Floats:
    """Return probabilities that put everything on the move that each pair intends on a map.

    On FrozenLake the three outcomes of a move are equally likely, so only the map can tell.
    """
    layout = mdp.layout
    assert layout is not None
    dynamics = mdp.dynamics
    destination = _destinations(layout, mdp.space.pair_state[pairs], mdp.space.pair_action[pairs])
    destination = destination[owners(offsets)]
    arrives = dynamics.next_state[outcomes] == destination
    # A step off a cliff leads back to the start, and shows only by its reward.
    is_towards_hole = layout.marks[tuple(layout.cell_of[destination].T)] == Mark.HOLE
    reward = mdp.objective.sign * dynamics.reward[outcomes]
    tie_break = np.where(is_towards_hole, -reward, reward)
    likelihood = np.where(is_towards_hole, 0, dynamics.probability[outcomes])

    rank = np.empty(len(outcomes))
    rank[np.lexsort((tie_break, likelihood, arrives))] = np.arange(len(outcomes))
    return _certain(rank, offsets)


def _destinations(layout: Layout, states: Ints, actions: Ints) -> Ints:
    """Return the state that each action heads for. A wall or an edge leaves it where it is."""
    moves = np.array([direction or (0, 0) for direction in layout.directions])
    cells = np.clip(layout.cell_of[states] + moves[actions], 0, np.array(layout.shape) - 1)
    neighbours = layout.state_at[tuple(cells.T)]
    return np.where(neighbours < 0, states, neighbours)


def _certain(rank: Floats, offsets: Ints) -> Floats:
    """Return 1 for each pair's first outcome of the highest rank, and 0 for the others."""
    probability = np.zeros(len(rank))
    probability[group_argmax(rank, offsets)] = 1
    return probability
