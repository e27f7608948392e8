"""The models of the solver benchmark. `scale` multiplies the number of states."""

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
    return _model(n, successors, draw.dirichlet(np.ones(8), 8 * n), draw.random(8 * n), 0.99)


def inventory(scale=1.0, seed=0):
    """Sell at 8 or so, order at 4 + 2 a unit, and hold at 0.1 a unit; unmet demand is lost."""
    n, price = round(5000 * scale), 8 + np.random.default_rng(seed).random()
    stock, order = np.divmod(np.arange(50 * n), 50)
    held, demand = np.minimum(stock + order, n - 1)[:, None], np.arange(45)
    chances = np.append(stats.poisson.pmf(demand[:-1], 20), stats.poisson.sf(43, 20))
    sold = np.minimum(held, demand)
    reward = price * sold @ chances - 4 * (order > 0) - 2 * order - 0.1 * held[:, 0]
    return _model(n, held - sold, np.broadcast_to(chances, sold.shape), reward, 0.999)


def queue(scale=1.0, seed=0):
    """Customers arrive with about 0.3 and cost 0.01 a step; serving at rate m costs 10 m^2."""
    n, arrival = round(10_000 * scale), 0.3 + 0.02 * np.random.default_rng(seed).random()
    length, speed = np.divmod(np.arange(50 * n), 50)
    service = 0.65 * (speed + 1) / 50
    successors = np.clip(length[:, None] + [-1, 0, 1], 0, n - 1)
    chances = np.column_stack([service, 1 - service - arrival, np.full(len(speed), arrival)])
    return _model(n, successors, chances, -0.01 * length - 10 * service**2, 0.999)


def forest(scale=1.0, seed=0):
    n, prize = round(100_000 * scale), 4 + seed
    age, cuts = np.divmod(np.arange(2 * n), 2)
    successors = np.column_stack([0 * age, np.minimum(age + 1, n - 1)])
    chances = np.where(cuts[:, None], [1.0, 0.0], [0.1, 0.9])
    reward = np.where(cuts, np.sign(age) + (age == n - 1), prize * (age == n - 1))
    return _model(n, successors, chances, reward, 0.99)


FAMILIES = {each.__name__: each for each in (maze, lake, random, inventory, queue, forest)}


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


def _model(n, successors, chances, reward, gamma):
    pairs, width = successors.shape
    entries = np.array(chances).ravel(), successors.ravel(), np.arange(pairs + 1) * width
    P = sparse.csr_array(entries, shape=(pairs, n))
    P.sum_duplicates()
    return bm.from_pairs(P, reward, np.arange(pairs) // (pairs // n), gamma=gamma)
