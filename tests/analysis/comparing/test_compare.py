"""A comparison holds the runs that `learn` would give, in every output."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.learners import TWO_LEARNERS
from tests.support.models import LAKE


def test_each_row_is_the_run_that_learn_gives():
    found = bm.compare(LAKE, TWO_LEARNERS, seeds=[3, 9], steps=20_000)
    for run in found.runs:
        grade = bm.audit(LAKE, bm.learn(LAKE, TWO_LEARNERS[run.entry], steps=20_000, seed=run.seed))
        assert (run.loss, run.episodes) == (grade.loss, grade.run.episodes)
    assert found.to_frame()[["learner", "seed"]].to_numpy().tolist() == [
        ["q-learning", 3],
        ["q-learning", 9],
        ["sarsa", 3],
        ["sarsa", 9],
    ]


def test_without_a_model_greedy_play_is_ranked():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    found = bm.compare(
        env, bm.QLearning(), seeds=2, steps=20_000, gamma=0.9, vary={"epsilon": [0.5]}
    )
    assert (found.measure, found.summary[0].mean, found.runs[0].loss) == ("greedy return", 1, None)
    alone = bm.learn(env, bm.QLearning(epsilon=0.5), steps=20_000, gamma=0.9, seed=1)
    assert found.runs[1].episodes == alone.episodes


def test_every_output(run_cli, folder):
    line = "compare FrozenLake-v1 --seeds 2 --steps 2000"
    line += " --vary alpha=0.1,linear(1,0) --vary epsilon=0.1,0.3"
    status, out, _ = run_cli(f"{line} -o a.png -o a.csv -o a.xlsx -o a.html -o a.npz")
    assert (status, "cannot be told apart" in out) == (0, True)
    assert run_cli("show a.npz")[1] in out
    row = pd.read_csv("a.csv").iloc[-1]
    again = f"learn FrozenLake-v1 --steps {row.steps} --seed {row.seed} --json"
    again += f" --alpha {row.alpha} --epsilon {row.epsilon}"
    assert json.loads(run_cli(again)[1])["audit"]["loss"] == pytest.approx(row.loss, rel=1e-12)
    heatmap = bm.plot(bm.open_result("a.npz"), path="a.svg").axes[0].images[0].get_array()
    assert heatmap[1, 1] == pytest.approx(pd.read_csv("a.csv").loss[-2:].mean())


def test_the_settings_of_a_comparison_are_exported():
    found = bm.compare(bm.load("forest"), seeds=1, steps=100).to_frame()
    assert (found.exploration[0], found.epsilon[0], found.episode_limit[0]) == ("deep", 0.2, 1000)


def test_the_cliff_comparison_teaches_the_books_lesson():
    learners = [kind(alpha=0.5, epsilon=0.1) for kind in (bm.Sarsa, bm.QLearning)]
    found = bm.compare(bm.load("CliffWalking-v1", gamma=1), learners, episodes=500)
    bold, careful = found.summary
    assert (bold.entry.learner, bold.mean, bold.tied_with, careful.tied_with) == (
        "q-learning",
        0,
        (),
        (),
    )
    assert "clearly ahead of the rest. But sarsa earns more while learning" in bm.verdict(found)
    assert careful.regret < 0.7 * bold.regret
    # At gamma 1, regret is what the episodes fell short of the optimum by.
    run = bm.learn(bm.load("CliffWalking-v1", gamma=1), learners[1], episodes=500)
    assert found.runs[20].regret == pytest.approx((-13 - run.episode_returns).sum(), abs=15)
    graded, online, _ = bm.plot(found, path=None).axes
    assert all(np.isfinite(line.get_ydata()[-10:]).all() for line in graded.lines)
    assert -150 < online.get_ylim()[0] < -50
