"""The unrolled model has the values of backward induction, in the states that can be reached."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.sources.unrolled import reach_by_stage, unroll, unrolled_pair_count
from tests.support.by_hand import exam, with_stage_in_state
from tests.support.stages import RandomStages


def random_model(seed):
    random = np.random.default_rng(seed)
    rows = []
    for state in range(6):
        for action in range(random.integers(1, 4)):
            next_states = random.choice(7, size=2, replace=False).tolist()
            rows.append((state, action, next_states[0], 0.3, random.normal()))
            rows.append((state, action, next_states[1], 0.7, random.normal()))
    rows.append((5, "quit", 6, 1, 0.5))
    mdp = bm.from_table(
        rows, terminal=[6], start=0, horizon=seed + 1, gamma=[1, 0.8][seed % 2], minimize=seed > 3
    )
    return mdp.replace(final_values={state: random.normal() for state in range(6)})


@pytest.mark.parametrize("seed", range(8))
def test_each_state_has_its_value_at_its_stage(seed):
    mdp = random_model(seed)
    unrolled, _ = unroll(mdp)
    plan = bm.solve(mdp)
    best = bm.solve(unrolled)
    assert best.start_value == pytest.approx(plan.start_value, abs=1e-5)
    assert unrolled_pair_count(mdp) == unrolled.space.n_pairs
    for state, stage in unrolled.states:
        if stage < mdp.horizon:
            assert best.value((state, stage)) == pytest.approx(plan.value(state, stage), abs=1e-5)


def test_only_reachable_states_are_made_and_each_is_a_plain_tuple():
    unrolled, _ = unroll(bm.gridworld("S..G", horizon=2))
    first_cells = [((0, 0), 0), ((0, 0), 1), ((0, 1), 1)]
    assert list(unrolled.states) == [*first_cells, ((0, 0), 2), ((0, 1), 2), ((0, 2), 2)]
    assert {type(label) for label in unrolled.states} == {tuple}


def test_reach_can_alternate():
    swap = bm.from_table([("a", "go", "b", 1, 1), ("b", "go", "a", 1, 0)], start="a", horizon=4)
    assert reach_by_stage(swap).acting[:, 0].tolist() == [True, False, True, False, False]


def test_a_model_too_large_to_unroll_is_refused():
    dense = bm.from_arrays(np.full((50, 2, 50), 0.02), np.ones((50, 2)), layout="SAS", gamma=1)
    with pytest.raises(bm.BellmapError, match="500,000,000 outcomes"):
        bm.learn(dense, horizon=100_000)
    with pytest.raises(bm.BellmapError, match="900,000,000 Q-values"):
        unroll(dense.replace(horizon=9_000_000))


@pytest.mark.parametrize("mdp", [RandomStages(0).model(), exam(gamma=0.9)])
def test_a_model_that_varies_by_stage_unrolls_as_by_hand(mdp):
    unrolled, _ = unroll(mdp)
    by_hand = with_stage_in_state(mdp)
    assert unrolled_pair_count(mdp) == unrolled.space.n_pairs == by_hand.space.n_pairs
    best = bm.solve(unrolled)
    expected = bm.solve(by_hand)
    for place in by_hand.states:
        for action in by_hand.actions_in(place):
            assert best.q_value(place, action) == pytest.approx(expected.q_value(place, action))
