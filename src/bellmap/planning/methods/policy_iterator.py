"""Policy iteration that evaluates by sweeps if the chain mixes fast, and else by elimination."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.lazy_jit import ALWAYS_COMPILED, sized
from bellmap.planning.answer import Answer
from bellmap.planning.kernels import backups
from bellmap.planning.kernels.proof import proved
from bellmap.planning.kernels.rows import Rows, across_states
from bellmap.planning.numerics.gth import Moves, eliminate, strong_components
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

_MOST_ROUNDS = 60
# Sweeps pay if each leaves at most this share of the error, judged after a few.
_FAST_MIXING, _TRIAL_SWEEPS = 0.75, 3
# A policy that is about to change is evaluated only until this share of its error is left.
_ROUGH = 0.05
# Looking again at this share of the states costs next to nothing.
_FEW = 0.05
_EFFORT_PER_ENTRY = 150


class PolicyIterator:
    """A policy and its values, as far as they have come."""

    def __init__(self, problem: Problem, target: float, tracker: Tracker) -> None:
        self._problem, self._target, self._tracker = problem, target, tracker
        self._rows, self._n = Rows.of(problem), problem.n_states
        self._entries = len(problem.probability)
        self.values = np.zeros(self._n)
        self._chosen = np.empty(self._n, np.int32)
        across_states(backups.richest, self._n, problem.n_pairs, self._rows, self._chosen)

    def by_sweeps(self) -> Answer | None:
        """Run modified policy iteration with span bounds; give up if the chain mixes slowly.

        A state is looked at again only once the values have moved enough to close the gap
        between its two best actions.
        """
        gamma, n = self._problem.gamma, self._n
        policy = backups.Chain.of(self._rows, self._chosen)
        if policy is None or self._problem.ending.any():
            return None
        enough = 0.9 * self._target * (1 - gamma)
        gaps, seen, exact = np.zeros(n), self.values, False
        for _ in range(_MOST_ROUNDS):
            span = self._sweep(policy, enough, 0.0 if exact else _ROUGH)
            if span is None:
                return None
            gaps -= gamma * np.ptp(self.values - seen)
            seen, doubtful = self.values.copy(), gaps <= 0
            changed = self._improve(doubtful, gaps)
            if span <= enough and not changed.any():
                return proved(self._problem, self.values, self._target)
            exact = not changed.any()
            backups.gather(self._rows, self._chosen, np.flatnonzero(changed), policy)
        return None

    def by_elimination(self) -> Answer | None:
        """Run policy iteration; give up if the equations fill in, or the policy will not settle.

        States near a change are the likeliest to change next, so only they are looked at until
        they rest. The proof then looks at all.
        """
        doubtful, gaps = np.ones(self._n, bool), np.empty(self._n)
        order, misses = None, 0
        for _ in range(_MOST_ROUNDS):
            if not self._evaluate():
                return None
            changed = self._improve(doubtful, gaps)
            if changed.any():
                doubtful = backups.around(self._rows, changed, _FEW)
                continue
            answer = proved(self._problem, self.values, self._target)
            changed = answer.chosen != self._chosen
            if (answer.bound or 0) <= self._target or not changed.any():
                return answer
            doubtful = backups.around(self._rows, changed, _FEW)
            self._chosen, misses = answer.chosen, misses + 1
            if misses * self._n * 16 >= self._entries:
                # A change that creeps along a chain, a state a round, crosses it in one sweep.
                order = self._successors_first() if order is None else order
                backups.improve_in_place(self._rows, self.values, order, self._chosen)
        return None

    def _sweep(self, policy: backups.Chain, enough: float, share: float) -> float | None:
        """Sweep until the span of the change is `enough`, or `share` of the first; return it."""
        gamma, spans, spare = self._problem.gamma, list[float](), np.empty(self._n)
        while not spans or spans[-1] > max(enough, share * spans[0]):
            parts = across_states(
                backups.follow, self._n, policy.probability.size, policy, self.values, spare
            )
            low, high = min(part[0] for part in parts), max(part[1] for part in parts)
            self.values, spare = spare, self.values if spans else np.empty(self._n)
            spans.append(high - low)
            if (
                len(spans) > _TRIAL_SWEEPS
                and spans[-1] > _FAST_MIXING**_TRIAL_SWEEPS * spans[-1 - _TRIAL_SWEEPS]
            ):
                return None
        # The part of the change that all states share would go on shrinking by gamma for ever.
        self.values += (low + high) / 2 * gamma / (1 - gamma)
        return spans[-1]

    def _evaluate(self) -> bool:
        rows = self._rows
        first, stop, leak, reward = backups.rows_played(rows, self._chosen)
        moves = Moves(first, stop, rows.next_state, rows.probability, rows.gamma)
        effort = _EFFORT_PER_ENTRY * self._n * self._entries // self._problem.n_pairs
        values = eliminate(moves, leak, reward, effort, ALWAYS_COMPILED)
        self.values = self.values if values is None else values
        return values is not None

    def _improve(self, doubtful: Flags, gaps: Floats) -> Flags:
        """Make the policy greedy in the `doubtful` states, and flag those that changed."""
        changed = np.zeros(self._n, bool)
        entries = self._entries * int(np.count_nonzero(doubtful)) // self._n
        arguments = self._rows, self.values, doubtful, self._chosen, gaps, changed
        self._tracker.record(max(across_states(backups.improve, self._n, entries, *arguments)))
        return changed

    def _successors_first(self) -> Ints:
        rows = self._rows
        bounds = rows.offsets[rows.pair_offsets]
        moves = Moves(bounds[:-1], bounds[1:], rows.next_state, rows.probability, rows.gamma)
        return sized(strong_components, ALWAYS_COMPILED)(moves)[0]
