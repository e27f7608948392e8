"""A Q-table is refused if a value that it lacks could change its policy."""

import pytest

import bellmap as bm
from tests.support.models import plan


def test_a_missing_q_value_that_would_win_is_refused():
    with pytest.raises(bm.BellmapError, match="nothing for state usé, action repair"):
        bm.audit(plan(), q={"usé": {"run": -5}})
