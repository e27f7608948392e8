"""Each update rule against numbers worked by hand, with alpha 0.5 and gamma 0.9.

There are three states with two pairs each. Rules are plain Python until the loop compiles them.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellmap.learning.rules import (
    actor_critic,
    exploration,
    heap,
    model_based,
    multi_step,
    novelty,
    one_step,
)
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import LearnerState, Step

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
START = [1.0, 2, 3, 7, 4, 10]
FIRST = Step(state=0, pair=0, reward=1.0, next_state=1, next_pair=2, terminated=False, last=False)
SECOND = Step(1, 2, 2.0, 2, 4, False, False)
ENDING = Step(2, 4, 5.0, 0, -1, True, True)
CUT = SECOND._replace(last=True)


def learner_with(amount=0.2, alpha=0.5, seed=0):
    return LearnerState.from_table(np.reshape(START, (3, 2)), 0.9, alpha, amount, seed)


def changes(rule, memory, *steps, settings=(), learner=None):
    learner = (learner or learner_with())._replace(memory=memory)
    for step in steps:
        learner.visits[step.pair] += 1
        rule(learner, step, *settings)
    return {pair: pytest.approx(q) for pair, q in enumerate(learner.q) if q != START[pair]}


def experience():
    return LearnedModel.empty(3, 6, 10)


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


def test_n_step_sarsa_waits_then_settles_everything_at_the_end():
    def after(*steps):
        return changes(multi_step.n_step_sarsa, multi_step.RecentSteps.empty(2), *steps)

    two_step = (1 + (1 + 0.9 * 2 + 0.81 * 4)) / 2
    assert after(FIRST) == {}
    assert after(FIRST, SECOND) == {0: two_step}
    assert after(FIRST, CUT) == {0: two_step, 2: (3 + 2 + 0.9 * 4) / 2}
    assert after(FIRST, SECOND, ENDING) == {0: two_step, 2: (3 + 2 + 0.9 * 5) / 2, 4: 4.5}


def test_monte_carlo_uses_whole_returns():
    def after(first_visit, *steps):
        memory = multi_step.MonteCarloMemory.empty(9, np.zeros(6, int))
        return changes(multi_step.monte_carlo, memory, *steps, settings=[first_visit])

    assert after(True, FIRST, SECOND) == {}
    assert after(True, FIRST, SECOND, ENDING) == {0: (1 + 6.85) / 2, 2: (3 + 6.5) / 2, 4: 4.5}
    assert after(True, FIRST, CUT)[2] == (3 + 2 + 0.9 * 4) / 2
    assert after(True, FIRST, FIRST, ENDING)[0] == (1 + 5.95) / 2
    assert after(False, FIRST, FIRST, ENDING)[0] == ((1 + 5.5) / 2 + 5.95) / 2


def test_sarsa_lambda_passes_the_error_back():
    found = changes(
        multi_step.sarsa_lambda, multi_step.Traces.empty(6), FIRST, SECOND, settings=[0.5]
    )
    error = 2 + 0.9 * 4 - 3
    assert found == {0: 2.35 + 0.5 * error * 0.45, 2: 3 + 0.5 * error}


def test_q_lambda_cuts_traces_after_exploring():
    def after(*steps):
        return changes(multi_step.q_lambda, multi_step.Traces.empty(6), *steps, settings=[0.5])

    assert after(FIRST, SECOND)[0] == 4.15
    greedy = FIRST._replace(next_pair=3), SECOND._replace(pair=3)
    assert after(*greedy)[0] == 4.15 + 0.5 * (2 + 9 - 7) * 0.45


def test_faint_traces_are_dropped():
    traces = multi_step.Traces.empty(6)
    changes(
        multi_step.sarsa_lambda,
        traces,
        *(FIRST._replace(pair=pair) for pair in range(6)),
        settings=[0.01],
    )
    assert traces.active_pairs[: traces.n_active.value].tolist() == [5]


def test_dyna_replays_what_it_saw():
    assert changes(model_based.dyna_q, experience(), FIRST, settings=[2]) == {0: 7.3 - 6.3 / 8}


def test_dynas_last_outcome_replaces_the_one_before():
    steps = FIRST, FIRST._replace(reward=-4.0, terminated=True)
    last = model_based.LastOutcomes.empty(6)
    assert changes(model_based.dyna_q_plus, last, *steps, settings=[60, 0.0]) == {0: -4}


def test_dyna_q_plus_pays_for_time_and_tries_what_was_never_played():
    last, steps = model_based.LastOutcomes.empty(6), [FIRST, *[ENDING] * 9]
    learner = learner_with(alpha=1)
    found = changes(model_based.dyna_q_plus, last, *steps, settings=[400, 0.1], learner=learner)
    assert found[0] == 1 + 0.1 * 9**0.5 + 0.9 * 7
    assert found[1] == 0.1 * 9**0.5 + 0.9 * learner.q[0]


def test_differential_q_moves_the_gain_with_the_values():
    learner = learner_with()
    learner.rates.gain = 2
    error = 1 - 2 + 7 - 1
    found = changes(one_step.differential_q, None, FIRST, settings=[0.1], learner=learner)
    assert (found, learner.rates.gain) == ({0: 1 + 0.5 * error}, 2 + 0.1 * 0.5 * error)


def test_the_actor_follows_the_critics_error():
    own = actor_critic.ActorAndCritic.empty(3, 6)
    own.values[:], own.preferences[0] = [1, 5, 0], np.log(3)
    changes(actor_critic.update, own, FIRST, settings=[0.2])
    error = 1 + 0.9 * 5 - 1
    assert own.values[0] == 1 + 0.5 * error
    assert own.preferences[:2] == pytest.approx([np.log(3) + 0.05 * error, -0.05 * error])


def test_novelty_is_passed_back_and_stops_at_an_ending():
    memory = novelty.Novelty.empty(6, 1000)
    changes(
        novelty.observe, None, FIRST, ENDING, learner=learner_with()._replace(scheme_memory=memory)
    )
    assert 1 + memory.e_minus_one[[0, 4]] == pytest.approx([0.7 + 0.3 * 0.99, 0.7 + 0.3 / 2])


def test_prioritized_sweeping_averages_outcomes_and_works_backwards():
    steps = FIRST, FIRST._replace(reward=3.0, terminated=True), Step(1, 2, 20.0, 0, -1, True, True)
    found = changes(
        model_based.prioritized_sweeping,
        model_based.ModelAndQueue(experience(), heap.Heap.empty(6)),
        *steps,
        settings=[1],
        learner=learner_with(alpha=1),
    )
    assert found == {2: 20, 0: ((1 + 0.9 * 20) + 3) / 2}


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 1))))
def test_the_queue_gives_each_pair_once_by_its_highest_priority(offers):
    queue, highest = heap.Heap.empty(10), {}
    for pair, priority in offers:
        heap.push(queue, pair, priority)
        highest[pair] = max(priority, highest.get(pair, 0))
    taken = [heap.pop(queue) for _ in highest]
    assert [highest[pair] for pair in taken] == sorted(highest.values(), reverse=True)
    assert (set(taken), queue.length.value) == (set(highest), 0)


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
