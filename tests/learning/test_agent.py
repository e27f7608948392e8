"""`QLearningAgent` updates and explores as the textbook says."""

import numpy as np
import pytest

import bellmap as bm


def test_an_update_by_hand():
    agent = bm.QLearningAgent(["a", "b"], alpha=0.5, gamma=0.9)
    agent.Q["there"] = [1, 4]
    agent.learn("here", "b", 2, "there", done=False)
    agent.learn("there", "a", 2, "there", done=True)
    assert agent.Q["here"] == pytest.approx([0, 2.8])
    assert agent.Q["there"] == pytest.approx([1.5, 4])
    assert (agent.get_policy("here"), agent.get_state_value("there")) == (1, 4)


def test_rows_start_at_zero_and_can_be_edited_in_place():
    agent = bm.QLearningAgent([-1, 1], epsilon=0)
    agent.Q[3, "x"][1] = 0.5
    assert agent.act((3, "x")) == (1, 1)
    assert agent.Q["other"].tolist() == [0, 0]


def test_it_explores_with_probability_epsilon():
    agent = bm.QLearningAgent("abcd", epsilon=0.4, seed=0)
    agent.Q[0] = [0, 0, 1, 0]
    shares = np.bincount([agent.act(0)[1] for _ in range(5000)]) / 5000
    assert shares == pytest.approx([0.1, 0.1, 0.7, 0.1], abs=0.025)


def test_an_audit_follows_the_agents_own_order_of_actions():
    world = bm.lineworld(4)
    assert bm.audit(world, bm.QLearningAgent([1, -1])).loss == 0
    assert bm.audit(world, bm.QLearningAgent([-1, 1])).never_ends == [0, 1, 2]


def test_an_index_is_not_taken_for_an_action():
    with pytest.raises(bm.BellmapError, match="not its index"):
        bm.QLearningAgent([-1, 1]).learn(0, 0, 0, 0, False)
