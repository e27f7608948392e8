"""Telling the parts of a log apart by what was seen of them, and never by their labels.

This is colour refinement (Weisfeiler and Leman 1968). An outcome's signature is a hash of its
count, its reward and the signatures of the two states that it joins. A pair's is a hash of its
outcomes, and a state's of the outcomes that leave and enter it. Each round looks one step further.
Parts that keep the same signature cannot be told apart, and must be treated alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmap._util.arrays import Ints, owners
from bellmap.offline.fit import Fit

Hashes = NDArray[np.uint64]
# Only a long row of identical states needs more rounds, and treating those alike does no harm.
_MAX_ROUNDS = 10
# This is 2^64 divided by the golden ratio. It is odd, so multiplying by it loses no information.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Multiplying mixes low bits into high ones, and a shift by half a word brings those back down.
_HALF_WORD = np.uint64(32)


class Signatures(NamedTuple):
    """Whole numbers from 0 that stay with their parts when labels are renamed or reordered."""

    states: Ints
    pairs: Ints
    """They rise with the number of tries, so the highest breaks a tie for the most tried pair."""
    outcomes: Ints


def signatures_of(fit: Fit, times_seen: Ints) -> Signatures:
    """Return the signatures of a fit whose outcomes were each logged `times_seen` times."""
    space = fit.mdp.space
    dynamics = fit.mdp.dynamics
    pair = owners(dynamics.offsets)
    state = space.pair_state[pair]
    # An average step's reward was not logged, and its rounding depends on the order of the labels.
    reward = np.where(times_seen > 0, fit.mdp.objective.sign * dynamics.reward, 0.0)
    observations = _hash_rows(times_seen, _ranks(reward), dynamics.terminated)

    states = _hash_rows(_ranks(fit.starts))
    n_distinct = 0
    for _ in range(_MAX_ROUNDS):
        outcomes = _hash_rows(observations, states[state], states[dynamics.next_state])
        pairs = _hash_rows(_sum_by_group(outcomes, pair, space.n_pairs))
        outcomes = _hash_rows(outcomes, pairs[pair])
        leaving = _sum_by_group(outcomes, state, len(states))
        entering = _sum_by_group(outcomes, dynamics.next_state, len(states))
        states = _hash_rows(states, leaving, entering)

        # Once a round tells no more states apart, no later round will.
        n_distinct_before = n_distinct
        n_distinct = len(np.unique(states))
        if n_distinct == n_distinct_before:
            break

    tries = np.bincount(pair, times_seen, space.n_pairs)
    # Pairs are ordered by their tries first, and then by their hashes.
    by_tries = _ranks(tries) * np.int64(space.n_pairs) + _ranks(pairs)
    return Signatures(states=_ranks(states), pairs=_ranks(by_tries), outcomes=_ranks(outcomes))


def _hash_rows(*columns: NDArray[np.generic]) -> Hashes:
    """Hash each row of some columns of whole numbers. The arithmetic wraps around at 2^64."""
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes += column.astype(np.uint64)
        for _ in range(2):
            hashes *= _MULTIPLIER
            hashes ^= hashes >> _HALF_WORD
    return hashes


def _sum_by_group(hashes: Hashes, group: Ints, n_groups: int) -> Hashes:
    """Add up each group's hashes, which gives the same in any order."""
    sums = np.zeros(n_groups, np.uint64)
    np.add.at(sums, group, hashes)
    return sums


def _ranks(items: NDArray[np.generic]) -> Ints:
    """Number the distinct items in rising order."""
    return np.unique(items, return_inverse=True)[1]
