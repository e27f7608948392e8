"""The engine: inexact policy iteration, one strongly connected component at a time."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.kernels import iteration
from bellmap.planning.kernels.backup import Choices, Sharing, combined, improve
from bellmap.planning.kernels.chain import allocate_chain
from bellmap.planning.kernels.evaluation import GAIN
from bellmap.planning.kernels.iteration import CLOSED, DAMPING, IN_PLACE, LEFT, ORDERED
from bellmap.planning.kernels.rows import ENTRIES_PER_THREAD, in_threads, thread_ranges
from bellmap.planning.kernels.sharing import NO_SHARING
from bellmap.planning.methods.evaluator import Evaluator
from bellmap.planning.methods.policy_switching import PolicySwitcher
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# A sound round raises the values. After this many that do not, the proof's refinement takes over.
_MOST_SETBACKS = 40
_ALWAYS_DIRECT = 24


class Engine:
    """Values and a policy, brought to a Bellman residual within `threshold`."""

    def __init__(
        self, problem: Problem, threshold: float, tracker: Tracker, values: Floats | None = None
    ) -> None:
        n = problem.n_states
        self.values, self._is_fresh = np.zeros(n) if values is None else values, values is None
        self._problem, self._tracker = problem, tracker
        self._limits = iteration.Limits(float(threshold), _ALWAYS_DIRECT, 2 * ENTRIES_PER_THREAD)
        self._choices = Choices(np.full(n, -1, np.int32), np.zeros(n))
        self._place = np.full(n, -1, np.int32)

    def solve_in_order(self, order: Ints, ends: Ints) -> None:
        """Solve the blocks of states `order[ends[i - 1]:ends[i]]`, which come successors first."""
        at, changes = 0, np.zeros(iteration.MOST_SMALL_ROUNDS)
        blocks = self._problem.rows, NO_SHARING, order, ends
        outputs = self.values, self._choices, self._place, changes
        while at < len(ends):
            at, is_hard = iteration.solve_small(*blocks, at, self._limits, *outputs)
            self._tracker.pulse()
            if is_hard:
                self.solve_block(order[ends[at - 1] if at else 0 : ends[at]])
                at += 1
        if changes[0] or not self._tracker.iterations:
            self._tracker.record_all(changes[: max(1, np.count_nonzero(changes))])

    def solve_block(self, states: Ints | None = None) -> Floats:
        """Solve `states`, or all, given the values of the others; return the record of it."""
        problem, is_all, chosen = self._problem, states is None, self._choices.chosen
        states = problem.acting_states if states is None else states
        has_choices = problem.n_pairs > len(problem.acting_states)
        sharing = (
            problem.sharing if has_choices and 2 * len(states) > problem.n_states else NO_SHARING
        )
        record = iteration.begin(problem.rows, states, self._place, self._limits, is_all)
        evaluator = Evaluator(
            problem.rows, allocate_chain(problem.rows, states, self._place), record, self._tracker
        )
        leaps, found, total, setbacks = PolicySwitcher(problem, evaluator), None, -np.inf, 0.0
        if not has_choices and record[CLOSED]:
            # Damping guides a changing policy. A given one needs only enough to have a solution.
            record[DAMPING] **= 3
        if not is_all:
            self._choices.safe_until[states] = -np.inf
        elif record[CLOSED] and self._is_fresh:
            # From values of 0, an improvement would read every row only to compare the rewards.
            chosen[:] = problem.greedy(problem.reward)
            found = 0.0, problem.reward_unit, len(states) * has_choices
        while setbacks < _MOST_SETBACKS:
            low, high, changes = found or self._improve(states, sharing, record)
            found, step = None, iteration.next_step(record, len(states), low, high, changes)
            self._tracker.record(record[iteration.CHANGE])
            if step == iteration.DONE:
                break
            if step == iteration.SWEEP_AGAIN:
                continue
            left = evaluator.evaluate(
                chosen, self.values, iteration.goal_of(record, problem.gamma, step)
            )
            is_stuck = changes == 0 and not left <= record[LEFT] / 2
            iteration.keep(evaluator.chain, record, self.values, left)
            if record[iteration.CHANGE] > 10 * self._limits.threshold:
                leaps.consider(self.values, self._choices, changes)
            before, total = total, float(evaluator.chain.x.sum())
            # Beside a gain the level of the values says nothing, so each round counts a little.
            setbacks += 8 * is_stuck + (0.2 if record[GAIN] else not total > before)
        if not is_all:
            self._place[states] = -1
        return record

    def _improve(self, states: Ints, sharing: Sharing, record: Floats) -> tuple[float, float, int]:
        problem, values, sweep = self._problem, self.values, iteration.sweep_of(record)
        work = problem.refresh(sharing, values) * len(states) // problem.n_states
        inputs = (problem.rows, sharing, states)
        reads_out = record[IN_PLACE] and sharing is NO_SHARING
        # Cutting an order in two would delay all that passes the cut by a sweep.
        work *= not (reads_out and record[ORDERED])
        if reads_out and len(thread_ranges(len(states), work)) > 1:
            # Each thread works on a copy, so that the result does not depend on their timing.
            given = values.copy()

            def apart(first: int, stop: int) -> tuple[float, float, int]:
                own = given.copy()
                found = improve(first, stop, *inputs, own, own, self._choices, sweep)
                iteration.copy_at(states[first:stop], own, values)
                return found

            parts = in_threads(apart, len(states), work)
        else:
            out = values if record[IN_PLACE] else values[:0]
            parts = in_threads(
                improve, len(states), work, *inputs, values, out, self._choices, sweep
            )
        return combined(parts)
