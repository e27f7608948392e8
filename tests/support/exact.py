"""Independent truth for tiny models: try every policy, in exact fractions.

A model is a list of rows (state, action, next state, probability, reward, terminated).
"""

import itertools
import math
from collections import defaultdict
from fractions import Fraction

from hypothesis import strategies as st

import bellmap as bm


class NoAnswerError(Exception):
    """Some policy's total grows without bound, or has no limit."""


@st.composite
def models(draw, rewards=st.integers(-4, 4), most_states=4, ending_odds=4):  # noqa: B008
    n = draw(st.integers(1, most_states))
    rows = []
    for state in range(n):
        for action in range(draw(st.integers(1, 3))):
            weights = draw(st.lists(st.sampled_from([1, 1, 2, 7, 1000]), min_size=1, max_size=3))
            for weight in weights:
                ends = ending_odds and draw(st.integers(1, ending_odds)) == ending_odds
                outcome = draw(st.integers(0, n - 1)), Fraction(weight, sum(weights))
                rows.append((state, action, *outcome, Fraction(draw(rewards)), bool(ends)))
    return rows


def as_model(rows, **objective):
    return bm.from_table(
        [(s, a, n, float(p), float(r), t) for s, a, n, p, r, t in rows], **objective
    )


def policies(rows):
    actions = defaultdict(set)
    for state, action, *_ in rows:
        actions[state].add(action)
    return itertools.product(*(sorted(actions[state]) for state in sorted(actions)))


def best(value_of, rows):
    return [max(each) for each in zip(*map(value_of, policies(rows)), strict=True)]


def chain(rows, policy):
    """Return the matrix of continuing and the expected rewards. A policy may give mixtures."""
    n = len(policy)
    moves, reward = [[Fraction(0)] * n for _ in range(n)], [Fraction(0)] * n
    for state, action, next_state, chance, paid, ended in rows:
        choice = policy[state]
        weight = choice.get(action, 0) if isinstance(choice, dict) else choice == action
        reward[state] += weight * chance * paid
        moves[state][next_state] += weight * chance * (not ended)
    return moves, reward


def accumulate(moves, reward, among=None):
    """Solve x = reward + moves x over the states `among`, with x = 0 elsewhere."""
    among = range(len(reward)) if among is None else among
    rows = [[(i == j) - moves[i][j] for j in among] + [reward[i]] for i in among]
    for column in range(len(rows)):
        pivot = next(row for row in range(column, len(rows)) if rows[row][column])
        rows[column], rows[pivot] = rows[pivot], rows[column]
        rows[column] = [entry / rows[column][column] for entry in rows[column]]
        for row in set(range(len(rows))) - {column}:
            factor = rows[row][column]
            rows[row] = [a - factor * b for a, b in zip(rows[row], rows[column], strict=True)]
    found = dict(zip(among, (row[-1] for row in rows), strict=True))
    return [found.get(state, Fraction(0)) for state in range(len(reward))]


def discounted(rows, policy, gamma):
    moves, reward = chain(rows, policy)
    return accumulate([[gamma * chance for chance in row] for row in moves], reward)


def gain(rows, policy):
    moves, reward = chain(rows, policy)
    _, classes = _classes(moves)
    gains = {state: _class_gain(moves, reward, each) for each in classes for state in each}
    passing = [state for state in range(len(reward)) if state not in gains]
    arriving = [sum(row[state] * value for state, value in gains.items()) for row in moves]
    return [gains.get(s, value) for s, value in enumerate(accumulate(moves, arriving, passing))]


def total(rows, policy):
    moves, reward = chain(rows, policy)
    reach, classes = _classes(moves)
    losing = set()
    for members in classes:
        if any(reward[state] for state in members):
            if _class_gain(moves, reward, members) >= 0:
                raise NoAnswerError
            losing |= members
    passing = [state for state in range(len(reward)) if not any(state in each for each in classes)]
    values = accumulate(moves, reward, passing)
    return [-math.inf if reach[state] & losing else value for state, value in enumerate(values)]


def over_horizon(rows, horizon, gamma, final):
    """Return the optimal values of each stage, the first one first."""
    stages = [final]
    for _ in range(horizon):
        q = defaultdict(Fraction)
        for state, action, next_state, chance, paid, ended in rows:
            q[state, action] += chance * (paid + gamma * stages[0][next_state] * (not ended))
        stages.insert(0, [max(v for (s, _), v in q.items() if s == at) for at in range(len(final))])
    return stages


def largest_gap(floats, fractions):
    """Return the exact largest difference; equal infinities have none."""
    return max(
        0
        if found == true
        else math.inf
        if math.inf in (abs(found), abs(true))
        else abs(Fraction(found) - true)
        for found, true in zip(floats, fractions, strict=True)
    )


def _classes(moves):
    n = len(moves)
    reach = [{i} | {j for j in range(n) if moves[i][j]} for i in range(n)]
    for middle, state in itertools.product(range(n), repeat=2):
        if middle in reach[state]:
            reach[state] |= reach[middle]
    closed = (i for i in range(n) if all(i in reach[j] and sum(moves[j]) == 1 for j in reach[i]))
    return reach, {frozenset(reach[state]) for state in closed}


def _class_gain(moves, reward, members):
    home = min(members)
    cut = [[chance * (state != home) for state, chance in enumerate(row)] for row in moves]
    earned, length = (accumulate(cut, each, sorted(members)) for each in (reward, [1] * len(moves)))
    return Fraction(earned[home]) / length[home]


GAMMAS = st.sampled_from(["0", "0.3", "0.9", "0.99"])
