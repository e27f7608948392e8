"""`explain` against `solve` at about 100,000 states, and `rules` at about 50,000."""

import time
from typing import NamedTuple

import numpy as np
from families import random_map
from measuring import best_time, milliseconds, print_row, print_setting
from scipy import sparse

import bellmap as bm


class Stock(NamedTuple):
    stock: int
    due: int
    season: int


def _from_moves(targets, chances, rewards, labels=None):
    """Each argument is states x actions, and the first two have an axis of outcomes after that."""
    n, actions, width = targets.shape
    offsets = np.arange(0, targets.size + 1, width)
    weights = np.broadcast_to(chances, targets.shape).ravel()
    moves = sparse.csr_array((weights, targets.ravel(), offsets), (n * actions, n))
    state, action = np.divmod(np.arange(n * actions), actions)
    return bm.from_pairs(moves, rewards.ravel(), state, action, labels=labels, gamma=0.97)


def stock(n):
    """Orders arrive a period late, and demand follows the season."""
    shape = 100, 21, n // 2100
    held, due, season = (each.reshape(-1, 1, 1) for each in np.indices(shape))
    order, demand = np.arange(21)[:, None], np.arange(8) + 3 * (season >= shape[2] // 2)
    left = np.clip(np.maximum(held - demand, 0) + due, 0, 99)
    targets = np.ravel_multi_index(np.broadcast_arrays(left, order, (season + 1) % shape[2]), shape)
    rewards = 6 * np.minimum(held, demand) - 0.1 * held - 2 * order - 5 * (order > 0)
    labels = [Stock(*each) for each in np.ndindex(shape)]
    return _from_moves(targets, 1 / 8, rewards.mean(axis=2), labels)


def queues(n):
    """One server chooses between two queues."""
    side = int(n**0.5)
    first, second = (each.reshape(-1, 1, 1) for each in np.indices((side, side)))
    serve = np.arange(2)[:, None]
    to_first, to_second, served = np.eye(3, dtype=int)
    onward = first + to_first - (1 - serve) * served, second + to_second - serve * served
    targets = np.ravel_multi_index(onward, (side, side), mode="clip")
    costs = np.broadcast_to(first**1.5 + 2 * second**1.2, (side**2, 2, 1))
    return _from_moves(targets, [0.24, 0.24, 0.52], -costs, list(np.ndindex(side, side)))


def shapeless(n):
    draw = np.random.default_rng(0)
    return _from_moves(draw.integers(n, size=(n, 4, 5)), 0.2, draw.random((n, 4)))


def maze(n):
    text = random_map(int((n / 0.8) ** 0.5), 1, "#", 0.2)
    return bm.gridworld(text, slip=0.2, step_reward=-1, goal_reward=-1, gamma=0.999)


def main():
    print_setting("numba")
    print_row(
        "Model",
        "solve, ms",
        "explain / solve",
        "Exact rules",
        "Seconds",
        "Loss of 8",
        "Seconds",
        header=True,
    )
    bm.rules(stock(5000), max_rules=2)
    for make in stock, queues, shapeless, maze:
        large, half = make(100_000), make(50_000)
        solving, explaining = (
            best_time(lambda f=f, m=large: f(m))[0] for f in (bm.solve, bm.explain)
        )
        cells = []
        for limit in None, 8:
            began, found = time.perf_counter(), bm.rules(half, max_rules=limit)
            share = f"{found.loss / abs(found.optimal_value):.2%}"
            cells += [share if limit else f"{len(found):,}", f"{time.perf_counter() - began:.1f}"]
        print_row(make.__name__, milliseconds(solving), f"{explaining / solving:.1f}", *cells)


if __name__ == "__main__":
    main()
