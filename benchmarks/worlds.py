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


def taxi_rank(seed, stops=12):
    """Fares lie at the far end of a toll road; idling at the rank earns a trickle."""
    draw, rows = np.random.default_rng(seed), []
    for stop in range(stops):
        on, back, idle = draw.permutation(3).tolist()
        ahead = (stop + 1) % stops
        rows += [(stop, on, ahead, 0.8, 400 * (ahead == 0) - 5), (stop, on, stop, 0.2, -5)]
        rows += [(stop, back, max(stop - 2, 0), 1, -1), (stop, idle, stop, 1, 2 * (stop == 0))]
    return bm.from_table(rows, start=0, gamma=0.99)


def needle_tree(seed, depth=7):
    """One leaf of a ternary tree pays 1 on average, and the others up to 0.3."""
    draw = np.random.default_rng(seed)
    means = draw.uniform(0, 0.3, [3] * depth)
    means[tuple(draw.integers(3, size=depth))] = 1

    def outcomes(path, turn):
        if len(path := (*path, turn)) < depth:
            return [(1, path, 0)]
        return [(0.5, "end", means[path] + noise, True) for noise in (-1, 1)]

    return bm.from_function((), range(3), outcomes, terminal=lambda path: path == "end", gamma=0.99)


def key_and_door(seed, side=9):
    """Fetch a key from one corner and open a door in another, past an exit that pays a tenth."""
    exit_at = 1, int(np.random.default_rng(seed).integers(2, side - 1))
    moves = (0, 1), (1, 0), (0, -1), (-1, 0)

    def outcomes(state, move):
        for veer, chance in enumerate((0.85, 0.05, 0.05, 0.05)):
            cell = tuple(np.clip(np.add(state[:2], moves[(move + veer) % 4]), 0, side - 1).tolist())
            has_key = state[2] or cell == (side - 1, 0)
            paid = 1000 * (has_key and cell == (0, side - 1)) + 100 * (cell == exit_at)
            yield chance, (*cell, has_key), paid, paid > 0

    return bm.from_function((0, 0, False), range(4), outcomes, gamma=0.99)


def rope_bridge(seed, planks=25):
    """Costs: each plank takes one careful step of four, and a fall ends with a fine."""
    safe = np.random.default_rng(seed).integers(4, size=planks)
    rows = [
        (s, a, s + 1, 1, 1, s == planks - 1) if a == safe[s] else (s, a, planks, 1, 60, True)
        for s in range(planks)
        for a in range(4)
    ]
    return bm.from_table(rows, start=0, gamma=1, minimize=True)


def five_chain(seed):
    """Strens' chain: each action does the other's job a fifth of the time."""
    jobs = {
        s: [(min(s + 1, 4), 10 * (s == 4)), (0, 2)][:: 1 if (seed >> s) % 2 else -1]
        for s in range(5)
    }
    rows = [
        (s, a, jobs[s][job][0], 0.8 if job == a else 0.2, jobs[s][job][1])
        for s in range(5)
        for a in (0, 1)
        for job in (0, 1)
    ]
    return bm.from_table(rows, start=0, gamma=0.95)


NOT_TUNED_ON = {
    "Toll road": taxi_rank,
    "Needle in a tree": needle_tree,
    "Key and door": key_and_door,
    "Rope bridge, gamma 1": rope_bridge,
    "Chain of five": five_chain,
}
SMALL = (
    *("RiverSwim, 6 states", "DeepSea 10", "Lock of 30", "Noisy lock, 0.5", "Noisy lock, 0.1"),
    *("Toll road", "Rope bridge, gamma 1", "Chain of five"),
)
