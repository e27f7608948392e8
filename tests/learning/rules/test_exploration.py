"""Each way to explore draws actions as its formula says."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellmap.learning.rules import exploration
from tests.support.updates import learner_with

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


@pytest.mark.parametrize(
    ("choose", "expected", "amount", "chance_of_best"),
    [
        (exploration.epsilon_greedy, exploration.expected_q, 0.2, 0.9),
        (exploration.softmax, exploration.softmax_q, 4.0, 1 / (1 + np.exp(-1))),
    ],
)
def test_actions_are_drawn_as_their_formula_says(choose, expected, amount, chance_of_best):
    learner = learner_with(amount)
    drawn = [choose(learner, 1) == 3 for _ in range(5000)]
    assert np.mean(drawn) == pytest.approx(chance_of_best, abs=0.025)
    assert expected(learner, 1) == pytest.approx(3 + 4 * chance_of_best)


@given(st.lists(st.integers(0, 3), min_size=6, max_size=6), st.integers(0, 1), st.integers(0, 2))
def test_a_stale_guess_of_the_best_pair_changes_nothing(q, guess, state):
    stale, fresh = learner_with(0.0), learner_with(0.0)
    stale.q[:] = fresh.q[:] = q
    stale.last_greedy[state] = guess
    assert exploration.epsilon_greedy(stale, state) == exploration.greedy_pair(fresh, state)


def test_ties_are_broken_evenly():
    learner = learner_with(0.0)
    learner.q[:] = 0
    assert np.mean([exploration.epsilon_greedy(learner, 0) for _ in range(5000)]) == pytest.approx(
        0.5, abs=0.03
    )


def test_the_count_bonus_favours_what_was_tried_least():
    learner = learner_with(10.0)
    learner.visits[2:4] = 1, 4
    assert exploration.count_bonus(learner, 1) == 2
    learner.visits[2:4] = 2, 4
    assert exploration.count_bonus(learner, 1) == 3
