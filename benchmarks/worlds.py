"""Worlds that test the learners' defaults.

The first ones are hard to explore, and each takes a seed, which shuffles it. Those of
`BEYOND_GRIDS` have rewards that are noisy, rare or long delayed.
"""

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


def gambler(win_chance, target):
    """Stake any part of the capital on a coin, to reach the target before going broke."""

    def stakes(capital):
        return range(1, min(capital, target - capital) + 1)

    def outcomes(capital, stake):
        prize = 1 if capital + stake == target else 0
        return [(win_chance, capital + stake, prize), (1 - win_chance, capital - stake, 0)]

    return bm.from_function(range(1, target), stakes, outcomes, terminal=[0, target], gamma=1)


def insurance():
    """Pay a premium of 1.5, or risk a rare loss of 5,000, in three classes of risk."""
    loss_chances = [0.0001, 0.0005, 0.002]

    def outcomes(risk, choice):
        for next_risk in range(3):
            chance = 0.8 if next_risk == risk else 0.1
            if choice == "insure":
                yield chance, next_risk, 1.5
            else:
                yield chance * loss_chances[risk], next_risk, 5000
                yield chance * (1 - loss_chances[risk]), next_risk, 0

    return bm.from_function(0, ["insure", "risk it"], outcomes, gamma=0.95, minimize=True)


def secretary(candidates=50):
    """Stop at the best of all candidates, knowing only whether this one is the best so far."""

    def outcomes(state, choice):
        seen, is_best_so_far = state
        if choice == "stop":
            win_chance = seen / candidates if is_best_so_far else 0
            return [(win_chance, "end", 1), (1 - win_chance, "end", 0)]
        if seen == candidates:
            return [(1, "end", 0)]
        best_chance = 1 / (seen + 1)
        return [(best_chance, (seen + 1, True), 0), (1 - best_chance, (seen + 1, False), 0)]

    return bm.from_function((1, True), ["stop", "go on"], outcomes, terminal=["end"], gamma=1)


def bus_engine():
    """Keep or replace an engine that costs more with its mileage, under a discount near 1."""

    def outcomes(mileage, choice):
        price = 0
        if choice == "replace":
            mileage = 0
            price = 100
        for driven, chance in enumerate([0.35, 0.6, 0.05]):
            yield chance, min(mileage + driven, 59), price + 0.25 * mileage

    return bm.from_function(0, ["keep", "replace"], outcomes, gamma=0.999, minimize=True)


def seat_pricing(seats=8, days=25):
    """Each day, offer a seat at one of 30 prices to a customer who may refuse it."""

    def outcomes(state, price):
        seats_left, days_left = state
        sale_chance = 0.9 * np.exp(-price / 100)
        return [
            (sale_chance, (seats_left - 1, days_left - 1), price),
            (1 - sale_chance, (seats_left, days_left - 1), 0),
        ]

    prices = range(10, 310, 10)
    return bm.from_function((seats, days), prices, outcomes, terminal=lambda s: 0 in s, gamma=1)


def warehouse(capacity=35, max_demand=20):
    """Order any amount that fits, at a fixed and a unit cost, to meet a uniform demand."""

    def orders(stock):
        return range(capacity - stock + 1)

    def outcomes(stock, order):
        cost = 2 * order + (15 if order > 0 else 0)
        for demand in range(max_demand + 1):
            sold = min(stock + order, demand)
            left = stock + order - sold
            yield 1 / (max_demand + 1), left, 5 * sold - cost - 0.4 * left

    return bm.from_function(0, orders, outcomes, gamma=0.99)


def noisy_arms(rooms=10, arms=40):
    """Each room has many arms, whose noise is ten times the range of their means."""
    draw = np.random.default_rng(0)
    means = draw.uniform(0, 1, (rooms, arms))
    next_rooms = draw.integers(rooms, size=(rooms, arms, 2)).tolist()

    def outcomes(room, arm):
        for next_room in next_rooms[room][arm]:
            for noise in (-5, 5):
                yield 0.25, next_room, means[room, arm] + noise

    return bm.from_function(0, range(arms), outcomes, gamma=0.95)


def hog(target=60, max_dice=25):
    """Reach the target in the fewest turns. A turn throws any number of dice, and a 1 voids it."""
    sum_chances = [np.ones(1)]
    for _ in range(max_dice):
        sum_chances.append(np.convolve(sum_chances[-1], np.array([0, 0, 1, 1, 1, 1, 1]) / 6))

    def outcomes(score, dice):
        yield 1 - sum_chances[dice].sum(), score, 1
        for points in range(2 * dice, 6 * dice + 1):
            yield sum_chances[dice][points], min(score + points, target), 1

    choices = range(1, max_dice + 1)
    return bm.from_function(0, choices, outcomes, terminal=[target], gamma=1, minimize=True)


def parking(spaces=60):
    """Take a free space and walk from there, or drive on and risk paying for the garage."""

    def choices(state):
        _, is_free = state
        return ["park", "drive on"] if is_free else ["drive on"]

    def outcomes(state, choice):
        distance, _ = state
        if choice == "park":
            return [(1, "end", distance)]
        if distance == 1:
            return [(1, "end", 80)]
        return [(0.15, (distance - 1, True), 0), (0.85, (distance - 1, False), 0)]

    start = (spaces, False)
    return bm.from_function(start, choices, outcomes, terminal=["end"], gamma=1, minimize=True)


def put_option(days=40):
    """Choose the day on which to sell at 100 a share whose price walks at random."""

    def outcomes(state, choice):
        day, price = state
        if choice == "sell" or day == days:
            return [(1, "end", max(100 - price, 0))]
        return [(0.5, (day + 1, price + move), 0) for move in (-2, 2)]

    return bm.from_function((0, 100), ["sell", "hold"], outcomes, terminal=["end"], gamma=0.999)


def prospecting(depths=6):
    """Farm for a sure wage, or pay to dig deeper for a rare find that closes the shaft."""

    def outcomes(depth, choice):
        if choice == "farm":
            return [(1, max(depth - 1, 0), 1)]
        find_chance = 0.001 * depth
        return [(find_chance, 0, 1000), (1 - find_chance, min(depth + 1, depths - 1), -1)]

    return bm.from_function(0, ["farm", "dig"], outcomes, gamma=0.99)


def service_queue(places=30):
    """Pay for faster service to keep a queue short, under a discount near 1."""
    service_chances = {"slow": 0.2, "medium": 0.4, "fast": 0.6}
    prices = {"slow": 0, "medium": 3, "fast": 10}

    def outcomes(waiting, speed):
        cost = waiting + prices[speed]
        yield 0.35, min(waiting + 1, places), cost
        yield service_chances[speed], max(waiting - 1, 0), cost
        yield 0.65 - service_chances[speed], waiting, cost

    return bm.from_function(0, list(prices), outcomes, gamma=0.999, minimize=True)


def nim(matches=40, max_taken=4):
    """Take the last match, against an opponent who plays at random."""

    def choices(left):
        return range(1, min(left, max_taken) + 1)

    def outcomes(left, taken):
        if taken == left:
            return [(1, 0, 1)]
        replies = choices(left - taken)
        after_replies = [left - taken - reply for reply in replies]
        return [(1 / len(replies), after, -1 if after == 0 else 0) for after in after_replies]

    return bm.from_function(matches, choices, outcomes, terminal=[0], gamma=1)


BEYOND_GRIDS = {
    "Gambler": textbook.gambler,
    "Gambler, 0.25 to 64": lambda: gambler(0.25, 64),
    "Gambler, 0.45 to 100": lambda: gambler(0.45, 100),
    "Gambler, 0.47 to 150": lambda: gambler(0.47, 150),
    "Gambler, 0.55 to 50": lambda: gambler(0.55, 50),
    "Seat pricing": seat_pricing,
    "Warehouse": warehouse,
    "Noisy arms": noisy_arms,
    "Hog": hog,
    "Insurance": insurance,
    "Prospecting": prospecting,
    "Secretary": secretary,
    "Parking": parking,
    "Put option": put_option,
    "Bus engine": bus_engine,
    "Service queue": service_queue,
    "Nim": nim,
    "Cliff": lambda: bm.load("CliffWalking-v1"),
}
