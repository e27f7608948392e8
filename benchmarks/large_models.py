"""Models that are too large to list, each as the arguments of `from_variables`.

The first four are the benchmark's. The others were written afterwards, to try other structures.
"""

import itertools

import numpy as np
from scipy import stats


def take_from_shelf(units_by_age, wanted):
    """Sell the oldest units first. Return what remains of each age, and the demand left unmet."""
    remaining = []
    for units in units_by_age[::-1]:
        remaining.insert(0, np.maximum(units - wanted, 0))
        wanted = np.maximum(wanted - units, 0)
    return remaining, wanted


def de_moor(life, lead):
    """One perishable product, as in De Moor, Gijsbrechts and Boute (2022)."""
    edges = np.concatenate([[0], np.arange(0.5, 100), [np.inf]])
    demand_chances = np.diff(stats.gamma.cdf(edges, 4))
    n_on_the_way = lead - 1

    def step(state, order, demand):
        on_the_way = state[:n_on_the_way]
        (*fresh, expired), shortage = take_from_shelf(state[n_on_the_way:], demand)
        running_cost = 5 * shortage + 7 * expired + sum(fresh)
        return (order, *on_the_way, *fresh), {"ordering": 3 * order, "running": running_cost}

    names = [f"due{day}" for day in range(n_on_the_way)] + [f"age{day}" for day in range(life)]
    return {
        "variables": {name: range(11) for name in names},
        "actions": range(11),
        "events": dict(enumerate(demand_chances)),
        "step": step,
        "reward": "ordering + running",
        "minimize": True,
        "gamma": 0.99,
        "start": (0,) * len(names),
    }


def chances_of_sales(mean_a, mean_b, most_a, most_b):
    """Return P[stock of A, stock of B, sales of A, sales of B].

    Half of those who find B sold out ask for A.
    """
    demands = np.arange(100)
    chances = np.zeros((most_a + 1, most_b + 1, most_a + 1, most_b + 1))
    demand_for_a = stats.poisson.pmf(demands, mean_a)
    for stock_b, sales_b in itertools.combinations_with_replacement(range(most_b, -1, -1), 2):
        # This is the joint chance of those sales of B, and of each number who ask for A.
        asking = demand_for_a * stats.poisson.pmf(sales_b, mean_b)
        if sales_b == stock_b:
            turned_away = stats.poisson.pmf(stock_b + demands, mean_b)
            switching = stats.binom.pmf(demands[:, np.newaxis], demands, 0.5) @ turned_away
            asking = np.convolve(demand_for_a, switching)
        for stock_a in range(most_a + 1):
            chances[stock_a, stock_b, :stock_a, sales_b] = asking[:stock_a]
            chances[stock_a, stock_b, stock_a, sales_b] = asking[stock_a:].sum()
    return chances


def hendrix(life, mean_a, mean_b, most_a, most_b):
    """Two perishable products, one a substitute for the other (Hendrix and others, 2019)."""
    chances = chances_of_sales(mean_a, mean_b, life * most_a, life * most_b)

    def step(state, orders, sales):
        left_a, _ = take_from_shelf(state[:life], sales[0])
        left_b, _ = take_from_shelf(state[life:], sales[1])
        next_state = (orders[0], *left_a[:-1], orders[1], *left_b[:-1])
        return next_state, {"revenue": sales[0] + sales[1], "cost": 0.5 * (orders[0] + orders[1])}

    def probability(state, orders, sales):
        return chances[sum(state[:life]), sum(state[life:]), sales[0], sales[1]]

    variables = {f"a{age}": range(most_a + 1) for age in range(life)}
    variables |= {f"b{age}": range(most_b + 1) for age in range(life)}
    return {
        "variables": variables,
        "actions": list(itertools.product(range(most_a + 1), range(most_b + 1))),
        "events": list(itertools.product(*map(range, chances.shape[2:]))),
        "step": step,
        "probability": probability,
        "reward": "revenue - cost",
        "average": True,
        "start": (0,) * len(variables),
    }


def machines(n_machines=7, n_grades=8):
    """Machines that wear independently. One of them, or none, is renewed in each step."""

    def step(state, renewed, wear):
        grades = []
        cost = 10.0 * (renewed > 0)
        for machine, grade in enumerate(state):
            worn = np.minimum(grade + wear[machine], n_grades - 1)
            grades.append(np.where(renewed == machine + 1, 0, worn))
            cost = cost + (1 + 0.1 * machine) * grade**2 / 4
        return grades, cost

    risks = [0.2 + 0.03 * machine for machine in range(n_machines)]
    return {
        "variables": {f"grade{machine}": range(n_grades) for machine in range(n_machines)},
        "actions": range(n_machines + 1),
        "events": {f"wear{machine}": {0: 1 - risk, 1: risk} for machine, risk in enumerate(risks)},
        "step": step,
        "minimize": True,
        "gamma": 0.95,
        "start": (0,) * n_machines,
    }


def lost_sales(most_stock=53, most_order=20):
    """A shop whose orders take four days to arrive, and whose unmet demand is lost."""
    demand_chances = stats.poisson.pmf(np.arange(30), 10)

    def step(state, order, demand):
        left = np.maximum(state.stock - demand, 0)
        stock = np.minimum(left + state.due1, most_stock)
        cost = left + 9 * np.maximum(demand - state.stock, 0)
        return (stock, state.due2, state.due3, order), cost

    orders = range(most_order + 1)
    return {
        "variables": {
            "stock": range(most_stock + 1),
            "due1": orders,
            "due2": orders,
            "due3": orders,
        },
        "actions": orders,
        "events": dict(enumerate(demand_chances / demand_chances.sum())),
        "step": step,
        "minimize": True,
        "gamma": 0.99,
        "start": (0, 0, 0, 0),
    }


def queues(n_queues=5, room=16):
    """Queues in a row, with one helper to place. Every variable depends on the one event."""

    def step(state, helped, event):
        # Event 0 is an arrival, 1 to n are services, and the last is one by the helper.
        served = np.where(event > n_queues, helped + 1, event)
        arrives = served == 0
        lengths = []
        for queue, length in enumerate(state):
            leaves = (served == queue + 1) & (length > 0)
            lengths.append(np.minimum(length + arrives, room) - leaves)
            arrives = leaves
        return lengths, sum((1 + queue / 4) * length for queue, length in enumerate(state))

    rates = np.array([1.0, *[1.1] * n_queues, 0.8])
    return {
        "variables": {f"queue{queue}": range(room + 1) for queue in range(n_queues)},
        "actions": range(n_queues),
        "events": dict(enumerate(rates / rates.sum())),
        "step": step,
        "minimize": True,
        "gamma": 0.99,
        "start": (0,) * n_queues,
    }


def epidemic(n_towns=16):
    """Towns on a ring, which catch an illness from their neighbours. One at a time is treated."""

    def step(state, treated, luck):
        is_ill = []
        for town in range(n_towns):
            exposure = 2 * state[town] + state[town - 1] + state[(town + 1) % n_towns]
            is_ill.append(((luck[town] < exposure) & (treated != town)).astype(int))
        return is_ill, sum(state)

    luck_chances = {0: 0.3, 1: 0.3, 2: 0.2, 4: 0.2}
    return {
        "variables": {f"ill{town}": range(2) for town in range(n_towns)},
        "actions": range(n_towns),
        "events": {f"luck{town}": luck_chances for town in range(n_towns)},
        "step": step,
        "minimize": True,
        "gamma": 0.95,
        "start": (1,) * n_towns,
    }


def reservoirs(n_lakes=4, n_levels=24):
    """Lakes in a row under one weather, each with its own inflow. Releases are allowed if there."""

    def step(state, releases, luck):
        levels = []
        from_above = 0
        for lake, level in enumerate(state):
            inflow = luck.weather * luck[lake + 1]
            levels.append(np.minimum(level - releases[lake] + from_above + inflow, n_levels - 1))
            from_above = releases[lake]
        power = sum(
            out * (1 + level / n_levels) for out, level in zip(releases, state, strict=True)
        )
        return levels, np.sqrt(power)

    def allowed(state, releases):
        is_there = [out <= level for out, level in zip(releases, state, strict=True)]
        return np.logical_and.reduce(is_there)

    events = {"weather": {0: 0.3, 1: 0.5, 2: 0.2}}
    events |= {f"inflow{lake}": {0: 0.3, 1: 0.4, 2: 0.3} for lake in range(n_lakes)}
    return {
        "variables": {f"level{lake}": range(n_levels) for lake in range(n_lakes)},
        "actions": list(itertools.product([0, 4], repeat=n_lakes)),
        "events": events,
        "step": step,
        "allowed": allowed,
        "gamma": 0.98,
    }


def airline(n_legs=4, seats=19, days=60):
    """Requests for one leg or two in a row, at prices that are set each day, as demand rises."""
    trips = [(leg, leg) for leg in range(n_legs)] + [(leg, leg + 1) for leg in range(n_legs - 1)]

    def step(state, price, request, day):
        first, last = request.trip
        uses = [(first <= leg) & (leg <= last) for leg in range(n_legs)]
        is_sold = request.means * (1 + day / days) >= price
        for seats_left, is_used in zip(state, uses, strict=True):
            is_sold = is_sold & ((seats_left > 0) | ~is_used)
        left = [seats_left - (is_sold & used) for seats_left, used in zip(state, uses, strict=True)]
        return left, is_sold * price * (1 + last - first)

    return {
        "variables": {f"seats{leg}": range(seats + 1) for leg in range(n_legs)},
        "actions": [80, 120, 160],
        "events": {"trip": dict.fromkeys(trips, 1 / len(trips)), "means": {70: 0.6, 110: 0.4}},
        "step": step,
        "by_stage": True,
        "horizon": days,
        "start": (seats,) * n_legs,
    }
