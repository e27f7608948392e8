"""The models that the solver was tuned on. `scale` multiplies their size."""

import numpy as np
from scipy import sparse, stats

import bellmap as bm


def random_map(side, seed, obstacle, share):
    cells = np.where(np.random.default_rng(seed).random((side, side)) < share, obstacle, ".")
    cells[:3, :3] = cells[-3:, -3:] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return "\n".join(map("".join, cells))


def maze(scale=1.0, seed=0, gamma=0.99):
    text = random_map(round(316 * scale**0.5), seed, "#", 0.2)
    return bm.gridworld(text, slip=0.2, step_reward=-1, goal_reward=-1, gamma=gamma)


def lake(scale=1.0, seed=0, gamma=0.99):
    text = random_map(round(316 * scale**0.5), seed, "H", 0.05)
    rewards = {"step_reward": -1, "goal_reward": -1, "hole_reward": -1000}
    return bm.gridworld(text, slip=2 / 3, gamma=gamma, **rewards)


def random(scale=1.0, seed=0):
    n, draw = round(100_000 * scale), np.random.default_rng(seed)
    successors = draw.integers(n, size=(8 * n, 8))
    return model_of(n, successors, draw.dirichlet(np.ones(8), 8 * n), draw.random(8 * n), 0.99)


def inventory(scale=1.0, seed=0):
    """Sell at 8 or so, order at 4 + 2 a unit, and hold at 0.1 a unit; unmet demand is lost."""
    n, price = round(5000 * scale), 8 + np.random.default_rng(seed).random()
    stock, order = np.divmod(np.arange(50 * n), 50)
    held, demand = np.minimum(stock + order, n - 1)[:, None], np.arange(45)
    chances = np.append(stats.poisson.pmf(demand[:-1], 20), stats.poisson.sf(43, 20))
    sold = np.minimum(held, demand)
    reward = price * sold @ chances - 4 * (order > 0) - 2 * order - 0.1 * held[:, 0]
    return model_of(n, held - sold, chances, reward, 0.999)


def queue(scale=1.0, seed=0):
    """Customers arrive with about 0.3 and cost 0.01 a step; serving at rate m costs 10 m^2."""
    n, arrival = round(10_000 * scale), 0.3 + 0.02 * np.random.default_rng(seed).random()
    length, speed = np.divmod(np.arange(50 * n), 50)
    service = 0.65 * (speed + 1) / 50
    successors = np.clip(length[:, None] + [-1, 0, 1], 0, n - 1)
    chances = np.column_stack([service, 1 - service - arrival, np.full(len(speed), arrival)])
    return model_of(n, successors, chances, -0.01 * length - 10 * service**2, 0.999)


def forest(scale=1.0, seed=0):
    n, prize = round(100_000 * scale), 4 + seed
    age, cuts = np.divmod(np.arange(2 * n), 2)
    successors = np.column_stack([0 * age, np.minimum(age + 1, n - 1)])
    chances = np.where(cuts[:, None], [1.0, 0.0], [0.1, 0.9])
    reward = np.where(cuts, np.sign(age) + (age == n - 1), prize * (age == n - 1))
    return model_of(n, successors, chances, reward, 0.99)


def savings(scale=1.0, seed=0):
    """A household picks next period's assets; its income follows an AR(1) chain."""
    assets, incomes = round(300 * scale**0.5), 12
    grid, level = np.linspace(0, 20, assets), np.linspace(-1, 1, incomes)
    chain = stats.norm.pdf(level, 0.9 * level[:, None], 0.25 + 0.01 * seed)
    held, income, kept = grid_of(assets, incomes, assets)
    spent = 1.03 * grid[held] + np.exp(level[income]) - grid[kept]
    reward = np.where(spent > 1e-3, np.log(np.maximum(spent, 1e-3)), -100)
    chances = (chain / chain.sum(1, keepdims=True))[income]
    return model_of(
        assets * incomes, kept[:, None] * incomes + np.arange(incomes), chances, reward, 0.98
    )


def tandem(scale=1.0, seed=0):
    """Two queues in a row, each with three speeds of service."""
    n = round(200 * scale**0.5)
    x, y, u, v = grid_of(n, n, 3, 3)
    first, second, moved = 0.15 + 0.1 * u, 0.15 + 0.1 * v, (x > 0) & (y < n - 1)
    arrives, passes = np.minimum(x + 1, n - 1) * n + y, (x - moved) * n + y + moved
    successors = np.column_stack([arrives, passes, x * n + np.maximum(y - 1, 0), x * n + y])
    chances = np.column_stack([np.full(len(x), 0.25), first, second, 0.75 - first - second])
    return model_of(
        n * n, successors, chances, -(0.05 * x + (0.08 + 0.01 * seed) * y + u**2 + v**2), 0.999
    )


def perishable(scale=1.0, seed=0):
    """Stock by age, with the oldest sold first and a fresh order each day."""
    cap, life, demand = round(11 * scale**0.2), 4, np.arange(16)
    *stock, order = grid_of(*[cap] * (life + 1))
    chances = stats.poisson.pmf(demand, 4 + 0.1 * seed) / stats.poisson.cdf(15, 4 + 0.1 * seed)
    unmet, left = demand, []
    for held in stock:
        sold = np.minimum(held[:, None], unmet)
        unmet = unmet - sold
        left.append(held[:, None] - sold)
    successors = np.ravel_multi_index((*left[1:], order[:, None]), (cap,) * life)
    cost = 3 * order + (5 * unmet + 7 * left[0] + sum(left[1:])) @ chances
    return model_of(cap**life, successors, chances, -cost, 0.99)


def ageing(scale=1.0, seed=0):
    """Time is part of the state, so nothing is visited twice until the last stage."""
    stages, levels, step = round(400 * scale**0.5), round(250 * scale**0.5), np.arange(-2, 3)
    time, level, effort = grid_of(stages, levels, 4)
    reached = np.clip((level - effort + 1)[:, None] + step, 0, levels - 1)
    successors = np.minimum(time + 1, stages - 1)[:, None] * levels + reached
    price = np.random.default_rng(seed).random(stages)[time]
    reward = np.where(time == stages - 1, 0, -((level / levels) ** 2) - 0.05 * effort**2 * price)
    return model_of(stages * levels, successors, stats.binom.pmf(step + 2, 4, 0.5), reward, 0.999)


def machines(scale=1.0, seed=0):
    """Five machines wear out at random, and one at most is repaired each day."""
    count, wear = 5, round(9 * scale**0.2)
    *state, repair = grid_of(*[wear] * count, count + 1)
    now = [np.where(repair == at, 0, each) for at, each in enumerate(state)]
    worse = np.array(grid_of(*[2] * count))
    rate = np.random.default_rng(seed).uniform(0.03, 0.15, (count, 1))
    worn = [
        np.minimum(each[:, None] + more, wear - 1) for each, more in zip(now, worse, strict=True)
    ]
    cost = sum(0.1 * each**2 for each in now) + 15 * (repair < count)
    chances = np.where(worse, rate, 1 - rate).prod(0)
    return model_of(wear**count, np.ravel_multi_index(worn, (wear,) * count), chances, -cost, 0.995)


def dense(scale=1.0, seed=0):
    n, draw = round(800 * scale**0.5), np.random.default_rng(seed)
    chances = draw.dirichlet(np.full(n, 0.3), 10 * n)
    return model_of(
        n, np.broadcast_to(np.arange(n), chances.shape), chances, draw.random(10 * n), 0.99
    )


_FIRST = maze, lake, random, inventory, queue, forest
FAMILIES = {
    each.__name__: each for each in (*_FIRST, savings, tandem, perishable, ageing, machines, dense)
}


def rings(n, is_sticky, seed=0):
    """Return a matrix P for each of three actions, and R, for `n` states in a ring.

    A step goes to a neighbour at random, or stays. A sticky state is left with a chance of only
    1e-6 to 0.1, for one up to five places away. Every step costs something, except in state 0.
    """
    draw = np.random.default_rng(seed)
    state = np.arange(n)
    P = []
    for _ in range(3):
        if is_sticky:
            leaves = 10.0 ** draw.uniform(-6, -1, n)
            successors = np.column_stack([state, state + 1, state + draw.integers(-5, 5, n)])
            chances = np.column_stack([1 - leaves, leaves / 2, leaves / 2])
        else:
            successors = np.column_stack([state + 1, state - 1, state])
            chances = draw.dirichlet([3, 3, 3], n)
        places = np.repeat(state, 3), successors.ravel() % n
        P.append(sparse.csr_array((chances.ravel(), places), shape=(n, n)))
    R = -draw.random((n, 3)) - 0.01
    R[0] = 0
    return P, R


def as_pairs(mdp):
    """Return P, R and each pair's state, with a free loop in each terminal state."""
    dynamics, ends = mdp.dynamics, np.flatnonzero(mdp.space.terminal)
    entries = dynamics.probability, dynamics.next_state, dynamics.offsets
    moves = sparse.csr_array(entries, shape=(mdp.space.n_pairs, mdp.n_states))
    loops = sparse.eye_array(mdp.n_states, format="csr")[ends]
    state = np.append(mdp.space.pair_state, ends)
    order = np.argsort(state, kind="stable")
    P = sparse.vstack([moves, loops], format="csr")[order]
    P.sum_duplicates()
    return P, np.append(dynamics.expected_reward, 0 * ends)[order], state[order]


def shuffled(mdp, seed=0):
    """Return the same problem with its states numbered at random."""
    P, R, state = as_pairs(mdp)
    new = np.random.default_rng(seed).permutation(mdp.n_states)
    P = sparse.csr_array((P.data, new[P.indices], P.indptr), shape=P.shape)
    P.sort_indices()
    return bm.from_pairs(P, R, new[state], gamma=mdp.gamma)


def grid_of(*sizes):
    """Return every combination of numbers below `sizes`, as one flat array for each."""
    return [each.ravel() for each in np.indices(sizes, np.int32)]


def model_of(n, successors, chances, reward, gamma):
    """Return a model whose `n` states have equally many actions, from a row for each pair."""
    pairs, width = successors.shape
    chances = np.broadcast_to(chances, successors.shape).astype(float).ravel()
    P = sparse.csr_array(
        (chances, successors.flatten(), np.arange(pairs + 1) * width), shape=(pairs, n)
    )
    P.sum_duplicates()
    return bm.from_pairs(P, reward, np.arange(pairs) // (pairs // n), gamma=gamma)
