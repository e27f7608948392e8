"""A model too large to be solved to every digit, and its values by dense linear algebra."""

import numpy as np
from scipy import sparse

import bellmap as bm

N_ACTIONS = 3


def tangle(n_states=400, n_successors=60, seed=0, **objective):
    """Return a model whose actions lead to random states, and its P and R by state and action.

    At gamma 1, each step ends the episode with probability 0.05.
    """
    draw = np.random.default_rng(seed)
    n_pairs = n_states * N_ACTIONS
    moves = np.zeros((n_pairs, n_states))
    for row in moves:
        successors = draw.choice(n_states, n_successors, replace=False)
        row[successors] = draw.dirichlet(np.ones(n_successors))
    rewards = -draw.random(n_pairs)
    pair_state = np.arange(n_pairs) // N_ACTIONS
    if objective.get("gamma") == 1:
        moves *= 0.95
        moves[:, -1] += 0.05
        moves[-N_ACTIONS:] = np.eye(n_states)[-1]
        rewards[-N_ACTIONS:] = 0
    mdp = bm.from_pairs(sparse.csr_array(moves), rewards, pair_state, **objective)
    if objective.get("gamma") == 1:
        moves[:, -1] = 0
    return mdp, moves.reshape(n_states, N_ACTIONS, n_states), rewards.reshape(n_states, N_ACTIONS)


def policy_values(moves, rewards, gamma, actions):
    states = np.arange(len(moves))
    equations = np.eye(len(moves)) - gamma * moves[states, actions]
    return np.linalg.solve(equations, rewards[states, actions])


def optimal_values(moves, rewards, gamma):
    """Return V* by policy iteration."""
    actions = np.zeros(len(moves), int)
    while True:
        values = policy_values(moves, rewards, gamma, actions)
        improved = (rewards + gamma * moves @ values).argmax(axis=1)
        if np.array_equal(improved, actions):
            return values
        actions = improved
