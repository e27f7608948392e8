"""Worlds that are hard to explore. Each function takes a seed, which shuffles it."""

import numpy as np

import bellmap as bm
from bellmap.catalog import textbook


def river_swim(n):
    return lambda seed: textbook.river_swim(n)


def deep_sea(n):
    def make(seed):
        right = np.random.default_rng(seed).integers(2, size=(n, n))

        def outcomes(cell, action):
            row, column = cell
            goes_right = action == right[cell]
            reward = goes_right * ((column == n - 1) - 0.01 / n)
            column = min(column + 1, n - 1) if goes_right else max(column - 1, 0)
            return [(1, (row + 1, column), reward, row == n - 1)]

        return bm.from_function((0, 0), [0, 1], outcomes, terminal=lambda c: c[0] == n, gamma=0.99)

    return make


def lock(seed, n=30, actions=4):
    key = np.random.default_rng(seed).integers(actions, size=n)
    rows = [
        (s, a, (s + 1) * (a == key[s]), 1, s == n - 1 and a == key[s])
        for s in range(n)
        for a in range(actions)
    ]
    return bm.from_table([(*row[:4], float(row[4])) for row in rows], terminal=[n], gamma=0.99)


def noisy_lock(p, n=10):
    def make(seed):
        key = np.random.default_rng(seed).integers(2, size=n).tolist()
        rows = [(s, 1 - key[s], n, 1, 0.2) for s in range(n)]
        rows += [(s, key[s], s + 1, 1, 0) for s in range(n - 1)]
        rows += [(n - 1, key[-1], n, p, 1 / p), (n - 1, key[-1], n, 1 - p, 0)]
        return bm.from_table(rows, start=0, terminal=[n], gamma=0.99)

    return make


def four_rooms(side, slip):
    def make(seed):
        cells, half = np.full((side, side), "."), side // 2
        cells[half, :] = cells[:, half] = "#"
        for door in np.random.default_rng(seed).integers(half - 1, size=(1, 4)):
            cells[half, door[0]] = cells[half, half + 1 + door[1]] = "."
            cells[door[2], half] = cells[half + 1 + door[3], half] = "."
        cells[0, 0], cells[-1, -1] = "S", "G"
        return bm.gridworld(["".join(row) for row in cells], slip=slip)

    return make


TUNED_ON = {
    "RiverSwim, 6 states": river_swim(6),
    "RiverSwim, 20 states": river_swim(20),
    "DeepSea 10": deep_sea(10),
    "DeepSea 30": deep_sea(30),
    "DeepSea 50": deep_sea(50),
    "Lock of 30": lock,
    "Noisy lock, 0.5": noisy_lock(0.5),
    "Noisy lock, 0.1": noisy_lock(0.1),
    "Four rooms, 30x30": four_rooms(30, 0),
    "Four rooms, 20x20, slippery": four_rooms(20, 0.2),
}
SMALL = "RiverSwim, 6 states", "DeepSea 10", "Lock of 30", "Noisy lock, 0.5", "Noisy lock, 0.1"
