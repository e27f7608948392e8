"""The parts of a loss add up to the whole."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.models import random_model_and_policy


@pytest.mark.parametrize(
    "objective",
    [{"gamma": 0.9}, {"gamma": 1}, {"horizon": 5, "gamma": 0.8}, {"average": True}],
    ids=str,
)
@given(st.integers(0, 10**6), st.booleans())
def test_the_parts_of_a_loss_add_up(objective, seed, is_shifted):
    mdp, policy = random_model_and_policy(seed, **objective)
    if is_shifted and "average" in objective:
        mdp = mdp.replace(minimize=True)
    grade = bm.audit(mdp, policy=policy)
    assert grade.loss_by_state.sum() == pytest.approx(grade.loss, abs=1e-8)
    assert grade.to_frame()["loss"].sum() == pytest.approx(grade.loss, abs=1e-8)
    assert (grade.loss_by_state >= -1e-12).all()


def test_circling_among_ties_is_a_part_of_the_loss():
    grade = bm.audit(bm.load("FrozenLake-v1", gamma=1), policy=lambda state: 3)
    assert grade.loss_by_state[:4].sum() == pytest.approx(grade.loss) == pytest.approx(14 / 17)
