"""Inexact policy iteration under discounted or average reward, and its proof.

Each round makes one backup T of some values h, and bounds the answer from the residual d = T h - h.
Let high be the largest d under the best actions, and low the least d along the chosen policy, each
widened by the rounding that `bellman.py` limits. Then both the optimum and that policy have

    h + low / (1 - gamma) <= V <= h + high / (1 - gamma)     (MacQueen, 1966), or
    low <= gain <= high                                      (Odoni, 1969),

and the answer is the middle. If episodes can end, their end is one more state, whose d is 0, and h
itself is the answer. The proof assumes nothing about where h came from. If it is not yet close
enough, `evaluation.py` moves h towards the values of the chosen policy.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.factored import needs_every_outcome
from bellmap.planning.answer import Aim
from bellmap.planning.factored.bellman import BellmanOperator, FullBackup, largest_size
from bellmap.planning.factored.evaluation import ChainEvaluator
from bellmap.planning.rounding import NOISE, gamma_error
from bellmap.planning.tracker import Tracker
from bellmap.sources.factored.worker import SparsePolicy

# A state takes its first action that is this share of the allowed span below the best. It is not
# round, so that a gap that someone wrote into the rewards does not fall exactly on it.
_TIE_SHARE = 0.0937
# A bias is less accurate than its gain, so a gain is sought this many times more closely.
_GAIN_SAFETY_FACTOR = 10
# A policy is evaluated until its residual has shrunk by this factor. The factor is squared while
# the evaluation, and not a change of policy, explains what is left (Eisenstat and Walker, 1996).
_INITIAL_RTOL = 0.1
# The last evaluation aims at this share of the allowed span, which leaves room for ties.
_LAST_SHARE = 0.85
# A round that aims within this factor of the last target may well reach it.
_NEAR_THE_END = 10
# A round stalls unless it shrinks the bound to this share of the best so far.
_PROGRESS = 0.99
# The iteration gives up after this many stalls in a row, or this few with one and the same policy.
_MAX_STALLS = 100
_MAX_STALLS_OF_ONE_POLICY = 8


class ProvedValues(NamedTuple):
    """Values, a policy, and what is proved about both."""

    values: Floats
    """V, or under average reward a bias up to a constant."""
    gain: float | None
    policy: SparsePolicy
    bound: float
    """A bound on the error of every value, or under average reward of the gain."""
    has_stalled: bool = False
    """Whether the iteration gave up for a reason other than rounding."""


def find_optimum(operator: BellmanOperator, aim: Aim, tracker: Tracker) -> ProvedValues:
    """Solve the optimality equation. Gamma 1 stands for average reward."""
    margin = _TIE_SHARE * _allowed_span(operator.gamma, aim.error)

    def back_up(values: Floats, may_be_last: bool) -> FullBackup:
        # Looking for ties takes two more passes over the pairs, and matters only at the end.
        return operator.backup(values, margin if may_be_last else 0.0)

    return _iterate(operator, back_up, aim, tracker, _INITIAL_RTOL)


def find_values(
    operator: BellmanOperator,
    policy: SparsePolicy,
    aim: Aim,
    tracker: Tracker,
    rewards: Floats | None = None,
) -> ProvedValues:
    """Solve a policy's equations, with `rewards` in place of the model's if they are given."""
    apply = operator.following(policy, rewards)
    return _iterate(operator, lambda values, _: apply(values), aim, tracker, rtol=0.0)


def _allowed_span(gamma: float, error: float) -> float:
    """Return a span of the residual that proves a bound of `error`."""
    return error / _GAIN_SAFETY_FACTOR if gamma == 1 else error * (1 - gamma)


def _iterate(
    operator: BellmanOperator,
    apply: Callable[[Floats, bool], FullBackup],
    aim: Aim,
    tracker: Tracker,
    rtol: float,
) -> ProvedValues:
    evaluator = ChainEvaluator(operator)
    stalls = _RoundsWithoutProgress()
    values = np.zeros(operator.n_states)
    least_rtol = rtol
    target = 0.0
    may_be_last = False
    while True:
        backup = apply(values, may_be_last)
        if operator.gamma == 1 and operator.can_end:
            raise needs_every_outcome("average reward with episodes that end")
        proved = _prove(operator, values, backup)
        residual = backup.played - values
        span = evaluator.span(residual)
        tracker.record(span)

        smallest = abs(proved.gain) if proved.gain is not None else np.abs(proved.values).min()
        allowed_span = _allowed_span(operator.gamma, max(aim.error, aim.share * smallest))
        stalls.count(proved)
        is_only_rounding = span <= backup.error and proved.bound <= 2 * stalls.best.bound
        if span + 2 * backup.error <= allowed_span or is_only_rounding:
            if may_be_last:
                return proved
            may_be_last = True
            continue
        if stalls.are_too_many or tracker.remaining <= 0:
            return stalls.best._replace(has_stalled=True)

        least_rtol = least_rtol**2 if span <= 2 * target else rtol
        last_target = max(_LAST_SHARE * allowed_span - 2 * backup.error, backup.error / 2)
        target = max(least_rtol * span, last_target)
        may_be_last = target <= _NEAR_THE_END * last_target
        values = values + evaluator.correction(backup.policy, residual, target)


def _prove(operator: BellmanOperator, values: Floats, backup: FullBackup) -> ProvedValues:
    """Work out the inequality above."""
    high = float((backup.best - values).max()) + backup.error
    low = float((backup.played - values).min()) - backup.error
    middle = (low + high) / 2
    radius = (high - low) / 2 + NOISE * abs(middle)
    gamma = operator.gamma
    if gamma == 1:
        return ProvedValues(values, middle, backup.policy, radius * (1 + NOISE))

    if operator.can_end:
        radius = max(high, -low)
    else:
        values = values + middle / (1 - gamma)
    bound = radius / (1 - gamma)
    # The gamma that the user wrote is not quite its float, and V moves by |V| / (1 - gamma) for it.
    size = largest_size(values) + bound
    bound += gamma_error(gamma) * size / (1 - gamma - gamma_error(gamma))
    return ProvedValues(values, None, backup.policy, bound * (1 + NOISE) + NOISE * size)


class _RoundsWithoutProgress:
    """Keeps the best result so far, and counts the rounds since the last real progress."""

    def __init__(self) -> None:
        self.best: ProvedValues
        self._bound_to_beat = math.inf
        self._last_actions = np.zeros(0, np.int32)
        self._n_stalls = 0
        self._n_stalls_of_one_policy = 0

    def count(self, proved: ProvedValues) -> None:
        """Take in one more round."""
        actions = proved.policy.matrix.indices
        if proved.bound < self._bound_to_beat:
            self.best = proved
            self._bound_to_beat = _PROGRESS * proved.bound
            self._n_stalls = 0
            self._n_stalls_of_one_policy = 0
        else:
            self._n_stalls += 1
            self._n_stalls_of_one_policy += 1
            if not np.array_equal(actions, self._last_actions):
                self._n_stalls_of_one_policy = 0
        self._last_actions = actions

    @property
    def are_too_many(self) -> bool:
        """Whether to give up."""
        is_stuck = self._n_stalls_of_one_policy >= _MAX_STALLS_OF_ONE_POLICY
        return is_stuck or self._n_stalls >= _MAX_STALLS
