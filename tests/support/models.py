"""Models that several tests use."""

import itertools

import numpy as np
import pytest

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


def with_rescaled_rewards(mdp, scale=1, shift=0):
    rows = [
        (
            state,
            action,
            each.next_state,
            each.probability,
            scale * each.reward + shift,
            each.terminated,
        )
        for state in mdp.states
        for action in mdp.actions_in(state)
        for each in mdp.outcomes(state, action)
    ]
    return bm.from_table(rows, start=mdp.states[int(mdp.start.argmax())], gamma=mdp.gamma)


LAKE = bm.load("FrozenLake-v1")


def random_model_and_policy(seed, **objective):
    """Sparse enough to have cycles, several closed classes and endings."""
    draw = np.random.default_rng(seed)
    n, rows = int(draw.integers(2, 9)), []
    for state in range(n):
        for action in range(draw.integers(1, 4)):
            targets = draw.choice(n + 1, draw.integers(1, 3), replace=False).tolist()
            chances = draw.dirichlet([3] * len(targets))
            rows += [
                (state, action, *each, -float(draw.integers(3)))
                for each in zip(targets, chances, strict=True)
            ]
    rows.append((0, 3, n, 1, -9))
    mdp = bm.from_table(rows, start={0: 0.75, 1: 0.25}, terminal=[n], **objective)
    mixes = {
        s: draw.permutation(mdp.actions_in(s))[: draw.integers(1, 3)].tolist() for s in range(n)
    }
    return mdp, {state: dict.fromkeys(mix, 1 / len(mix)) for state, mix in mixes.items()}


SMALL_MAP = "S.#\n.HG\n"


def cheap_or_dear(cheap=1, dear=100, **objective):
    costs = {"cheap": cheap, "dear": dear}
    objective = objective or {"gamma": 0.9}
    return bm.from_function(
        0, list(costs), lambda state, action: [(1, 0, costs[action])], minimize=True, **objective
    )


def one_choice(good, bad, names=("good", "bad"), **objective):
    rows = [("s", names[0], "end", 1, good), ("s", names[1], "end", 1, bad)]
    return bm.from_table(rows, terminal=["end"], **{"gamma": 0.9, **objective})


WALLED_ROOM = bm.gridworld("S..\n.#.\n..G", step_reward=-1, gamma=0.9)

# The only reward is paid on the twentieth step.
LATE_REWARD = bm.from_table(
    [(cell, "go", cell + 1, 1, int(cell == 19), cell == 19) for cell in range(20)],
    start=0,
    gamma=0.99,
).replace(step_limit=10)


def paying_loop(gamma):
    return bm.from_table([("s", "go", "s", 1, 1)], gamma=gamma)


LARGE_LAKE = bm.load("FrozenLake8x8-v1")


def haddad_monmege(length):
    """Two long ladders that mostly fall back to the start; the left one pays 1."""
    rows = [
        ("start", "go", ("left", 1), 0.7, 0, False),
        ("start", "go", ("right", 1), 0.3, 0, False),
    ]
    for side in ("left", "right"):
        for rung in range(1, length + 1):
            top = rung == length
            rows.append(((side, rung), "go", "start", 0.5, 0, False))
            rows.append(
                (
                    (side, rung),
                    "go",
                    (side, rung + (not top)),
                    0.5,
                    int(top and side == "left"),
                    top,
                )
            )
    return bm.from_table(rows, gamma=1)


def drifting_corridor(n, step, prize=0, drifts=(0.2, 0.8), **objective):
    """Each action drifts one way. The first leads away from the exit, and takes 4**n steps."""
    rows = []
    for state, (action, right) in itertools.product(range(n), enumerate(drifts)):
        last = state == n - 1
        rows.append((state, action, state + (not last), right, prize if last else step, last))
        rows.append((state, action, max(state - 1, 0), 1 - right, step, False))
    return bm.from_table(rows, **objective)


def river(n, actions, reward, **objective):
    rows = [
        (state, action, min(max(state + move, 0), n - 1), chance, reward(state, action))
        for state in range(n)
        for action, moves in enumerate(actions)
        for move, chance in moves
    ]
    return bm.from_table(rows, **objective)


RISKY_LABELS = ["=1+1", "@a", "-x", "+1 more", "007", "a,b", "#N/A"]


def risky_model():
    rows = [
        (label, action, label, 1, reward)
        for label in RISKY_LABELS
        for reward, action in enumerate(RISKY_LABELS)
    ]
    return bm.from_table(rows, gamma=0.5)


# The forest of INRA's MDP Toolbox, whose manual gives these values.
FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_R = np.array([[0.0, 0], [0, 1], [4, 2]])
FOREST_VALUES = pytest.approx([26.244, 29.484, 33.484], rel=1e-6)


DEPOTS = [f"the regional distribution centre of the north, shelf {shelf}" for shelf in range(12)]


def depots():
    """States whose long names differ only at their ends. In each, "ship" is best."""
    rows = [(name, "hold", name, 1, 0) for name in DEPOTS]
    rows += [(name, "ship", name, 1, 1 + shelf) for shelf, name in enumerate(DEPOTS)]
    return bm.from_table(rows, gamma=0.5)


def pumps(actions):
    """States of three variables that never change. The second action is best if age > load."""

    def outcomes(state, action):
        age, wear, load = state
        return [(1, state, (age - load - 0.5) * actions.index(action) + wear)]

    states = [(age, wear, load) for age in range(8) for wear in range(7) for load in range(6)]
    mdp = bm.from_function(states, actions, outcomes, gamma=0.5)
    return mdp.displayed(known_variable_names=("age", "wear", "load"))
