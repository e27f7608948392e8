"""Small models on which other solvers go silently wrong, over every method."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.methods.table import METHODS
from bellmap.planning.objectives.average import AVERAGE_METHODS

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


def corridor(n, step, prize=0, drifts=(0.2, 0.8), **objective):
    """Each action drifts one way. The first leads away from the exit, and takes 4**n steps."""
    rows = []
    for state, (action, right) in itertools.product(range(n), enumerate(drifts)):
        last = state == n - 1
        rows.append((state, action, state + (not last), right, prize if last else step, last))
        rows.append((state, action, max(state - 1, 0), 1 - right, step, False))
    return bm.from_table(rows, **objective)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [100, 600])
def test_a_first_policy_that_takes_ages_is_left_behind(n, method):
    best = bm.solve(corridor(n, -1, -1, gamma=1), method)
    # The time to climb from k to k + 1 is (1 - 4**-(k + 1)) / 0.6.
    assert best.value(0) == pytest.approx(-(n - 1 / 3) / 0.6)
    assert best.converged
    sure = bm.solve(corridor(n, 0, 1, gamma=1), method)
    assert (sure.value(0), sure.converged) == (pytest.approx(1), True)


def test_a_shortcut_that_nearly_always_restarts_is_not_mistaken_for_progress():
    rows = []
    for rung in range(80):
        rows += [(rung, "leap", rung + 1, 0.5, -1, rung == 79), (rung, "leap", 0, 0.5, -1, False)]
        rows += [
            (rung, "rest", f"rested {rung}", 1, -2, False),
            (f"rested {rung}", "climb", rung + 1, 1, -2, rung == 79),
        ]
    best = bm.solve(bm.from_table(rows, gamma=1))
    assert best.converged
    assert -320 < best.value(0) < -300


def river(n, actions, reward, **objective):
    rows = [
        (state, action, min(max(state + move, 0), n - 1), chance, reward(state, action))
        for state in range(n)
        for action, moves in enumerate(actions)
        for move, chance in moves
    ]
    return bm.from_table(rows, **objective)


@pytest.mark.parametrize("method", AVERAGE_METHODS)
def test_average_reward_with_two_deep_wells(method):
    drifts = [(1, 0.2), (-1, 0.8)], [(1, 0.8), (-1, 0.2)]
    wells = river(1200, drifts, lambda state, _: (state == 0) + 1.1 * (state == 1199), average=True)
    best = bm.solve(wells, method)
    assert (best.start_value, best.converged) == (pytest.approx(0.75 * 1.1), True)
    assert bm.solve(corridor(600, -1, average=True), method).gain == pytest.approx(0)


@pytest.mark.parametrize(
    ("n", "most_iterations"), [(3900, 30), (20_000, 400)], ids=["small", "compiled"]
)
def test_improvement_does_not_creep_up_a_long_river(n, most_iterations):
    swims = [(-1, 1)], [(1, 0.35), (0, 0.6), (-1, 0.05)]
    mdp = river(n, swims, lambda s, a: 0.005 * (s == a == 0) + (s == n - 1) * a, gamma=0.999999)
    best = bm.solve(mdp, tol=1e-3)
    assert (best.action(0), best.converged) == (1, True)
    assert best.iterations < most_iterations


@pytest.mark.parametrize("method", AVERAGE_METHODS)
@pytest.mark.parametrize("chance", [1e-6, 1e-13])
def test_a_tiny_chance_of_a_better_gain_counts_beside_huge_gains(method, chance):
    rows = [
        (0, "stay", 0, 1, 1),
        (0, "try", 0, 1 - chance, 0),
        (0, "try", 1, chance, 0),
        (1, "stay", 1, 1, 2),
        (2, "stay", 2, 1, -1e6),
    ]
    assert bm.solve(bm.from_table(rows, average=True), method).gain == pytest.approx([2, 2, -1e6])


def test_cycles_of_very_different_scales_are_each_judged_on_their_own():
    rows = [
        (0, "go", 1, 1, 1e-3),
        (1, "go", 0, 1, -2e-3),
        (2, "go", 3, 1, 1e12),
        (3, "go", 2, 1, -2e12),
    ]
    exits = [(state, "leave", state, 1, 0, True) for state in (0, 2)]
    assert (
        pytest.approx([0, -2e-3, 0, -2e12]) == bm.solve(bm.from_table([*rows, *exits], gamma=1)).V
    )


def test_a_cycle_that_is_free_only_to_within_rounding_is_noted():
    rows = [(0, "bet", 0, 0.5, 1), (0, "bet", 0, 0.5, -1 - 2e-16)]
    best = bm.solve(bm.from_table(rows, gamma=1))
    assert (best.value(0), "taken as exactly 0" in best.note) == (0, True)


def test_a_penalty_that_is_never_paid_does_not_loosen_the_bound():
    best = bm.solve(bm.from_table([(0, "go", 0, 1, 1), (0, "no", 0, 1, -1e15)], horizon=1000))
    assert (best.value(0), best.converged) == (1000, True)
