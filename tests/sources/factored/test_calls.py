"""Functions that do not broadcast, or branch on their data, give the listed model or an error."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.factored import small_blocks, unlisted

PRICES = np.arange(9.0) ** 2
DEMAND = {0: 0.3, 1: 0.5, 3: 0.2}


def after(state, order, demand):
    return np.clip(state.stock + order - demand, 0, 8), (state.day + 1) % 7


def in_place(state, order, demand):
    stock = state.stock
    stock += order
    return (np.clip(stock - demand, 0, 8), state.day), stock % 4


def stacked(state, order, demand):
    return after(state, order, demand), np.sum(state, axis=0) % 5 - order


def masked(state, order, demand):
    reward = 1.0 * order
    reward[state.stock > 4] = -3
    return after(state, order, demand), reward


def across_events(state, order, demand):
    return after(state, order, demand), state.stock * np.cumsum(demand, axis=1) - 9 * order


def by_length(state, order, demand):
    return after(state, order, demand), np.ones((len(order), 1)) * state.stock - 3 * order


def rare_reward(state, order, demand):
    reward = 0.1 * order
    is_special = (state.stock == 7) & (state.day == 5) & (order == 1)
    if is_special.any():
        reward = reward + 100 * is_special * demand
    return after(state, order, demand), reward


def rare_move(state, order, demand):
    stock, day = after(state, order, demand)
    is_special = (state.stock == 7) & (state.day == 5)
    if is_special.any():
        day = np.where(is_special, demand, day)
    return (stock, day), state.day - order


def rare_end(state, order, demand):
    is_special = (state.stock == 7) & (state.day == 5) & (demand == 1)
    if is_special.any():
        return after(state, order, demand), state.stock, is_special
    return after(state, order, demand), state.stock


def only_where_allowed(state, order, demand):
    return after(state, order, demand), PRICES[state.stock + order] - 20 * order


def vectorized(state, order, demand):
    return after(state, order, demand), np.vectorize(min)(state.stock, demand) - 0.3 * order


def arguments_for(step):
    return {
        "variables": {"stock": range(9), "day": range(7)},
        "actions": range(3),
        "events": DEMAND,
        "step": step,
        "allowed": lambda state, order: state.stock + order <= 8,
        "gamma": 0.9,
    }


@pytest.mark.parametrize("block_size", [1, 40, 10**6])
@pytest.mark.parametrize(
    "step",
    [
        in_place,
        stacked,
        masked,
        across_events,
        by_length,
        rare_reward,
        rare_move,
        rare_end,
        only_where_allowed,
        vectorized,
    ],
)
def test_any_step_that_can_be_listed_gives_the_same_values(step, block_size):
    with small_blocks(block_size):
        values = bm.solve(unlisted(**arguments_for(step))).V
    assert values == pytest.approx(bm.solve(bm.from_variables(**arguments_for(step))).V, abs=2e-6)


def test_chances_that_are_scaled_across_the_events_give_the_same_values():
    def probability(state, order, demand):
        weight = 1 + demand * state.day
        return weight / weight.sum(axis=1, keepdims=True)

    arguments = arguments_for(rare_move) | {"events": [0, 1, 3], "probability": probability}
    listed = bm.solve(bm.from_variables(**arguments))
    assert pytest.approx(listed.V, abs=2e-6) == bm.solve(unlisted(**arguments)).V


@pytest.mark.parametrize(
    ("reward", "cause"),
    [
        (lambda state: 1 if state.stock > 3 else 0, "np.where"),
        (lambda state: state.stock - state.stock.mean(), "must not mix the states"),
        (lambda state: np.random.default_rng().random(state.stock.shape), "no random numbers"),
        (lambda state: np.ones(5), "does not broadcast"),
    ],
)
def test_a_step_that_has_no_one_meaning_is_refused(reward, cause):
    with pytest.raises(bm.ModelError, match=cause):
        unlisted(**arguments_for(lambda s, a, e: (after(s, a, e), reward(s))))


def test_a_step_whose_parameter_has_since_changed_is_refused():
    price = [1]
    arguments = arguments_for(lambda s, a, e: (after(s, a, e), price[0] * s.stock))
    model = unlisted(**arguments, memory_gb=0)
    price[0] = 2
    with pytest.raises(bm.ModelError, match="no longer gives"):
        bm.solve(model)


def test_an_allowed_whose_parameter_has_since_changed_is_refused():
    largest_order = [1]
    arguments = arguments_for(vectorized) | {"allowed": lambda _, order: order <= largest_order[0]}
    model = unlisted(**arguments, memory_gb=0)
    fingerprint = model.fingerprint
    largest_order[0] = 2
    with pytest.raises(bm.ModelError, match="allowed no longer gives"):
        bm.solve(model)
    assert unlisted(**arguments).fingerprint != fingerprint


def wide_model(reward):
    """Return a model of 40,000 states that never move, in which a state's value is its reward."""
    variables = {"x": range(200), "y": range(200)}

    def step(state, action, event):
        return state, reward(state, 1.0 * action + 0 * state.x * state.y)

    return unlisted(variables=variables, actions=range(3), events={0: 1}, step=step, horizon=1)


@pytest.mark.parametrize("positions_of", [np.where, np.nonzero, lambda mask: mask.nonzero()])
def test_the_positions_of_a_mask_that_is_seldom_true_reach_every_action(positions_of):
    def reward(state, amounts):
        amounts[positions_of(np.where(state.x == 7, state.y, 0) == 5)] = -100
        return amounts

    assert bm.solve(wide_model(reward)).value((7, 5)) == -100


def test_a_single_event_with_many_values_may_be_paired_with_an_array():
    bonus = np.arange(5000) % 2
    arguments = arguments_for(lambda state, order, _: (state, bonus + 0 * order))
    arguments["events"] = dict.fromkeys(range(5000), 1 / 5000)
    assert bm.solve(unlisted(**arguments)).start_value == pytest.approx(5)
