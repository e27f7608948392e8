"""The engine: inexact policy iteration, one strongly connected component at a time."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.graph.reachability import attractor_policy
from bellmap.planning.kernels import iteration
from bellmap.planning.kernels.backup import Choices, Sharing, improve
from bellmap.planning.kernels.chain import Chain, chain_over
from bellmap.planning.kernels.rows import ENTRIES_PER_THREAD, in_threads, shares
from bellmap.planning.kernels.sharing import NO_SHARING
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# A sound round raises the values. After this many that do not, the proof's refinement takes over.
_MOST_SETBACKS = 40
# Improvement creeps if this many rounds do not halve the number of changes.
_CREEPING = 4
_FIRST_RADIUS = 16
# So few states are evaluated by elimination from the start.
_ALWAYS_DIRECT = 24


class Engine:
    """Values and a policy, brought to a Bellman residual within `threshold`."""

    def __init__(
        self, problem: Problem, threshold: float, tracker: Tracker, values: Floats | None = None
    ) -> None:
        n = problem.n_states
        self.values, self.chosen = (
            np.zeros(n) if values is None else values,
            np.full(n, -1, np.int32),
        )
        self._problem, self._threshold, self._tracker = problem, float(threshold), tracker
        self._choices, self._place = (
            Choices(self.chosen, np.full(n, -np.inf)),
            np.full(n, -1, np.int32),
        )

    def solve_in_order(self, order: Ints, ends: Ints) -> None:
        """Solve the blocks of states `order[ends[i - 1]:ends[i]]`, which come successors first."""
        at, changes = 0, np.zeros(iteration.MOST_SMALL_ROUNDS)
        while at < len(ends):
            at, is_hard = iteration.solve_small(
                self._problem.rows,
                NO_SHARING,
                order,
                ends,
                at,
                2 * ENTRIES_PER_THREAD,
                self._threshold,
                _ALWAYS_DIRECT,
                self.values,
                self._choices,
                self._place,
                changes,
            )
            self._tracker.pulse()
            if is_hard:
                self.solve_block(np.sort(order[ends[at - 1] if at else 0 : ends[at]]))
                at += 1
        if changes[0] or not self._tracker.iterations:
            self._tracker.record_all(changes[: max(1, np.count_nonzero(changes))])

    def solve_block(self, states: Ints | None = None) -> Floats:
        """Solve `states`, or all, given the values of the others; return the record of it."""
        problem, is_all = self._problem, states is None
        states = np.flatnonzero(problem.acting).astype(np.uint32) if states is None else states
        sharing = problem.sharing if 2 * len(states) > problem.n_states else NO_SHARING
        chain = chain_over(problem.rows, states, self._place)
        record = iteration.begin(problem.rows, chain, self._threshold, _ALWAYS_DIRECT, is_all)
        self._choices.safe_until[states] = -np.inf
        leaps, total, setbacks = _Leaps(problem, chain, record), -np.inf, 0
        has_gain = record[iteration.CLOSED] > 0 and problem.gamma == 1
        while setbacks < _MOST_SETBACKS:
            found, left = self._improve(states, sharing, record), record[iteration.LEFT]
            done = iteration.advance(problem.rows, chain, record, self.values, self.chosen, *found)
            self._tracker.record(record[iteration.CHANGE])
            if done:
                break
            if not record[iteration.SWEEPING]:
                leaps.consider(self.values, self._choices, found[2])
                before, total = total, float(chain.x.sum())
                is_stuck = found[2] == 0 and not record[iteration.LEFT] < left / 2
                setbacks += 8 * is_stuck + (has_gain or not total > before)
        self._place[states] = -1
        return record

    def _improve(self, states: Ints, sharing: Sharing, record: Floats) -> tuple[float, float, int]:
        problem, values, sweep = self._problem, self.values, iteration.sweep_of(record)
        work = problem.refresh(sharing, values) * len(states) // problem.n_states
        in_place, inputs = record[iteration.IN_PLACE] > 0, (problem.rows, sharing, states)
        if in_place and not len(sharing.sources) and len(shares(len(states), work)) > 1:
            # Each thread works on a copy, so that the result does not depend on their timing.
            given = values.copy()

            def apart(first: int, stop: int) -> tuple[float, float, int]:
                own = given.copy()
                found = improve(first, stop, *inputs, own, own, self._choices, sweep)
                iteration.copy_at(states[first:stop], own, values)
                return found

            parts = in_threads(apart, len(states), work)
        else:
            out = values if in_place else values[:0]
            parts = in_threads(
                improve, len(states), work, *inputs, values, out, self._choices, sweep
            )
        lows, highs, changes = zip(*parts, strict=True)
        return float(min(lows)), float(max(highs)), int(sum(changes))


class _Leaps:
    """Where improvement creeps across a region, tries sending all states near its edge that way.

    Each state then keeps whichever of the two policies is worth more there, which is at least as
    good as both. The distance doubles for as long as that pays.
    """

    def __init__(self, problem: Problem, chain: Chain, record: Floats) -> None:
        self._problem, self._chain, self._record = problem, chain, record
        self._counts: list[int] = []
        self._before: Ints | None = None
        self._passed: Flags = np.zeros(problem.n_states, bool)
        self._radius, self._pause, self._resume_at = _FIRST_RADIUS, 1, 2 * _CREEPING

    def consider(self, values: Floats, choices: Choices, changes: int) -> None:
        """Take in a round that changed so many choices, and leap if it is time to."""
        counts, before = self._counts, self._before
        counts.append(changes)
        if len(counts) >= self._resume_at and before is not None and changes:
            changed = choices.chosen != before
            if 2 * changes > counts[-1 - _CREEPING]:
                gained = self._leap(values, choices, changed)
                if gained > 2 * changes:
                    self._radius, self._pause = 2 * self._radius, 1
                else:
                    self._radius, self._pause = (
                        max(_FIRST_RADIUS, self._radius // 4),
                        2 * self._pause,
                    )
                self._resume_at = len(counts) + max(1, self._pause // 4)
            self._passed = choices.chosen != before
        if len(counts) + 1 >= self._resume_at:
            self._before = choices.chosen.copy()

    def _leap(self, values: Floats, choices: Choices, changed: Flags) -> int:
        problem, chain, record, chosen = self._problem, self._chain, self._record, choices.chosen
        if record[iteration.CLOSED] and problem.gamma == 1:
            return 0
        playing, open_to_change = (
            problem.playing(chosen),
            (chain.place >= 0) & ~self._passed & ~changed,
        )
        usable = open_to_change[problem.pair_state] & ~playing
        rival = attractor_policy(
            problem, usable, playing & changed[problem.pair_state], self._radius
        )
        rival = np.where(rival >= 0, rival, chosen)
        left = iteration.evaluated(problem.rows, chain, record, values, rival, iteration.ROUGH**2)
        margin = iteration.sweep_of(record).margin + left
        better = chain.states[gains := chain.x > values[chain.states] + margin]
        gained = int(np.count_nonzero(rival[better] != chosen[better]))
        if gained:
            values[better], chosen[better] = chain.x[gains], rival[better]
            choices.safe_until[chain.states], record[iteration.LEFT] = -np.inf, np.inf
        chain.x[:] = values[chain.states]
        return gained
