"""A remedy for policy iteration that creeps across a region, a few states in each round."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.graph.reachability import attractor_policy
from bellmap.planning.kernels import iteration
from bellmap.planning.kernels.backup import Choices
from bellmap.planning.methods.evaluator import Evaluator
from bellmap.planning.problem import Problem

# Improvement creeps if this many rounds do not halve the number of changes.
_CREEPING = 4
# If more than one state in this many changes, it is on its way.
_FEW = 16
_FIRST_RADIUS = 32


class PolicySwitcher:
    """Tries a rival policy, in which all states near the latest changes head towards them.

    If that fails, it tries one in which all head for the best state.

    Each state then keeps whichever of the two policies is worth more there, which is at least as
    good as both (policy switching; Chang, Givan and Chong, 2004). The distance grows while it pays.
    """

    def __init__(self, problem: Problem, evaluator: Evaluator) -> None:
        self._problem, self._evaluator = problem, evaluator
        self._counts: list[int] = []
        self._before: Ints | None = None
        self._passed: Flags = np.zeros(problem.n_states, bool)
        self._radius, self._pause, self._resume_at = _FIRST_RADIUS, 1, 2 * _CREEPING

    def consider(self, values: Floats, choices: Choices, changes: int) -> None:
        """Take in a round that changed so many choices, and leap if it is time to."""
        counts, before, few = self._counts, self._before, len(self._evaluator.chain.x) // _FEW
        counts.append(changes)
        if len(counts) >= self._resume_at and before is not None and 0 < changes <= few:
            if 2 * changes > counts[-1 - _CREEPING] or self._radius > _FIRST_RADIUS:
                if self._to_the_front(values, choices, choices.chosen != before):
                    self._radius, self._pause = min(4 * self._radius, len(values)), 1
                else:
                    self._to_the_best(values, choices)
                    self._radius = max(_FIRST_RADIUS, self._radius // 4)
                    self._pause = 2 * self._pause
                self._resume_at = len(counts) + max(1, self._pause // 4)
            self._passed = choices.chosen != before
        if len(counts) + 1 >= self._resume_at:
            self._before = choices.chosen.copy()

    def _to_the_front(self, values: Floats, choices: Choices, changed: Flags) -> bool:
        problem, playing = self._problem, self._problem.playing(choices.chosen)
        ahead = (self._evaluator.chain.place >= 0) & ~self._passed & ~changed
        usable = ahead[problem.pair_state] & ~playing
        arrivals = playing & changed[problem.pair_state]
        return self._leap(
            values, choices, attractor_policy(problem, usable, arrivals, self._radius)
        )

    def _to_the_best(self, values: Floats, choices: Choices) -> None:
        problem, chain = self._problem, self._evaluator.chain
        top = problem.playing(choices.chosen[chain.states[[chain.x.argmax()]]])
        usable = (chain.place >= 0)[problem.pair_state]
        self._leap(values, choices, attractor_policy(problem, usable, top, len(values)))

    def _leap(self, values: Floats, choices: Choices, rival: Ints) -> bool:
        """Return whether the rival was the better in a good part of the states where it differs."""
        problem, chosen = self._problem, choices.chosen
        record = self._evaluator.record
        rival = np.where(rival >= 0, rival, chosen)
        goal = iteration.goal_of(record, problem.gamma, iteration.ROUGH**2)
        if goal.closed and goal.gamma == 1:
            # Two policies' biases can be compared only at one gain, and under some discount.
            goal = goal._replace(closed=False, damping=max(goal.damping, 0.01 / len(values)))
        left, chain = self._evaluator.evaluate(rival, values, goal), self._evaluator.chain
        gains = chain.x > values[chain.states] + iteration.sweep_of(record).margin + left
        better, tried = chain.states[gains], np.count_nonzero(rival != chosen)
        if gained := np.count_nonzero(rival[better] != chosen[better]):
            values[better], chosen[better] = chain.x[gains], rival[better]
            choices.safe_until[chain.states], record[iteration.LEFT] = -np.inf, np.inf
        chain.x[:] = values[chain.states]
        return bool(3 * gained > tried)
