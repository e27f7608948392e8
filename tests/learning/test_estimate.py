"""An estimate does not depend on where episodes are cut, or else says that it has not settled."""

import pytest

import bellmap as bm

MEANS = ["monte-carlo", "weighted-importance-sampling", "ordinary-importance-sampling"]
METHODS = ["td0", "n-step", *MEANS]
# The only reward is paid on the twentieth step.
CORRIDOR = bm.from_table(
    [(cell, "go", cell + 1, 1, int(cell == 19), cell == 19) for cell in range(20)],
    start=0,
    gamma=0.99,
).replace(step_limit=10)


def loop(gamma):
    return bm.from_table([("s", "go", "s", 1, 1)], gamma=gamma)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gamma", [0.99, 0.999])
def test_cut_episodes_leave_no_bias(method, gamma):
    for run in (
        bm.estimate(loop(gamma).replace(step_limit=10), "uniform", method, steps=400_000),
        bm.estimate(loop(gamma), "uniform", method, steps=400_000, episode_limit=10),
    ):
        assert run.start_value == pytest.approx(1 / (1 - gamma), rel=0.002)
        assert run.note is None


def test_a_live_step_limit_leaves_no_bias():
    env = bm.to_gymnasium(loop(0.99).replace(step_limit=10))
    run = bm.estimate(env, "uniform", "monte-carlo", gamma=0.99, steps=10_000)
    assert run.start_value == pytest.approx(100, rel=0.002)


def test_noise_is_averaged_where_every_return_is_cut():
    rows = [(cell, "go", cell + 1, 0.5, pay, cell == 5) for cell in range(6) for pay in (0, 2)]
    line = bm.from_table(rows, gamma=1)
    run = bm.estimate(line, "uniform", "monte-carlo", episode_limit=2)
    assert [run.value(cell) for cell in range(6)] == pytest.approx([6, 5, 4, 3, 2, 1], abs=0.25)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_is_played_past_its_step_limit(method):
    run = bm.estimate(CORRIDOR, "uniform", method, steps=20_000)
    assert run.start_value == pytest.approx(0.99**19)


def test_long_undiscounted_episodes_are_played_to_their_end():
    taxi = bm.load("Taxi-v4", gamma=1)
    run = bm.estimate(taxi, "uniform", "monte-carlo")
    assert run.start_value == pytest.approx(bm.evaluate(taxi, "uniform").start_value, rel=0.08)


def test_uncut_returns_are_plainly_averaged():
    coin = bm.from_table([(0, "go", 0, 0.5, 1, False), (0, "go", 0, 0.5, 3, True)], gamma=1)
    run = bm.estimate(coin, "uniform", "monte-carlo", episodes=50)
    assert run.start_value == pytest.approx(run.episode_returns.mean())


@pytest.mark.parametrize("method", MEANS)
def test_a_mean_that_never_sees_past_the_cut_is_refused(method):
    with pytest.raises(bm.BellmapError, match=r"cut at step 10.*a longer episode_limit"):
        bm.estimate(CORRIDOR, "uniform", method, steps=1000, episode_limit=10)


def test_the_verdict_says_how_much_is_a_first_guess():
    run = bm.estimate(CORRIDOR, "uniform", steps=100_000, episode_limit=10)
    assert f"settled: {0.99**10:.0%} of the start's value is still a first" in bm.verdict(run)
    # Each step keeps 1 - alpha (1 - gamma) of the first guess.
    brief = bm.estimate(loop(0.9), "uniform", alpha=0.5, steps=20)
    assert f"settled: {0.95**20:.0%} of" in bm.verdict(brief)


@pytest.mark.parametrize("method", METHODS)
def test_endless_loss_is_given_no_value(method):
    grid = bm.load("corner-grid")
    with pytest.raises(bm.BellmapError, match=r"never ends from state.*gamma below 1"):
        bm.estimate(grid, lambda cell: "up", method)
    run = bm.estimate(grid, lambda cell: "up", method, gamma=0.5, episode_limit=2, steps=400_000)
    assert run.value((0, 1)) == pytest.approx(-2, rel=0.25)


def test_endless_loss_is_given_no_value_live():
    env = bm.to_gymnasium(bm.load("corner-grid"))
    run = bm.estimate(env, lambda cell: 0, gamma=1, steps=5000, episode_limit=50)
    assert "not yet the policy's value" in bm.verdict(run)


@pytest.mark.parametrize("method", ["td0", "monte-carlo"])
def test_waiting_for_ever_at_no_cost_is_worth_nothing(method):
    rows = [(0, "go", 1, 0.5, 1, False), (0, "go", 2, 0.5, 3, True), (1, "go", 1, 1, 0, False)]
    mdp = bm.from_table(rows, start=0, gamma=1)
    run = bm.estimate(mdp, "uniform", method, initial_value=7, steps=100_000)
    assert (run.value(0), run.value(1)) == pytest.approx((2, 0), abs=0.05)
    assert run.note is None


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


def test_a_learner_is_not_an_option():
    with pytest.raises(bm.BellmapError, match="estimate has no option learner"):
        bm.estimate(CORRIDOR, "uniform", learner=bm.Sarsa())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("initial_value", ["high", float("nan")])
def test_the_first_guess_must_be_a_finite_number(method, initial_value):
    with pytest.raises(bm.BellmapError, match="initial_value must be a finite number"):
        bm.estimate(CORRIDOR, "uniform", method, initial_value=initial_value)
