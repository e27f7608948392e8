"""What every learner must do, and identities between them."""

import _thread
import threading

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.engine import trainer
from bellmap.learning.learners import TABULAR_LEARNERS
from tests.support.models import plan, room

LAKE = bm.load("FrozenLake-v1")
FIXED = {"alpha": 0.3, "epsilon": 0.2}
every_learner = pytest.mark.parametrize("kind", TABULAR_LEARNERS, ids=lambda kind: kind.name)


@every_learner
def test_defaults_reach_the_optimum_of_frozen_lake(kind):
    grades = [bm.audit(LAKE, bm.learn(LAKE, kind(), seed=seed)) for seed in range(3)]
    assert np.median([grade.relative_loss for grade in grades]) < 0.05


@every_learner
def test_costs_and_own_actions_in_a_task_that_never_ends(kind):
    mdp = bm.from_table(
        [("a", "wait", "a", 1, 3), ("a", "move", "b", 1, 4), ("b", "stay", "b", 1, 1)],
        gamma=0.8,
        minimize=True,
    )
    run = bm.learn(mdp, kind(), steps=200_000, episode_limit=30)
    assert run.policy == {"a": "move", "b": "stay"}
    assert pytest.approx([8, 5], rel=0.03) == run.V
    assert run.episode_returns.min() == 30


@every_learner
def test_the_checks_that_users_run_on_their_own(kind):
    assert "step limits" in bm.check_learner(kind)


@every_learner
def test_running_out_of_steps_is_not_an_ending(kind):
    loop = bm.from_table([(0, 0, 0, 1, 1)], gamma=0.9).replace(step_limit=2)
    learner = kind() if kind is bm.PSRL else kind(alpha=0.5)
    assert pytest.approx([10]) == bm.learn(loop, learner, steps=2000).V


@every_learner
def test_one_seed_gives_one_result(kind):
    first, again, other = (bm.learn(LAKE, kind(), steps=20_000, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.Q, again.Q)
    assert not np.array_equal(first.Q, other.Q)


@pytest.mark.parametrize("kind", [bm.QLearning, bm.SarsaLambda, bm.DynaQ])
def test_the_live_and_the_compiled_loop_agree(kind):
    # The cliff has no chance in it, so both loops see the same steps.
    learner = kind(**FIXED)
    live = bm.learn(gym.make("CliffWalking-v1"), learner, gamma=0.99, steps=5000, episode_limit=90)
    sampled = bm.learn(bm.load("CliffWalking-v1"), learner, steps=5000, episode_limit=90)
    assert np.array_equal(live.Q, sampled.Q)
    assert np.array_equal(live.episode_returns, sampled.episode_returns)


@pytest.mark.parametrize(
    ("special", "plain"),
    [
        (bm.NStepSarsa(n=1, **FIXED), bm.Sarsa(**FIXED)),
        (bm.SarsaLambda(lam=0, **FIXED), bm.Sarsa(**FIXED)),
        (bm.DynaQ(planning_steps=0, **FIXED), bm.QLearning(**FIXED)),
        (bm.ExpectedSarsa(alpha=0.3, epsilon=0), bm.QLearning(alpha=0.3, epsilon=0)),
    ],
    ids=lambda learner: learner.name,
)
def test_identities(special, plain):
    runs = [bm.learn(LAKE, learner, steps=30_000, seed=5) for learner in (special, plain)]
    assert runs[0].Q.any()
    assert np.array_equal(runs[0].Q, runs[1].Q)


@pytest.mark.parametrize("kind", [bm.QLearning, bm.ExpectedSarsa])
@pytest.mark.parametrize("exploration", ["softmax", "count-bonus"])
def test_other_ways_to_explore_work_untuned(kind, exploration):
    assert bm.audit(LAKE, bm.learn(LAKE, kind(exploration=exploration))).relative_loss < 0.05


def test_at_gamma_one_the_policy_arrives_and_earns_its_values():
    lake = bm.load("FrozenLake-v1", gamma=1)
    run = bm.learn(lake)
    assert bm.audit(lake, run).relative_loss < 0.01
    assert run.start_value == pytest.approx(14 / 17, abs=0.02)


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


def test_a_long_history_is_merged_without_losing_its_mean(monkeypatch):
    whole = bm.learn(LAKE, episodes=1000)
    monkeypatch.setattr(trainer, "HISTORY_ENTRIES", 128)
    merged = bm.learn(LAKE, episodes=1000)
    assert merged.episodes_per_entry == 8
    assert merged.episode_returns == pytest.approx(
        whole.episode_returns.reshape(-1, 8).mean(axis=1)
    )


@pytest.mark.parametrize("source", [LAKE, gym.make("FrozenLake-v1")], ids=["model", "live"])
def test_ctrl_c_keeps_what_was_learned(source):
    bm.learn(source, steps=10, gamma=0.99)
    threading.Timer(0.5, _thread.interrupt_main).start()
    run = bm.learn(source, steps=10**14, gamma=0.99)
    assert run.interrupted
    assert run.visits.sum() == run.steps > 0


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: bm.learn(room().replace(horizon=5)), "horizon"),
        (lambda: bm.learn(room().replace(average=True)), "tasks that never do"),
        (lambda: bm.learn(bm.load("forest", average=True), bm.Sarsa()), "use differential-q"),
        (lambda: bm.learn(room(), bm.DifferentialQ()), "use q-learning"),
        (lambda: bm.learn(room(), state=str), "is for an environment"),
        (lambda: bm.PSRL(alpha=0.1), "no effect on psrl"),
        (lambda: bm.QLearning(epsilon=0.1, temperature=1, bonus=1), "temperature has no effect"),
        (lambda: bm.DynaQ(model="counts", kappa=0.1), "needs the model last"),
        (lambda: bm.estimate(room(), "uniform", n=3), "n has no effect on td0"),
        (lambda: bm.learn(plan(gamma=1)), "ever ends"),
        (lambda: bm.learn(bm.gridworld("SG", gamma=1, step_reward=1)), "unbounded"),
        (lambda: bm.learn(room(), steps=5, episodes=5), "not both"),
        (lambda: bm.learn(room(), steps=0), "steps"),
        (lambda: bm.learn(room(), seed=-1), "seed"),
        (lambda: bm.learn(room(), "sarsa"), "such as QLearning"),
        (lambda: bm.learn("FrozenLake-v1"), "makes a model"),
        (lambda: bm.QLearning(epsilon=lambda episode: 0.1), "not a function"),
        (lambda: bm.QLearning(epsilon=bm.Linear(2, 0)), "outside"),
        (lambda: bm.QLearning(epsilon=0.1, temperature=1), "no effect"),
        (lambda: bm.Exponential(0.01, 1, 0.001), "would not decay"),
        (lambda: bm.SarsaLambda(lam=2), "lam"),
    ],
)
def test_bad_requests_are_refused(attempt, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        attempt()


@pytest.mark.parametrize("method", ["td0", "n-step", "monte-carlo"])
def test_estimates_of_a_given_policy(method):
    grid = bm.load("corner-grid")
    assert bm.estimate(grid, "uniform", method).V[:4] == pytest.approx([0, -14, -20, -22], rel=0.02)
    best = bm.solve(LAKE)
    live = bm.estimate(gym.make("FrozenLake-v1"), best, method, gamma=0.99, steps=100_000)
    assert live.value(0) == pytest.approx(0.542026, abs=0.05)


@pytest.mark.parametrize("method", ["td0", "monte-carlo"])
@pytest.mark.parametrize("gamma", [0.999, 0.9999])
def test_estimates_near_gamma_one(method, gamma):
    loop = bm.from_table([(0, "a", 0, 1, 1)], gamma=gamma)
    assert bm.estimate(loop, "uniform", method).value(0) == pytest.approx(1 / (1 - gamma), rel=0.01)


def test_a_rare_jackpot_does_not_inflate_the_first_guess():
    rows = [(0, "a", 0, 1, 1), (0, "b", 0, 1 - 1e-9, -2), (0, "b", 0, 1e-9, 1e6)]
    assert bm.learn(bm.from_table(rows, gamma=0.999)).value(0) == pytest.approx(1000, rel=0.01)
