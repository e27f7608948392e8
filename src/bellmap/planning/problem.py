"""A model reduced to what solvers need: rewards to maximise, and where pairs can continue."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from bellmap._util.arrays import (
    Flags,
    Floats,
    Ints,
    frozen,
    group_argmax,
    group_first,
    group_max,
    offsets_of,
    owners,
)
from bellmap.model.mdp import MDP

_FEW_STATES, _FEW_ENTRIES, _MANY_STATES = 450, 50_000, 4000
_SAMPLE, _DWARFING = 1000, 1e5


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise the sum of gamma**t x reward.

    State `s` owns the pairs `pair_offsets[s]:pair_offsets[s + 1]`, and pair `k` the entries
    `offsets[k]:offsets[k + 1]` of `next_state` and `probability`. Those probabilities and
    `ending[k]` sum to 1. An entry may have probability 0, and every pair has at least one.
    """

    pair_offsets: Ints
    offsets: Ints
    next_state: Ints
    probability: Floats
    ending: Floats
    reward: Floats
    reward_size: Floats
    """Per pair: the size of the terms that `reward` was summed from, which scales its rounding."""
    gamma: float
    horizon: int | None = None
    final: Floats | float = 0.0
    """What each state is worth when the horizon runs out."""

    @classmethod
    def of(cls, mdp: MDP) -> "Problem":
        """Return a model's problem, sharing its arrays."""
        dynamics = mdp.dynamics
        reward = dynamics.expected_reward
        return cls(
            mdp.space.pair_offsets,
            dynamics.offsets,
            dynamics.next_state,
            dynamics.continuing,
            dynamics.ending,
            frozen(-reward) if mdp.objective.minimize else reward,
            dynamics.reward_size,
            mdp.gamma,
            mdp.horizon,
            0.0 if mdp.final_values is None else mdp.objective.sign * mdp.final_values,
        )

    @property
    def n_states(self) -> int:
        """The number of states, terminal ones included."""
        return len(self.pair_offsets) - 1

    @property
    def n_pairs(self) -> int:
        """The number of (state, action) pairs."""
        return len(self.reward)

    @property
    def is_large(self) -> bool:
        """Whether compiled kernels save more time than Numba takes to load."""
        many_entries = self.n_states > _FEW_STATES and len(self.probability) > _FEW_ENTRIES
        return many_entries or self.n_states > _MANY_STATES

    @cached_property
    def reward_unit(self) -> float:
        """The size of the largest reward, leaving out penalties that dwarf the ordinary ones."""
        sample = self.reward_size[:: max(1, self.n_pairs // _SAMPLE) | 1]
        sizes = np.sort(np.append(sample[sample > 0], self.reward_size.max(initial=0) or 1.0))
        sizes = sizes[len(sizes) // 10 :]
        gaps = np.flatnonzero(sizes[1:] > _DWARFING * sizes[:-1])
        return float(sizes[gaps[0] if len(gaps) else -1])

    @cached_property
    def pair_state(self) -> Ints:
        """Per pair: its state."""
        return owners(self.pair_offsets)

    @cached_property
    def acting(self) -> Flags:
        """Which states are not terminal."""
        return self.pair_offsets[1:] > self.pair_offsets[:-1]

    @cached_property
    def matrix(self) -> "csr_array[np.float64, tuple[int, int]]":
        """Pairs x states: the probabilities of continuing."""
        entries = self.probability, self.next_state, self.offsets
        return csr_array(entries, shape=(self.n_pairs, self.n_states))

    @cached_property
    def leak(self) -> Floats:
        """Per pair: the share of the future that discounting and ending take away."""
        return (1 - self.gamma) + self.gamma * self.ending

    def bellman_q(self, values: Floats) -> Floats:
        """Return Q(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""
        return np.asarray(self.reward + self.gamma * (self.matrix @ values))

    def bellman_q_with_losses(self, values: Floats) -> Floats:
        """Like `bellman_q`, for values that may be -infinity."""
        lost = np.isinf(values)
        finite = self.bellman_q(np.where(lost, 0, values))
        finite[self.matrix @ lost > 0] = -np.inf
        return finite

    def best(self, per_pair: Floats) -> Floats:
        """Return each state's largest entry, and 0 for terminal states."""
        return group_max(per_pair, self.pair_offsets)

    def per_state(self, per_pair: Floats) -> Floats:
        """Return the sum of each state's entries."""
        return np.bincount(self.pair_state, per_pair, self.n_states).astype(np.float64, copy=False)

    def shortfall(self, per_pair: Floats) -> Floats:
        """Return how far each pair's entry lies below its state's largest."""
        top = self.best(per_pair)[self.pair_state]
        gaps = np.zeros(len(top))
        np.subtract(top, per_pair, out=gaps, where=per_pair < top)
        return gaps

    def first(self, flags: Flags) -> Ints:
        """Return each state's first flagged pair, or -1."""
        return group_first(flags, self.pair_offsets)

    def greedy(self, per_pair: Floats) -> Ints:
        """Return each state's first pair with the largest entry, or -1 for terminal states."""
        return group_argmax(per_pair, self.pair_offsets)

    def playing(self, chosen: Ints) -> Flags:
        """Flag the pairs that a policy plays."""
        flags = np.zeros(self.n_pairs, bool)
        flags[chosen[chosen >= 0]] = True
        return flags

    def with_gamma(self, gamma: float) -> "Problem":
        """Return the same dynamics under another discount."""
        return dataclasses.replace(self, gamma=gamma)

    def with_rewards(self, reward: Floats, reward_size: Floats | None = None) -> "Problem":
        """Return the same dynamics with other rewards."""
        size = np.abs(reward) if reward_size is None else reward_size
        return dataclasses.replace(self, reward=frozen(reward), reward_size=frozen(size))

    def restrict(self, pairs: Ints) -> "Problem":
        """Return the problem with only `pairs`, which are in increasing order."""
        rows = self.matrix[pairs]
        return Problem(
            frozen(offsets_of(np.bincount(self.pair_state[pairs], minlength=self.n_states))),
            frozen(rows.indptr),
            frozen(rows.indices),
            frozen(rows.data),
            frozen(self.ending[pairs]),
            frozen(self.reward[pairs]),
            frozen(self.reward_size[pairs]),
            self.gamma,
        )

    def induced_chain(self, chosen: Ints) -> "Problem":
        """Return the Markov chain of playing pair `chosen[s]` in each state; -1 is terminal."""
        return self.restrict(chosen[chosen >= 0])

    def mixed_chain(self, weights: Floats) -> "Problem":
        """Return the Markov chain of playing each pair with probability `weights`."""
        used = np.flatnonzero(weights)
        kept, weights = self.restrict(used), weights[used]
        acting = np.diff(kept.pair_offsets) > 0
        first = kept.pair_offsets[:-1][acting]
        return Problem(
            frozen(offsets_of(acting)),
            frozen(np.append(kept.offsets[first], kept.offsets[-1:])),
            kept.next_state,
            frozen(kept.probability * np.repeat(weights, np.diff(kept.offsets))),
            frozen(np.add.reduceat(weights * kept.ending, first)),
            frozen(np.add.reduceat(weights * kept.reward, first)),
            frozen(np.add.reduceat(weights * kept.reward_size, first)),
            self.gamma,
        )
