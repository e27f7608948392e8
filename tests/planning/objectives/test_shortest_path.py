"""The bound that needs no solve, for a large model without cycles, against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.objectives import shortest_path
from tests.support import ways

N_LAYERS = 30
WIDTH = 100


@pytest.fixture(scope="module", params=[0, 1], ids=["moving", "also staying"])
def model_and_optimum(request):
    """Each step leads to the layer below. It stays put in `request.param` of 10 cases."""
    random = np.random.default_rng(0)
    staying = Fraction(request.param, 10)
    chances = [Fraction(1, 10), Fraction(2, 10), Fraction(3, 10), Fraction(4, 10) - staying]
    rows = []
    optimum = {}
    for state in range(N_LAYERS * WIDTH):
        layer = state // WIDTH
        q_values = []
        for action in range(2):
            reward = Fraction(int(random.integers(-30, 30)), 10)
            successors = (max(layer - 1, 0) * WIDTH + random.choice(WIDTH, 4, False)).tolist()
            onward = 0
            for successor, chance in zip(successors, chances, strict=True):
                rows.append((state, action, successor, float(chance), float(reward), layer == 0))
                onward += chance * optimum[successor] if layer else 0
            if staying:
                rows.append((state, action, state, float(staying), float(reward), False))
            q_values.append((reward + onward) / (1 - staying))
        optimum[state] = max(q_values)
    random.shuffle(rows)
    return bm.from_table(rows, gamma=1), optimum


@ways.on_large_models
def test_the_bound_of_an_acyclic_model_is_true(way, model_and_optimum, monkeypatch):
    mdp, optimum = model_and_optimum
    monkeypatch.delattr(shortest_path, "_errors_by_solving")
    best = bm.solve(mdp)
    assert best.converged
    for state, value, error in zip(mdp.states, best.V, best.errors, strict=True):
        assert abs(Fraction(value) - optimum[state]) <= error <= 1e-6
