"""A plain Python agent is trained and graded like any other learner."""

import random
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.extensions import Tutorial
from tests.support.models import LAKE, WALLED_ROOM, plan


def test_an_agent_learns_in_its_own_labels_and_can_be_varied():
    maze = bm.gridworld("S..\n.#G", gamma=0.9)
    agent = bm.QLearningAgent(["right", "left", "down", "up"], gamma=0.9, epsilon=0.5)
    run = bm.learn(maze, agent, steps=20_000)
    assert pytest.approx(bm.solve(maze).Q, abs=1e-3) == run.Q
    found = bm.compare(maze, agent, seeds=1, steps=50, vary={"alpha": [0.1, 0.5]}, workers=1)
    assert [entry.label for entry in found.entries] == [
        f"QLearningAgent alpha={a}" for a in (0.1, 0.5)
    ]
    live = bm.learn(gym.make("FrozenLake-v1", is_slippery=False), Tutorial, gamma=0.9, steps=20_000)
    assert live.greedy_return.mean == 1


def test_an_agents_faults_are_named():
    with pytest.raises(bm.BellmapError, match=r"has gamma 0.99, but it would be graded at 0.9"):
        bm.learn(LAKE, bm.QLearningAgent(range(4)), gamma=0.9)
    mdp = plan(gamma=0.99)
    with pytest.raises(bm.BellmapError, match="a parameter called actions"):
        bm.learn(mdp, bm.QLearningAgent(mdp.actions), steps=500)


def test_an_agent_with_an_array_gets_positions_and_one_with_a_policy_is_graded_everywhere():
    class Arrayed:
        def __init__(self, n_states, n_actions):
            self.Q = np.zeros((n_states, n_actions))

        def act(self, state):
            return random.randrange(self.Q.shape[1])

        def learn(self, state, action, reward, next_state, done):
            self.Q[state, action] = reward + 0.9 * self.Q[next_state].max()

    class Knowing:
        def act(self, state):
            return best.action(state)

        greedy, learn = act, lambda self, *step: None

    best = bm.solve(maze := bm.gridworld("S..\n.#G", gamma=0.9))
    assert pytest.approx(best.Q) == bm.learn(maze, Arrayed, steps=3000).Q
    assert bm.learn(maze, Knowing, steps=1).policy == best.policy
    Knowing.learn = lambda self, state, action: None
    with pytest.raises(bm.BellmapError, match="learn must take"):
        bm.learn(maze, Knowing, steps=1)


class Agent:
    def __init__(self):
        self.Q = defaultdict(lambda: dict.fromkeys(WALLED_ROOM.actions, 0.0))

    def act(self, state):
        return max(self.Q[state], key=self.Q[state].get)

    def learn(self, s, a, s_next, r, done):
        self.Q[s][a] = r + (0 if done else 0.9 * max(self.Q[s_next].values()))


class Gymlike(Agent):
    def learn(self, obs, action, reward, terminated, next_obs):
        super().learn(obs, action, next_obs, reward, terminated)


@pytest.mark.parametrize("agent", [Agent, Gymlike])
def test_an_agents_arguments_are_matched_by_name(agent):
    assert bm.learn(WALLED_ROOM, agent, steps=2000).start_value == pytest.approx(
        bm.solve(WALLED_ROOM).start_value
    )
