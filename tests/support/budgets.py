"""Dense linear programs over occupation measures, which share no code with the solver."""

import numpy as np
from scipy.optimize import linprog

import bellmap as bm
from tests.support.stages import STATES

NAMES = "gain", "cost", "risk", "noise"


def maximum(reward, rows, limits, balance, inflow):
    """Return the most of reward . x with rows . x <= limits, and the prices, or two Nones."""
    result = linprog(-reward, rows, limits, balance, inflow)
    return (-result.fun, -result.ineqlin.marginals) if result.success else (None, None)


def random_arrays(seed, density):
    """Return P as states x actions x states, and the named rewards."""
    generator = np.random.default_rng(seed)
    n = generator.integers(2, 8)
    m = generator.integers(2, 4)
    P = generator.random((n, m, n)) * (generator.random((n, m, n)) < density)
    P += np.eye(n)[generator.integers(n, size=(n, m))] * (P.sum(axis=2, keepdims=True) == 0)
    P /= P.sum(axis=2, keepdims=True)
    return P, {name: generator.integers(0, 9, (n, m)).astype(float) for name in NAMES}


def model_of(P, R, **objective):
    return bm.from_arrays(P, R, layout="SAS", start=0, reward="gain", terminal=[], **objective)


def best_average(P, R, at_most):
    """Solve the multichain program (Puterman, section 9.3), over all policies from state 0."""
    n, m, _ = P.shape
    leaving = np.kron(np.eye(n), np.ones(m))
    net = leaving - P.reshape(-1, n).T
    balance = np.block([[net, 0 * net], [leaving, net]])
    paid = {name: np.append(each, 0 * each) for name, each in R.items()}
    rows = [paid[name] for name in at_most]
    return maximum(paid["gain"], rows, list(at_most.values()), balance, np.eye(2 * n)[n])


def averages(P, R, policy):
    """Return each reward's long-run average from each state, by powers of the lazy chain."""
    chain = (np.einsum("sa,sat->st", policy, P) + np.eye(len(P))) / 2
    for _ in range(40):
        chain = chain @ chain
        chain /= chain.sum(axis=1, keepdims=True)
    return {name: chain @ (policy * each).sum(axis=1) for name, each in R.items()}


def probabilities(solution, shape):
    """Return a solution's policy as states x actions."""
    n, m = shape
    return np.array([[solution.probabilities(s).get(a, 0) for a in range(m)] for s in range(n)])


def best_by_stage(drawn, limits):
    """Solve a `RandomStages` from "a", with `limits` on its cost by stage. None is the total."""
    keys = [(*place, action) for place, actions in drawn.table.items() for action in actions]
    places = {place: row for row, place in enumerate(drawn.table)}
    balance = np.zeros((len(places), len(keys)))
    reward = np.zeros(len(keys))
    cost = np.zeros(len(keys))
    stages = np.array([stage for _, stage, _ in keys])
    for column, (state, stage, action) in enumerate(keys):
        balance[places[state, stage], column] = 1
        for chance, next_state, paid in drawn.outcomes(state, action, stage):
            cost[column] += chance * paid["cost"]
            reward[column] += chance * (paid["revenue"] - paid["cost"])
            if next_state in STATES and stage + 1 < drawn.horizon:
                balance[places[next_state, stage + 1], column] -= chance
            elif next_state in STATES:
                reward[column] += chance * drawn.gamma * drawn.final_values[next_state]
    discount = drawn.gamma**stages
    rows = [cost * (discount if stage is None else stages == stage) for stage in limits]
    inflow = np.eye(len(places))[places["a", 0]]
    return maximum(discount * reward, rows, list(limits.values()), balance, inflow)


def costs_by_stage(drawn, policy):
    """Return each stage's expected cost under `policy(state, stage)`, by following it from "a"."""
    chances = {"a": 1.0}
    costs = np.zeros(drawn.horizon)
    for stage in range(drawn.horizon):
        following = dict.fromkeys([*STATES, "end"], 0.0)
        for state in STATES:
            if chances.get(state):
                for action, share in policy(state, stage).items():
                    for chance, next_state, paid in drawn.outcomes(state, action, stage):
                        following[next_state] += chances[state] * share * chance
                        costs[stage] += chances[state] * share * chance * paid["cost"]
        chances = following
    return costs
