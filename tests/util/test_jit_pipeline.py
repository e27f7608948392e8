"""Code from the quick pipeline rounds exactly as Python does."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bellmap as bm
from bellmap._util.jit_pipeline import QuickCompiler, _OnceOptimisedLibrary
from tests.support import ways
from tests.support.models import random_map


def running_products(left, right):
    """Reordering this sum, or fusing its product into it, would change the last digits."""
    totals = np.empty(len(left))
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
        totals[index] = total / 3
    return totals


def test_a_loop_gives_the_same_bits():
    dispatcher = numba.njit(pipeline_class=QuickCompiler)(running_products)
    left, right = np.random.default_rng(0).normal(size=(2, 1000))
    assert_array_equal(dispatcher(left, right), running_products(left, right))
    (compiled,) = dispatcher.overloads.values()
    assert isinstance(compiled.library, _OnceOptimisedLibrary)


@pytest.mark.parametrize(
    "objective", [{"gamma": 0.99}, {"gamma": 1}, {"horizon": 9}, {"average": True}], ids=str
)
def test_a_small_solve_gives_the_same_bits(objective):
    mdp = bm.gridworld(random_map(7, 0, holes=0.1), slip=0.3, step_reward=-0.1, **objective)
    with ways.as_plain_python():
        in_python = bm.solve(mdp)
    compiled = bm.solve(mdp)
    assert_array_equal(compiled.V, in_python.V)
    assert (compiled.policy, compiled.error_bound) == (in_python.policy, in_python.error_bound)
