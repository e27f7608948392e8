"""Tables, agents and calls as newcomers write them."""

import json
from collections import defaultdict

import numpy as np
import pytest

import bellmap as bm

ROOM = bm.gridworld("S..\n.#.\n..G", step_reward=-1, gamma=0.9)
BEST = bm.solve(ROOM)


def test_a_q_table_may_have_rows_for_walls_or_numbers_for_moves():
    by_cell = np.insert(BEST.Q, 4, 0, axis=0)
    by_number = {
        (state, move): by_cell[3 * state[0] + state[1], move]
        for state in ROOM.states
        for move in range(4)
    }
    assert bm.audit(ROOM, q=by_cell).loss == bm.audit(ROOM, q=by_number).loss == 0
    with pytest.raises(bm.BellmapError, match=r"mdp.states\[observation\]"):
        bm.audit(ROOM, q=dict(enumerate(BEST.Q)))


class Agent:
    def __init__(self):
        self.Q = defaultdict(lambda: dict.fromkeys(ROOM.actions, 0.0))

    def act(self, state):
        return max(self.Q[state], key=self.Q[state].get)

    def learn(self, s, a, s_next, r, done):
        self.Q[s][a] = r + (0 if done else 0.9 * max(self.Q[s_next].values()))


class Gymlike(Agent):
    def learn(self, obs, action, reward, terminated, next_obs):
        super().learn(obs, action, next_obs, reward, terminated)


@pytest.mark.parametrize("agent", [Agent, Gymlike])
def test_an_agents_arguments_are_matched_by_name(agent):
    assert bm.learn(ROOM, agent, steps=2000).start_value == pytest.approx(BEST.start_value)


def test_a_run_starts_from_a_saved_file(folder):
    bm.save(BEST, "best.npz")
    assert bm.audit(ROOM, bm.learn(ROOM, steps=1, start_from="best.npz")).loss == 0


def test_methods_are_compared_without_the_linear_program_on_a_large_model():
    found = bm.compare_methods(bm.lineworld(10_100, goal=5, gamma=0.5))
    assert {each.method for each in found.runs} >= {"auto", "value-iteration"}
    assert "linear-program" not in {each.method for each in found.runs}


def test_the_uniform_policy_is_audited_by_name(run_cli):
    found = json.loads(run_cli("audit forest --policy uniform --json")[1])
    assert found["normalized_loss"] == pytest.approx(1)
