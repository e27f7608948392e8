"""Applying an update rule by hand, with alpha 0.5 and gamma 0.9.

There are three states with two pairs each. Rules are plain Python until the loop compiles them.
"""

import numpy as np
import pytest

from bellmap.learning.rules.learner_state import LearnerState, Step

START = [1.0, 2, 3, 7, 4, 10]
FIRST = Step(state=0, pair=0, reward=1.0, next_state=1, next_pair=2, terminated=False, last=False)
ENDING = Step(2, 4, 5.0, 0, -1, True, True)


def learner_with(amount=0.2, alpha=0.5, seed=0):
    return LearnerState.from_table(np.reshape(START, (3, 2)), 0.9, alpha, amount, seed)


def changes(rule, memory, *steps, settings=(), learner=None):
    learner = (learner or learner_with())._replace(memory=memory)
    for step in steps:
        learner.visits[step.pair] += 1
        rule(learner, step, *settings)
    return {pair: pytest.approx(q) for pair, q in enumerate(learner.q) if q != START[pair]}
