"""The rules that pass a reward back over several steps, against numbers worked by hand."""

import numpy as np
import pytest

from bellmap.learning.rules import multi_step
from bellmap.learning.rules.learner_state import Step
from tests.support.updates import ENDING, FIRST, changes

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
SECOND = Step(1, 2, 2.0, 2, 4, False, False)
CUT = SECOND._replace(last=True)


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
    assert traces.traced[: traces.n_traced.value].tolist() == [5]
