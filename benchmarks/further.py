"""More models that the solver was tuned on. `scale` multiplies their size."""

import numpy as np
from families import grid_of, model_of, shuffled
from scipy import stats


def between(points, size):
    """Return the two grid points around each of `points`, and their weights."""
    points = np.clip(points, 0, size - 1 - 1e-9)
    low = points.astype(int)
    return np.stack([low, low + 1], -1), np.stack([1 - points + low, points - low], -1)


def reverting(size, persistence, width=7):
    """Return the successors and chances of a mean-reverting walk on `size` levels."""
    mean = (size - 1) / 2 + persistence * (np.arange(size) - (size - 1) / 2)
    reached = np.rint(mean).astype(int)[:, None] + np.arange(width) - width // 2
    chances = stats.norm.pdf(reached, mean[:, None], width / 5)
    return np.clip(reached, 0, size - 1), chances / chances.sum(1, keepdims=True)


def battery(scale=1.0, seed=0):
    """Store energy over the hours of a day, against a price that reverts to an hourly mean."""
    levels, prices = round(60 * scale**0.5), round(30 * scale**0.5)
    hour, held, price, move = grid_of(24, levels, prices, 7)
    kept, (reached, chances) = np.clip(held + move - 3, 0, levels - 1), reverting(prices, 0.9)
    cost = (2 + np.sin(hour / 24 * 2 * np.pi + seed)) * (1 + price / prices)
    reward = cost * np.where(kept > held, 1.1, 0.9) * (held - kept)
    successors = (((hour + 1) % 24 * levels + kept) * prices)[:, None] + reached[price]
    return model_of(24 * levels * prices, successors, chances[price], reward, 0.998)


def fishery(scale=1.0, seed=0):
    """Harvest a share of a stock that grows logistically, with shocks."""
    n, shocks = round(4000 * scale), np.exp(np.linspace(-0.4, 0.4, 9))
    stock, share = grid_of(n, 40)
    left = stock / n * (1 - share / 50)
    grown = (left + (0.5 + 0.05 * seed) * left * (1 - left))[:, None] * shocks * n + 1
    reached, weights = between(grown, n)
    chances = weights * stats.binom.pmf(np.arange(9), 8, 0.5)[:, None]
    return model_of(
        n, reached.reshape(-1, 18), chances.reshape(-1, 18), np.sqrt(stock / n - left), 0.97
    )


def pendulum(scale=1.0, seed=0):
    """Swing a pendulum up, on a grid of angles and speeds with interpolation."""
    n = round(220 * scale**0.5)
    i, j, push = grid_of(n, n, 5)
    angle, speed = (i / (n - 1) - 0.5) * 2 * np.pi, (j / (n - 1) - 0.5) * 16
    faster = np.clip(speed + 0.05 * ((15 - seed % 3) * np.sin(angle) + 3 * (push - 2)), -8, 8)
    turned = (angle + 0.05 * faster + np.pi) % (2 * np.pi)
    (rows, down) = between(turned / (2 * np.pi) * (n - 1), n)
    (cols, across) = between((faster / 16 + 0.5) * (n - 1), n)
    successors, chances = rows[:, :, None] * n + cols[:, None], down[:, :, None] * across[:, None]
    cost = angle**2 + 0.1 * speed**2 + 0.001 * (push - 2) ** 2
    return model_of(n * n, successors.reshape(-1, 4), chances.reshape(-1, 4), -cost, 0.99)


def growth(scale=1.0, seed=0):
    """Choose next period's capital, with no chance at all."""
    n = round(1200 * scale**0.5)
    now, then = ((each + 1) / n * 4 for each in grid_of(n, n))
    spent = now ** (0.35 + 0.01 * seed) + 0.9 * now - then
    reward = np.where(spent > 1e-4, np.log(np.maximum(spent, 1e-4)), -1000)
    return model_of(n, grid_of(n, n)[1][:, None], 1.0, reward, 0.96)


def scheduling(scale=1.0, seed=0):
    """One server chooses among three queues."""
    n = round(36 * scale ** (1 / 3))
    *lengths, served = grid_of(n, n, n, 3)
    steps, own = np.array([n * n, n, 1]), np.ravel_multi_index(lengths, (n,) * 3)
    arrivals = [own + step * (each < n - 1) for each, step in zip(lengths, steps, strict=True)]
    leaves = own - steps[served] * (np.choose(served, lengths) > 0)
    rate = np.array([0.5, 0.45, 0.4])[served]
    chances = np.column_stack([np.full((len(own), 3), 0.135), rate, 0.595 - rate])
    cost = sum(
        weight * each**1.2 for weight, each in zip((1, 1.3, 1.5 + 0.1 * seed), lengths, strict=True)
    )
    return model_of(n**3, np.column_stack([*arrivals, leaves, own]), chances, -cost / 10, 0.997)


def epidemic(scale=1.0, seed=0):
    """Susceptible, infected and recovered, with waning immunity and four levels of distancing."""
    n = round(250 * scale**0.5)
    ill, immune, level = grid_of(n, n, 4)
    free, own = np.maximum(n - 1 - ill - immune, 0), ill * n + immune
    rates = [
        (0.5 - 0.1 * level) * (ill + 1) * free / n**2,
        (0.15 + 0.01 * seed) * ill / n,
        0.03 * immune / n,
    ]
    reached = [
        own + n * (ill < n - 1),
        own + (ill > 0) * ((immune < n - 1) - n),
        own - (immune > 0),
        own,
    ]
    return model_of(
        n * n,
        np.column_stack(reached),
        np.column_stack([*rates, 1 - sum(rates)]),
        -(ill / n + 0.01 * level**2),
        0.9995,
    )


def garnet(scale=1.0, seed=0):
    """Random links, but only two for each action."""
    n, draw = round(150_000 * scale), np.random.default_rng(seed)
    return model_of(
        n,
        draw.integers(n, size=(4 * n, 2)),
        draw.dirichlet([1, 1], 4 * n),
        draw.normal(size=4 * n),
        0.98,
    )


def engines(scale=1.0, seed=0):
    """Replace a bus engine or not, as mileage grows and the price of a new one drifts."""
    miles, prices = round(1500 * scale**0.5), round(25 * scale**0.5)
    mile, price, replace = grid_of(miles, prices, 2)
    reached, chances = reverting(prices, 0.95, 5)
    driven = np.minimum((mile * (1 - replace))[:, None] + np.arange(5), miles - 1)
    successors = driven[:, :, None] * prices + reached[price][:, None]
    chances = stats.binom.pmf(np.arange(5), 4, 0.4)[:, None] * chances[price][:, None]
    cost = np.where(replace, 60 + 40 * price / prices + seed, 3 * mile / miles)
    return model_of(
        miles * prices, successors.reshape(-1, 25), chances.reshape(-1, 25), -cost, 0.9995
    )


def search(scale=1.0, seed=0):
    """Accept a wage or look on; offers are drawn afresh, and jobs can be lost."""
    n = round(1000 * scale**0.5)
    working, wage, accepts = grid_of(2, n, 2)
    offers = stats.betabinom.pmf(np.arange(n), n - 1, 2 + seed, 3)
    keeps = (working | accepts) * 0.95
    successors = np.column_stack([np.tile(np.arange(n), (4 * n, 1)), n + wage])
    chances = np.column_stack([(1 - keeps)[:, None] * offers, keeps])
    return model_of(
        2 * n, successors, chances, np.where(keeps, np.log(1 + wage / n * 9), 1.0), 0.99
    )


def in_disorder(make):
    return lambda scale=1.0, seed=0: shuffled(make(scale, seed), seed)


FURTHER = {
    each.__name__: each
    for each in (battery, fishery, pendulum, growth, scheduling, epidemic, garnet, engines, search)
}
FURTHER |= {
    f"{name}-shuffled": in_disorder(FURTHER[name]) for name in ("battery", "pendulum", "scheduling")
}
