"""The defaults see only experience, and still find what is hard to find."""

import numpy as np
import pytest

import bellmap as bm
from benchmarks import worlds
from tests.support.learners import every_learner
from tests.support.models import LAKE, with_rescaled_rewards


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
        bm.learn(with_rescaled_rewards(river, 2.0**power), kind(), steps=30_000)
        for power in (-20, 20)
    )
    assert np.array_equal(small.visits, large.visits)
    assert np.array_equal(small.Q * 2.0**40, large.Q)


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


@pytest.mark.parametrize("kind", [bm.Sarsa, bm.NStepSarsa, bm.SarsaLambda, bm.MonteCarlo])
@pytest.mark.parametrize("name", ["Cliff", "Secretary", "Insurance", "Bus engine"])
def test_on_policy_defaults_do_not_pay_for_their_exploration(name, kind):
    mdp = worlds.BEYOND_GRIDS[name]()
    assert bm.audit(mdp, bm.learn(mdp, kind())).relative_loss < 0.1


@pytest.mark.parametrize("kind", [bm.QLearning, bm.DynaQ])
def test_dozens_of_noisy_actions(kind):
    gambler = bm.load("gambler")
    assert bm.audit(gambler, bm.learn(gambler, kind())).relative_loss < 0.05


@pytest.mark.parametrize("kind", [bm.QLearning, bm.Sarsa])
def test_an_overestimate_fades_where_a_timid_action_makes_episodes_long(kind):
    nearly_fair = worlds.gambler(0.47, 100)
    assert bm.audit(nearly_fair, bm.learn(nearly_fair, kind())).relative_loss < 0.1


@pytest.mark.parametrize("kind", [bm.Sarsa, bm.SarsaLambda, bm.MonteCarlo])
def test_deep_exploration_leaves_the_values_of_epsilon_greedy_play(kind):
    rows = [(0, "go", 1, 1, 0), (1, "good", 2, 1, 1), (1, "bad", 2, 1, -1)]
    mdp = bm.from_table(rows, start=0, terminal=[2], gamma=0.5)
    run = bm.learn(mdp, kind(epsilon=0.2, exploration="deep"), steps=400_000)
    assert run.value(0) == pytest.approx(0.5 * (0.9 - 0.1), abs=0.02)


def test_a_long_lock_beside_a_decoy():
    rows = [(s, 1, s + 1, 1, s == 99) for s in range(100)] + [
        (s, 0, 100, 1, 0.05) for s in range(100)
    ]
    lock = bm.from_table(
        [(*row[:4], float(row[4])) for row in rows], start=0, terminal=[100], gamma=0.99
    )
    assert bm.audit(lock, bm.learn(lock)).loss == 0


@every_learner
def test_defaults_reach_the_optimum_of_frozen_lake(kind):
    grades = [bm.audit(LAKE, bm.learn(LAKE, kind(), seed=seed)) for seed in range(3)]
    assert np.median([grade.relative_loss for grade in grades]) < 0.05


def test_a_rare_jackpot_does_not_inflate_the_first_guess():
    rows = [(0, "a", 0, 1, 1), (0, "b", 0, 1 - 1e-9, -2), (0, "b", 0, 1e-9, 1e6)]
    assert bm.learn(bm.from_table(rows, gamma=0.999)).value(0) == pytest.approx(1000, rel=0.01)
