"""The fitted model under any weighting of the logged steps, and the values of policies in it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import LinearOperator, bicgstab, spsolve

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, group_max, owners
from bellmap.offline.fit import Fit
from bellmap.offline.signatures import Signatures, signatures_of

_DENSE_STATES, _KRYLOV_STEPS, _EXACT, _NO_CHANCE = 200, 200, 1e-8, 1e-9
# Beside a pair's own spread, that of all pairs is worth this many tries for each unit of kurtosis.
_PRIOR_TRIES, _MOST_KURTOSIS = 3.0, 30
# Scores that differ by less than this share of the largest differ only in their rounding.
_TIED = 1e-9


class FittedOutcomes:
    """A fit's distinct outcomes, with how often each was seen. Rewards are signed to maximise."""

    def __init__(self, fit: Fit) -> None:
        mdp, dynamics = fit.mdp, fit.mdp.dynamics
        self.fit, self.space, self.gamma = fit, mdp.space, mdp.gamma
        self.offsets, self.pair = dynamics.offsets, owners(dynamics.offsets)
        self.next_state, self.goes_on = dynamics.next_state, ~dynamics.terminated
        self.reward = mdp.objective.sign * dynamics.reward
        self.is_known = fit.tries > 0
        self.seen = dynamics.probability * np.maximum(fit.tries, 1)[self.pair]
        self.times_seen = _whole(self.seen * self.is_known[self.pair]).astype(np.int64)
        # Outcomes that differ only in their rewards are one entry of the transition matrix.
        place = (self.pair * np.int64(mdp.n_states) + self.next_state) * 2 + self.goes_on
        self.entries = np.flatnonzero(np.diff(place, prepend=-1))
        self.entry_offsets = np.searchsorted(self.entries, self.offsets).astype(np.int32)

    @cached_property
    def signatures(self) -> Signatures:
        """What orders states, pairs and outcomes wherever their labels must not."""
        return signatures_of(self.fit, self.times_seen)

    def best_pairs(self, scores: Floats) -> Ints:
        """Return each state's pair with the highest score, or -1. Ties go to the most tried."""
        offsets = self.space.pair_offsets
        highest = group_max(scores, offsets)[self.space.pair_state]
        is_best = self.are_tied(scores, highest)
        return group_argmax(np.where(is_best, self.signatures.pairs, -1.0), offsets)

    @staticmethod
    def are_tied(scores: Floats, others: Floats) -> Flags:
        """Flag the scores that equal the others but for rounding."""
        return np.asarray(np.abs(scores - others) <= _TIED * np.abs(scores).max())

    def ranked(self, scores: Floats) -> Ints:
        """Return all pairs, from the highest score down. Ties go to the most tried."""
        unit = _TIED * np.abs(scores).max() or 1.0
        return np.lexsort((-self.signatures.pairs, -np.rint(scores / unit)))

    def targets(self, values: Floats) -> Floats:
        """Return r + gamma V(next) for each outcome."""
        return np.asarray(self.reward + (self.gamma * values)[self.next_state] * self.goes_on)

    def per_pair(self, per_outcome: Floats) -> Floats:
        """Add up each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def per_state(self, per_pair: Floats) -> Floats:
        """Add up each state's pairs."""
        return np.asarray(
            np.bincount(self.space.pair_state, per_pair, len(self.space.states)), float
        )


@dataclass(frozen=True, eq=False)
class EmpiricalModel:
    """A model and the logged behaviour, with each distinct outcome weighted by `seen`."""

    counts: FittedOutcomes
    seen: Floats
    start: Floats

    @cached_property
    def _tries(self) -> Floats:
        return self.counts.per_pair(self.seen)

    @cached_property
    def tries(self) -> Floats:
        """Per pair: how often it was played."""
        return _whole(self._tries) * self.counts.is_known

    @cached_property
    def _chances(self) -> Floats:
        return self.seen / self._tries[self.counts.pair]

    @cached_property
    def behaviour(self) -> Floats:
        """Per pair: its share of the decisions in its state."""
        return self._tries / self.counts.per_state(self._tries)[self.counts.space.pair_state]

    @cached_property
    def reward(self) -> Floats:
        """Per pair: the mean reward."""
        return self.counts.per_pair(self._chances * self.counts.reward)

    @cached_property
    def moves(self) -> Any:
        """Pairs x states: gamma x the chance of going on to each."""
        counts, at = self.counts, self.counts.entries
        data = np.add.reduceat(self._chances, at) * counts.goes_on[at] * counts.gamma
        shape = len(self._tries), len(self.start)
        return sparse.csr_array((data, counts.next_state[at], counts.entry_offsets), shape)

    @cached_property
    def _ending(self) -> Floats:
        return self.counts.per_pair(self._chances * ~self.counts.goes_on)

    def q_values(self, values: Floats) -> Floats:
        """Return r + gamma P V."""
        return np.asarray(self.reward + self.moves @ values)

    def _chain(self, weights: Floats) -> Any:
        """Return states x states. A state's pairs are adjacent, so their rows only need joining."""
        moves, offsets = self.moves, self.counts.entry_offsets
        data = np.repeat(weights, np.diff(offsets)) * moves.data
        rows = offsets[self.counts.space.pair_offsets]
        return sparse.csr_array((data, moves.indices.copy(), rows), (len(self.start),) * 2)

    def values(
        self,
        weights: Floats,
        first: Floats | None = None,
        less: Floats | float = 0.0,
        accuracy: float = _EXACT,
    ) -> Floats:
        """Solve V = r - `less` + gamma P V for a policy, to a share of the residual of `first`."""
        first = np.zeros(len(self.start)) if first is None else first
        residual = self.counts.per_state(weights * self.q_values(first)) - less - first
        return first + self._solved(weights, residual, accuracy, transposed=False)

    def visits(self, weights: Floats, accuracy: float = _EXACT) -> Floats:
        """Return each state's expected discounted visits."""
        return self._solved(weights, self.start, accuracy, transposed=True)

    def _solved(self, weights: Floats, known: Floats, accuracy: float, transposed: bool) -> Floats:
        size, chain = len(known), self._chain(weights)
        chain = chain.T if transposed else chain
        if size <= _DENSE_STATES:
            return np.asarray(np.linalg.solve(np.eye(size) - chain.toarray(), known), np.float64)
        operator = LinearOperator((size, size), lambda x: x - chain @ x, dtype=np.float64)
        unit = np.abs(known).max() or 1.0
        solve = partial(bicgstab, operator, known / unit, rtol=accuracy, maxiter=_KRYLOV_STEPS)
        found, failed = solve()
        if failed < 0:
            # It breaks down where flow leaves the few states of `known` and does not soon return.
            scattered = np.sin(1 + self.counts.signatures.states)
            found, failed = solve(scattered * np.linalg.norm(known / unit) / size**0.5)
        if failed or not np.isfinite(found).all():
            # A chain that mixes slowly has few links, so that its factors are cheap.
            found = spsolve((sparse.eye_array(size) - chain).tocsc(), known / unit)
        return np.asarray(found * unit, np.float64)

    def spread(self, values: Floats, wary: bool = True) -> tuple[Floats, Floats]:
        """Return the variance of r + gamma V(next) for each pair: as seen, and as it may truly be.

        A few tries can all turn out alike by chance, so the latter is drawn towards that of its
        state, and that towards the log's. If `wary`, more so where rare events make the spread.
        """
        counts, tries, targets = self.counts, self.tries, self.counts.targets(values)
        targets -= counts.per_pair(self._chances * targets)[counts.pair]
        seen = counts.per_pair(self._chances * (squares := targets**2))
        spare = np.maximum(tries - 1, 0)
        q = self.q_values(values)
        whole = np.average((q - np.average(q, weights=tries)) ** 2 + seen, weights=tries)
        pooled = (seen @ tries + whole) / (spare.sum() + 1)
        kurtosis = self.seen @ (squares / (pooled or 1)) ** 2 / tries.sum()
        prior = _PRIOR_TRIES * np.clip(kurtosis - 1, 1, _MOST_KURTOSIS)
        prior = prior if wary else _PRIOR_TRIES
        by_state = (counts.per_state(seen * tries) + prior * pooled) / (
            counts.per_state(spare) + prior
        )
        return seen, (seen * tries + prior * by_state[counts.space.pair_state]) / (spare + prior)

    def reachable(self, weights: Floats) -> Flags:
        """Flag the states that a policy can come to."""
        return _reached(self._chain(weights), self.start > 0)

    def endless(self, weights: Floats) -> Flags:
        """At gamma 1: flag the states from which a policy has no way to an ending."""
        counts = self.counts
        if counts.gamma < 1:
            return np.zeros(len(self.start), bool)
        ending = counts.per_state(weights * self._ending) > _NO_CHANCE
        return ~_reached(self._chain(weights).T, ending | counts.space.terminal)


def _whole(counts: Floats) -> Floats:
    """Round weighted counts. A half goes up, whatever the order in which it was added up."""
    return np.rint(counts + 1e-6)


def _reached(links: Any, sources: Flags) -> Flags:
    size = len(sources)
    links = sparse.vstack([links > _NO_CHANCE, sparse.csr_array(sources[None])], format="csr")
    links.resize(size + 1, size + 1)
    found = np.zeros(size + 1, bool)
    order: Ints = breadth_first_order(links, size, return_predecessors=False)
    found[order] = True
    return found[:-1]
