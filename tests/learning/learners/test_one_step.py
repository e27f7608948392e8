"""The one-step learners reproduce Sutton and Barto's findings."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.learners import seeded_runs


def test_on_the_cliff_sarsa_earns_more_but_q_learning_finds_the_best_path():
    cliff = bm.load("CliffWalking-v1", gamma=1)
    careful, bold = (
        seeded_runs(cliff, kind(alpha=0.5, epsilon=0.1), 500) for kind in (bm.Sarsa, bm.QLearning)
    )
    online = [np.mean([run.episode_returns[100:] for run in each]) for each in (careful, bold)]
    assert online[0] > online[1] + 15
    assert {bm.evaluate(cliff, run).start_value for run in bold} == {-13}


def test_double_q_removes_the_maximisation_bias():
    gambles = [("B", bet, "end", 0.5, pay, True) for bet in range(10) for pay in (0.9, -1.1)]
    rows = [("A", "left", "B", 1, 0, False), ("A", "right", "end", 1, 0, True), *gambles]
    mdp = bm.from_table(rows, start="A", gamma=1)
    single, double = (
        np.mean(
            [
                run.episode_lengths == 2
                for run in seeded_runs(mdp, kind(alpha=0.1, epsilon=0.1), 100, 100)
            ]
        )
        for kind in (bm.QLearning, bm.DoubleQ)
    )
    assert double < 0.3 < 0.5 < single


def test_differential_q_learns_the_access_control_task():
    """Example 10.2, with 10 servers: the best gain is about 2.7, and priority 1 is turned away."""
    from scipy.stats import binom

    def outcomes(state, accept):
        free, priority = state
        free -= (served := accept and free > 0)
        return [
            (binom.pmf(freed, 10 - free, 0.06) / 4, (free + freed, following), priority * served)
            for freed in range(11 - free)
            for following in (1, 2, 4, 8)
        ]

    queue = bm.from_function((10, 1), [0, 1], outcomes, average=True)
    run, best = bm.learn(queue), bm.solve(queue)
    assert run.learner == "differential-q"
    assert run.start_value == pytest.approx(best.start_value, rel=0.03)
    assert bm.audit(queue, run).relative_loss < 0.01
    assert (run.action((2, 1)), run.action((2, 8))) == (0, 1)
    assert "gain" in bm.check_learner(bm.DifferentialQ)


def test_a_step_size_of_one_over_n_keeps_the_sample_average():
    arm = bm.from_table([(0, "pull", 1, 0.3, 10, True), (0, "pull", 1, 0.7, -1, True)], gamma=1)
    run = bm.learn(arm, bm.QLearning(alpha="1/n"), episodes=500)
    assert run.value(0) == pytest.approx(run.episode_returns.mean())
    assert run.settings["alpha"] == "1/n"
