"""Deep exploration that has no unit, so that the scale of rewards cannot matter.

A second table E says how much that is untried lies ahead of each pair. It starts at 1, and

    E(s, a) <- E(s, a) + 0.3 x (max(1 / (1 + visits), 0.99 x max over a' of E(s', a')) - E(s, a))

with nothing after an ending. A share of the steps goes to episodes that are greedy in E, and the
rest to epsilon-greedy ones. Both tables learn from every step.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.jit import inlined
from bellmap.learning.rules.exploration import argmax_of, epsilon_greedy
from bellmap.learning.rules.learner_state import (
    EXPLORING_SHARE,
    LearnerState,
    Step,
    max_of,
    uniform,
)

STEP_SIZE, DISCOUNT = 0.3, 0.99
# Positions in `Novelty.turn`.
_EXPLOITING, _STEPS, _STEPS_OWED = range(3)


class Novelty(NamedTuple):
    """The table E, and whose turn it is."""

    lack: Floats
    """Per pair: E - 1, so that a pair that is never met takes no memory."""
    turn: Floats
    longest_turn: int
    """An episode that lasts longer is shared."""

    @staticmethod
    def empty(n_pairs: int, longest_turn: int) -> "Novelty":
        """Return the memory of a learner that has seen nothing. Its first episode explores."""
        return Novelty(np.zeros(n_pairs), np.zeros(3), longest_turn)


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Be greedy in E while it is exploration's turn, and otherwise epsilon-greedy in Q."""
    novelty: Novelty = learner.scheme_memory
    if novelty.turn[_EXPLOITING]:
        return epsilon_greedy(learner, state)
    return argmax_of(learner, novelty.lack, state, uniform(learner))


@inlined
def observe(learner: LearnerState, step: Step) -> None:
    """Update E, and at the end of an episode give the next to whichever kind is behind."""
    novelty: Novelty = learner.scheme_memory
    lack, turn = novelty.lack, novelty.turn
    ahead = 0.0 if step.terminated else DISCOUNT * (1 + max_of(learner, lack, step.next_state))
    own = 1 / (1.0 + learner.visits[step.pair])
    lack[step.pair] += STEP_SIZE * ((own if own > ahead else ahead) - 1 - lack[step.pair])
    turn[_STEPS] += 1
    if step.last or turn[_STEPS] >= novelty.longest_turn:
        share = learner.rates[EXPLORING_SHARE]
        turn[_STEPS_OWED] += turn[_STEPS] * (share - 1 + turn[_EXPLOITING])
        turn[_EXPLOITING], turn[_STEPS] = turn[_STEPS_OWED] <= 0, 0
