"""The actor-critic update, against numbers worked by hand."""

import numpy as np
import pytest

from bellmap.learning.rules import actor_critic
from tests.support.updates import FIRST, changes

# Uncompiled, a stream's counter warns as it wraps round.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def test_the_actor_follows_the_critics_error():
    own = actor_critic.ActorAndCritic.empty(3, 6)
    own.values[:], own.preferences[0] = [1, 5, 0], np.log(3)
    changes(actor_critic.update, own, FIRST, settings=[0.2])
    error = 1 + 0.9 * 5 - 1
    assert own.values[0] == 1 + 0.5 * error
    assert own.preferences[:2] == pytest.approx([np.log(3) + 0.05 * error, -0.05 * error])
