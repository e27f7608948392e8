"""The update of novelty, against numbers worked by hand."""

import pytest

from bellmap.learning.rules import novelty
from tests.support.updates import ENDING, FIRST, changes, learner_with

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def test_novelty_is_passed_back_and_stops_at_an_ending():
    memory = novelty.Novelty.empty(6, 1000)
    changes(
        novelty.observe, None, FIRST, ENDING, learner=learner_with()._replace(scheme_memory=memory)
    )
    assert 1 + memory.e_minus_one[[0, 4]] == pytest.approx([0.7 + 0.3 * 0.99, 0.7 + 0.3 / 2])
