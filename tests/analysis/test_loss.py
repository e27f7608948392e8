"""The optimal values serve as a guess only for a policy that nearly earns them."""

import pytest

import bellmap as bm
from bellmap.analysis.loss import optimum_of, values_if_nearly_optimal
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import policy_of
from tests.support.models import one_choice


def guess_for(mdp, action):
    policy = policy_of(mdp, {"s": action})
    return values_if_nearly_optimal(Problem.of(mdp), optimum_of(mdp), policy)


@pytest.mark.parametrize("unit", [1, 1e-20])
def test_a_gap_is_judged_on_the_states_own_scale(unit):
    assert guess_for(one_choice(unit, unit * (1 - 1e-11)), "bad")[0] == unit
    assert guess_for(one_choice(unit, unit / 2), "bad") is None


def test_a_tie_is_not_enough_without_a_discount():
    rows = [("s", "wait", "s", 1, 0), ("s", "go", "end", 1, 1)]
    mdp = bm.from_table(rows, terminal=["end"], gamma=1)
    assert guess_for(mdp, "go")[0] == 1
    assert guess_for(mdp, "wait") is None
