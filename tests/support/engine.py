"""Small problems for the engine, and checks of its answers against exact fractions."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

import bellmap as bm
from bellmap.planning.kernels.chain import allocate_chain, load_policy
from tests.support import exact, paths

OBJECTIVES = {"discounted": {"gamma": 0.9}, "patient": {"gamma": 0.999}, "total": {"gamma": 1}}
OBJECTIVES["average"] = {"average": True}


def worth(name, rows, policy):
    if name in ("total", "average"):
        return (exact.total if name == "total" else exact.gain)(rows, policy)
    return exact.discounted(rows, policy, Fraction(str(OBJECTIVES[name]["gamma"])))


def check_solution(name, rows, mdp=None):
    """The bound holds for the returned policy's exact values, and no action improves on those.

    `mdp` is an enlarged model of the rows, if that is to be solved in their place.
    """
    best = bm.solve(exact.as_model(rows, **OBJECTIVES[name]) if mdp is None else mdp)
    assert best.converged
    for policy in paths.policies_played(best, n=1 + max(state for state, *_ in rows)):
        earned = worth(name, rows, policy)
        assert paths.largest_gap(best, earned) <= best.error_bound
        if name != "average":
            gamma = Fraction(str(OBJECTIVES[name]["gamma"]))
            assert largest_advantage(rows, gamma, earned) <= 2 * best.error_bound
    return best


def largest_advantage(rows, gamma, values):
    q = {}
    for state, action, next_state, chance, reward, ended in rows:
        onward = 0 if ended else gamma * values[next_state]
        q[state, action] = q.get((state, action), 0) + chance * (reward + onward)
    return max(value - values[state] for (state, _), value in q.items())


def chain_of(problem, chosen):
    """Return the equations of a policy, with values of 0."""
    n = problem.n_states
    chain = allocate_chain(problem.rows, problem.acting_states, np.full(n, -1, np.int32))
    load_policy(0, n, problem.rows, chain, np.array(chosen, np.int32), np.zeros(n))
    return chain


@st.composite
def post_decision(draw):
    """Each action picks one of three rows."""
    n = draw(st.integers(2, 4))
    shared = [
        draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(1, 9)), min_size=2, max_size=4))
        for _ in range(3)
    ]
    return [
        (state, action, next_state, Fraction(weight, sum(w for _, w in row)), Fraction(paid), False)
        for state in range(n)
        for action, (row, paid) in enumerate(
            (draw(st.sampled_from(shared)), draw(st.integers(-4, 4))) for _ in range(3)
        )
        for next_state, weight in row
    ]
