"""Small models on which other solvers go silently wrong, over every method and way."""

import json
import re

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.methods.table import AVERAGE_METHODS, METHODS
from tests.support.files import DATA
from tests.support.ways import WAYS

CASES = json.loads((DATA / "hard_cases.json").read_text())
# Plain sweeps can number millions here, which is too many for a way that never compiles.
WITHOUT_PLAIN_SWEEPS = ("auto", "policy-iteration", "linear-program")
RUNS = [
    pytest.param(case, method, way, id=f"{case['name']}-{method}-{way}")
    for case in CASES
    for method in (METHODS if "gamma" in case else AVERAGE_METHODS)
    for way in (WAYS if method in WITHOUT_PLAIN_SWEEPS else ["compiled"])
]


def model_of(case):
    objective = {"gamma": case["gamma"]} if "gamma" in case else {"average": True}
    return bm.from_table(case["transitions"], **objective)


@pytest.mark.parametrize(("case", "method", "way"), RUNS, indirect=["way"])
def test_answer_or_refusal(case, method, way):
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
