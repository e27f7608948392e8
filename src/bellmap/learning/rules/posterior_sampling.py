"""Posterior sampling (Osband, Russo and Van Roy, 2013): draw a model, and play its best policy.

A pair's next states have a Dirichlet posterior: the counts seen, plus `prior` on a stray outcome
that leads to any state met. The mean reward of the outcomes seen is normal. The stray reward is
normal about the highest seen, and its deviation is the range of those seen, times

    1 + 1,000 x 0.5^trials (+ 10,000 x 0.7^trials, while some state has not been met)

since a little experience says nothing about how large rewards can be.

A model is drawn again once some pair's count has doubled, or it has been played for longer than
the one before (Ouyang et al., 2017). Where planning would take too long for that, only the pair
that was played is drawn again and backed up, until the steps have paid for another plan.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import argmax_of
from bellmap.learning.rules.learned_model import (
    COUNT,
    ENDED,
    LATEST,
    NEXT_STATE,
    OUTCOMES,
    SIBLING,
    TRIALS,
    LearnedModel,
    record,
)
from bellmap.learning.rules.learner_state import (
    GAIN,
    LearnerState,
    Step,
    max_of,
    pairs_of,
    uniform,
)

# Positions in `Posterior.tally`, and columns of `Posterior.drawn`.
_MET, _AGE, _LAST_AGE, _OWED, _STALE, _LOWEST, _HIGHEST, _ENDS, _KNOWN = range(9)
_REWARD, _STRAY_CHANCE, _STRAY_STATE = range(3)
_UNMET, _ACTING, _TERMINAL = range(3)
# The backups that planning may cost for each step, and at the start.
_BACKUPS_A_STEP, _FIRST_BACKUPS = 150, 3e7
_SWEEPS_TO_ACT, _SWEEPS_TO_REPORT, _LONGEST_VIEW = 300, 3000, 0.999
# Value iteration keeps this share of the old value, so that a periodic model converges too.
_DAMPING = 0.1


class Posterior(NamedTuple):
    """The experience, and the model that was last drawn from it."""

    seen: LearnedModel
    squares: Floats
    """Per pair: the sum of its squared rewards."""
    kind: Ints
    """Per state: unmet, acting or terminal."""
    met: Ints
    chances: Floats
    """Per outcome seen."""
    drawn: Floats
    q: Floats
    """Of the drawn model."""
    values: Floats
    trials_then: Ints
    tally: Floats
    random: np.random.Generator

    @staticmethod
    def empty(seen: LearnedModel, random: np.random.Generator) -> "Posterior":
        """Return the memory of a learner that has seen nothing."""
        n_states, n_pairs = len(seen.latest_into_state), len(seen.tried)
        tally = np.zeros(9)
        tally[_OWED], tally[_LOWEST], tally[_HIGHEST] = -_FIRST_BACKUPS, np.inf, -np.inf
        kind, met = np.zeros((2, n_states), np.int64)
        return Posterior(
            seen,
            np.zeros(n_pairs),
            kind,
            met,
            np.zeros(len(seen.mean_reward)),
            np.zeros((n_pairs, 3)),
            np.zeros(n_pairs),
            np.zeros(n_states),
            np.zeros(n_pairs, np.int64),
            tally,
            random,
        )


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Play a best action of the drawn model."""
    return argmax_of(learner, learner.memory.q, state, uniform(learner))


@inlined
def update(learner: LearnerState, step: Step, prior: float) -> None:
    """Count the step, and draw and solve another model if one is due."""
    own: Posterior = learner.memory
    tally = own.tally
    record(own.seen, step)
    own.squares[step.pair] += step.reward**2
    tally[_LOWEST], tally[_HIGHEST] = (
        min(tally[_LOWEST], step.reward),
        max(tally[_HIGHEST], step.reward),
    )
    _meet(own, step.state)
    if not step.terminated:
        _meet(own, step.next_state)
    elif own.kind[step.next_state] == _UNMET:
        own.kind[step.next_state] = _TERMINAL
        tally[_KNOWN] += 1
    tally[_ENDS] += step.terminated
    tally[_AGE], tally[_OWED] = tally[_AGE] + 1, tally[_OWED] - _BACKUPS_A_STEP
    tally[_STALE] += own.seen.pairs[step.pair, TRIALS] > 2 * own.trials_then[step.pair]
    gamma = min(learner.gamma, _LONGEST_VIEW)
    if tally[_STALE] and tally[_OWED] > 0:
        _draw_pair(own, step.pair, prior)
        own.q[step.pair] = _backup(own, step.pair, gamma)
        own.values[step.state] = max_of(learner, own.q, step.state)
    elif (tally[_STALE] or tally[_AGE] > tally[_LAST_AGE]) and tally[_OWED] <= 0:
        tally[_LAST_AGE], tally[_AGE], tally[_STALE] = tally[_AGE], 0, 0
        for state in own.met[: int(tally[_MET])]:
            for pair in pairs_of(learner, state):
                _draw_pair(own, pair, prior)
        sweeps = _value_iteration(learner, own, own.q, gamma, 1e-3, _SWEEPS_TO_ACT)
        tally[_OWED] += (sweeps + 10) * (own.seen.sizes[OUTCOMES] + 4 * tally[_MET])


def report(learner: LearnerState) -> None:
    """Set the learner's Q to that of the counts themselves.

    There, an untried action stays put and pays the lowest reward seen.
    """
    own: Posterior = learner.memory
    seen = own.seen
    for state in own.met[: int(own.tally[_MET])]:
        for pair in pairs_of(learner, state):
            trials, row = seen.pairs[pair, TRIALS], seen.pairs[pair, LATEST]
            own.drawn[pair, _REWARD] = 0.0 if trials else own.tally[_LOWEST]
            own.drawn[pair, _STRAY_CHANCE], own.drawn[pair, _STRAY_STATE] = trials == 0, state
            while row:
                own.chances[row] = seen.outcomes[row, COUNT] / trials
                own.drawn[pair, _REWARD] += own.chances[row] * seen.mean_reward[row]
                row = seen.outcomes[row, SIBLING]
    _value_iteration(learner, own, learner.q, learner.gamma, 1e-7, _SWEEPS_TO_REPORT)


@inlined
def _meet(own: Posterior, state: int) -> None:
    if own.kind[state] != _ACTING:
        own.tally[_KNOWN] += own.kind[state] == _UNMET
        own.kind[state], own.met[int(own.tally[_MET])] = _ACTING, state
        own.tally[_MET] += 1
        own.tally[_STALE] += 1


@inlined
def _spread(own: Posterior) -> float:
    lowest, highest = own.tally[_LOWEST], own.tally[_HIGHEST]
    return float(highest - lowest or abs(highest) or 1.0)


@inlined
def _draw_pair(own: Posterior, pair: int, prior: float) -> None:
    seen, random = own.seen, own.random
    trials = own.trials_then[pair] = seen.pairs[pair, TRIALS]
    stray = total = random.standard_gamma(prior) if trials else 1.0
    paid, row = 0.0, seen.pairs[pair, LATEST]
    while row:
        own.chances[row] = random.standard_gamma(seen.outcomes[row, COUNT])
        total += own.chances[row]
        paid += seen.outcomes[row, COUNT] * seen.mean_reward[row]
        row = seen.outcomes[row, SIBLING]
    row = seen.pairs[pair, LATEST]
    while row:
        own.chances[row] /= total
        row = seen.outcomes[row, SIBLING]
    mean, stray = paid / max(trials, 1), stray / total
    error = math.sqrt(max(own.squares[pair] - paid * mean, 0.0)) / max(trials, 1)
    doubt = 1 + 1e3 * 0.5**trials + (own.tally[_KNOWN] < len(own.kind)) * 1e4 * 0.7**trials
    unknown = own.tally[_HIGHEST] + _spread(own) * doubt * random.standard_normal()
    known = mean + error * random.standard_normal()
    own.drawn[pair, _REWARD] = (1 - stray) * known + stray * unknown
    own.drawn[pair, _STRAY_CHANCE] = stray
    own.drawn[pair, _STRAY_STATE] = own.met[int(random.random() * own.tally[_MET])]


@inlined
def _backup(own: Posterior, pair: int, gamma: float) -> float:
    seen, stray = own.seen, own.values[int(own.drawn[pair, _STRAY_STATE])]
    future, row = own.drawn[pair, _STRAY_CHANCE] * stray, seen.pairs[pair, LATEST]
    while row:
        if seen.outcomes[row, NEXT_STATE] != ENDED:
            future += own.chances[row] * own.values[seen.outcomes[row, NEXT_STATE]]
        row = seen.outcomes[row, SIBLING]
    return float(own.drawn[pair, _REWARD] + gamma * future)


@inlined
def _value_iteration(
    learner: LearnerState, own: Posterior, q: Floats, gamma: float, accuracy: float, most: int
) -> int:
    """Sweep `q` until the span of its change is small, and return the number of sweeps.

    Where nothing ends, the change that all states share is then added up at once (Puterman,
    section 6.6.3). At gamma 1 it is the gain.
    """
    met, sweeps, low, high = own.met[: int(own.tally[_MET])], 0, 0.0, np.inf
    for state in met:
        own.values[state] = max_of(learner, q, state)
    while sweeps < most and high - low > accuracy * _spread(own):
        low, high = (0.0, 0.0) if own.tally[_ENDS] else (np.inf, -np.inf)
        for state in met:
            for pair in pairs_of(learner, state):
                q[pair] = _backup(own, pair, gamma)
        for state in met:
            change = max_of(learner, q, state) - own.values[state]
            own.values[state] += (1 - _DAMPING) * change
            low, high = min(low, change), max(high, change)
        sweeps += 1
    if sweeps and len(met) and not own.tally[_ENDS] and high - low <= accuracy * _spread(own):
        shift = gamma / (1 - gamma) * (low + high) / 2 if gamma < 1 else -own.values[met[0]]
        for state in met:
            for pair in pairs_of(learner, state):
                q[pair] += shift
    if gamma == 1 and len(met):
        learner.rates[GAIN] = (low + high) / 2
    return sweeps
