"""DQN learns on models and in live environments, and its runs serve like any other."""

import subprocess
import sys

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.models import room

SMALL = bm.DQN(width=32, warmup=100, batch=32, target_every=100)


@pytest.mark.usefixtures("torch")
def test_on_a_model_the_network_becomes_a_table_that_can_be_audited():
    run = bm.learn(room(), bm.DQN(n=1, width=64, target_every=100), steps=6000)
    assert bm.audit(room(), run).loss == 0
    assert pytest.approx(bm.solve(room()).V, abs=0.3) == run.V
    assert "best policy by periodic greedy play" in run.note


@pytest.mark.usefixtures("torch")
def test_masks_costs_and_bootstrapping_through_a_step_limit():
    rows = [("a", "wait", "a", 1, 3), ("a", "move", "b", 1, 4), ("b", "stay", "b", 1, 1)]
    mdp = bm.from_table(rows, gamma=0.8, minimize=True).replace(step_limit=5)
    run = bm.learn(mdp, SMALL.replace(n=1), steps=8000)
    assert run.policy == {"a": "move", "b": "stay"}
    assert pytest.approx([8, 5], rel=0.05) == run.V


@pytest.mark.usefixtures("torch")
def test_cartpole_learns_saves_and_draws(folder):
    run = bm.learn(gym.make("CartPole-v1"), bm.DQN(), gamma=0.99, steps=25_000)
    assert run.greedy_return.mean > 150
    assert (run.action([0, 0, 0.1, 1]), run.action([0, 0, -0.1, -1])) == (1, 0)

    bm.save(run, "run.npz")
    code = "import sys, bellmap; run = bellmap.open_result('run.npz')"
    code += "; print(run.value([0, 0, 0.1, 1]), 'torch' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == [str(run.value([0, 0, 0.1, 1])), "False"]

    ax = bm.plot(run, dims=(3, 0), path="slice.png").axes[0]
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("state[3]", "state[0]")
    table = run.slice((0, 1))
    assert table.V[7] == pytest.approx(run.value(table.space.states[7]))


@pytest.mark.usefixtures("torch")
def test_compare_reproduces_learn_for_dqn_too():
    lake = bm.load("FrozenLake-v1")
    found = bm.compare(lake, [SMALL, bm.QLearning()], seeds=[1], steps=600, workers=1)
    assert found.runs[0].loss == bm.audit(lake, bm.learn(lake, SMALL, steps=600, seed=1)).loss


@pytest.mark.usefixtures("torch")
def test_live_tuples_give_a_table():
    run = bm.learn(gym.make("Blackjack-v1"), SMALL, gamma=1, episodes=3000)
    assert run.episodes == 3000
    assert bm.audit(bm.load("Blackjack-v1", gamma=1), run).loss < 0.1


@pytest.mark.usefixtures("torch")
def test_a_device_that_is_not_there():
    with pytest.raises(bm.BellmapError, match="cannot use the device 'abacus'"):
        bm.learn(room(), bm.DQN(device="abacus"))
