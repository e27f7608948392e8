"""Shares of time and endings, against closed forms and dense linear algebra."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.models import random_model_and_policy


def dense(mdp, policy):
    P = np.diag(mdp.space.terminal.astype(float))
    for state, mix in policy.items():
        for action, share in mix.items():
            for each in mdp.outcomes(state, action):
                P[mdp.states.index(state), mdp.states.index(each.next_state)] += (
                    share * each.probability
                )
    return P


@given(st.integers(0, 10**6))
def test_shares_endings_and_steps(seed):
    mdp, policy = random_model_and_policy(seed, gamma=0.9)
    story, P, acting = bm.explain(mdp, policy), dense(mdp, policy), ~mdp.space.terminal
    assert story.transition_matrix().toarray() == pytest.approx(P)
    # Staying put half the time changes no limit, and makes a periodic chain converge.
    limit = (P + np.eye(len(P))) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(axis=1, keepdims=True)
    limit = mdp.start @ limit
    assert sum(story.endings.values()) == pytest.approx(limit[~acting].sum(), abs=1e-9)
    assert story.unfinished == pytest.approx(limit[acting].sum(), abs=1e-9)
    if story.unfinished:
        assert story.steps == np.inf
        assert story.shares == pytest.approx(limit * acting / limit[acting].sum(), abs=1e-9)
    else:
        counts = np.linalg.solve(np.eye(len(P)) - (1 - 1e-13) * P.T, mdp.start) * acting
        assert story.steps * story.shares == pytest.approx(counts, rel=1e-6, abs=1e-9)


def test_two_wells_between_which_the_chain_crosses_once_in_1e30_steps():
    up = [Fraction(1, 10) if s < 35 else Fraction(9, 10) for s in range(69)]
    rows = [(s, 0, min(s + 1, 68), float(p), 0) for s, p in enumerate(up)]
    rows += [(s, 0, max(s - 1, 0), float(1 - p), 0) for s, p in enumerate(up)]
    weights = np.cumprod([1, *(up[s] / (1 - up[s + 1]) for s in range(68))])
    shares = bm.explain(bm.from_table(rows, start=0, gamma=0.9)).shares
    assert shares == pytest.approx((weights / weights.sum()).astype(float), rel=1e-9, abs=0)
