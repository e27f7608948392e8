"""The fitted model under any counts of the logged outcomes, and the values of policies in it.

`FittedOutcomes` holds what is fixed: which outcomes each pair has. `EmpiricalModel` adds a count
for each outcome. Holding steps out, or tilting the log, then takes only a new array of counts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from bellmap._util.arrays import Flags, Floats, Ints, group_argmax, group_max, owners
from bellmap._util.chain_solver import ChainSolver, SparseChain
from bellmap.offline.fit import Fit
from bellmap.offline.signatures import Signatures, signatures_of

# This stands where a state has no pair to name, as it does in the result of `group_argmax`.
NO_PAIR = -1

# The relative residual of a full solve, which is far below the sampling error of any log.
_FULL_RTOL = 1e-8
# A smaller probability is no link. It is above the trace that `cross_fitting` leaves of a step.
_NEGLIGIBLE_CHANCE = 1e-9
# Scores that differ by less than this share of the largest differ only in their rounding.
_TIE_RTOL = 1e-9
# This is far more than the rounding error of a sum of counts, and far less than one step.
_COUNT_ROUNDING = 1e-6
# Beside a pair's own variance, a pooled one counts as this many tries. More would hide true
# differences between pairs, and fewer would believe a few tries that happened to be alike.
_PRIOR_TRIES = 3.0
# Heavy tails multiply those tries by at most this, so a well-tried pair keeps its own variance.
_MAX_TAIL_FACTOR = 30


class FittedOutcomes:
    """The distinct outcomes of a fit, sorted by pair, with rewards signed so that more is better.

    Attributes:
        offsets: The outcomes of pair k are `offsets[k]:offsets[k + 1]`.
        pair: Per outcome: its pair.
        next_state: Per outcome: the state that it leads to.
        goes_on: Per outcome: whether the history continues after it.
        reward: Per outcome: its reward, or its negated cost.
        counts: Per outcome: its weighted number of steps. A pair that was never tried counts as one
            try, so that the average step which stands in for it has probabilities.
        times_seen: Per outcome: its whole number of logged steps, which is 0 for an average step.
        is_tried: Per pair: whether the log has it.
        entry_starts: Per entry of the transition matrix: its first outcome. Outcomes that differ
            only in their rewards make one entry.
        entry_offsets: The entries of pair k are `entry_offsets[k]:entry_offsets[k + 1]`.
    """

    def __init__(self, fit: Fit) -> None:
        dynamics = fit.mdp.dynamics
        self.fit = fit
        self.space = fit.mdp.space
        self.gamma = fit.mdp.gamma
        self.offsets = dynamics.offsets
        self.pair = owners(dynamics.offsets)
        self.next_state = dynamics.next_state
        self.goes_on = ~dynamics.terminated
        self.reward = fit.mdp.objective.sign * dynamics.reward

        self.is_tried = fit.tries > 0
        self.counts = dynamics.probability * np.maximum(fit.tries, 1)[self.pair]
        logged_counts = np.where(self.is_tried[self.pair], self.counts, 0.0)
        self.times_seen = _round_counts(logged_counts).astype(np.int64)

        starts_entry = np.zeros(len(self.pair), bool)
        starts_entry[0] = True
        for column in (self.pair, self.next_state, self.goes_on):
            starts_entry[1:] |= column[1:] != column[:-1]
        self.entry_starts = np.flatnonzero(starts_entry)
        self.entry_offsets = np.searchsorted(self.entry_starts, self.offsets).astype(np.int32)

    @cached_property
    def signatures(self) -> Signatures:
        """What orders states, pairs and outcomes wherever their labels must not."""
        return signatures_of(self.fit, self.times_seen)

    def best_pairs(self, scores: Floats) -> Ints:
        """Return each state's pair with the highest score, or `NO_PAIR` if it has no pairs.

        Ties go to the most tried.
        """
        offsets = self.space.pair_offsets
        highest = group_max(scores, offsets)[self.space.pair_state]
        is_best = are_tied(scores, highest)
        return group_argmax(np.where(is_best, self.signatures.pairs, -1.0), offsets)

    def rank_pairs(self, scores: Floats) -> Ints:
        """Return all pairs, from the highest score down. Ties go to the most tried."""
        resolution = _TIE_RTOL * np.abs(scores).max()
        if resolution == 0:
            resolution = 1.0
        rounded_scores = np.rint(scores / resolution)
        return np.lexsort((-self.signatures.pairs, -rounded_scores))

    def targets(self, values: Floats) -> Floats:
        """Return r + gamma V(next state) for each outcome, or just r for one that ends."""
        targets = (self.gamma * values)[self.next_state]
        targets[~self.goes_on] = 0.0
        targets += self.reward
        return targets

    def sum_by_pair(self, per_outcome: Floats) -> Floats:
        """Add up each pair's outcomes."""
        return np.add.reduceat(per_outcome, self.offsets[:-1])

    def sum_by_state(self, per_pair: Floats) -> Floats:
        """Add up each state's pairs."""
        sums = np.bincount(self.space.pair_state, per_pair, len(self.space.states))
        return np.asarray(sums, float)

    def count_by_state(self, pair_flags: Flags) -> Floats:
        """Count each state's flagged pairs."""
        return self.sum_by_state(pair_flags.astype(np.float64))


class TargetVariance(NamedTuple):
    """Per pair: the variance of the target of one step."""

    observed: Floats
    """The variance among the pair's own tries."""
    smoothed: Floats
    """What it may truly be, given the rest of the log."""


@dataclass(frozen=True, eq=False)
class EmpiricalModel:
    """The model and the behaviour that follow from a count of each outcome.

    P(outcome | s, a) = count(outcome) / n(s, a), and b(a | s) = n(s, a) / n(s).
    """

    outcomes: FittedOutcomes
    counts: Floats
    """Per outcome: how many steps it counts for."""
    start: Floats
    """Per state: the probability of starting there."""

    @classmethod
    def of(cls, fit: Fit) -> "EmpiricalModel":
        """Return the model of the whole log."""
        outcomes = FittedOutcomes(fit)
        return cls(outcomes, outcomes.counts, fit.mdp.start)

    @cached_property
    def _pair_counts(self) -> Floats:
        """Per pair: the sum of its counts. Unlike `tries`, it is not rounded and is never 0."""
        return self.outcomes.sum_by_pair(self.counts)

    @cached_property
    def tries(self) -> Floats:
        """Per pair: how often it was played, n(s, a)."""
        return np.where(self.outcomes.is_tried, _round_counts(self._pair_counts), 0.0)

    @cached_property
    def decisions(self) -> Floats:
        """Per state: how often it was acted in, n(s)."""
        return self.outcomes.sum_by_state(self.tries)

    @cached_property
    def _chances(self) -> Floats:
        """Per outcome: its probability, given its pair."""
        return self.counts / self._pair_counts[self.outcomes.pair]

    @cached_property
    def behaviour(self) -> Floats:
        """Per pair: its share of the decisions in its state, b(a | s)."""
        state_counts = self.outcomes.sum_by_state(self._pair_counts)
        return self._pair_counts / state_counts[self.outcomes.space.pair_state]

    @cached_property
    def reward(self) -> Floats:
        """Per pair: the mean reward."""
        return self.outcomes.sum_by_pair(self._chances * self.outcomes.reward)

    @cached_property
    def _discounted_transitions(self) -> Any:
        """The sparse matrix gamma P, with a row for each pair and a column for each next state."""
        outcomes = self.outcomes
        starts = outcomes.entry_starts
        entries = np.add.reduceat(self._chances, starts)
        entries[~outcomes.goes_on[starts]] = 0.0
        entries *= outcomes.gamma
        columns = outcomes.next_state[starts]
        shape = (outcomes.space.n_pairs, len(self.start))
        return sparse.csr_array((entries, columns, outcomes.entry_offsets), shape)

    @cached_property
    def _ending_chance(self) -> Floats:
        """Per pair: the probability that the history ends with it."""
        return self.outcomes.sum_by_pair(np.where(self.outcomes.goes_on, 0.0, self._chances))

    def leak(self) -> Floats:
        """Return for each pair the share of the future that discounting and ending take away."""
        return np.asarray(1 - self._discounted_transitions.sum(axis=1))

    def q_values(self, values: Floats) -> Floats:
        """Return Q = r + gamma P V for each pair."""
        return np.asarray(self.reward + self._discounted_transitions @ values)

    def advantages(self, values: Floats) -> Floats:
        """Return each pair's advantage over the behaviour: Q(s, a) - sum of b(a' | s) Q(s, a')."""
        q_values = self.q_values(values)
        behaviour_means = self.outcomes.sum_by_state(self.behaviour * q_values)
        return q_values - behaviour_means[self.outcomes.space.pair_state]

    def _chain(self, weights: Floats) -> Any:
        """Return a policy's sparse matrix gamma P, from states to states.

        A state's pairs are adjacent, so their weighted rows only need joining. A row may then list
        a next state several times, and such entries add up.
        """
        transitions = self._discounted_transitions
        entry_offsets = self.outcomes.entry_offsets
        entries = np.repeat(weights, np.diff(entry_offsets)) * transitions.data
        row_offsets = entry_offsets[self.outcomes.space.pair_offsets]
        n_states = len(self.start)
        # SciPy may sort the columns in place, so they are copied.
        columns = transitions.indices.copy()
        return sparse.csr_array((entries, columns, row_offsets), (n_states, n_states))

    def values(
        self,
        weights: Floats,
        initial: Floats | None = None,
        penalty: Floats | float = 0.0,
        rtol: float = _FULL_RTOL,
    ) -> Floats:
        """Solve V = r - penalty + gamma P V for a policy, and return V.

        Args:
            weights: The policy.
            initial: A guess at V, by default 0. Only the correction to it is solved for.
            penalty: What is taken off the reward at each visit to each state.
            rtol: The share of the guess's residual that may remain.
        """
        if initial is None:
            initial = np.zeros(len(self.start))
        backed_up = self.outcomes.sum_by_state(weights * self.q_values(initial))
        residual = backed_up - penalty - initial
        return initial + self._solver(weights, rtol).solve(residual)

    def visits(self, weights: Floats, rtol: float = _FULL_RTOL) -> Floats:
        """Solve d = start + gamma P' d for a policy, and return its discounted visits d."""
        return self._solver(weights, rtol).solve(self.start, transposed=True)

    def _solver(self, weights: Floats, rtol: float) -> ChainSolver:
        """Return the solver of a policy's equations. Its results do not depend on the labels."""
        chain = SparseChain(self._chain(weights), rtol, lambda: self.outcomes.signatures.states)
        return ChainSolver(chain)

    def target_variance(self, values: Floats, allow_for_tails: bool = True) -> TargetVariance:
        """Return the variance of r + gamma V(next state) for each pair.

        A few tries can all turn out alike by chance. So the observed variance v of a pair with n
        tries is smoothed towards that of its state, which is smoothed towards that of the log:

            smoothed = (n v + m v_state) / (n - 1 + m)
            v_state  = (sum of n v + m v_log) / (sum of (n - 1) + m), over the state's pairs

        The prior counts as m tries. With `allow_for_tails`, m grows with the log's kurtosis, since
        it takes many tries to show a variance that comes from rare events.
        """
        outcomes = self.outcomes
        tries = self.tries
        deviations = outcomes.targets(values)
        deviations -= outcomes.sum_by_pair(self._chances * deviations)[outcomes.pair]
        squared_deviations = deviations**2
        observed = outcomes.sum_by_pair(self._chances * squared_deviations)
        freedom = np.maximum(tries - 1, 0)

        # The variance among all steps adds one degree of freedom, in case no pair was tried twice.
        q_values = self.q_values(values)
        mean_target = np.average(q_values, weights=tries)
        overall_variance = np.average((q_values - mean_target) ** 2 + observed, weights=tries)
        log_variance = (observed @ tries + overall_variance) / (freedom.sum() + 1)

        prior_tries = _PRIOR_TRIES
        if allow_for_tails:
            scale = log_variance if log_variance != 0 else 1
            kurtosis = self.counts @ (squared_deviations / scale) ** 2 / tries.sum()
            prior_tries *= np.clip(kurtosis - 1, 1, _MAX_TAIL_FACTOR)

        state_squares = outcomes.sum_by_state(observed * tries) + prior_tries * log_variance
        state_variance = state_squares / (outcomes.sum_by_state(freedom) + prior_tries)
        pair_squares = observed * tries + prior_tries * state_variance[outcomes.space.pair_state]
        return TargetVariance(observed=observed, smoothed=pair_squares / (freedom + prior_tries))

    def reachable_states(self, weights: Floats) -> Flags:
        """Flag the states that a policy can come to from the start."""
        return _reachable_from(self.start > 0, self._chain(weights))

    def endless_states(self, weights: Floats) -> Flags:
        """Flag the states from which a policy has no way to an ending, if gamma is 1.

        With a lower gamma no state is flagged, since every value is then finite.
        """
        outcomes = self.outcomes
        if outcomes.gamma < 1:
            return np.zeros(len(self.start), bool)
        can_end = outcomes.sum_by_state(weights * self._ending_chance) > _NEGLIGIBLE_CHANCE
        reversed_links = self._chain(weights).T
        return ~_reachable_from(can_end | outcomes.space.terminal, reversed_links)


def are_tied(scores: Floats, others: Floats) -> Flags:
    """Flag the scores that equal the others but for rounding."""
    return np.asarray(np.abs(scores - others) <= _TIE_RTOL * np.abs(scores).max())


def _round_counts(counts: Floats) -> Floats:
    """Round weighted counts. A half goes up, whatever the order in which it was added up."""
    return np.rint(counts + _COUNT_ROUNDING)


def _reachable_from(sources: Flags, chain: Any) -> Flags:
    """Flag the states to which the links of `chain` lead from any of the `sources`."""
    # The search takes one root, so an extra last node links to every source.
    root = len(sources)
    root_row = sparse.csr_array(sources[None])
    links: Any = sparse.vstack([chain > _NEGLIGIBLE_CHANCE, root_row], format="csr")
    links.resize(root + 1, root + 1)
    reached_nodes: Ints = breadth_first_order(links, root, return_predecessors=False)
    is_reached = np.zeros(root + 1, bool)
    is_reached[reached_nodes] = True
    return is_reached[:root]
