"""An estimate that has not found the policy's value says so, or is refused."""

import pytest

import bellmap as bm
from tests.support.learners import AVERAGING_METHODS
from tests.support.models import LATE_REWARD, paying_loop


@pytest.mark.parametrize("method", AVERAGING_METHODS)
def test_a_mean_that_never_sees_past_the_cut_is_refused(method):
    with pytest.raises(bm.BellmapError, match=r"cut at step 10.*a longer episode_limit"):
        bm.estimate(LATE_REWARD, "uniform", method, steps=1000, episode_limit=10)


def test_the_verdict_says_how_much_is_a_first_guess():
    run = bm.estimate(LATE_REWARD, "uniform", steps=100_000, episode_limit=10)
    assert f"settled: {0.99**10:.0%} of the start's value is still a first" in bm.verdict(run)
    # Each step keeps 1 - alpha (1 - gamma) of the first guess.
    brief = bm.estimate(paying_loop(0.9), "uniform", alpha=0.5, steps=20)
    assert f"settled: {0.95**20:.0%} of" in bm.verdict(brief)


def test_endless_loss_is_given_no_value_live():
    env = bm.to_gymnasium(bm.load("corner-grid"))
    run = bm.estimate(env, lambda cell: 0, gamma=1, steps=5000, episode_limit=50)
    assert "not yet the policy's value" in bm.verdict(run)


def test_reweighting_that_sees_only_short_episodes_says_so():
    rows = [(0, action, 0, 0.99, 1, False) for action in "ab"]
    rows += [(0, action, 0, 0.01, 1, True) for action in "ab"]
    run = bm.estimate(bm.from_table(rows, gamma=1), {0: "a"}, "weighted-importance-sampling")
    assert run.start_value < 50  # It is worth 100.
    assert "a shorter episode_limit" in bm.verdict(run)
    short = bm.estimate(
        bm.from_table(rows, gamma=1), {0: "a"}, "weighted-importance-sampling", episode_limit=3
    )
    assert (short.start_value, short.note) == (pytest.approx(100, rel=0.1), None)


def test_importance_sampling_without_a_usable_episode_gives_no_number():
    best = bm.solve(forest := bm.load("forest"))
    with pytest.raises(bm.BellmapError, match="the start has no estimate"):
        bm.estimate(forest, best, "weighted-importance-sampling", steps=50_000)
    short = bm.estimate(forest, best, "weighted-importance-sampling", episode_limit=5)
    assert pytest.approx(best.V, rel=0.1) == short.V


def test_an_ordinary_estimate_of_0_is_returned_and_keeps_the_mean_unbiased():
    rows = [("s", "a", "end", 1, 1), ("s", "b", "end", 1, 5)]
    mdp = bm.from_table(rows, terminal=["end"], gamma=1)
    method = "ordinary-importance-sampling"
    runs = [bm.estimate(mdp, {"s": "a"}, method, episodes=1, seed=seed) for seed in range(40)]
    # The behaviour plays a half of the time, for a ratio of 2. So the mean of these is 1.
    assert {run.value("s") for run in runs} == {0, 2}
    for run in runs:
        assert run.table.visited.all()
        assert ("0 only because the behavior never" in bm.verdict(run)) == (run.value("s") == 0)

    seed = next(run.seed for run in runs if run.value("s") == 0)
    with pytest.raises(bm.BellmapError, match="the start has no estimate"):
        bm.estimate(mdp, {"s": "a"}, "weighted-importance-sampling", episodes=1, seed=seed)
