"""The rules that learn from one transition, against numbers worked by hand."""

import numpy as np
import pytest

from bellmap.learning.rules import one_step
from tests.support.updates import ENDING, FIRST, changes, learner_with

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


@pytest.mark.parametrize(
    ("rule", "target"),
    [
        (one_step.q_learning, 1 + 0.9 * 7),
        (one_step.sarsa, 1 + 0.9 * 3),
        (one_step.expected_sarsa, 1 + 0.9 * (0.1 * 3 + 0.9 * 7)),
    ],
)
def test_one_step_rules_bootstrap_unless_terminated(rule, target):
    assert changes(rule, None, FIRST) == {0: (1 + target) / 2}
    assert changes(rule, None, FIRST._replace(last=True)) == {0: (1 + target) / 2}
    assert changes(rule, None, ENDING) == {4: 4.5}


def test_double_q_picks_with_one_table_and_values_with_the_other():
    found = set()
    for seed in range(8):
        tables = np.array([[1.0, 0, 3, 7, 0, 0], [1, 0, 5, 2, 0, 0]])
        one_step.double_q(learner_with(seed=seed)._replace(memory=tables), FIRST)
        found.add(tuple(tables[:, 0].round(9)))
    assert found == {(1.9, 1), (1, 2.35)}


def test_differential_q_moves_the_gain_with_the_values():
    learner = learner_with()
    learner.rates.gain = 2
    error = 1 - 2 + 7 - 1
    found = changes(one_step.differential_q, None, FIRST, settings=[0.1], learner=learner)
    assert (found, learner.rates.gain) == ({0: 1 + 0.5 * error}, 2 + 0.1 * 0.5 * error)
