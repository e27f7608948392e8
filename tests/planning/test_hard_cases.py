"""Small models on which other solvers go silently wrong, over every method."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.average import AVERAGE_METHODS
from bellmap.planning.solve import METHODS

CASES = json.loads((Path(__file__).parents[1] / "data" / "hard_cases.json").read_text())
RUNS = [
    pytest.param(case, method, id=f"{case['name']}-{method}")
    for case in CASES
    for method in (METHODS if "gamma" in case else AVERAGE_METHODS)
]


def model_of(case):
    objective = {"gamma": case["gamma"]} if "gamma" in case else {"average": True}
    return bm.from_table(case["transitions"], **objective)


@pytest.mark.parametrize(("case", "method"), RUNS)
def test_answer_or_refusal(case, method):
    expect = case["expect"]
    if "refuse" in expect:
        with pytest.raises(bm.BellmapError) as refusal:
            bm.solve(model_of(case), method)
        assert set(re.findall(r"[\w.]+", expect["refuse"])) <= set(
            re.findall(r"[\w.]*\w", str(refusal.value))
        )
        return
    mdp = model_of(case)
    best = bm.solve(mdp, method)
    true = [
        float(value)
        for _, value in sorted(
            (int(s), v) for s, v in (expect.get("values") or expect["gain"]).items()
        )
    ]
    assert best.converged
    for result in (best, bm.evaluate(mdp, best)):
        found = result.V if result.gain is None else result.gain
        np.testing.assert_allclose(
            found, true, rtol=1e-15, atol=best.error_bound + result.error_bound
        )
    for state, actions in expect.get("optimal_actions", {}).items():
        assert best.best_actions(int(state)) == actions


def haddad_monmege(length):
    """Two long ladders that mostly fall back to the start; the left one pays 1."""
    rows = [
        ("start", "go", ("left", 1), 0.7, 0, False),
        ("start", "go", ("right", 1), 0.3, 0, False),
    ]
    for side in ("left", "right"):
        for rung in range(1, length + 1):
            top = rung == length
            rows.append(((side, rung), "go", "start", 0.5, 0, False))
            rows.append(
                (
                    (side, rung),
                    "go",
                    (side, rung + (not top)),
                    0.5,
                    int(top and side == "left"),
                    top,
                )
            )
    return bm.from_table(rows, gamma=1)


@pytest.mark.parametrize("length", [10, 40, 60])
def test_slow_chains_are_solved_and_proved(length):
    best = bm.solve(haddad_monmege(length))
    assert best.converged
    assert abs(best.value("start") - 0.7) <= best.error_bound


def test_a_chain_too_slow_to_prove_does_not_claim_convergence():
    best = bm.solve(haddad_monmege(300))
    assert best.value("start") == pytest.approx(0.7)
    assert not best.converged
    assert best.note


def test_a_method_that_stalls_says_who_finished():
    best = bm.solve(haddad_monmege(30), "value-iteration")
    assert best.value("start") == pytest.approx(0.7, abs=1e-9)
    assert "policy iteration finished" in best.note
