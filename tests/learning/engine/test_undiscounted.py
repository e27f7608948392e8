"""At gamma 1, a learned policy does not circle where it should arrive."""

import pytest

import bellmap as bm


def test_at_gamma_one_the_policy_arrives_and_earns_its_values():
    lake = bm.load("FrozenLake-v1", gamma=1)
    run = bm.learn(lake)
    assert bm.audit(lake, run).relative_loss < 0.01
    assert run.start_value == pytest.approx(14 / 17, abs=0.02)
