"""Findings from Sutton and Barto's examples 6.6, 6.7 and 8.1, over many seeds."""

import numpy as np

import bellmap as bm


def runs(mdp, learner, episodes, seeds=30):
    return [bm.learn(mdp, learner, episodes=episodes, seed=seed) for seed in range(seeds)]


def test_on_the_cliff_sarsa_earns_more_but_q_learning_finds_the_best_path():
    cliff = bm.load("CliffWalking-v1", gamma=1)
    careful, bold = (
        runs(cliff, kind(alpha=0.5, epsilon=0.1), 500) for kind in (bm.Sarsa, bm.QLearning)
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
            [run.episode_lengths == 2 for run in runs(mdp, kind(alpha=0.1, epsilon=0.1), 100, 100)]
        )
        for kind in (bm.QLearning, bm.DoubleQ)
    )
    assert double < 0.3 < 0.5 < single


def test_planning_speeds_up_the_dyna_maze():
    maze = bm.load("dyna-maze")
    none, few, many = (
        np.mean(
            [
                run.episode_lengths[2:]
                for run in runs(maze, bm.DynaQ(alpha=0.1, epsilon=0.1, planning_steps=n), 10)
            ]
        )
        for n in (0, 5, 50)
    )
    assert many < few < none / 4
    assert many < 22
