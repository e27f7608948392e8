"""Rings with random drifts, which trap policies for ages, and their optima in decimals."""

import decimal
from decimal import Decimal

import bellmap as bm
from benchmarks import families


def ring(n, seed, sticky, **objective):
    """Every step costs, except in state 0. A sticky state is left with a chance of 1e-6 to 0.1."""
    matrices, rewards = families.rings(n, sticky, seed)
    return bm.from_arrays(matrices, rewards, layout="ASS", **objective), matrices, rewards


def optimum(matrices, rewards, policy, average):
    """Run Howard's policy iteration from `policy` with 120 digits, and return the gain and values.

    State 0 is worth 0. Unless `average`, it also ends the episode, and the gain is 0.
    """
    with decimal.localcontext(prec=120):
        moves = [[_moves(matrix, state) for matrix in matrices] for state in range(len(rewards))]
        paid = [[Decimal(reward) for reward in row] for row in rewards.tolist()]
        policy = list(policy)
        while True:
            gain, values = _evaluate(moves, paid, policy, average)
            improved = list(policy)
            for state in range(0 if average else 1, len(policy)):
                q = [
                    reward + sum(p * (values[to] - values[state]) for to, p in outcomes.items())
                    for reward, outcomes in zip(paid[state], moves[state], strict=True)
                ]
                if max(q) > q[policy[state]] + Decimal("1e-40"):
                    improved[state] = q.index(max(q))
            if improved == policy:
                return gain, values
            policy = improved


def _moves(matrix, state):
    """Return the chance of moving to each other state."""
    entries = slice(matrix.indptr[state], matrix.indptr[state + 1])
    outcomes = zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist(), strict=True)
    return {to: Decimal(chance) for to, chance in outcomes if to != state}


def _evaluate(moves, paid, policy, average):
    """Eliminate all states but 0, keeping the reward and the time until a later state or 0."""
    n = len(policy)
    reduced = {}
    for state in [*range(1, n), 0]:
        row = dict(moves[state][policy[state]])
        reward = paid[state][policy[state]]
        time = Decimal(1)
        while eliminated := [to for to in row if to in reduced]:
            weight = row.pop(min(eliminated))
            later, later_reward, later_time = reduced[min(eliminated)]
            reward += weight * later_reward
            time += weight * later_time
            for to, chance in later.items():
                row[to] = row.get(to, 0) + weight * chance
        if state != 0:
            row.pop(state, None)
            leaving = sum(row.values())
            row = {to: chance / leaving for to, chance in row.items()}
            reduced[state] = row, reward / leaving, time / leaving

    gain = reward / time if average else Decimal(0)
    values = [Decimal(0)] * n
    for state in range(n - 1, 0, -1):
        row, reward, time = reduced[state]
        values[state] = reward - gain * time + sum(p * values[to] for to, p in row.items())
    return gain, values
