"""A model from one step function over arrays is the model written outcome by outcome."""

import itertools

import numpy as np
import pytest

import bellmap as bm
from bellmap.sources import variable_listing

DEMAND = {0: 0.25, 1: 0.5, 2: 0.25}


def sell(state, order, demand):
    held = state.stock + order
    sold = np.minimum(demand, held)
    return held - sold, 8 * sold - held - np.where(order, 4 + 2 * order, 0)


def shop(step=sell, **options):
    options.setdefault("allowed", lambda state, order: state.stock + order <= 3)
    return bm.from_variables({"stock": range(4)}, range(4), DEMAND, step, horizon=3, **options)


def test_putermans_inventory():
    assert bm.solve(shop()).V.tolist() == [67 / 16, 129 / 16, 194 / 16, 227 / 16]
    assert (list(shop().states), shop().space.variable_names) == (
        [(0,), (1,), (2,), (3,)],
        ("stock",),
    )


@pytest.mark.parametrize("chunk", [1, 50, 100_000])
def test_it_agrees_with_the_same_model_written_outcome_by_outcome(monkeypatch, chunk):
    monkeypatch.setattr(variable_listing, "_OUTCOMES_PER_CHUNK", chunk)
    monkeypatch.setattr(variable_listing, "_CANDIDATES_PER_CHUNK", 10 * chunk)
    ages, healths, doses = [0.1, 0.2, 0.3], ["well", "ill", "gone"], [(0, "rest"), (2, "pill")]
    events = {"luck": {0: 0.6, 1: 0.4, 9: 0}, "rain": {False: 0.7, True: 0.3}}

    def step(state, action, event):
        health = np.where(
            (event[0] == 1) & (action[1] == "rest"),
            np.where(state[1] == "ill", "gone", "ill"),
            "well",
        )
        # The reward depends on the event only in the later states.
        cost = action[0] + (event[1] * (state[0] > 0.15) if np.any(state[0] > 0.15) else 0)
        return (
            (state[0] + 0.1, health),
            {"joy": 3 * (state[1] == "well"), "cost": cost},
            state[0] > 0.25,
        )

    def outcomes(state, action):
        for (luck, p), (rain, q) in itertools.product(*(each.items() for each in events.values())):
            (age, health), paid, ends = step(state, action, (luck, rain))
            yield p * q, state if ends else (round(age, 9), str(health)), paid, ends

    options = {"reward": "joy - cost", "gamma": 0.9, "terminal": lambda state: state[1] == "gone"}
    ours = bm.solve(
        bm.from_variables({"age": ages, "health": healths}, doses, events, step, **options)
    )
    theirs = bm.solve(
        bm.from_function(list(itertools.product(ages, healths)), doses, outcomes, **options)
    )
    assert [ours.value(state) for state in theirs.states] == pytest.approx(theirs.V)
    # The one starts in the six states that are not terminal, and the other in all nine.
    assert ours.totals == pytest.approx({name: 1.5 * each for name, each in theirs.totals.items()})


def test_chances_that_depend_on_the_state():
    def chance(state, action, fire):
        return np.where(action == "cut", fire, np.where(fire, 0.1, 0.9))

    def step(state, action, fire):
        paid = np.where(action == "cut", state.age, 4 * (state.age == 2))
        return {"age": np.where(fire, 0, np.minimum(state.age + 1, 2))}, paid

    woods = bm.from_variables(
        {"age": range(3)}, ["wait", "cut"], [True, False], step, probability=chance, gamma=0.9
    )
    assert pytest.approx([26.244, 29.484, 33.484]) == bm.solve(woods).V


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"allowed": None},
            r"state \(stock 1\), action 3 and event 0 lead to stock 4, which is outside 0 to 3",
        ),
        ({"step": lambda s, a, e: (s.stock / 2, 0)}, r"lead to stock 0\.5"),
        ({"step": lambda s, a, e: (min(s.stock + a - e, 3), 0)}, "np.minimum"),
        ({"step": lambda s, a, e: ((s.stock, a), 0)}, "a tuple of stock"),
        ({"step": lambda s, a, e: (s.stock, np.nan)}, "is NaN"),
        ({"allowed": lambda s, a: s.stock > a}, r"state \(0\) has no allowed action"),
    ],
)
def test_faults_are_named(options, cause):
    with pytest.raises(bm.ModelError, match=cause):
        shop(**options)


def test_too_many_states_are_refused_before_any_step():
    with pytest.raises(bm.ModelError, match="states; the limit"):
        bm.from_variables({"a": range(10**5), "b": range(10**5)}, range(9), DEMAND, None, gamma=0.9)


def test_allowed_sees_each_of_many_states_as_it_is():
    mdp = bm.from_variables(
        {"x": range(150), "y": range(100)},
        [0, 1],
        {0: 1},
        lambda state, action, event: (state, 0),
        allowed=lambda state, action: action == (state.x + state.y // 7) % 2,
        gamma=0.9,
    )
    assert mdp.space.pair_action.tolist() == [(x + y // 7) % 2 for x, y in mdp.states]


def test_a_cost_is_not_taken_for_an_ending():
    with pytest.raises(bm.ModelError, match="true or false"):
        bm.from_variables({"x": [0]}, [0, 1], {0: 1}, lambda s, a, e: (s.x, 5, 3 * a), gamma=0.9)


def test_step_allowed_and_probability_take_the_stage():
    def next_stock(stock, order, demand):
        return np.maximum(np.minimum(stock + order, 3) - demand, 0)

    def profit(stock, order, demand, stage):
        return (2 + stage) * np.minimum(stock + order, demand) - 1.5 * order

    def chance(demand, stage):
        return np.where(demand == 1, 0.2 * (stage + 1), 1 - 0.2 * (stage + 1))

    mdp = bm.from_variables(
        {"stock": range(4)},
        [0, 1, 2],
        [0, 1],
        lambda s, a, e, t: (next_stock(s.stock, a, e), profit(s.stock, a, e, t)),
        allowed=lambda s, a, t: (a == 0) | (t % 2 == 0),
        probability=lambda s, a, e, t: chance(e, t),
        by_stage=True,
        horizon=4,
    )

    def value(stock, stage):
        if stage == 4:
            return 0
        return max(
            sum(
                chance(demand, stage)
                * (profit(stock, a, demand, stage) + value(next_stock(stock, a, demand), stage + 1))
                for demand in (0, 1)
            )
            for a in ([0, 1, 2] if stage % 2 == 0 else [0])
        )

    assert bm.solve(mdp).V.tolist() == pytest.approx([value(stock, 0) for stock in range(4)])
    assert mdp.actions_in((0,), stage=1) == [0]
    assert mdp.outcomes((1,), 0, stage=2)[1] == (pytest.approx(0.6), (0,), 4, False)
