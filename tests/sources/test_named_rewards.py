"""Every reward that a user's code gives, by name or as a bare number, counts or is refused."""

from collections import namedtuple

import pytest

import bellmap as bm


def test_functions_yield_several():
    Paid = namedtuple("Paid", "revenue cost")

    def outcomes(state, action):
        return [(0.5, 0, Paid(4, 1)), (0.25, 0, {"cost": 2}), (0.25, 0, 0)]

    with pytest.raises(bm.ModelError, match="several rewards"):
        bm.from_function(0, ["go"], outcomes, gamma=0.5)
    best = bm.solve(bm.from_function(0, ["go"], outcomes, gamma=0.5, reward="revenue - cost"))
    assert (best.start_value, best.totals) == (
        pytest.approx(2),
        pytest.approx({"revenue": 4, "cost": 2}),
    )


def test_a_bare_reward_beside_named_ones_is_not_dropped():
    def outcomes(state, action):
        return [(1, state, {"revenue": 10, "cost": 2} if action == "keep" else 500)]

    shop = 0, ["keep", "sell"], outcomes
    with pytest.raises(bm.ModelError, match="bare number"):
        bm.from_function(*shop, gamma=0, reward="revenue - cost")
    model = bm.from_function(*shop, gamma=0, reward="revenue - cost + reward")
    assert bm.solve(model).start_value == pytest.approx(500)


@pytest.mark.parametrize(
    "make",
    [
        lambda: bm.from_arrays([[[1]]], {}, layout="SAS", gamma=0.9),
        lambda: bm.from_pairs([[1]], {}, [0], gamma=0.9),
        lambda: bm.from_function(0, [0], lambda state, action: [(1, 0, {})], gamma=0.9),
        lambda: bm.from_variables({"x": [0]}, [0], {0: 1}, lambda s, a, e: (s, {}), gamma=0.9),
    ],
)
def test_rewards_that_name_nothing_are_refused(make):
    with pytest.raises(bm.ModelError, match="the rewards are an empty mapping"):
        make()
