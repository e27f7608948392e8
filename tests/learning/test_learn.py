"""`learn` spends its budget exactly, and gives a policy for every state."""

import pytest

import bellmap as bm
from tests.support.models import plan, room


def test_budgets_are_exact_and_schedules_follow_their_formulas():
    assert bm.learn(room(), steps=1234).visits.sum() == 1234
    run = bm.learn(room(), bm.QLearning(epsilon=bm.Linear(1, 0.2, episodes=4)), episodes=6)
    assert run.epsilons == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0.2])
    assert run.episode_lengths.sum() == run.steps
    run = bm.learn(room(), bm.QLearning(epsilon="linear(1, 0)"), episodes=4)
    assert run.epsilons == pytest.approx([1, 0.75, 0.5, 0.25])


def test_unvisited_states_still_have_a_legal_action():
    mdp = plan().replace(start="new")
    run = bm.learn(mdp, steps=1)
    assert run.table.visited.tolist() == [True, False, False, False]
    assert all(run.action(state) in mdp.actions_in(state) for state in mdp.states)


def test_ten_steps_cannot_solve_a_maze():
    maze = bm.load("dyna-maze", gamma=1)
    assert [bm.audit(maze, bm.learn(maze, steps=10, seed=seed)).loss for seed in range(10)] == [
        1
    ] * 10
