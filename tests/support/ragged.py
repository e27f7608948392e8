"""Random problems with terminal states, probabilities of 0, and repeated next states."""

import numpy as np
import pytest

from bellmap._util.arrays import offsets_of
from bellmap.planning.problem import Problem

each_seed = pytest.mark.parametrize("seed", range(12))


def ragged_problem(seed, gamma=0.9):
    """Probabilities are sixteenths, so each row sums to exactly 1. The seed sets the shape too."""
    random = np.random.default_rng(seed)
    n_states = int(random.integers(2, 30))
    fewest_actions, most_actions = [(0, 3), (3, 3), (0, 14), (12, 12), (1, 2), (0, 1)][seed % 6]
    n_actions = random.integers(fewest_actions, most_actions + 1, n_states)
    n_actions[random.integers(n_states)] = most_actions
    row_lengths = random.integers(1, 5, n_actions.sum())

    next_states = []
    probabilities = []
    endings = []
    for state, length in zip(np.repeat(np.arange(n_states), n_actions), row_lengths, strict=True):
        next_states.append((state + random.integers(-2, 3, length)) % n_states)
        ending = random.choice([0, 4, 16], p=[0.9, 0.05, 0.05])
        shares = random.dirichlet(np.full(length, 0.3))
        probabilities.append(random.multinomial(16 - ending, shares) / 16)
        endings.append(ending / 16)

    reward = random.integers(-3, 4, len(row_lengths)) / 10
    return Problem(
        pair_offsets=offsets_of(n_actions),
        offsets=offsets_of(row_lengths),
        next_state=np.concatenate(next_states).astype(np.int32),
        probability=np.concatenate(probabilities),
        ending=np.array(endings),
        reward=reward,
        reward_size=np.abs(reward),
        gamma=gamma,
    )


def dense_moves(problem):
    """Return P, with a row for each pair."""
    moves = np.zeros((problem.n_pairs, problem.n_states))
    pairs = np.repeat(np.arange(problem.n_pairs), np.diff(problem.offsets))
    np.add.at(moves, (pairs, problem.next_state), problem.probability)
    return moves


def random_weights(problem, random):
    """Return a random policy that leaves some pairs out."""
    weights = random.integers(0, 3, problem.n_pairs).astype(float)
    weights[problem.pair_offsets[:-1][problem.acting]] += 1
    return weights / np.bincount(problem.pair_state, weights)[problem.pair_state]
