"""The rules that plan with a learned model, against numbers worked by hand."""

import pytest

from bellmap.learning.rules import heap, model_based
from bellmap.learning.rules.learned_model import LearnedModel
from bellmap.learning.rules.learner_state import Step
from tests.support.updates import ENDING, FIRST, changes, learner_with

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def experience():
    return LearnedModel.empty(3, 6, 10)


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
