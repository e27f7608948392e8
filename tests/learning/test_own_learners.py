"""A user's update rule or way to explore runs like a built-in one."""

import sys

import numpy as np
import pytest

import bellmap as bm
from bellmap import extend
from tests.support.extensions import Mine, Ucb, next_value
from tests.support.models import LAKE

SCALE = 1.0


@extend.update_rule
def MySarsa(learner, step, paid=1):
    target = SCALE * paid * step.reward + learner.gamma * next_value(learner, step)
    extend.td_update(learner, step.pair, target)


@pytest.mark.parametrize("settings", [{}, {"alpha": 0.2, "epsilon": 0.1}])
@pytest.mark.parametrize(("own", "built_in"), [(Mine, bm.QLearning), (MySarsa, bm.Sarsa)])
def test_a_users_rule_gives_what_the_built_in_one_does(own, built_in, settings):
    ours, theirs = (bm.learn(LAKE, kind(**settings), steps=50_000) for kind in (own, built_in))
    assert ours.Q.any()
    assert np.array_equal(ours.Q, theirs.Q)
    assert ours.learner == own.__name__


def test_a_terminal_state_is_worth_0_as_tutorials_assume():
    @extend.update_rule
    def Careless(learner, step):
        extend.td_update(
            learner, step.pair, step.reward + learner.gamma * extend.max_q(learner, step.next_state)
        )

    for mdp in LAKE, bm.load("gambler", gamma=0.9):
        careless, careful = (
            bm.learn(mdp, kind(), steps=20_000) for kind in (Careless, bm.QLearning)
        )
        assert np.array_equal(careless.Q, careful.Q)
    with pytest.raises(bm.BellmapError, match=r"(?s)endings: .* the target is the reward alone"):
        extend.check_learner(Careless)


def test_settings_and_changed_constants_reach_the_compiled_rule(monkeypatch):
    def value(learner):
        return bm.learn(bm.from_table([(0, 0, 0, 1, 1)], gamma=0.5), learner, steps=2000).value(0)

    assert [value(MySarsa(paid=paid)) for paid in (1, 3, 0.5)] == pytest.approx([2, 6, 1])
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 10.0)
    assert value(MySarsa()) == pytest.approx(20)


def test_a_rule_has_its_own_memory_in_each_run():
    @extend.update_rule(memory=lambda n_states, n_pairs: np.zeros(n_states))
    def Counting(learner, step):
        learner.memory[step.state] += 1
        learner.q[step.pair] = learner.memory[step.state]

    for _ in range(2):
        run = bm.learn(LAKE, Counting(), steps=500)
        assert run.V.tolist() == run.table.space.visits_by_state(run.visits).tolist()


def test_a_users_exploration():
    bandit = bm.from_table([(0, arm, 1, 1, arm, True) for arm in (0, 1)], gamma=0.9)
    for c in 3, 10:
        run = bm.learn(bandit, bm.QLearning(alpha="1/n", exploration=Ucb(c=c)), steps=100_000)
        # The worse arm is played until c / sqrt(n) makes up for its gap of 1 no longer.
        assert run.visits[0] == pytest.approx(c**2, rel=0.15)
        assert run.settings["exploration"] == f"Ucb(c={c}.0)"


def test_mistakes_cannot_corrupt_memory():
    @extend.update_rule
    def Stray(learner, step):
        learner.q[step.pair + 1000] = 1.0

    with pytest.raises(IndexError):
        bm.learn(LAKE, Stray(), steps=10)
    by_action = bm.QLearning(exploration=extend.exploration(lambda learner, state: 2))
    with pytest.raises(bm.BellmapError, match="not the number of an action"):
        bm.learn(LAKE, by_action, steps=1000)
    with pytest.raises(bm.BellmapError, match="cannot have a setting alpha"):
        extend.update_rule(lambda learner, step, alpha=0.1: None)
