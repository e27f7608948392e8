"""Each path of the engine, against exact fractions or a closed form."""

import os
import signal
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.planning.kernels import chain, krylov
from bellmap.planning.methods import evaluator, two_level
from bellmap.planning.problem import Problem
from benchmarks import families
from tests.support import exact
from tests.support.paths import as_if_large

OBJECTIVES = {"discounted": {"gamma": 0.9}, "patient": {"gamma": 0.999}, "total": {"gamma": 1}}
OBJECTIVES["average"] = {"average": True}


@pytest.fixture(params=["small", "large"])
def either_path(request, monkeypatch):
    if request.param == "large":
        as_if_large(monkeypatch)


def worth(name, rows, policy):
    if name in ("total", "average"):
        return (exact.total if name == "total" else exact.gain)(rows, policy)
    return exact.discounted(rows, policy, Fraction(str(OBJECTIVES[name]["gamma"])))


def check(name, rows):
    """The bound holds for the returned policy's exact values, and no action improves on those."""
    best = bm.solve(exact.as_model(rows, **OBJECTIVES[name]))
    earned = worth(name, rows, [best.action(state) for state in best.states])
    assert best.converged
    assert exact.largest_gap(best.worth, earned) <= best.error_bound
    if name == "average":
        return best
    gamma, q = Fraction(str(OBJECTIVES[name]["gamma"])), {}
    for state, action, next_state, chance, paid, ended in rows:
        onward = 0 if ended else gamma * earned[next_state]
        q[state, action] = q.get((state, action), 0) + chance * (paid + onward)
    assert max(value - earned[state] for (state, _), value in q.items()) <= 2 * best.error_bound
    return best


@st.composite
def layered(draw):
    """Groups of states, numbered at random, that lead only within themselves or to earlier ones."""
    sizes = draw(st.lists(st.integers(1, 3), min_size=2, max_size=8))
    names, rows, stop = draw(st.permutations(range(sum(sizes)))), [], 0
    for size in sizes:
        stop += size
        for state in range(stop - size, stop):
            for action in range(draw(st.integers(1, 3))):
                inside, any_before = st.integers(stop - size, stop - 1), st.integers(0, stop - 1)
                paid, ends = -Fraction(draw(st.integers(1, 5))), action == 0 and stop == size
                rows.append(
                    (names[state], action, names[draw(inside)], Fraction(2, 3), paid, False)
                )
                onward = 0 if action == 0 else draw(any_before)
                rows.append((names[state], action, names[onward], Fraction(1, 3), paid, ends))
    return sorted(rows)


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


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("name", ["discounted", "patient", "total"])
@given(rows=layered())
def test_many_components(name, rows):
    check(name, rows)


@pytest.mark.parametrize("name", ["discounted", "patient", "average"])
def test_shared_rows(name, monkeypatch):
    as_if_large(monkeypatch)
    shared = []

    @given(rows=post_decision())
    def each(rows):
        mdp, best = exact.as_model(rows, **OBJECTIVES[name]), check(name, rows)
        shared.append(0 < len(Problem.of(mdp).sharing.expected_values) <= 3)
        true = exact.best(lambda policy: worth(name, rows, policy), rows)
        assert exact.largest_gap(best.worth, true) <= best.error_bound
        mixed = [dict.fromkeys(range(3), Fraction(1, 3))] * mdp.n_states
        found = bm.evaluate(mdp, "uniform")
        assert exact.largest_gap(found.worth, worth(name, rows, mixed)) <= found.error_bound <= 1e-6

    each()
    assert all(shared)


@pytest.mark.usefixtures("either_path")
@given(rows=post_decision() | exact.models(), horizon=st.integers(1, 40))
def test_a_horizon_that_skips_settled_states(rows, horizon):
    best = bm.solve(mdp := exact.as_model(rows, horizon=horizon))
    stages = exact.over_horizon(rows, horizon, 1, [0] * mdp.n_states)
    assert exact.largest_gap(best.V, stages[0]) <= best.error_bound


@pytest.mark.parametrize("name", OBJECTIVES)
@given(
    rows=exact.models(st.sampled_from([0, 0, -1, -1, -3, 2]), most_states=5)
    | exact.models(ending_odds=0)
)
def test_any_model_on_the_paths_of_large_ones(name, rows):
    with pytest.MonkeyPatch.context() as patch:
        as_if_large(patch)
        try:
            true = exact.best(lambda policy: worth(name, rows, policy), rows)
        except exact.NoAnswerError:
            return
        best = bm.solve(exact.as_model(rows, **OBJECTIVES[name]))
    assert exact.largest_gap(best.worth, true) <= best.error_bound


def test_a_krylov_breakdown_is_survived(monkeypatch):
    """Undamped, a cycle's equations are singular, and BiCGSTAB divides by 0 for some rewards."""
    as_if_large(monkeypatch)
    breakdowns = 0
    for paid in np.ndindex(5, 5, 5):
        rows = [
            (state, 0, (state + 1) % 3, Fraction(1), Fraction(each - 2), False)
            for state, each in enumerate(paid)
        ]
        problem = Problem.of(exact.as_model(rows, average=True))
        held = chain.allocate_chain(problem.rows, problem.acting_states, np.full(3, -1, np.int32))
        chain.load_policy(0, 3, problem.rows, held, np.arange(3, dtype=np.int32), np.zeros(3))
        held.vectors[0] = held.paid
        steps, left, _ = krylov.bicgstab(held, 0.0, False, 1e-9, 10)
        if any(held.paid) and steps < 10 and not left <= 1e-9:
            breakdowns += 1
            assert check("average", rows).start_value == pytest.approx(sum(paid) / 3 - 2)
            check("patient", rows)
    assert breakdowns


@pytest.mark.parametrize("name", ["patient", "average"])
def test_two_levels(name, monkeypatch):
    as_if_large(monkeypatch)
    monkeypatch.setattr(evaluator, "_FEWEST_STATES_FOR_LEVELS", 0)
    monkeypatch.setattr(evaluator, "_MOST_PLAIN_STEPS", 0)
    monkeypatch.setattr(two_level, "_LEAST_SIZE", 4)
    calls, plain = [], two_level.TwoLevels.evaluate
    monkeypatch.setattr(
        two_level.TwoLevels, "evaluate", lambda *given: calls.append(plain(*given)) or calls[-1]
    )
    n, moves = 24, [[Fraction(1, 2)] * 2, [Fraction(2, 5), Fraction(3, 5)]]
    rows = [
        (s, a, min(max(s + step, 0), n - 1), chance, Fraction(s % 7 - a, 10), False)
        for s in range(n)
        for a in (0, 1)
        for step, chance in zip((-1, 1), moves[a], strict=True)
    ]
    check(name, rows)
    assert calls
    assert None not in calls


@pytest.mark.parametrize("n", [8000, 80_000])
@pytest.mark.parametrize("stay", [0, 1])
def test_a_fair_gamblers_ruin_with_a_free_stay(n, stay):
    fortune, action = families.grid_of(n + 1, 2)
    reached = np.clip(fortune[:, None] + np.outer(action != stay, [-1, 1]), 0, n)
    P = families.as_pairs(families.model_of(n + 1, reached, 0.5, 0.0 * fortune, 0.5))[0]
    options = {"terminal": [0, n], "terminal_rewards": "drop", "gamma": 1}
    best = bm.solve(bm.from_pairs(P, P[:, [n]].toarray().ravel(), fortune, **options))
    assert best.converged
    assert np.abs(best.V - np.arange(n + 1) / n)[:n].max() <= best.error_bound + 1e-15
    assert best.iterations < 100


@pytest.mark.parametrize(("seed", "gain"), [(1, -0.108977), (2, -0.108044)])
def test_average_reward_among_many_wells(seed, gain):
    n, (state, action) = 4200, families.grid_of(4200, 3)
    reached = np.clip(np.column_stack([state - 1, state + 1, state + action - 1]), 0, n - 1)
    reward = -np.random.default_rng(seed).random(3 * n)
    mdp = families.model_of(n, reached, 1 / 3, reward, 0.5).replace(average=True)
    best = bm.solve(mdp)
    advantages = (reward + best.bias[reached].mean(axis=1)).reshape(n, 3).max(axis=1) - best.bias
    assert advantages == pytest.approx(gain, abs=1e-6)
    assert best.gain == pytest.approx(gain, abs=1e-6)


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_a_long_solve_stops_on_ctrl_c():
    endless = families.tandem(0.25).replace(gamma=1 - 1e-9)
    bm.solve(endless, sweeps=1)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bm.solve(endless, "value-iteration")
