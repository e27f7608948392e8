"""Each update rule against numbers worked by hand, with alpha 0.5 and gamma 0.9.

There are three states with two pairs each. Rules are plain Python until the loop compiles them.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellmap.learning.rules import exploration, heap, model_based, multi_step, one_step
from bellmap.learning.rules.learner_state import LearnerState, Step

START = [1.0, 2, 3, 7, 4, 10]
FIRST = Step(pair=0, reward=1.0, next_state=1, next_pair=2, terminated=False, last=False)
SECOND = Step(2, 2.0, 2, 4, False, False)
ENDING = Step(4, 5.0, 0, -1, True, True)
CUT = SECOND._replace(last=True)


def learner_with(strategy=exploration.EPSILON_GREEDY, dial=0.2, alpha=0.5, seed=0):
    offsets, random = np.array([0, 2, 4, 6]), np.random.default_rng(seed)
    settings = 0.9, np.inf, strategy, False, np.array([alpha, dial]), random
    return LearnerState(np.array(START), np.zeros(6, int), offsets, None, *settings)


def changes(rule, memory, *steps, learner=None):
    learner = learner or learner_with()
    for step in steps:
        learner.visits[step.pair] += 1
        rule(learner, memory, step)
    return {pair: pytest.approx(q) for pair, q in enumerate(learner.q) if q != START[pair]}


def experience(planning_steps):
    return model_based.LearnedModel.empty(np.repeat([0, 1, 2], 2), 3, 10, planning_steps)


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
        one_step.double_q(learner_with(seed=seed), tables, FIRST)
        found.add(tuple(tables[:, 0].round(9)))
    assert found == {(1.9, 1), (1, 2.35)}


def test_n_step_sarsa_waits_then_settles_everything_at_the_end():
    def after(*steps):
        return changes(multi_step.n_step_sarsa, multi_step.Recent.empty(2), *steps)

    two_step = (1 + (1 + 0.9 * 2 + 0.81 * 4)) / 2
    assert after(FIRST) == {}
    assert after(FIRST, SECOND) == {0: two_step}
    assert after(FIRST, CUT) == {0: two_step, 2: (3 + 2 + 0.9 * 4) / 2}
    assert after(FIRST, SECOND, ENDING) == {0: two_step, 2: (3 + 2 + 0.9 * 5) / 2, 4: 4.5}


def test_monte_carlo_uses_whole_returns():
    def after(first_visit, *steps):
        return changes(multi_step.monte_carlo, multi_step.Recent.empty(9, 6, first_visit), *steps)

    assert after(True, FIRST, SECOND) == {}
    assert after(True, FIRST, SECOND, ENDING) == {0: (1 + 6.85) / 2, 2: (3 + 6.5) / 2, 4: 4.5}
    assert after(True, FIRST, CUT)[2] == (3 + 2 + 0.9 * 4) / 2
    assert after(True, FIRST, FIRST, ENDING)[0] == (1 + 5.95) / 2
    assert after(False, FIRST, FIRST, ENDING)[0] == ((1 + 5.5) / 2 + 5.95) / 2


def test_sarsa_lambda_passes_the_error_back():
    found = changes(multi_step.sarsa_lambda, multi_step.Traces.empty(6, 0.5), FIRST, SECOND)
    error = 2 + 0.9 * 4 - 3
    assert found == {0: 2.35 + 0.5 * error * 0.45, 2: 3 + 0.5 * error}


def test_q_lambda_cuts_traces_after_exploring():
    def after(*steps):
        return changes(multi_step.q_lambda, multi_step.Traces.empty(6, 0.5), *steps)

    assert after(FIRST, SECOND)[0] == 4.15
    greedy = FIRST._replace(next_pair=3), SECOND._replace(pair=3)
    assert after(*greedy)[0] == 4.15 + 0.5 * (2 + 9 - 7) * 0.45


def test_faint_traces_are_dropped():
    traces = multi_step.Traces.empty(6, 0.01)
    changes(multi_step.sarsa_lambda, traces, *(FIRST._replace(pair=pair) for pair in range(6)))
    assert traces.pairs[: traces.active[0]].tolist() == [5]


def test_dyna_replays_what_it_saw():
    assert changes(model_based.dyna_q, experience(2), FIRST) == {0: 7.3 - 6.3 / 8}


def test_prioritized_sweeping_averages_outcomes_and_works_backwards():
    steps = FIRST, FIRST._replace(reward=3.0, terminated=True), Step(2, 20.0, 0, -1, True, True)
    found = changes(
        model_based.prioritized_sweeping, experience(1), *steps, learner=learner_with(alpha=1)
    )
    assert found == {2: 20, 0: ((1 + 0.9 * 20) + 3) / 2}


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 1))))
def test_the_queue_gives_each_pair_once_by_its_highest_priority(offers):
    queue, highest = heap.Heap.empty(10), {}
    for pair, priority in offers:
        heap.offer(queue, pair, priority)
        highest[pair] = max(priority, highest.get(pair, 0))
    taken = [heap.take(queue) for _ in highest]
    assert [highest[pair] for pair in taken] == sorted(highest.values(), reverse=True)
    assert (set(taken), queue.items[0]) == (set(highest), 0)


@pytest.mark.parametrize(
    ("strategy", "dial", "chance_of_best"),
    [(exploration.EPSILON_GREEDY, 0.2, 0.9), (exploration.SOFTMAX, 4.0, 1 / (1 + np.exp(-1)))],
)
def test_actions_are_drawn_as_their_formula_says(strategy, dial, chance_of_best):
    learner = learner_with(strategy, dial)
    drawn = [exploration.choose(learner, 1) == 3 for _ in range(5000)]
    assert np.mean(drawn) == pytest.approx(chance_of_best, abs=0.025)
    assert exploration.expected_value(learner, 1) == pytest.approx(3 + 4 * chance_of_best)


def test_ties_are_broken_evenly():
    learner = learner_with(dial=0.0)
    learner.q[:] = 0
    assert np.mean([exploration.choose(learner, 0) for _ in range(5000)]) == pytest.approx(
        0.5, abs=0.03
    )


def test_the_count_bonus_favours_what_was_tried_least():
    learner = learner_with(exploration.COUNT_BONUS, 10.0)
    learner.visits[2:4] = 1, 4
    assert exploration.choose(learner, 1) == 2
    learner.visits[2:4] = 2, 4
    assert exploration.choose(learner, 1) == 3
