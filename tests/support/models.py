"""Models that several tests use."""

import numpy as np

import bellmap as bm

PLAN = [
    ("new", "run", "new", 0.75, 100),
    ("new", "run", "usé", 0.25, 100),
    ("usé", "run", "usé", 0.5, 50.5),
    ("usé", "run", "NA", 0.5, 50.5),
    ("usé", "repair", "new", 1, -40),
    ("NA", "replace", "007", 1, -1200),
    ("007", "run", "new", 1, 0),
]
HEADER = "state,action,next_state,probability,reward"


def plan_text(header=HEADER, separator=","):
    return "\n".join([header, *(separator.join(map(str, row)) for row in PLAN)]) + "\n"


def plan(**objective):
    return bm.from_table(PLAN, **(objective or {"gamma": 0.95}))


def room(**options):
    return bm.gridworld("S..\n...\n..G", gamma=0.9, step_reward=-1, goal_reward=10, **options)


def random_map(side, seed, walls=0.0, holes=0.0):
    """Return the rows of a map from a start at the top left to a goal at the bottom right."""
    cells = np.random.default_rng(seed).choice(
        list("#H."), (side, side), p=[walls, holes, 1 - walls - holes]
    )
    cells[:2, :2] = cells[-2:, -2:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return ["".join(row) for row in cells]


def shop(**objective):
    def outcomes(stock, order):
        for demand, chance in enumerate([0.25, 0.5, 0.25]):
            sold = min(demand, stock + order)
            yield chance, stock + order - sold, {"sales": 8 * sold, "cost": 3 * order + stock}

    return bm.from_function(
        0, lambda stock: range(4 - stock), outcomes, reward="sales - cost", **objective
    )
