"""How often an audit names the mistake in a Q-table, and how often it accuses a sound one.

Every table comes from really running a tutorial's Q-learning loop, with or without one mistake.
The step size, the exploration, the first values and the budget are drawn from the usual ones. The
diagnosis was tuned on the worlds of `--worlds tuning`, and not on those of `--worlds fresh`.

    python diagnosis.py --worlds fresh
    python diagnosis.py --worlds fresh --advice
"""

import argparse
import collections
import re

import numba
import numpy as np

import bellmap as bm

CODING_MISTAKES = (
    "gamma",
    "no-slip",
    "mean-for-max",
    "on-policy",
    "negated",
    "past-the-end",
    "rows-for-columns",
    "action-order",
)
# Each kind of table, and the cause that it should be given.
CAUSE_OF_KIND = {
    "another gamma": "gamma",
    "gamma forgotten": "gamma",
    "gamma 0": "gamma",
    "no slip": "no-slip",
    "mean for max": "mean-for-max",
    "SARSA": "on-policy",
    "negated rewards": "negated",
    "negated table": "negated",
    "terminal rows": "past-the-end",
    "reset state": "past-the-end",
    "column by column": "rows-for-columns",
    "transposed": "rows-for-columns",
    "action order": "action-order",
    "short": "too-few-steps",
    "large step": "noisy",
    "sound": None,
}
MAXIMUM, MEAN, NEXT_ACTION = range(3)
STOP, TERMINAL_ROW, RESET_STATE = range(3)


def maze(seed, rows, columns, **settings):
    """Return a random map whose goal can be reached, and that map without slip."""
    random = np.random.default_rng(seed)
    while True:
        cells = random.choice(list(".#H"), (rows, columns), p=[0.78, 0.14, 0.08])
        cells[0, 0] = "S"
        cells[-1, -1] = "G"
        text = ["".join(row) for row in cells]
        if "H" in cells and bm.solve(bm.gridworld(text, gamma=0.9)).start_value > 0:
            return bm.gridworld(text, **settings), bm.gridworld(text, **settings | {"slip": 0})


def gymnasium_world(name, gamma, slippery=None, **options):
    """Return an environment's model, and its model without the option that makes it `slippery`."""
    if slippery is None:
        return bm.load(name, gamma=gamma, **options), None
    return tuple(bm.load(name, gamma=gamma, **options, **{slippery: on}) for on in (True, False))


def inventory(capacity, demand, gamma):
    """Return a shop that orders stock, whose actions depend on the room that is left."""
    rows = []
    for stock in range(capacity + 1):
        for order in range(capacity - stock + 1):
            for wanted, chance in enumerate(demand):
                sold = min(wanted, stock + order)
                profit = 4 * sold - 2 * order - 0.3 * stock - min(order, 1)
                rows.append((stock, order, stock + order - sold, chance, profit))
    return bm.from_table(rows, gamma=gamma, start=0), None


def machine(levels, wear, gamma):
    """Return a machine that wears out, as a model of costs."""
    rows = []
    for level in range(levels):
        rows.append((level, "run", min(level + 1, levels - 1), wear, 1 + level**1.5))
        rows.append((level, "run", level, 1 - wear, 1 + level**1.5))
        rows.append((level, "service", max(level - 2, 0), 0.8, 6))
        rows.append((level, "service", level, 0.2, 6))
        rows.append((level, "replace", 0, 1, 15))
    return bm.from_table(rows, gamma=gamma, start=0, minimize=True), None


def random_world(seed, n_states, n_actions, gamma):
    """Return a model with three random outcomes for each pair."""
    random = np.random.default_rng(seed)
    rows = []
    for state in range(n_states):
        for action in range(n_actions):
            next_states = random.choice(n_states, 3, replace=False).tolist()
            reward = random.normal()
            for next_state, chance in zip(next_states, random.dirichlet([2] * 3), strict=True):
                rows.append((state, action, next_state, chance, reward))
    return bm.from_table(rows, gamma=gamma, start=0), None


def queue(places, arrival, gamma):
    """Return a queue whose server has three speeds, as a model of costs."""
    rows = []
    for length in range(places + 1):
        for speed, service in enumerate([0.1, 0.3, 0.55]):
            cost = 0.5 * length + speed**2
            rows.append((length, speed, min(length + 1, places), arrival, cost))
            rows.append((length, speed, max(length - 1, 0), service, cost))
            rows.append((length, speed, length, 1 - arrival - service, cost))
    return bm.from_table(rows, gamma=gamma, start=0, minimize=True), None


def fishery(levels, gamma):
    """Return a stock of fish that grows by chance, and of which up to three units are caught."""
    rows = []
    for stock in range(1, levels + 1):
        for catch in range(min(stock, 4)):
            for growth, chance in enumerate([0.3, 0.45, 0.25]):
                left = stock - catch
                grown = min(left + min(growth, left), levels)
                rows.append((stock, catch, grown, chance, catch * (1 + stock / levels)))
    return bm.from_table(rows, gamma=gamma, start=levels // 2), None


def lake(rows, gamma):
    return gymnasium_world("FrozenLake-v1", gamma, "is_slippery", desc=rows.split())


def drawn(rows, slip, **settings):
    """Return a map with its slip, and without."""
    return tuple(bm.gridworld(rows.split(), slip=chance, **settings) for chance in (slip, 0))


def battery(levels, gamma):
    """Return a battery that is charged or sold from, at a price that changes by chance."""
    rows = []
    for charge in range(levels):
        for price in (1, 2, 4):
            for change in range(max(-1, -charge), min(2, levels - charge)):
                profit = -change * price - 0.2 * abs(change)
                for next_price in (1, 2, 4):
                    chance = 0.6 if next_price == price else 0.2
                    next_state = (charge + change, next_price)
                    rows.append(((charge, price), change, next_state, chance, profit))
    return bm.from_table(rows, gamma=gamma, start=(0, 2)), None


def tuning_worlds():
    return {
        "lake 4x4": gymnasium_world("FrozenLake-v1", 0.99, "is_slippery"),
        "firm lake 4x4": gymnasium_world("FrozenLake-v1", 0.95, is_slippery=False),
        "cliff": gymnasium_world("CliffWalking-v1", 0.99),
        "taxi": gymnasium_world("Taxi-v4", 0.95),
        "maze 5x7": maze(1, 5, 7, slip=0.2, gamma=0.95, step_reward=-0.04, hole_reward=-1),
        "maze 6x6": maze(2, 6, 6, slip=0.1, gamma=0.9),
        "maze 8x8": maze(3, 8, 8, slip=0.3, gamma=0.99, step_reward=-1, goal_reward=50),
        "forest": (bm.load("forest"), None),
        "inventory 5": inventory(5, [0.2, 0.5, 0.3], 0.95),
        "machine 6": machine(6, 0.3, 0.9),
        "random 12x3": random_world(1, 12, 3, 0.9),
        "lake 8x8": gymnasium_world("FrozenLake8x8-v1", 0.99, "is_slippery"),
        "lake 5x5": lake("SFFFF FFHFF FFFFH HFFFF FFHFG", 0.95),
        "slippery cliff": gymnasium_world("CliffWalking-v1", 0.9, "is_slippery"),
        "rainy taxi": gymnasium_world("Taxi-v4", 0.9, "is_rainy"),
        "windy grid": (bm.load("windy-grid", gamma=0.95), None),
        "dyna maze": (bm.load("dyna-maze"), None),
        "maze 4x6": maze(11, 4, 6, slip=0.2, gamma=0.9, hole_reward=-1),
        "maze 7x7": maze(12, 7, 7, slip=0.15, gamma=0.98, step_reward=-0.01),
        "maze 9x6": maze(13, 9, 6, slip=0.25, gamma=0.95, step_reward=-0.1, goal_reward=10),
        "inventory 8": inventory(8, [0.1, 0.2, 0.4, 0.2, 0.1], 0.9),
        "machine 10": machine(10, 0.4, 0.95),
        "random 25x4": random_world(2, 25, 4, 0.95),
        "lake 3x6": lake("SFFFHF FFFFFF FHFFFG", 0.9),
        "maze 5x5": maze(21, 5, 5, slip=0.3, gamma=0.95, step_reward=-0.02, hole_reward=-1),
        "maze 6x9": maze(22, 6, 9, slip=0.1, gamma=0.99, step_reward=-1, hole_reward=-20),
        "maze 7x4": maze(23, 7, 4, slip=0.2, gamma=0.97),
        "inventory 6": inventory(6, [0.3, 0.3, 0.2, 0.2], 0.98),
        "machine 8": machine(8, 0.2, 0.97),
        "random 8x2": random_world(3, 8, 2, 0.95),
        "random 40x3": random_world(4, 40, 3, 0.8),
        "lake 6x6": lake("SFFFFF FFFHFF FHFFFF FFFFHF FFHFFF HFFFFG", 0.98),
        "lake 4x5": lake("SFFHF FFFFF HFFFH FFFFG", 0.95),
        "ledge": drawn(
            "........ ........ SHHHHHHG", 0.1, gamma=0.95, step_reward=-1, hole_reward=-50
        ),
        "russell-norvig": (bm.load("russell-norvig", gamma=0.9), None),
        "firm maze 7x8": (maze(31, 7, 8, gamma=0.9, step_reward=-1, hole_reward=-20)[0], None),
        "maze 4x7": maze(32, 4, 7, slip=0.25, gamma=0.9, goal_reward=5, hole_reward=-2),
        "maze 8x6": maze(33, 8, 6, slip=0.15, gamma=0.95, step_reward=-0.03, hole_reward=-1),
        "maze 10x10": maze(34, 10, 10, slip=0.1, gamma=0.98),
        "inventory 7": inventory(7, [0.15, 0.35, 0.3, 0.2], 0.92),
        "machine 12": machine(12, 0.5, 0.9),
        "queue 9": queue(9, 0.3, 0.95),
        "fishery 10": fishery(10, 0.9),
        "random 18x5": random_world(5, 18, 5, 0.9),
        "random 60x2": random_world(6, 60, 2, 0.95),
    }


def fresh_worlds():
    """Return worlds that were written after the tuning. Once they are tuned on, write new ones."""
    rooms = "S..#... ...#... ....... ...#.H. .H.#..G"
    return {
        "lake 5x7": lake("SFFFFFF FFHFFFH FFFFHFF HFFFFFF FFFHFFG", 0.97),
        "lake 5x4": lake("SFFF FFFH FHFF FFFF HFFG", 0.9),
        "two rooms": drawn(rooms, 0.2, gamma=0.95, hole_reward=-1),
        "bridge": drawn("..HHH.. S.....G ..HHH..", 0.1, gamma=0.9, goal_reward=10, hole_reward=-5),
        "firm maze 6x7": (maze(41, 6, 7, gamma=0.95)[0], None),
        "maze 5x6": maze(42, 5, 6, slip=0.2, gamma=0.99, step_reward=-1, hole_reward=-30),
        "maze 7x9": maze(43, 7, 9, slip=0.1, gamma=0.95, step_reward=-0.02, hole_reward=-1),
        "maze 9x9": maze(44, 9, 9, slip=0.2, gamma=0.97, goal_reward=10),
        "inventory 9": inventory(9, [0.1, 0.25, 0.3, 0.25, 0.1], 0.95),
        "machine 7": machine(7, 0.35, 0.93),
        "queue 14": queue(14, 0.35, 0.9),
        "fishery 15": fishery(15, 0.95),
        "battery 6": battery(6, 0.95),
        "random 30x3": random_world(7, 30, 3, 0.9),
    }


@numba.njit
def draw(cumulative):
    return min(np.searchsorted(cumulative, np.random.random()), len(cumulative) - 1)  # noqa: NPY002


@numba.njit
def choose(row, legal, epsilon):
    """Play epsilon-greedily, breaking ties at random."""
    explores = np.random.random() < epsilon  # noqa: NPY002
    best = -np.inf
    n_tied = 0
    chosen = 0
    for action in range(len(row)):
        value = 0.0 if explores else row[action]
        if not legal[action] or value < best:
            continue
        n_tied = n_tied + 1 if value == best else 1
        best = value
        if n_tied == 1 or np.random.random() * n_tied < 1:  # noqa: NPY002
            chosen = action
    return chosen


@numba.njit
def row_value(row, legal, backup):
    total = 0.0
    count = 0
    best = -np.inf
    for action in range(len(row)):
        if legal[action]:
            total += row[action]
            count += 1
            best = max(best, row[action])
    return total / count if backup == MEAN else best


@numba.njit
def tutorial_loop(Q, world, steps, alpha, epsilons, gamma, backup, ending, seed):
    """Run Q-learning, or with `backup` and `ending` one of its faulty variants."""
    cumulative, next_states, rewards, terminated, legal, starts, limit = world
    np.random.seed(seed)  # noqa: NPY002
    state = draw(starts)
    action = choose(Q[state], legal[state], epsilons[0])
    age = 0
    for step in range(steps):
        epsilon = epsilons[step * len(epsilons) // steps]
        outcome = draw(cumulative[state, action])
        reached = next_states[state, action, outcome]
        done = terminated[state, action, outcome]
        age += 1
        restarts = done or age == limit
        first_state = draw(starts) if restarts else 0
        if done and ending == RESET_STATE:
            reached = first_state

        next_action = choose(Q[reached], legal[reached], epsilon)
        if done and ending == STOP:
            future = 0.0
        elif backup == NEXT_ACTION:
            future = Q[reached, next_action]
        else:
            future = row_value(Q[reached], legal[reached], backup)
        target = rewards[state, action, outcome] + gamma * future
        Q[state, action] += alpha * (target - Q[state, action])

        state = first_state if restarts else reached
        age = 0 if restarts else age
        if restarts or backup != NEXT_ACTION:
            next_action = choose(Q[state], legal[state], epsilon)
        action = next_action


def arrays_of(mdp, reward_sign=1):
    """Return a model as the arrays that `tutorial_loop` plays in. Costs are negative rewards."""
    space = mdp.space
    dynamics = mdp.dynamics
    pair = dynamics.outcome_pair()
    rank = np.arange(len(pair)) - dynamics.offsets[pair]
    index = space.pair_state[pair], space.pair_action[pair], rank

    def dense(values):
        array = np.zeros((mdp.n_states, mdp.n_actions, rank.max() + 1), values.dtype)
        array[index] = values
        return array

    legal = space.spread(np.ones(space.n_pairs), 0) > 0
    legal[space.terminal] = True
    return (
        dense(dynamics.probability).cumsum(axis=2),
        dense(dynamics.next_state.astype(np.int64)),
        dense(reward_sign * mdp.objective.sign * dynamics.reward),
        dense(dynamics.terminated),
        legal,
        mdp.start.cumsum(),
        mdp.step_limit or 200,
    )


def changes_nothing(kind, mdp, firm):
    """Whether a mistake cannot be made in a world, or provably leaves the table as it is."""
    is_random = len(mdp.dynamics.next_state) > mdp.space.n_pairs
    if kind == "no slip":
        return firm is None
    if kind in ("terminal rows", "reset state"):
        return not mdp.dynamics.terminated.any()
    if kind == "column by column":
        return mdp.layout is None
    return kind == "large step" and not is_random


def first_values(kind, mdp, random):
    """Return zeros, an optimistic constant or small random numbers."""
    shape = mdp.n_states, mdp.n_actions
    start = random.choice(["zero", "optimistic", "random"], p=[0.65, 0.25, 0.1])
    # Bootstrapping from a terminal row of zeros is no mistake.
    if start == "optimistic" or kind == "terminal rows":
        highest = (mdp.objective.sign * bm.solve(mdp).V).max()
        return np.full(shape, max(1, np.ceil(highest)) * random.choice([1.0, 2.0]))
    if start == "random":
        return random.uniform(0, 0.01, shape)
    return np.zeros(shape)


def exploration(kind, random):
    """Return epsilon for each hundredth of the budget."""
    time = np.linspace(0, 1, 100)
    schedules = [
        np.full(100, 0.1),
        np.full(100, 0.2),
        np.full(100, 0.3),
        np.maximum(0.1, 1 - 2 * time),
        np.maximum(0.05, np.exp(-6 * time)),
        np.maximum(0.01, 1 - 1.25 * time),
    ]
    return schedules[random.integers(len(schedules))]


def train_table(kind, mdp, firm, random):
    """Return the table that a tutorial's loop of this kind learns, in the model's own signs."""
    alpha = random.choice([0.05, 0.1, 0.1, 0.2, 0.3, 0.5])
    steps = int(max(mdp.space.n_pairs, 100) * random.choice([1000, 3000]))
    steps = min(steps, 1_500_000)
    if kind == "short":
        alpha = random.choice([0.05, 0.1])
        steps = int(mdp.space.n_pairs * random.choice([3, 10, 20]))
    if kind == "large step":
        alpha = random.choice([0.7, 0.8, 0.9, 1.0])

    other_gammas = [gamma for gamma in (0.5, 0.8, 0.9, 0.95, 0.99) if gamma != mdp.gamma]
    gammas = {"another gamma": random.choice(other_gammas), "gamma forgotten": 1, "gamma 0": 0}
    gamma = float(gammas.get(kind, mdp.gamma))
    backup = {"mean for max": MEAN, "SARSA": NEXT_ACTION}.get(kind, MAXIMUM)
    ending = {"terminal rows": TERMINAL_ROW, "reset state": RESET_STATE}.get(kind, STOP)
    world = arrays_of(firm if kind == "no slip" else mdp, -1 if kind == "negated rewards" else 1)

    Q = first_values(kind, mdp, random)
    epsilons = exploration(kind, random)
    settings = f"alpha {alpha}, last epsilon {epsilons[-1]:.2g}, gamma {gamma}, first {Q[0, 0]:.2g}"
    tutorial_loop(Q, world, steps, alpha, epsilons, gamma, backup, ending, random.integers(2**31))
    return rearranged(kind, mdp, mdp.objective.sign * Q, random), f"{settings}, {steps} steps"


def rearranged(kind, mdp, Q, random):
    """Return the table as a program that keeps it in another way would have saved it."""
    if kind == "negated table":
        return -Q
    if kind == "transposed":
        return Q.T.reshape(Q.shape)
    if kind == "column by column":
        return Q[np.lexsort(mdp.layout.cell_of.T)]
    order = np.arange(mdp.n_actions)
    while kind == "action order" and (order == np.arange(mdp.n_actions)).all():
        order = random.permutation(mdp.n_actions)
    return Q[:, order]


def tables(worlds, repeats, seed):
    """Yield the name of a world, the kind of table, the table and its settings."""
    random = np.random.default_rng(seed)
    for name, (mdp, firm) in worlds.items():
        for kind in CAUSE_OF_KIND:
            if changes_nothing(kind, mdp, firm):
                continue
            # False accusations are rare, so it takes more sound tables to count them.
            for _ in range(4 * repeats if kind == "sound" else repeats):
                yield name, kind, *train_table(kind, mdp, firm, random)


def cause_of(mdp, Q):
    try:
        return bm.audit(mdp, q=Q).cause
    except bm.BellmapError:
        return "refused"


def report(causes_by_kind):
    """Print what each kind of table was said to be, and the totals."""
    totals = collections.Counter()
    for kind, expected in CAUSE_OF_KIND.items():
        causes = causes_by_kind[kind]
        others = {cause: count for cause, count in causes.most_common() if cause != expected}
        print(f"{kind:17} {causes[expected]:3} of {causes.total():3}  {others}")
        accused = sum(causes[cause] for cause in (*CODING_MISTAKES, "refused"))
        if expected in CODING_MISTAKES:
            totals.update(faulty=causes.total(), right=causes[expected])
            totals.update(wrong=accused - causes[expected])
        else:
            totals.update(sound=causes.total(), accused=accused)
    print(
        f"Of {totals['faulty']} tables with a mistake, {totals['right'] / totals['faulty']:.1%} "
        f"were named rightly, and {totals['wrong'] / totals['faulty']:.1%} got another mistake."
    )
    print(f"Of {totals['sound']} without, {totals['accused'] / totals['sound']:.1%} were accused.")


def measure_causes(worlds, repeats, seed):
    causes_by_kind = collections.defaultdict(collections.Counter)
    for name, kind, Q, _ in tables(worlds, repeats, seed):
        causes_by_kind[kind][cause_of(worlds[name][0], Q)] += 1
    report(causes_by_kind)


def poor_runs(mdp):
    """Return some ways to learn badly, each as a learner's class, its settings and its steps."""
    n_pairs = mdp.space.n_pairs
    ample = min(max(500 * n_pairs, 50_000), 600_000)
    return {
        "very short": (bm.QLearning, {}, 3 * n_pairs),
        "short": (bm.QLearning, {}, 40 * n_pairs),
        "short, alpha 0.05": (bm.QLearning, {"alpha": 0.05}, 40 * n_pairs),
        "alpha 0.9": (bm.QLearning, {"alpha": 0.9}, ample),
        "alpha 0.002": (bm.QLearning, {"alpha": 0.002}, ample),
        "epsilon 0": (bm.QLearning, {"epsilon": 0}, ample),
        "SARSA, epsilon 0.4": (bm.Sarsa, {"epsilon": 0.4}, ample),
        "tutorial": (bm.QLearning, {"alpha": 0.3, "epsilon": 0.1}, ample),
        "defaults": (bm.QLearning, {}, ample),
    }


def follow(advice, kind, settings, steps):
    """Do the first thing that the advice says. Return its name, the new learner and its steps."""
    first = advice.split("To close the gap, ")[1].split(";")[0]
    if "more steps" in first:
        return "more steps", kind(**settings), int(re.sub(r"\D", "", first))
    if "leave out" in first:
        kept = {name: value for name, value in settings.items() if name not in first}
        return f"leave out {' and '.join(sorted(settings.keys() - kept))}", kind(**kept), steps
    name = re.search(r"use ([\w-]+)", first)[1]
    learners = {"double-q": bm.DoubleQ, "psrl": bm.PSRL, "q-learning": bm.QLearning}
    return f"use {name}", learners[name](), steps


def measure_advice(worlds, repeats, seed):
    """Follow the advice on runs that lose over 5%, and count how often the loss then halves."""
    models = [mdp for mdp, _ in worlds.values()]
    counts = collections.defaultdict(collections.Counter)
    for mdp in [*models, bm.load("gambler")]:
        for kind, settings, steps in poor_runs(mdp).values():
            for run_seed in range(seed, seed + repeats):
                grade = bm.audit(mdp, bm.learn(mdp, kind(**settings), steps=steps, seed=run_seed))
                if grade.relative_loss < 0.05:
                    continue
                name, *advised = follow(grade.diagnosis, kind, settings, steps)
                for label, (learner, budget) in {
                    "": advised,
                    " with more steps": (kind(**settings), max(4 * steps, 100_000)),
                }.items():
                    loss = bm.audit(mdp, bm.learn(mdp, learner, steps=budget, seed=run_seed)).loss
                    for row in (name, "all"):
                        counts[row][f"halved{label}"] += loss <= grade.loss / 2
                        counts[row][f"fell{label}"] += loss < grade.loss
                counts[name]["runs"] += 1
                counts["all"]["runs"] += 1
    for name, count in sorted(counts.items()):
        print(f"{name:30}", ", ".join(f"{key} {value}" for key, value in sorted(count.items())))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--worlds", choices=["tuning", "fresh"], default="fresh")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--advice", action="store_true", help="follow the advice on poor runs")
    arguments = parser.parse_args()
    worlds = tuning_worlds() if arguments.worlds == "tuning" else fresh_worlds()
    measure = measure_advice if arguments.advice else measure_causes
    measure(worlds, arguments.repeats, arguments.seed)


if __name__ == "__main__":
    main()
