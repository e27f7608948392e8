"""Discounted reward: run a method, prove how close it came, and refine until that is enough."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats
from bellmap.planning.answer import Answer, Method, ties
from bellmap.planning.graph.reachability import make_proper
from bellmap.planning.methods.auto import auto
from bellmap.planning.numerics.advantage import Advantages, advantages
from bellmap.planning.objectives.enclosure import enclosed
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE, bracket_bound
from bellmap.planning.tracker import Tracker

# If some state rounds this much more finely than the common bound, each gets a bound of its own.
_UNEVEN = 1000


@dataclass(frozen=True)
class Bracket:
    """A proof that values + low <= V* <= values + high, in every state that is not terminal.

    Adding a constant c to the values lowers each advantage by c x leak. Once no advantage is
    positive, the values are above V*; once none is negative along a policy, they are below that
    policy's values. So any policy of `playable` pairs is inside the bracket too.
    """

    values: Floats
    found: Advantages
    playable: Flags
    low: float
    high: float

    @classmethod
    def of(cls, problem: Problem, values: Floats, found: Advantages, target: float) -> "Bracket":
        noise = NOISE * (np.abs(values)[problem.pair_state] + problem.reward_size)
        playable = problem.shortfall(found.value) <= np.minimum(noise, 0.1 * target * problem.leak)
        high = ((found.value + found.error) / problem.leak).max()
        low = ((found.value - found.error) / problem.leak)[playable].min()
        return cls(values, found, playable, float(low), float(high))

    @property
    def shift(self) -> float:
        """The smallest move that brings the values inside, so that exact ones stay exact."""
        return min(max(0.0, self.low), self.high)

    def bound(self, shift: float) -> float:
        """Return the largest possible error of values + shift."""
        return bracket_bound(self.low, self.high, shift, float(np.abs(self.values).max()))


def solve_discounted(problem: Problem, method: Method, target: float, tracker: Tracker) -> Answer:
    if method is auto and problem.is_large:
        from bellmap.planning.methods.strategy import solve_large

        answer = solve_large(problem, target, tracker)
        if (answer.bound or 0) <= target:
            return answer
        first = answer.values
    else:
        first = method(problem, target, tracker)
    bracket = Bracket.of(problem, first, advantages(problem, first), target)
    bound, correction = bracket.bound(bracket.shift), 0.0
    # Refining cannot get below the rounding of the rewards and values themselves.
    floor = float((bracket.found.error / problem.leak)[bracket.playable].max())
    while bound > max(target, 1.25 * floor):
        refined = _iterative_refinement(problem, bracket.values, max(target, 1e-6 * bound), tracker)
        previous, bound = bound, min(bound, refined.bound(refined.shift))
        if bound < previous:
            bracket, correction = refined, float(np.abs(refined.values - first).max())
        if not bound < previous / 2:
            break

    values = bracket.values + bracket.shift * problem.acting
    pair_values = values[problem.pair_state] + (bracket.found.value - bracket.shift * problem.leak)
    chosen = problem.first(bracket.playable)
    if np.count_nonzero(bracket.playable) > np.count_nonzero(chosen >= 0) and problem.ending.any():
        chosen = make_proper(problem, chosen, bracket.playable)
    finest = (bracket.found.error / problem.leak)[bracket.playable].min()
    if bound > max(target, _UNEVEN * finest):
        own = enclosed(problem, values, chosen, target, tracker)
        if own.bound < math.inf:
            q, correction = problem.bellman_q(own.values), float(np.abs(own.values - first).max())
            is_best = ties(problem, own.values, q, own.errors) | problem.playing(own.chosen)
            return Answer(
                own.values, q, own.chosen, is_best, own.bound, correction, errors=own.errors
            )
    is_best = ties(problem, values, pair_values, bound) | bracket.playable
    return Answer(values, pair_values, chosen, is_best, bound, correction)


def _iterative_refinement(
    problem: Problem, values: Floats, target: float, tracker: Tracker
) -> Bracket:
    """Solve for V* - values, whose rewards are the advantages: small numbers round finely."""
    coarse = advantages(problem, values)
    remainder = problem.with_rewards(coarse.value)
    step = auto(remainder, target, tracker.aside())
    fine = advantages(remainder, step)
    found = Advantages(fine.value, fine.error + coarse.error)
    return Bracket.of(problem, values + step, found, target)
