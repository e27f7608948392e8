"""Shapes that a sweep over the states in order suits badly. `scale` multiplies their size."""

import numpy as np
from families import grid_of, model_of
from scipy import stats


def freshness(scale=1.0, seed=0):
    """Poll one of three sensors over lossy links; the state is the age of each reading."""
    n = round(45 * scale ** (1 / 3))
    *ages, polled = grid_of(n, n, n, 3)
    if_lost = [np.minimum(age + 1, n - 1) for age in ages]
    if_heard = [np.where(polled == sensor, 0, age) for sensor, age in enumerate(if_lost)]
    successors = [np.ravel_multi_index(after, (n, n, n)) for after in (if_heard, if_lost)]
    heard = np.array([0.3, 0.5, 0.8])[polled]
    chances = np.column_stack([heard, 1 - heard])
    cost = (3 + 0.1 * seed) * ages[0] + ages[1] + 0.5 * ages[2]
    return model_of(n**3, np.column_stack(successors), chances, -cost, 0.99)


def ambulances(scale=1.0, seed=0):
    """Send one of the three nearest free vehicles to a call from one of four districts."""
    n = round(15 + np.log2(scale))
    # Bit k of `busy` says whether vehicle k is out.
    busy, district, choice = grid_of(2**n, 4, 3)
    nearest_first = np.argsort(np.random.default_rng(seed).random((4, n)), 1)
    is_free = (~busy[:, None] >> nearest_first[district] & 1).astype(bool)
    rank = np.cumsum(is_free, 1)
    wanted_rank = np.minimum(choice + 1, rank[:, -1])
    distance = np.argmax(is_free & (rank == wanted_rank[:, None]), 1)
    can_send = is_free.any(1)
    busy_after = np.where(can_send, busy | 1 << nearest_first[district, distance], busy)

    after_call = busy_after[:, None] * 4 + np.arange(4)
    after_return = (busy_after[:, None] & ~(1 << np.arange(n))) * 4 + district[:, None]
    chances = np.append([0.16, 0.12, 0.08, 0.04], np.full(n, 0.6 / n))
    cost = np.where(can_send, distance, 3.0 * n)
    return model_of(4 * 2**n, np.hstack([after_call, after_return]), chances, -cost, 0.995)


def crossing(scale=1.0, seed=0):
    """Two queues at a traffic light, with a step lost at each switch."""
    n = round(130 * scale**0.5)
    north, east, green, switch = grid_of(n, n, 2, 2)
    from_north, from_east = grid_of(3, 3)
    served = 2 * (1 - switch)
    north_left = np.maximum(north - np.where(green == 0, served, 0), 0)
    east_left = np.maximum(east - np.where(green == 1, served, 0), 0)
    next_north = np.minimum(north_left[:, None] + from_north, n - 1)
    next_east = np.minimum(east_left[:, None] + from_east, n - 1)
    successors = (next_north * n + next_east) * 2 + (green ^ switch)[:, None]
    chances = stats.binom.pmf(from_north, 2, 0.5) * stats.binom.pmf(from_east, 2, 0.42)
    cost = north + (1.3 + 0.1 * seed) * east
    return model_of(2 * n * n, successors, chances, -cost, 0.998)


SHAPES = {make.__name__: make for make in (freshness, ambulances, crossing)}
