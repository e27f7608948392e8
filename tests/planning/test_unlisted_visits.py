"""Occupancy and totals in an unlisted model are those of its listed twin."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning import unlisted_visits
from tests.support.factored import OBJECTIVES, small_blocks, twins, unlisted


@pytest.fixture(params=["listed", "iterated"])
def way(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(unlisted_visits, "_FEW_ENTRIES", 0)
        monkeypatch.setattr(unlisted_visits, "_MAX_LISTED_ENTRIES", 0)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(6))
def test_an_explanation_is_that_of_the_listed_twin(way, objective, seed):
    with small_blocks(60):
        large, listed = twins(seed, objective)
        policy = "uniform" if seed % 2 else bm.solve(listed)
        expected = bm.explain(listed, policy)
        found = bm.explain(large, policy)
        assert found.totals == pytest.approx(expected.totals, abs=1e-6)
    assert found.shares == pytest.approx(expected.shares, abs=1e-6)
    assert found.action_shares == pytest.approx(expected.action_shares, abs=1e-6)
    assert found.occupancy.endings == pytest.approx(expected.occupancy.endings, abs=1e-6)
    assert found.steps == pytest.approx(expected.steps)
    assert found.unfinished == pytest.approx(expected.unfinished, abs=1e-6)
    if listed.horizon:
        assert found.stage_action_shares == pytest.approx(expected.stage_action_shares)


def test_a_chain_that_ends_or_falls_into_one_of_two_cycles(way):
    def step(state, _, event):
        following = np.array([0, 2, 1, 4, 5, 3, 6])[state.place]
        return np.where(state.place == 0, event, following), 1.0

    events = {1: 0.2, 3: 0.3, 6: 0.5}
    model = unlisted(
        variables={"place": range(7)},
        actions=[0],
        events=events,
        step=step,
        terminal=[(6,)],
        start=(0,),
        gamma=0.9,
    )
    found = bm.explain(model)
    assert found.shares == pytest.approx([0, 0.2, 0.2, 0.2, 0.2, 0.2, 0], abs=1e-8)
    assert found.endings == pytest.approx({(6,): 0.5})
    assert found.unfinished == pytest.approx(0.5)
    grade = bm.audit(model, policy="uniform")
    assert grade.never_ends == [(place,) for place in range(1, 6)]
    assert grade.success.probability == pytest.approx(0.5)
