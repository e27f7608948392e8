"""A series of policies gets the values that each has alone, without repeated work."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.policy_values import PolicyEvaluator
from tests.support.guesses import N_ACTIONS, policy_values, tangle
from tests.support.models import random_model_and_policy


@pytest.fixture
def eliminations(monkeypatch):
    """Whether each elimination so far has succeeded."""
    outcomes = []
    eliminate = PolicyEquations.values_if_cheap

    def recorded(equations, rewards):
        values = eliminate(equations, rewards)
        outcomes.append(values is not None)
        return values

    monkeypatch.setattr(PolicyEquations, "values_if_cheap", recorded)
    return outcomes


def test_an_elimination_that_fails_is_not_tried_again(eliminations):
    mdp, moves, rewards = tangle(gamma=0.95)
    evaluator = PolicyEvaluator(mdp, np.zeros(mdp.n_states), max_error=1e-7)
    draw = np.random.default_rng(0)
    for _ in range(4):
        actions = draw.integers(N_ACTIONS, size=mdp.n_states)
        values = evaluator.of(mdp.space.pair_offsets[:-1] + actions)
        assert values == pytest.approx(policy_values(moves, rewards, 0.95, actions), abs=1e-7)
    assert eliminations == [False]


def test_a_change_that_the_policy_never_meets_costs_nothing(eliminations):
    rows = [("a", "stay", "a", 1, 1), ("a", "go", "b", 1, 0)]
    rows += [("b", "stay", "b", 1, 3), ("b", "go", "a", 1, 0)]
    mdp = bm.from_table(rows, start="a", gamma=0.5)
    evaluator = PolicyEvaluator(mdp, np.zeros(2), max_error=1e-7)
    assert evaluator.of(np.array([0, 3]))[0] == pytest.approx(2)
    assert evaluator.of(np.array([0, 2]))[0] == pytest.approx(2)
    assert len(eliminations) == 1
    assert evaluator.of(np.array([1, 2]))[0] == pytest.approx(3)


@pytest.mark.parametrize(
    "objective",
    [{"gamma": 0.9}, {"gamma": 1}, {"average": True}, {"gamma": 0.9, "minimize": True}],
    ids=["discounted", "total", "average", "costs"],
)
def test_the_starts_have_the_values_of_a_whole_evaluation(objective):
    for seed in range(15):
        mdp, _ = random_model_and_policy(seed, gamma=0.5)
        mdp = mdp.replace(negative_costs="earned", **objective)
        space = mdp.space
        is_start = mdp.start > 0
        evaluator = PolicyEvaluator(mdp, np.ones(mdp.n_states), max_error=1e-8)
        draw = np.random.default_rng(seed)
        for _ in range(5):
            offsets = draw.integers(np.maximum(np.diff(space.pair_offsets), 1))
            chosen = np.where(space.terminal, -1, space.pair_offsets[:-1] + offsets)
            policy = {
                mdp.states[state]: mdp.actions[space.pair_action[chosen[state]]]
                for state in np.flatnonzero(~space.terminal)
            }
            expected = bm.evaluate(mdp, policy).worth[is_start]
            assert evaluator.of(chosen)[is_start] == pytest.approx(expected, abs=1e-7)
