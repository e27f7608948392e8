"""The scripts in examples/ that draw Sutton and Barto's figures reach the book's findings."""

import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bellmap as bm
from tests.support.files import ROOT


@pytest.fixture
def draw(folder):
    """Call a script's `main` with any smaller sizes, check its picture, and return its results."""

    def run(name, **sizes):
        script = runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
        results = script["main"](**sizes)
        plt.close("all")
        assert plt.imread(folder / f"{name}.png").std() > 0.02
        return results

    return run


def test_figure_4_1(draw):
    evaluations = draw("figure_4_1")
    printed_top_halves = {
        0: [0] * 8,
        1: [0] + [-1] * 7,
        2: [0, -1.7, -2, -2, -1.7, -2, -2, -2],
        3: [0, -2.4, -2.9, -3, -2.4, -2.9, -3, -2.9],
        10: [0, -6.1, -8.4, -9, -6.1, -7.7, -8.4, -8.4],
        "∞": [0, -14, -20, -22, -14, -18, -20, -20],
    }
    grid = bm.load("corner-grid")
    for k, printed in printed_top_halves.items():
        assert evaluations[k].V[:8] == pytest.approx(printed, abs=0.051)
        is_optimal = bm.audit(grid, evaluations[k].greedy()).wrong_states == []
        assert is_optimal == (k in (3, 10, "∞"))


def test_figure_4_2(draw):
    best = draw("figure_4_2")
    assert len(best.policies) == 5
    assert set(best.policies[0].policy.values()) == {0}
    last = best.policies[-1]
    assert last.policy == best.policy
    assert [last.action(cars) for cars in [(20, 0), (0, 20), (10, 10)]] == [5, -4, 0]
    assert np.all(np.diff([policy.V for policy in best.policies], axis=0) > -1e-9)


def test_figure_4_3(draw):
    solutions = draw("figure_4_3")
    best = solutions["final"]
    assert [best.action(capital) for capital in (25, 50, 51, 75)] == [25, 50, 1, 25]
    # These are the chances of bold play: 0.4 x 0.4, 0.4, and 0.4 + 0.6 x 0.4.
    assert [best.value(capital) for capital in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64])
    first = solutions["sweep 1"]
    assert [first.value(capital) for capital in (49, 50, 75)] == pytest.approx([0, 0.4, 0.64])
    assert pytest.approx(best.V, abs=1e-6) == solutions["sweep 32"].V


def by_label(comparison):
    assert comparison.failures == []
    return {row.entry.label: row for row in comparison.summary}


def test_figure_2_2(draw):
    rows = by_label(draw("figure_2_2", runs=300))
    shares = [rows[f"epsilon = {epsilon}"].optimal_shares[0, -1] for epsilon in (0, 0.01, 0.1)]
    assert shares == pytest.approx([1 / 3, 0.6, 0.8], abs=0.08)
    rewards = [rows[f"epsilon = {epsilon}"].online_return[0] for epsilon in (0, 0.01, 0.1)]
    assert rewards == sorted(rewards)
    assert rewards[0] == pytest.approx(1, abs=0.12)


def test_figure_2_4(draw):
    rows = by_label(draw("figure_2_4", runs=1000))
    ucb = rows["UCB, c = 2"]
    assert ucb.online_return[0] > rows["epsilon = 0.1"].online_return[0] + 0.05
    rewards = ucb.online[0]
    assert rewards[1:11].mean() == pytest.approx(0, abs=0.1)
    assert rewards[11] > rewards[13:16].mean() + 0.1


def test_figure_5_1(draw):
    errors = draw("figure_5_1")
    assert errors[10_000, 1] > 2 * errors[10_000, 0]
    assert errors[500_000, 1] < 0.05
    assert errors[500_000, 0] < 0.02


def test_figure_5_2(draw):
    run, grade = draw("figure_5_2", episodes=3_000_000)
    assert grade.loss < 0.003
    stick, hit = 0, 1
    assert [run.action((total, 8, 0)) for total in (15, 17)] == [hit, stick]
    assert [run.action((total, 4, 0)) for total in (11, 14)] == [hit, stick]
    assert [run.action((total, 7, 1)) for total in (17, 18)] == [hit, stick]


def test_figure_5_3(draw):
    errors = draw("figure_5_3", runs=100, episodes=1000)
    ordinary = errors["ordinary-importance-sampling"]
    weighted = errors["weighted-importance-sampling"]
    assert ordinary[:5].mean() > 3 * weighted[:5].mean()
    assert max(ordinary[-1], weighted[-1]) < 0.02


def test_example_6_2(draw):
    rows = by_label(draw("example_6_2", runs=50))
    mean_errors = {label: row.curve[0].mean() for label, row in rows.items()}
    td_errors = [error for label, error in mean_errors.items() if label.startswith("td0")]
    assert sorted(td_errors) == sorted(mean_errors.values())[:3]
    # Every value starts at 1/2, and the true ones are 1/6 to 5/6.
    assert rows["td0 alpha=0.1"].curve[0, 0] == pytest.approx((1 / 18) ** 0.5)


def test_example_6_6(draw):
    rows = by_label(draw("example_6_6", runs=50))
    assert rows["q-learning"].mean == 0
    assert rows["sarsa"].iqm >= 2
    assert rows["sarsa"].online_return[0] == pytest.approx(-25, abs=5)
    assert rows["q-learning"].online_return[0] == pytest.approx(-50, abs=5)


def test_figure_6_5(draw):
    shares = draw("figure_6_5", runs=500)
    assert shares["q-learning"].max() > 0.9
    assert shares["q-learning"][-5:].mean() > 0.1
    assert shares["double-q"].max() < 0.6
    assert shares["double-q"][-5:].mean() == pytest.approx(0.06, abs=0.02)


def least_errors(errors):
    """Return, for each value of the first setting, the least error and the alpha that gives it."""
    curves = {}
    for (value, alpha), error in errors.items():
        curves.setdefault(value, []).append((error, alpha))
    return {value: min(curve) for value, curve in curves.items()}


def test_figure_7_2(draw):
    least = least_errors(draw("figure_7_2", runs=10))
    assert min(least, key=least.get) in (2, 4, 8)
    assert least[4][0] == pytest.approx(0.265, abs=0.03)
    assert least[4][0] + 0.05 < least[1][0] < least[512][0]
    assert least[1][1] > least[4][1] > least[64][1]


def test_figure_8_2(draw):
    rows = by_label(draw("figure_8_2", runs=10))
    first_short = {n: np.argmax(rows[f"{n} planning steps"].lengths[0] < 25) for n in (0, 5, 50)}
    assert first_short[0] == pytest.approx(25, abs=7)
    assert first_short[5] == pytest.approx(5, abs=2)
    assert first_short[50] in (2, 3)


def test_figure_8_4(draw):
    rows = by_label(draw("figure_8_4"))
    # There is a checkpoint every 50 steps.
    plain = rows["Dyna-Q"].totals[0]
    plus = rows["Dyna-Q+"].totals[0]
    assert max(plain[23] - plain[21], plus[23] - plus[21]) < 1
    assert plus[40] - plus[20] > 2 * (plain[40] - plain[20])


def test_figure_8_5(draw):
    rows = by_label(draw("figure_8_5", runs=10))
    # The long way takes 16 steps, so the last 1,000 steps can finish it at most 63 times.
    last_rewards = {name: row.totals[0, 60] - row.totals[0, 50] for name, row in rows.items()}
    assert 45 < last_rewards["Dyna-Q"] < 63 < last_rewards["Dyna-Q+"]


def test_figure_9_1(draw):
    run = draw("figure_9_1")
    # Each weight tends to the mean of its group's true values, weighted by the time spent there.
    true_values = run.true_values[1:-1].reshape(10, 100)
    shares = run.occupancy.by_state(run.table.space)[1:-1].reshape(10, 100)
    limits = np.average(true_values, weights=shares, axis=1)
    assert run.weights[:, 0] == pytest.approx(limits, abs=0.03)
    assert run.weights[0, 0] > true_values[0].mean()
    assert run.weights[-1, 0] < true_values[-1].mean()


def test_figure_10_2(draw):
    lengths = draw("figure_10_2", runs=4)
    assert lengths[0.5][:100].mean() < lengths[0.2][:100].mean() < lengths[0.1][:100].mean()
    assert all(curve[0] > 700 and 100 < curve[-100:].mean() < 160 for curve in lengths.values())


def test_figure_11_2(draw):
    by_td, by_sweeps = draw("figure_11_2")
    for weights in (by_td, by_sweeps):
        assert weights[7] > 2 * weights[:6].max() > 100
        assert 0 < weights[6] < 10


def test_figure_12_3(draw):
    by_lambda, by_n = map(least_errors, draw("figure_12_3", runs=10))
    assert min(by_lambda, key=by_lambda.get) in (0.4, 0.8, 0.9)
    assert by_lambda[0.8][0] + 0.05 < min(by_lambda[0][0], by_lambda[1][0])
    assert min(by_lambda.values())[0] == pytest.approx(min(by_n.values())[0], abs=0.02)


def test_figure_2_6(draw):
    rewards = draw("figure_2_6", runs=200)
    best = {name: max(means.values()) for name, means in rewards.items()}
    assert max(best, key=best.get) in ("UCB", "optimistic greedy")
    assert best["UCB"] > best["gradient bandit"] > best["epsilon-greedy"]
    for name, means in rewards.items():
        first, *_, last = means.values()
        assert best[name] > max(first, last)


def test_figure_13_1(draw):
    comparison = draw("figure_13_1", runs=10)
    curves = {row.entry.label: row.online[0] for row in comparison.summary}
    assert curves["alpha = 2^-13"][1] < -35
    assert curves["alpha = 2^-13"][-1] == pytest.approx(-11.66, abs=2)
    assert curves["alpha = 2^-14"][5] < curves["alpha = 2^-13"][5]
