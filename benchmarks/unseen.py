"""Eight more shapes, which were also used in tuning. `scale` multiplies their size."""

import numpy as np
from families import grid_of, model_of
from further import between, in_disorder, reverting
from scipy import stats


def reservoir(scale=1.0, seed=0):
    """Release water for power through twelve months of uncertain inflow."""
    n, inflow = round(900 * scale), np.arange(15)
    month, level, release = grid_of(12, n, 20)
    used = np.minimum(level, release * 2)
    chances = stats.binom.pmf(inflow, 14, 0.5 + 0.3 * np.sin(month / 2 + seed)[:, None])
    successors = ((month + 1) % 12 * n)[:, None] + np.minimum(
        (level - used)[:, None] + 2 * inflow, n - 1
    )
    return model_of(12 * n, successors, chances, np.sqrt(used * (1 + level / n)), 0.995)


def suppliers(scale=1.0, seed=0):
    """Order from a quick supplier and from a cheap one that takes two periods."""
    n, most, demand = round(120 * scale), 9, np.arange(10)
    stock, soon, later, quick, slow = grid_of(n, most, most, 4, most)
    left = np.clip((stock + soon + quick)[:, None] - demand, 0, n - 1)
    chances = stats.binom.pmf(demand, 9, 0.45 + 0.01 * seed)
    cost = (
        3 * quick + slow + (0.1 * np.maximum(left - 20, 0) + 2 * np.maximum(20 - left, 0)) @ chances
    )
    return model_of(
        n * most**2, (left * most + later[:, None]) * most + slow[:, None], chances, -cost, 0.99
    )


def option(scale=1.0, seed=0):
    """Exercise a perpetual put or wait, as its price and its volatility move; then start again."""
    n, moods = round(3000 * scale), 15
    price, mood, stops = grid_of(n, moods, 2)
    reached, chances = reverting(moods, 0.9, 3)
    moved = np.where(
        stops[:, None],
        n // 2,
        np.clip(price[:, None] + np.outer(3 * mood + 5, [-1, 0, 1]), 0, n - 1),
    )
    successors = moved[:, :, None] * moods + reached[mood][:, None]
    chances = np.array([0.3, 0.4, 0.3])[:, None] * chances[mood][:, None]
    reward = stops * (np.maximum(1 - np.exp(2 * price / n - 1), 0) - 0.02 - 0.001 * seed)
    return model_of(n * moods, successors.reshape(-1, 9), chances.reshape(-1, 9), reward, 0.999)


def bandits(scale=1.0, seed=0):
    """Serve one of four projects, each of which drifts on its own."""
    n, draw = round(14 * scale**0.25), np.random.default_rng(seed)
    *levels, served = grid_of(n, n, n, n, 4)
    steps, rates = np.array(grid_of(2, 2, 2, 2)), draw.uniform(0.1, 0.5, (4, 1))
    moved = [
        np.clip(level[:, None] + step * np.where(served == at, -3, 1)[:, None], 0, n - 1)
        for at, (level, step) in enumerate(zip(levels, steps, strict=True))
    ]
    reward = draw.random((4, n)).cumsum(1)[served, np.choose(served, levels)]
    chances = np.where(steps, rates, 1 - rates).prod(0)
    return model_of(n**4, np.ravel_multi_index(moved, (n,) * 4), chances, reward, 0.95)


def thermostat(scale=1.0, seed=0):
    """Heat a room against weather that wanders."""
    n, kinds = round(500 * scale**0.5), round(40 * scale**0.5)
    inside, outside, heat = grid_of(n, kinds, 6)
    reached, chances = reverting(kinds, 0.97, 5)
    rows, weights = between(0.95 * inside + (0.03 * outside / kinds + 0.008 * heat) * n, n)
    successors = rows[:, :, None] * kinds + reached[outside][:, None]
    chances = weights[:, :, None] * chances[outside][:, None]
    cost = 50 * (inside / n - 0.6) ** 2 + (0.1 + 0.01 * seed) * heat
    return model_of(n * kinds, successors.reshape(-1, 10), chances.reshape(-1, 10), -cost, 0.995)


def admission(scale=1.0, seed=0):
    """Admit calls of two classes to a link, or turn them away."""
    n = round(230 * scale**0.5)
    first, second, one, other = grid_of(n, n, 2, 2)
    own, room = first * n + second, first + second < n - 1
    reached = [
        own + n * one * room,
        own + other * room,
        own - n * (first > 0),
        own - (second > 0),
        own,
    ]
    rates = [0.2 + 0 * own, 0.15 + 0 * own, 0.25 * first / n, 0.35 * second / n]
    reward = room * (0.2 * one + (0.6 + 0.01 * seed) * other)
    return model_of(
        n * n, np.column_stack(reached), np.column_stack([*rates, 1 - sum(rates)]), reward, 0.999
    )


def portfolio(scale=1.0, seed=0):
    """Choose how much wealth to consume, and how much of the rest to put at risk."""
    n, returns = round(1500 * scale), np.linspace(0.8, 1.32 + 0.01 * seed, 7)
    wealth, eaten, risked = grid_of(n, 15, 6)
    spent = (wealth + 20) * (eaten + 1) / 60
    grown = (wealth + 20 - spent)[:, None] * (1.01 + risked[:, None] / 5 * (returns - 1.01))
    reached, weights = between(grown, n)
    chances = weights * stats.binom.pmf(np.arange(7), 6, 0.5)[:, None]
    return model_of(n, reached.reshape(-1, 14), chances.reshape(-1, 14), np.log(spent), 0.96)


def patrol(scale=1.0, seed=0):
    """Walk a small-world network with some chance of a wrong turn, collecting what nodes pay."""
    n, draw = round(60_000 * scale), np.random.default_rng(seed)
    links = (np.arange(n)[:, None] + [-2, -1, 1, 2]) % n
    links = np.where(draw.random(links.shape) < 0.05, draw.integers(n, size=links.shape), links)
    node, turn = grid_of(n, 4)
    return model_of(n, links[node], 0.05 + 0.8 * np.eye(4)[turn], draw.random(n)[node] ** 4, 0.99)


UNSEEN = {
    each.__name__: each
    for each in (reservoir, suppliers, option, bandits, thermostat, admission, portfolio, patrol)
}
UNSEEN |= {
    f"{name}-shuffled": in_disorder(UNSEEN[name])
    for name in ("reservoir", "option", "bandits", "thermostat")
}
