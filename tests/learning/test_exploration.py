"""The defaults see only experience, and still find what is hard to find."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.learners import TABULAR_LEARNERS
from benchmarks import worlds


def repaid(mdp, scale=1, shift=0):
    rows = [
        (
            state,
            action,
            each.next_state,
            each.probability,
            scale * each.reward + shift,
            each.terminated,
        )
        for state in mdp.states
        for action in mdp.actions_in(state)
        for each in mdp.outcomes(state, action)
    ]
    return bm.from_table(rows, start=mdp.states[int(mdp.start.argmax())], gamma=mdp.gamma)


@pytest.mark.parametrize("name", worlds.TUNED_ON)
def test_worlds_that_are_hard_to_explore(name):
    for seed in range(2):
        mdp = worlds.TUNED_ON[name](seed)
        assert bm.audit(mdp, bm.learn(mdp, seed=seed)).is_near


def test_river_swim_live():
    river = bm.load("river-swim")
    run = bm.learn(bm.to_gymnasium(river), gamma=0.99, steps=60_000)
    assert set(run.policy.values()) == {river.actions.index("right")}


@pytest.mark.parametrize("kind", [bm.QLearning, bm.Sarsa, bm.ActorCritic, bm.DynaQ])
def test_the_scale_of_rewards_changes_no_step(kind):
    river = bm.load("river-swim")
    small, large = (
        bm.learn(repaid(river, 2.0**power), kind(), steps=30_000) for power in (-20, 20)
    )
    assert np.array_equal(small.visits, large.visits)
    assert np.array_equal(small.Q * 2.0**40, large.Q)


@pytest.mark.parametrize("gamma", [0.999, 1])
@pytest.mark.parametrize("kind", [bm.QLearning, bm.MonteCarlo, bm.PSRL])
def test_the_same_steps_give_the_same_q_on_a_model_and_live(kind, gamma):
    for name, options in ("CliffWalking-v1", {}), ("FrozenLake-v1", {"is_slippery": False}):
        model, env = bm.load(name, gamma=gamma, **options), gym.make(name, **options)
        sampled, live = (bm.learn(each, kind(), gamma=gamma, steps=6000) for each in (model, env))
        assert np.array_equal(sampled.Q, live.Q)
        assert sampled.settings == live.settings


@pytest.mark.parametrize("gamma", [0.999, 1])
def test_what_no_episode_can_reach_changes_nothing(gamma):
    def learned(*hidden):
        rows = [(0, "a", 1, 1, -1), (0, "b", 2, 1, -5), (1, "a", 2, 0.5, 1), (1, "a", 0, 0.5, 0)]
        mdp = bm.from_table([*rows, *hidden], start=0, terminal=[2], gamma=gamma)
        return bm.learn(mdp, steps=5000)

    plain, prize = learned((3, "a", 2, 1, -1)), learned((3, "a", 3, 0.5, 0), (3, "a", 2, 0.5, 1e6))
    assert np.array_equal(plain.Q, prize.Q)
    assert plain.settings == prize.settings


def test_alpha_or_epsilon_give_the_textbook_algorithm():
    river = bm.load("river-swim")
    for learner in bm.QLearning(alpha=0.1), bm.QLearning(epsilon=0.1):
        run = bm.learn(river, learner, steps=50_000)
        assert (run.settings["exploration"], run.action(0)) == ("epsilon-greedy", "left")


@pytest.mark.parametrize("kind", TABULAR_LEARNERS, ids=lambda kind: kind.name)
def test_settings_are_those_really_used(kind, folder):
    run = bm.learn(bm.load("FrozenLake-v1"), kind(), steps=1000)
    assert None not in run.settings.values()
    assert run.settings["episode_limit"] == 100
    bm.save(run, "run.npz")
    assert bm.open_result("run.npz").settings == run.settings


def test_the_settings_of_a_comparison_are_exported():
    found = bm.compare(bm.load("forest"), seeds=1, steps=100).to_frame()
    assert (found.exploration[0], found.epsilon[0], found.episode_limit[0]) == ("deep", 0.2, 1000)


def test_a_constant_in_every_reward_does_not_make_a_bad_policy_near():
    river, lazy = bm.load("river-swim"), lambda state: "left"
    plain, shifted = (bm.audit(mdp, policy=lazy) for mdp in (river, repaid(river, shift=1000)))
    assert shifted.relative_loss < 0.001
    assert shifted.normalized_loss == pytest.approx(plain.normalized_loss, rel=1e-4)
    assert not shifted.is_near
    assert "what random play loses" in bm.verdict(shifted)
    stuck = bm.QLearning(alpha=0.1, epsilon=0)
    assert (
        bm.compare(repaid(river, shift=1000), stuck, seeds=5, steps=100).summary[0].share_near == 0
    )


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
    assert "clearly ahead of the rest; sarsa earns more while learning" in bm.verdict(found)
    assert careful.regret < 0.7 * bold.regret
    # At gamma 1, regret is what the episodes fell short of the optimum by.
    run = bm.learn(bm.load("CliffWalking-v1", gamma=1), learners[1], episodes=500)
    assert found.runs[20].regret == pytest.approx((-13 - run.episode_returns).sum(), abs=15)
    graded, online, _ = bm.plot(found, path=None).axes
    assert all(np.isfinite(line.get_ydata()[-10:]).all() for line in graded.lines)
    assert -150 < online.get_ylim()[0] < -50


def test_a_runs_picture_shows_what_its_greedy_policy_is_worth():
    lake = bm.load("FrozenLake-v1")
    grade = bm.audit(lake, run := bm.learn(lake, steps=200_000))
    worth = next(ax for ax in bm.plot(run, grade).axes if "really worth" in ax.get_title())
    assert worth.lines[0].get_ydata()[-1] == grade.policy_value


@pytest.mark.parametrize("kind", [bm.Sarsa, bm.NStepSarsa, bm.SarsaLambda, bm.MonteCarlo])
def test_on_policy_defaults_get_across_the_cliff(kind):
    cliff = bm.load("CliffWalking-v1")
    assert bm.audit(cliff, bm.learn(cliff, kind())).success.probability == 1


def test_a_long_lock_beside_a_decoy():
    rows = [(s, 1, s + 1, 1, s == 99) for s in range(100)] + [
        (s, 0, 100, 1, 0.05) for s in range(100)
    ]
    lock = bm.from_table(
        [(*row[:4], float(row[4])) for row in rows], start=0, terminal=[100], gamma=0.99
    )
    assert bm.audit(lock, bm.learn(lock)).loss == 0
