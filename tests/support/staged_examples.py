"""Small models with stages or rates, whose pictures and tables can be checked by eye."""

import numpy as np

import bellmap as bm

MORTALITY = 0.005 * np.exp(0.08 * np.arange(40))
# An operation pays while its survival is above 80% of the year's own.
LAST_OPERATION = int(np.flatnonzero(1 - 6 * MORTALITY > 0.8 * (1 - MORTALITY))[-1])


def patient():
    """Return a model whose state "well" is absent at stage 0."""

    def actions(health, year):
        if health == "ill":
            return ["wait", "operate"]
        return ["wait"] if year > 0 else []

    def outcomes(health, action, year):
        risk = MORTALITY[year] * (6 if action == "operate" else 1)
        next_health = "well" if action == "operate" else health
        yield 1 - risk, next_health, 1 if next_health == "well" else 0.8
        yield risk, "dead", 0

    return bm.from_function("ill", actions, outcomes, by_stage=True, horizon=40, terminal="dead")


def climb(**objective):
    """Return a model with the states `stage` - 1 and `stage`. State 4 comes only at the end."""

    def actions(height, stage):
        if height == stage:
            return ["rest", "up"]
        return ["up"] if height == stage - 1 else []

    def outcomes(height, action, stage):
        return [(1, height + 1, 1 - stage)] if action == "up" else [(1, height, 0.5)]

    return bm.from_function(0, actions, outcomes, by_stage=True, horizon=4, **objective)


def queue(**objective):
    def actions(length):
        return ["admit", "refuse"] if length < 15 else ["refuse"]

    def events(length, action):
        if action == "admit":
            yield 4, length + 1, 20
        if length > 0:
            yield 5, length - 1

    return bm.from_rates(0, actions, events, reward_rate=lambda n, _: -3 * n, **objective)


def seasonal_sale():
    """Return a model of two variables, in which selling is not allowed at stage 1."""

    def step(state, action, event, stage):
        stock, price = state
        sold = np.minimum(stock, action)
        return (stock - sold, np.clip(price + event, 1, 6)), sold * price - 0.01 * action

    return bm.from_variables(
        {"stock": range(8), "price": range(1, 7)},
        [0, 1, 2],
        {-1: 0.5, 1: 0.5},
        step,
        allowed=lambda state, action, stage: (action == 0) | (stage != 1),
        horizon=10,
        by_stage=True,
    )
