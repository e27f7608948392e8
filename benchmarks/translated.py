"""Building and solving a model with stages, time or a grid, beside the same translated by hand.

Each pair of functions returns the same number, which is checked.
"""

import math

import numpy as np
from measuring import best_time, milliseconds, print_row, print_setting

import bellmap as bm

DEMAND = {0: 0.1, 1: 0.2, 2: 0.4, 3: 0.2, 4: 0.1}
ORDERS = range(8)
WEEKS = 52


def week(stock, order, demand, stage, capacity):
    held = np.minimum(stock + order, capacity)
    sold = np.minimum(held, demand)
    return held - sold, (5 + np.sin(stage / 8)) * sold - 3 * order - 0.01 * held


def seasons(size):
    def step(state, order, demand, stage):
        return week(state.stock, order, demand, stage, size)

    variables = {"stock": range(size + 1)}
    mdp = bm.from_variables(variables, ORDERS, DEMAND, step, by_stage=True, horizon=WEEKS)
    return bm.solve(mdp).value((0,))


def seasons_by_hand(size):
    def step(state, order, demand):
        stock, reward = week(state.stock, order, demand, state.stage, size)
        return (state.stage + 1, stock), reward

    variables = {"stage": range(WEEKS + 1), "stock": range(size + 1)}
    mdp = bm.from_variables(
        variables, ORDERS, DEMAND, step, terminal=lambda state: state.stage == WEEKS, gamma=1
    )
    return bm.solve(mdp).value((0, 0))


def year(grade, action, age, size):
    risk = 0.002 * 1.05**age * (1 + grade / size)
    next_grade = max(grade - 2, 0) if action == "treat" else min(grade + 1, size)
    quality = 1 - grade / size / 2 - (0.1 if action == "treat" else 0)
    return risk, next_grade, quality


def ageing(size):
    def outcomes(grade, action, age):
        risk, next_grade, quality = year(grade, action, age, size)
        return [(1 - risk, next_grade, quality), (risk, "dead", 0)]

    starts = list(range(size + 1))
    mdp = bm.from_function(
        starts, ["wait", "treat"], outcomes, by_stage=True, horizon=60, terminal=["dead"]
    )
    return bm.solve(mdp).start_value


def ageing_by_hand(size):
    def outcomes(state, action):
        age, grade = state
        risk, next_grade, quality = year(grade, action, age, size)
        return [(1 - risk, (age + 1, next_grade), quality, age == 59), (risk, "dead", 0)]

    starts = [(0, grade) for grade in range(size + 1)]
    mdp = bm.from_function(starts, ["wait", "treat"], outcomes, terminal=["dead"], gamma=1)
    return bm.solve(mdp).start_value


def tandem_events(state, speed, size):
    first, second = state
    if first < size:
        yield 4, (first + 1, second), 10
    if first > 0 and second < size:
        yield speed, (first - 1, second + 1), 0
    if second > 0:
        yield 5, (first, second - 1), 0


def tandem_cost(state, speed):
    return -state[0] - 2 * state[1] - speed


def tandem(size, **objective):
    def events(state, speed):
        return tandem_events(state, speed, size)

    mdp = bm.from_rates((0, 0), [3, 6], events, reward_rate=tandem_cost, **objective)
    return bm.solve(mdp).start_value


def tandem_by_hand(size, average=False, gamma=1):
    uniform_rate = 15
    factor = 1 if average else 1 / (uniform_rate - math.log(gamma))

    def outcomes(state, speed):
        events = list(tandem_events(state, speed, size))
        reward = factor * (tandem_cost(state, speed) + sum(rate * paid for rate, _, paid in events))
        for rate, next_state, _ in events:
            yield rate / uniform_rate, next_state, reward
        yield 1 - sum(event[0] for event in events) / uniform_rate, state, reward

    objective = {"average": True} if average else {"gamma": uniform_rate * factor}
    return bm.solve(bm.from_function((0, 0), [3, 6], outcomes, **objective)).start_value


def capital_after(state, saved_share):
    output = state.capital**0.65
    return np.clip(saved_share * output, 0.01, 2), np.log((1 - saved_share) * output)


def growth(size):
    variables = {"capital": bm.Grid(np.geomspace(0.01, 2, size))}
    shares = np.linspace(0.3, 0.9, 100)
    mdp = bm.from_variables(
        variables, shares, {0: 1}, lambda s, a, _: capital_after(s, a), gamma=0.95
    )
    return bm.solve(mdp).V[0]


def growth_by_hand(size):
    points = np.geomspace(0.01, 2, size)

    def split(state, saved_share):
        capital, reward = capital_after(state, saved_share)
        below = np.clip(np.searchsorted(points, capital) - 1, 0, size - 2)
        return below, (capital - points[below]) / np.diff(points)[below], reward

    def step(state, saved_share, goes_up):
        below, _, reward = split(state, saved_share)
        return points[below + goes_up], reward

    def probability(state, saved_share, goes_up):
        _, share, _ = split(state, saved_share)
        return np.where(goes_up, share, 1 - share)

    shares = np.linspace(0.3, 0.9, 100)
    mdp = bm.from_variables(
        {"capital": points}, shares, [0, 1], step, probability=probability, gamma=0.95
    )
    return bm.solve(mdp).V[0]


CASES = {
    "Stages, `from_variables`": (seasons, seasons_by_hand, (20, 2000), {}),
    "Stages, `from_function`": (ageing, ageing_by_hand, (10, 1000), {}),
    "Rates, average reward": (tandem, tandem_by_hand, (10, 150), {"average": True}),
    "Rates, discounted": (tandem, tandem_by_hand, (10, 150), {"gamma": 0.9}),
    "A grid": (growth, growth_by_hand, (100, 10_000), {}),
}


def main():
    print_setting("numba")
    print_row("Model", "Size", "bellmap, ms", "By hand, ms", "Ratio", header=True)
    for name, (ours, by_hand, sizes, options) in CASES.items():
        for size in sizes:
            seconds, value = best_time(lambda f=ours, n=size, k=options: f(n, **k))
            hand_seconds, hand_value = best_time(lambda f=by_hand, n=size, k=options: f(n, **k))
            assert math.isclose(value, hand_value, abs_tol=1e-5), (name, value, hand_value)
            ratio = f"{seconds / hand_seconds:.2f}"
            print_row(name, f"{size:,}", milliseconds(seconds), milliseconds(hand_seconds), ratio)


if __name__ == "__main__":
    main()
