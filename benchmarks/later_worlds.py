"""A dozen worlds that were written after the learners' defaults were tuned, and never tuned on."""

import itertools
import math

import numpy as np

import bellmap as bm


def machine():
    """Run a machine that wears through eight grades, or service it, or replace it."""

    def outcomes(grade, choice):
        if choice == "replace":
            return [(1, 0, 60)]
        if choice == "service":
            return [(0.7, max(grade - 2, 0), 14), (0.3, grade, 14)]
        failure = 0.002 * grade**2
        worse = min(grade + 1, 7)
        return [(failure, 0, 400), (0.25, worse, 2 * grade), (0.75 - failure, grade, 2 * grade)]

    return bm.from_function(0, ["run", "service", "replace"], outcomes, gamma=0.97, minimize=True)


def commute(junctions=12):
    """At each junction, take the steady road, or a short cut that is sometimes jammed."""

    def outcomes(junction, road):
        if road == "steady":
            return [(1, junction + 1, 5)]
        jam = 0.02 + 0.03 * (junction % 5)
        after = min(junction + 2, junctions)
        return [(jam, after, 70), (1 - jam, after, 4)]

    roads = ["steady", "short cut"]
    return bm.from_function(0, roads, outcomes, terminal=[junctions], gamma=1, minimize=True)


def patent_race():
    """Sell a product for a steady income, or do research that rarely pays a fortune."""

    def outcomes(skill, choice):
        if choice == "sell":
            return [(0.9, skill, 1), (0.1, max(skill - 1, 0), 1)]
        success = 0.001 * skill
        return [(success, 0, 800), (0.3, min(skill + 1, 5), 0), (0.7 - success, skill, 0)]

    return bm.from_function(0, ["sell", "research"], outcomes, gamma=0.98)


def flood_wall():
    """Keep up a wall of one of six heights, against floods that are rare and very costly."""

    def outcomes(height, change):
        new_height = min(max(height + change, 0), 5)
        cost = 0.6 * new_height + (6 if new_height > height else 0)
        flood = 0.01 / 3**new_height
        return [(flood, 0, cost + 1500), (1 - flood, new_height, cost)]

    return bm.from_function(0, [-1, 0, 1], outcomes, gamma=0.98, minimize=True)


def house_sale(offers=20):
    """Accept an offer, or pay to wait for the next one."""

    def outcomes(offer, choice):
        if choice == "accept":
            return [(1, "sold", 10 * offer)]
        return [(1 / offers, later, -3) for later in range(offers)]

    return bm.from_function(0, ["accept", "wait"], outcomes, terminal=["sold"], gamma=1)


def burglar():
    """Retire with the loot, or rob once more and risk losing it all."""

    def outcomes(loot, choice):
        if choice == "retire" or loot >= 60:
            return [(1, "over", loot)]
        return [(0.08, "over", 0), *((0.23, loot + haul, 0) for haul in (1, 2, 3, 6))]

    return bm.from_function(0, ["retire", "rob"], outcomes, terminal=["over"], gamma=1)


def shut_the_box(tiles=6):
    """Roll two dice, and shut any open tiles that add up to the roll. Shutting them all wins."""
    rolls = {total: (6 - abs(total - 7)) / 36 for total in range(2, 13)}

    def ways(state):
        open_tiles, roll = state
        subsets = (
            subset
            for size in range(1, len(open_tiles) + 1)
            for subset in itertools.combinations(open_tiles, size)
        )
        return [subset for subset in subsets if sum(subset) == roll] or ["give up"]

    def outcomes(state, shut):
        if shut == "give up":
            return [(1, "over", 0)]
        left = tuple(tile for tile in state[0] if tile not in shut)
        if not left:
            return [(1, "over", 1)]
        return [(chance, (left, roll), 0) for roll, chance in rolls.items()]

    every_tile = tuple(range(1, tiles + 1))
    start = {(every_tile, roll): chance for roll, chance in rolls.items()}
    return bm.from_function(start, ways, outcomes, terminal=["over"], gamma=1)


def tennis_game():
    """Serve boldly or safely, with two serves for each point, to win a game."""
    chances_in_and_won = {"bold": (0.55, 0.72), "medium": (0.75, 0.56), "safe": (0.95, 0.46)}

    def after_point(mine, theirs):
        if max(mine, theirs) >= 4 and abs(mine - theirs) >= 2:
            return "over", float(mine > theirs)
        if mine == theirs == 4:
            return (3, 3, 1), 0
        return (mine, theirs, 1), 0

    def outcomes(state, style):
        mine, theirs, serve = state
        lands, wins = chances_in_and_won[style]
        fault = ((mine, theirs, 2), 0) if serve == 1 else after_point(mine, theirs + 1)
        return [
            (lands * wins, *after_point(mine + 1, theirs)),
            (lands * (1 - wins), *after_point(mine, theirs + 1)),
            (1 - lands, *fault),
        ]

    styles = list(chances_in_and_won)
    return bm.from_function((0, 0, 1), styles, outcomes, terminal=["over"], gamma=1)


def fishery(capacity=30):
    """Catch any part of a stock that grows back unevenly, under a discount near 1."""

    def outcomes(stock, catch):
        left = stock - catch
        for luck in 0.3, 1, 1.7:
            growth = luck * 0.5 * left * (1 - left / capacity)
            yield 1 / 3, min(max(round(left + growth), 1), capacity), catch

    return bm.from_function(capacity, range, outcomes, gamma=0.998)


def reservoir(capacity=25):
    """Release water whose worth has diminishing returns, while the rain comes and goes."""

    def releases(state):
        return range(min(state[0], 6) + 1)

    def outcomes(state, release):
        level, is_wet = state
        for is_next_wet, chance in (is_wet, 0.9), (not is_wet, 0.1):
            next_level = min(level - release + (5 if is_next_wet else 0), capacity)
            yield chance, (next_level, is_next_wet), math.sqrt(release)

    return bm.from_function((0, False), releases, outcomes, gamma=0.999)


def auction(budget=40, lots=6):
    """Bid any part of a budget for each of six lots, against an unknown rival bid."""

    def bids(state):
        return range(state[0] + 1)

    def outcomes(state, bid):
        money, lot = state
        wins = 1 - math.exp(-bid / 9)
        worth = 15 + 7 * (lot % 3)
        return [(wins, (money - bid, lot + 1), worth), (1 - wins, (money, lot + 1), 0)]

    return bm.from_function((budget, 0), bids, outcomes, terminal=lambda s: s[1] == lots, gamma=1)


def random_world(n_states=40, n_actions=30):
    """Dozens of actions in each state, with three outcomes each and rewards of every sign."""
    generator = np.random.default_rng(0)
    next_states = generator.integers(n_states, size=(n_states, n_actions, 3))
    chances = generator.dirichlet(np.ones(3), size=(n_states, n_actions))
    rewards = generator.normal(0, 5, size=(n_states, n_actions, 3))

    def outcomes(state, action):
        later = next_states[state, action].tolist()
        return zip(chances[state, action], later, rewards[state, action], strict=True)

    return bm.from_function(0, range(n_actions), outcomes, gamma=0.95)


WORLDS = {
    "Machine (costs)": machine,
    "Commute (costs, gamma 1)": commute,
    "Patent race (rare reward)": patent_race,
    "Flood wall (rare cost)": flood_wall,
    "House sale (stopping)": house_sale,
    "Burglar (stopping)": burglar,
    "Shut the box (game)": shut_the_box,
    "Tennis (game)": tennis_game,
    "Fishery (gamma 0.998)": fishery,
    "Reservoir (gamma 0.999)": reservoir,
    "Auction (41 bids, gamma 1)": auction,
    "Random (30 actions)": random_world,
}
