"""Which states a model of functions has at each stage."""

import math

import pytest

import bellmap as bm
from tests.support.stages import STATES, RandomStages


def coin_count(horizon):
    def outcomes(heads, action, stage):
        return [(0.5, heads + 1, 0), (0.5, heads, 0)]

    return bm.from_function(0, ["toss"], outcomes, by_stage=True, horizon=horizon)


def test_a_state_that_only_the_last_step_reaches_is_paid_its_final_value():
    mdp = coin_count(3).replace(final_values=lambda heads: heads**2)
    assert bm.solve(mdp).start_value == 3


def test_a_state_is_left_out_of_a_stage_where_it_would_lead_to_new_states():
    best = bm.solve(coin_count(3))
    assert math.isnan(best.V[2])
    with pytest.raises(bm.BellmapError, match="no state 2 at stage 1"):
        best.action(2, stage=1)
    with pytest.raises(bm.BellmapError, match="cannot start in state 2"):
        coin_count(3).replace(start=2)


@pytest.mark.parametrize("seed", range(5))
def test_the_states_that_the_start_cannot_reach_at_a_stage_have_values_too(seed):
    world = RandomStages(seed)
    value, _ = world.truth()
    best = bm.solve(world.model(start="a"))
    assert [best.value(state) for state in STATES] == pytest.approx(
        [value(state, 0) for state in STATES]
    )


def test_the_secretary_problem_whose_functions_fail_where_it_cannot_be():
    n = 10

    def outcomes(state, action, stage):
        if action == "hire":
            return [(1, "done", (stage + 1) / n if state == "best" else 0)]
        if state == "worse":
            _ = 1 / stage
        return [(1 / (stage + 2), "best", 0), ((stage + 1) / (stage + 2), "worse", 0)]

    mdp = bm.from_function(
        "best", ["pass", "hire"], outcomes, by_stage=True, terminal=["done"], horizon=n
    )
    # Passing over the first three is best.
    assert bm.solve(mdp).start_value == pytest.approx(3 / n * sum(1 / k for k in range(3, n)))
    assert mdp.actions_in("worse", stage=0) == []


def test_an_impossible_outcome_does_not_keep_its_state_for_the_next_stage():
    def outcomes(state, action, stage):
        assert state == stage or stage < 0
        return [(0, "nowhere", 0), (1, state + 1, 1)]

    assert bm.solve(bm.from_function(0, ["go"], outcomes, by_stage=True, horizon=3)).V[0] == 3


@pytest.mark.parametrize(
    ("actions", "outcomes", "options", "message"),
    [
        (["go"], lambda s, a, t: [(1 - t / 10, s, 0)], {}, "go at stage 1 sum to 0.9"),
        (["go"], lambda s, a, t: [(1, s, 0)], {"horizon": None, "gamma": 0.9}, "needs a horizon"),
        (["go"], lambda s, a, t: [(1, s, 0)], {"duration": max}, "but not both"),
        (["go"], lambda s, a, t: [(1, s, 0)], {"horizon": 10**7}, "too long"),
        (lambda s, t: ["go"] * (t != 2), lambda s, a, t: [(1, s, 0)], {}, "no actions at stage 2"),
    ],
)
def test_refusals(actions, outcomes, options, message):
    with pytest.raises(bm.BellmapError, match=message):
        bm.from_function(0, actions, outcomes, by_stage=True, **{"horizon": 4, **options})
