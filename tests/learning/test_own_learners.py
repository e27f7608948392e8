"""Users' update rules, exploration schemes and plain Python agents."""

import functools
import json
import math
import random
import sys
from collections import defaultdict
from types import ModuleType

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap import extend
from tests.support.models import plan

LAKE = bm.load("FrozenLake-v1")
SCALE = 1.0


@extend.update_rule
def Mine(learner, step):
    future = 0.0 if step.terminated else extend.max_q(learner, step.next_state)
    extend.td_update(learner, step.pair, step.reward + learner.gamma * future)


def next_value(learner, step):
    return 0.0 if step.terminated else learner.q[step.next_pair]


@extend.update_rule
def MySarsa(learner, step, paid=1):
    target = SCALE * paid * step.reward + learner.gamma * next_value(learner, step)
    extend.td_update(learner, step.pair, target)


@extend.exploration
def Ucb(learner, state, c=1.0):
    best, found = -math.inf, 0
    for pair in extend.pairs_of(learner, state):
        score = learner.q[pair] + c / math.sqrt(learner.visits[pair] + 1e-9)
        if score > best:
            best, found = score, pair
    return found


class Tutorial:
    def __init__(self, n_actions, gamma, rate=0.1):
        self.n_actions, self.gamma, self.rate = n_actions, gamma, rate
        self.Q = defaultdict(float)

    def act(self, state):
        scores = [(self.Q[state, a], random.random(), a) for a in range(self.n_actions)]
        return random.randrange(self.n_actions) if random.random() < 0.3 else max(scores)[2]

    def learn(self, state, action, reward, next_state, done):
        future = 0 if done else max(self.Q[next_state, a] for a in range(self.n_actions))
        self.Q[state, action] += self.rate * (reward + self.gamma * future - self.Q[state, action])


@pytest.mark.parametrize("settings", [{}, {"alpha": 0.2, "epsilon": 0.1}])
@pytest.mark.parametrize(("own", "built_in"), [(Mine, bm.QLearning), (MySarsa, bm.Sarsa)])
def test_a_users_rule_gives_what_the_built_in_one_does(own, built_in, settings):
    ours, theirs = (bm.learn(LAKE, kind(**settings), steps=50_000) for kind in (own, built_in))
    assert ours.Q.any()
    assert np.array_equal(ours.Q, theirs.Q)
    assert ours.learner == own.__name__


def test_a_helper_in_a_submodule_may_read_the_next_pair():
    package = ModuleType("package")
    package.targets = ModuleType("package.targets")
    package.targets.on_policy = next_value

    @extend.update_rule
    def Nested(learner, step):
        future = package.targets.on_policy(learner, step)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

    nested, built_in = (bm.learn(LAKE, kind(), steps=50_000) for kind in (Nested, bm.Sarsa))
    assert np.array_equal(nested.Q, built_in.Q)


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
    with pytest.raises(bm.BellmapError, match=r"endings: .* nothing follows"):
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


def failing_rules():
    def misspelled(learner, step):
        learner.q[step.pair] = step.rewrd

    def guessed(learner, step):
        learner.q[step.pair] = learner.alpha

    return [(misspelled, r"test_own_learners.py, line \d+.*rewrd"), (guessed, "alpha.*step_size")]


@pytest.mark.parametrize(("function", "cause"), failing_rules())
def test_a_rule_that_cannot_compile_says_why(function, cause):
    with pytest.raises(bm.BellmapError, match=f"cannot compile {function.__name__}.*{cause}"):
        bm.learn(LAKE, extend.update_rule(function)(), steps=10)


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


def test_the_checks_pass_sound_learners_and_catch_a_confused_step_limit():
    @extend.update_rule
    def Confused(learner, step):
        future = 0.0 if step.last else extend.max_q(learner, step.next_state)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

    assert bm.check_learner(Mine(alpha=0.01)) == bm.check_learner(Tutorial, steps=5000)
    with pytest.raises(bm.BellmapError, match="step limits: a state worth 10"):
        bm.check_learner(Confused)


def test_everything_can_be_compared_in_this_process_and_in_others():
    agent = bm.QLearningAgent(range(4), epsilon=0.3)
    learners = [Mine(), bm.Sarsa(exploration=Ucb), agent, functools.partial(Tutorial, rate=0.2)]
    before = random.getstate()
    here, apart = (bm.compare(LAKE, learners, seeds=2, steps=4000, workers=n) for n in (1, 2))
    assert [run.curve for run in here.runs] == [run.curve for run in apart.runs]
    assert not here.failures
    assert len({run.regret for run in here.runs}) == 8
    assert (agent.Q, random.getstate()) == ({}, before)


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


MODULE = """
from bellmap import extend

@extend.update_rule
def Half(learner, step, share=0.5):
    extend.td_update(learner, step.pair, share * step.reward)

@extend.exploration
def First(learner, state):
    return extend.pairs_of(learner, state).start
"""


@pytest.mark.parametrize("module", ["own_rules", "own_rules.py"])
def test_the_command_line_finds_a_module_in_the_current_folder(
    folder, run_cli, monkeypatch, module
):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.delitem(sys.modules, "own_rules", raising=False)
    (folder / "own_rules.py").write_text(MODULE)
    (folder / "loop.csv").write_text(
        "state,action,next_state,probability,reward\na,x,a,1,8\na,y,a,1,100"
    )
    line = f"loop.csv --gamma 0.5 --steps 99 --learner {module}:Half --exploration {module}:First"
    assert json.loads(run_cli(f"learn {line} --set share=0.25 --json")[1])["values"] == {"a": 2}
    assert run_cli(f"compare {line} --seeds 2 --vary share=1,2")[0] == 0
    status, _, error = run_cli(f"learn forest --learner {module}:Hlaf")
    assert (status, "did you mean Half" in error) == (2, True)


def test_a_rule_may_use_numpy_and_its_draws_are_seeded():
    @extend.update_rule
    def Noisy(learner, step):
        pairs = extend.pairs_of(learner, step.next_state)
        future = 0.0 if step.terminated else np.max(learner.q[pairs.start : pairs.stop] + 0)
        noise = random.random() - np.random.random()  # noqa: NPY002
        extend.td_update(learner, step.pair, step.reward + noise + learner.gamma * future)

    first, again = (bm.learn(LAKE, Noisy, steps=500) for _ in range(2))
    assert np.array_equal(first.Q, again.Q)


def test_the_settings_of_a_scheme_and_of_an_agents_class_can_be_varied():
    def labels(learner, **vary):
        found = bm.compare(LAKE, learner, seeds=1, steps=50, vary=vary, workers=1)
        return [entry.used[name] for entry in found.entries for name in vary]

    assert labels(bm.QLearning(exploration=Ucb), c=[0.5, 2]) == [0.5, 2]
    assert labels(Tutorial, rate=[0.1, 0.3]) == [0.1, 0.3]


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
