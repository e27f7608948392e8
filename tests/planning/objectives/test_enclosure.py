"""One huge number does not blur the rest of a model."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support import exact

OBJECTIVES = {
    "discounted": {"gamma": 0.9},
    "total": {"gamma": 1},
    "horizon": {"horizon": 30},
    "average": {"average": True},
}


def truth(name, rows):
    if name == "horizon":
        return exact.over_horizon(rows, 30, 1, [0] * (rows[-1][0] + 1))[0]
    value = {"total": exact.total, "average": exact.gain}.get(
        name, lambda rows, policy: exact.discounted(rows, policy, Fraction(9, 10))
    )
    return exact.best(lambda policy: value(rows, policy), rows)


@pytest.mark.parametrize("name", OBJECTIVES)
@given(rows=exact.models(st.sampled_from([0, -1, -3]), 3), penalty=st.sampled_from([10**9, 10**15]))
def test_each_state_is_proved_on_its_own_scale(name, rows, penalty):
    pit = rows[-1][0] + 1
    rows = [*rows, *((state, 9, pit, 1, 0, False) for state in range(pit))]
    rows.append((pit, 0, pit, 1, -penalty, name == "total"))
    best, true = bm.solve(exact.as_model(rows, **OBJECTIVES[name])), truth(name, rows)
    assert best.converged
    for found, value, error in zip(best.worth, true, best.errors, strict=True):
        assert exact.largest_gap([found], [value]) <= error <= max(1e-6, 1e-9 * abs(value))


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("penalty", [1e6, 1e12, 1e20])
@pytest.mark.parametrize("unit", [1, 1e-6])
@pytest.mark.parametrize("start", [None, "s"])
def test_a_pit_hides_no_mistake(name, penalty, unit, start):
    total = name == "total"
    rows = [
        ("s", "bad", "s", 1, 0.99999 * unit, total),
        ("s", "good", "s", 1, unit, total),
        ("s", "jump", "pit", 1, 0, False),
        ("pit", "stay", "pit", 1, -penalty, total),
    ]
    mdp = bm.from_table(rows, start=start, **OBJECTIVES[name])
    assert bm.solve(mdp).best_actions("s") == ["good"]
    grade = bm.audit(mdp, policy={"s": "bad", "pit": "stay"})
    steps = {"discounted": 10, "horizon": 30}.get(name, 1)
    assert grade.wrong_states == ["s"]
    assert grade.loss == pytest.approx(1e-5 * unit * steps * (1 if start else 0.5), rel=1e-4)


def wandering(n, banded):
    random, rows = np.random.default_rng(1), []
    for state, action in np.ndindex(n, 2):
        near = np.clip(state + np.array([-1, 1, 2 * action - 1]), 0, n - 1)
        reached, reward = near if banded else random.integers(0, n, 3), -random.random()
        rows += [(state, action, int(each), 1 / 3, reward) for each in reached]
    return rows


@pytest.mark.parametrize("way", ["compiled", "arrays"], indirect=True)
@pytest.mark.parametrize("objective", [{"average": True}, {"gamma": 0.99}], ids=str)
@pytest.mark.parametrize(
    ("n", "trap"),
    [(700, "pit"), (700, "forbidden"), (700, "toll"), (4500, "pit"), (4500, "forbidden")],
)
def test_a_penalty_that_is_never_paid_changes_nothing(objective, n, trap, way):
    rows = wandering(n, banded=n > 1000)
    extra = [(s, 2, s, 1, -1e12) if trap == "forbidden" else (s, 2, n, 1, 0) for s in range(n)]
    extra += {"pit": [(n, 0, n, 1, -1e12)], "toll": [(n, 0, 0, 1, -1e12)]}.get(trap, [])
    plain, best = (bm.solve(bm.from_table(each, **objective)) for each in (rows, rows + extra))
    assert best.converged
    assert best.worth[:n] == pytest.approx(plain.worth, abs=2e-6)
    assert best.table.is_best.sum() <= plain.table.is_best.sum() + 5
