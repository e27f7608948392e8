"""The best policy within budgets, against the linear program over expected plays."""

import numpy as np
import pytest
from scipy.optimize import linprog

import bellmap as bm

NAMES = "gain", "cost", "risk"


def drawn(seed, **objective):
    random = np.random.default_rng(seed)
    n, m = random.integers(2, 9), random.integers(2, 4)
    P = random.random((n + 1, m, n + 1)) * (random.random((n + 1, m, n + 1)) < 0.4)
    P[:, :, n] += 0.05
    P /= P.sum(axis=2, keepdims=True)
    R = {name: random.integers(0, 6, (n + 1, m)) * 10.0 ** random.integers(-3, 5) for name in NAMES}
    options = {"terminal": [n], "terminal_rewards": "drop", "start": 0, "reward": "gain"}
    return bm.from_arrays(P, R, layout="SAS", **options, **objective), P[:n, :, :n], R


def by_linear_program(mdp, P, R, at_most, at_least=()):
    (n, m, _), stages = P.shape, mdp.horizon or 1
    leaving, entering = np.kron(np.eye(n), np.ones(m)), mdp.gamma * P.reshape(-1, n).T
    flow = leaving - entering
    if mdp.horizon:
        flow = np.kron(np.eye(stages), leaving) - np.kron(np.eye(stages, k=-1), entering)
    paid = {name: np.tile(each[:n].ravel(), stages) for name, each in R.items()}
    limits = [(paid[name], at_most[name]) for name in at_most]
    limits += [(-paid[name], -at_least[name]) for name in at_least]
    units = [np.abs(row).max() or 1 for row, _ in limits]
    sign = mdp.objective.sign
    found = linprog(
        -sign * paid["gain"],
        [row / unit for (row, _), unit in zip(limits, units, strict=True)],
        [limit / unit for (_, limit), unit in zip(limits, units, strict=True)],
        flow,
        np.eye(1, n * stages)[0],
    )
    return (-sign * found.fun, -found.ineqlin.marginals / units) if found.success else (None, None)


@pytest.mark.parametrize(
    "objective",
    [{"gamma": 0.9}, {"gamma": 1, "minimize": True}, {"horizon": 4}, {"horizon": 3, "gamma": 0.8}],
)
@pytest.mark.parametrize("seed", range(12))
def test_random_models(seed, objective):
    mdp, P, R = drawn(seed, **objective)
    usual = bm.evaluate(mdp, "uniform").totals
    at_most = {"cost": usual["cost"] * (0.93 if seed % 4 else 0.3)}
    at_least = {"risk": usual["risk"] * 1.03} if seed % 2 else {}
    value, prices = by_linear_program(mdp, P, R, at_most, at_least)
    if value is None:
        with pytest.raises(bm.BudgetError) as refusal:
            bm.solve(mdp, at_most=at_most, at_least=at_least)
        nearest = refusal.value.nearest
        assert bm.solve(
            mdp, at_most={"cost": nearest["cost"]}, at_least={k: nearest[k] for k in at_least}
        )
        return
    best = bm.solve(mdp, at_most=at_most, at_least=at_least)
    assert best.converged
    assert best.start_value == pytest.approx(value, rel=1e-7, abs=1e-9)
    assert abs(best.start_value - value) <= best.gap + 1e-8 * abs(value)
    assert [each.price for each in best.budgets] == pytest.approx(prices, rel=1e-5, abs=1e-9)
    for name, limit in at_most.items():
        assert bm.evaluate(mdp.replace(reward=name), best).start_value <= limit * (1 + 1e-8)
    for limit, worth in () if at_least else best.curve[1:]:
        assert worth == pytest.approx(
            by_linear_program(mdp, P, R, {"cost": limit})[0], rel=1e-6, abs=1e-9
        )


def crossing(**objective):
    def outcomes(state, action):
        if action == "dash":
            return [(0.8, "over", {"time": 1}), (0.2, "hit", {"time": 1, "failure": 1})]
        return [(1, "over", {"time": 5})] if action == "walk" else [(1, state, {"time": 1})]

    options = {"terminal": ["over", "hit"], "reward": "time", "minimize": True}
    return bm.from_function("kerb", ["wait", "dash", "walk"], outcomes, **options, **objective)


@pytest.mark.parametrize("objective", [{"gamma": 1}, {"horizon": 9}])
def test_a_chance_of_failure_needs_a_random_policy(folder, objective, capsys):
    mdp = crossing(**objective)
    best = bm.solve(mdp, at_most={"failure": 0.05})
    assert best.probabilities("kerb") == pytest.approx({"dash": 0.25, "walk": 0.75})
    assert (best.start_value, best.shadow_prices["failure"]) == pytest.approx((4, 20))
    assert best.curve == pytest.approx(np.array([[0, 5], [0.2, 1]]))
    assert bm.simulate(mdp, best, 20_000).mean == pytest.approx(4, abs=0.05)
    assert bm.explain(mdp, best).endings["hit"] == pytest.approx(0.05)
    assert bm.audit(mdp, best).loss == pytest.approx(3)
    bm.show(best)
    assert "walk 75%, dash 25%" in capsys.readouterr().out
    for name in ("best.csv", "best.npz"):
        bm.save(best, name)
        assert bm.evaluate(mdp, bm.read_policy(mdp, name)).totals == pytest.approx(best.totals)


def test_a_budget_that_does_not_bind_or_cannot_be_met():
    best = bm.solve(crossing(gamma=1), at_most={"failure": 0.5})
    assert (best.probabilities("kerb"), best.shadow_prices) == ({"dash": 1}, {"failure": 0})
    assert bm.solve(crossing(gamma=1), at_most={"failure": 0}).action("kerb") == "walk"
    with pytest.raises(bm.BudgetError, match=r"nearest that can be met is failure at least 0\.2$"):
        bm.solve(crossing(gamma=1), at_least={"failure": 0.5})


def test_a_budget_bounds_a_value_that_is_otherwise_endless():
    def outcomes(state, action):
        return [(1, state, {"fun": 2, "cost": 1})] if action == "play" else [(1, state, 0, True)]

    best = bm.solve(
        bm.from_function(0, ["play", "go"], outcomes, reward="fun", gamma=1, minimize=False),
        at_most={"cost": 9},
    )
    assert (best.start_value, best.probabilities(0)["play"]) == pytest.approx((18, 0.9))


def test_a_plan_that_no_policy_over_states_can_follow_is_refused():
    def outcomes(state, action):
        return [(1, state, {"fun": 1, "cost": 1}, True)] if action == "go" else [(1, state, 0)]

    with pytest.raises(bm.ModelError, match="decides by chance, once"):
        bm.solve(
            bm.from_function(0, ["stay", "go"], outcomes, reward="fun", gamma=1, minimize=False),
            at_most={"cost": 0.5},
        )


@pytest.mark.parametrize(("price", "cost"), [(0, 0), (1, 3)])
def test_a_floor_that_a_loop_can_meet(price, cost):
    head = "state", "action", "next_state", "probability", "cost", "output"
    rows = [
        head,
        ("s", "work", "s", 1, price, 1),
        ("s", "hire", "end", 1, 5, 2),
        ("s", "stop", "end", 1, 0, 0),
    ]
    best = bm.solve(
        bm.from_table(rows, gamma=1, terminal="end", reward="cost"), at_least={"output": 3}
    )
    assert (best.converged, best.start_value) == (True, pytest.approx(cost, abs=1e-6))
    assert best.probabilities("s") == pytest.approx({"work": 0.75, "stop": 0.25})


def gate(*rows):
    head = "state", "action", "next_state", "probability", "cost", "toll"
    ways = ("gate", "detour", "lost", 1, 0, 0), ("gate", "pay", "home", 1, 0, 1)
    options = {"terminal": ["home"], "gamma": 1, "start": "gate", "reward": "cost"}
    return bm.from_table([head, *ways, *rows], **options)


@pytest.mark.parametrize(
    ("loop", "limits"),
    [
        (("lost", "wander", "lost", 1, 1, 0), {"at_most": {"toll": 0}}),
        (("lost", "wander", "lost", 1, 1, 0), {"at_most": {"toll": 0.5}}),
        (("lost", "wander", "gate", 1, 1, 0), {"at_most": {"toll": 0}}),
        (("lost", "wander", "lost", 1, 1, 1), {"at_least": {"toll": 3}}),
    ],
)
def test_a_budget_that_is_met_only_at_endless_cost(loop, limits):
    with pytest.raises(bm.BudgetError, match="no policy with a finite total cost") as refusal:
        bm.solve(gate(loop), **limits)
    assert refusal.value.nearest == pytest.approx({"toll": 1})


def test_a_loop_that_cannot_be_left_is_no_way_to_meet_a_budget():
    mdp = gate(("lost", "wander", "lost", 1, 1, 1), ("gate", "buy", "home", 1, 50, 5))
    best = bm.solve(mdp, at_least={"toll": 3})
    assert (best.converged, best.start_value) == (True, pytest.approx(25))
    assert best.probabilities("gate") == pytest.approx({"pay": 0.5, "buy": 0.5})
    assert best.curve == pytest.approx(np.array([[5, 50], [1, 0]]))
    with pytest.raises(bm.BudgetError, match="endless loop"):
        bm.solve(mdp.replace(start="lost"), at_least={"toll": 3})


def test_a_solution_whose_curve_cannot_be_traced_is_still_saved(folder):
    # The toll alone has no total on this loop, although the loop is too costly to be played.
    rows = [
        ("state", "action", "next_state", "probability", "cost", "toll"),
        ("gate", "pay", "home", 1, 0, 1),
        ("gate", "out", "far", 1, 5, -2),
        ("far", "stop", "home", 1, 0, 0),
        ("far", "back", "gate", 1, 0, 2),
    ]
    mdp = bm.from_table(rows, terminal=["home"], gamma=1, start="gate", reward="cost")
    best = bm.solve(mdp, at_most={"toll": 3})
    assert best.action("gate") == "pay"
    assert best.curve is None
    bm.save(best, "best.npz")


def test_a_loop_that_gains_on_balance_is_not_passed_over():
    mdp = gate(("lost", "out", "far", 1, 1, 0), ("far", "back", "lost", 1, -3, 0))
    with pytest.raises(bm.ModelError, match="unbounded"):
        bm.solve(mdp, at_most={"toll": 2})


@pytest.mark.parametrize("seed", range(15))
def test_random_models_with_a_costly_trap(seed):
    """The flow equations allow no way into a state that is never left."""
    random = np.random.default_rng(seed)
    n, m = 5, 3
    P = random.random((n + 1, m, n + 1)) * (random.random((n + 1, m, n + 1)) < 0.4)
    P[:, 0, n - 1] = 0
    P[:, :, n] += 0.05
    P[n - 1] = np.eye(n + 1)[n - 1]
    P /= P.sum(axis=2, keepdims=True)
    R = {name: random.integers(1, 6, (n + 1, m)).astype(float) for name in NAMES}
    options = {"terminal": [n], "terminal_rewards": "drop", "start": 0, "reward": "gain"}
    mdp = bm.from_arrays(P, R, layout="SAS", gamma=1, minimize=True, **options)
    floor = {"risk": 1.2 * bm.solve(mdp).totals["risk"]}
    R["risk"][n - 1] = 0  # The program could otherwise circle there without ever arriving.
    value, _ = by_linear_program(mdp, P[:n, :, :n], R, {}, floor)
    if value is None:
        with pytest.raises(bm.BudgetError):
            bm.solve(mdp, at_least=floor)
    else:
        assert bm.solve(mdp, at_least=floor).start_value == pytest.approx(value, rel=1e-6)
