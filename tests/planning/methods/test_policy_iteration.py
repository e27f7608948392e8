"""Policy iteration ends in few rounds, among ties and along a long river."""

import pytest

import bellmap as bm
from tests.support.models import random_map, river


def test_policy_iteration_ends_on_a_field_of_ties():
    field = bm.gridworld(random_map(40, 0), slip=0.2, step_reward=-1, gamma=0.999)
    best = bm.solve(field, "policy-iteration")
    assert best.converged
    assert best.iterations < 100


@pytest.mark.parametrize(
    ("n", "most_iterations"), [(3900, 30), (20_000, 400)], ids=["small", "compiled"]
)
def test_improvement_does_not_creep_up_a_long_river(n, most_iterations):
    swims = [(-1, 1)], [(1, 0.35), (0, 0.6), (-1, 0.05)]
    mdp = river(n, swims, lambda s, a: 0.005 * (s == a == 0) + (s == n - 1) * a, gamma=0.999999)
    best = bm.solve(mdp, tol=1e-3)
    assert (best.action(0), best.converged) == (1, True)
    assert best.iterations < most_iterations
