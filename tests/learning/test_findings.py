"""Findings from Sutton and Barto's examples and figures, and from papers, over many seeds."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm


def runs(mdp, learner, episodes, seeds=30):
    return [bm.learn(mdp, learner, episodes=episodes, seed=seed) for seed in range(seeds)]


def test_on_the_cliff_sarsa_earns_more_but_q_learning_finds_the_best_path():
    cliff = bm.load("CliffWalking-v1", gamma=1)
    careful, bold = (
        runs(cliff, kind(alpha=0.5, epsilon=0.1), 500) for kind in (bm.Sarsa, bm.QLearning)
    )
    online = [np.mean([run.episode_returns[100:] for run in each]) for each in (careful, bold)]
    assert online[0] > online[1] + 15
    assert {bm.evaluate(cliff, run).start_value for run in bold} == {-13}


def test_double_q_removes_the_maximisation_bias():
    gambles = [("B", bet, "end", 0.5, pay, True) for bet in range(10) for pay in (0.9, -1.1)]
    rows = [("A", "left", "B", 1, 0, False), ("A", "right", "end", 1, 0, True), *gambles]
    mdp = bm.from_table(rows, start="A", gamma=1)
    single, double = (
        np.mean(
            [run.episode_lengths == 2 for run in runs(mdp, kind(alpha=0.1, epsilon=0.1), 100, 100)]
        )
        for kind in (bm.QLearning, bm.DoubleQ)
    )
    assert double < 0.3 < 0.5 < single


def test_planning_speeds_up_the_dyna_maze():
    maze = bm.load("dyna-maze")
    none, few, many = (
        np.mean(
            [
                run.episode_lengths[2:]
                for run in runs(maze, bm.DynaQ(alpha=0.1, epsilon=0.1, planning_steps=n), 10)
            ]
        )
        for n in (0, 5, 50)
    )
    assert many < few < none / 4
    assert many < 22


class ChangingMaze(gym.Env):
    """Examples 8.2 and 8.3: the gaps in a wall across the maze change at step `when`."""

    observation_space, action_space = gym.spaces.Discrete(54), gym.spaces.Discrete(4)

    def __init__(self, before, after, when):
        self.gaps, self.when, self.time, self.arrivals = (before, after), when, 0, []

    def reset(self, seed=None, options=None):
        self.cell = 5, 3
        return 48, {}

    def step(self, action):
        self.time += 1
        row, column = np.add(self.cell, [(-1, 0), (1, 0), (0, -1), (0, 1)][action]).tolist()
        is_open = row != 3 or column in self.gaps[self.time > self.when]
        self.cell = (row, column) if 0 <= row < 6 and 0 <= column < 9 and is_open else self.cell
        arrived = self.cell == (0, 8)
        self.arrivals += [self.time] * arrived
        return 9 * self.cell[0] + self.cell[1], float(arrived), arrived, False, {}


def late_arrivals(maze, steps, **settings):
    """Return how often the goal is reached in the last third, on average."""
    learner, counts = bm.DynaQ(alpha=1, epsilon=0.1, planning_steps=50, **settings), []
    for seed in range(12):
        bm.learn(env := ChangingMaze(*maze), learner, gamma=0.95, steps=steps, seed=seed)
        counts.append(sum(time > 2 * steps / 3 for time in env.arrivals))
    return np.mean(counts)


def test_in_the_blocking_maze_only_a_model_of_last_outcomes_recovers():
    counting, last, plus = (
        late_arrivals(([8], [0], 1000), 3000, **settings)
        for settings in ({}, {"model": "last"}, {"kappa": 1e-3})
    )
    assert plus > 30
    assert plus > last > counting


def test_only_dyna_q_plus_finds_the_shortcut():
    plain, plus = (
        late_arrivals(([0], [0, 8], 3000), 6000, model="last", kappa=k) for k in (0, 1e-3)
    )
    # The long way takes 16 steps.
    assert plain < 2000 / 16 < plus


def test_differential_q_learns_the_access_control_task():
    """Example 10.2, with 10 servers: the best gain is about 2.7, and priority 1 is turned away."""
    from scipy.stats import binom

    def outcomes(state, accept):
        free, priority = state
        free -= (served := accept and free > 0)
        return [
            (binom.pmf(freed, 10 - free, 0.06) / 4, (free + freed, following), priority * served)
            for freed in range(11 - free)
            for following in (1, 2, 4, 8)
        ]

    queue = bm.from_function((10, 1), [0, 1], outcomes, average=True)
    run, best = bm.learn(queue), bm.solve(queue)
    assert run.learner == "differential-q"
    assert run.start_value == pytest.approx(best.start_value, rel=0.03)
    assert bm.audit(queue, run).relative_loss < 0.01
    assert (run.action((2, 1)), run.action((2, 8))) == (0, 1)
    assert "gain" in bm.check_learner(bm.DifferentialQ)


def test_a_step_size_of_one_over_n_keeps_the_sample_average():
    arm = bm.from_table([(0, "pull", 1, 0.3, 10, True), (0, "pull", 1, 0.7, -1, True)], gamma=1)
    run = bm.learn(arm, bm.QLearning(alpha="1/n"), episodes=500)
    assert run.value(0) == pytest.approx(run.episode_returns.mean())
    assert run.settings["alpha"] == "1/n"


def test_on_the_random_walk_a_middling_n_is_best():
    """Figure 7.2: 19 states and 10 episodes, each n at its best step size."""
    ends = {0: -1, 20: 1}
    rows = [(s, 0, t, 0.5, ends.get(t, 0), t in ends) for s in range(1, 20) for t in (s - 1, s + 1)]
    walk = bm.from_table(rows, start=10, gamma=1)
    truth = bm.evaluate(walk, "uniform").V

    def error(n, alpha):
        found = (
            bm.estimate(walk, "uniform", "n-step", n=n, alpha=alpha, episodes=10, seed=seed)
            for seed in range(30)
        )
        return np.mean([np.sqrt(np.mean((run.V - truth) ** 2)) for run in found])

    assert error(4, 0.3) < min(error(1, 0.8), error(256, 0.05))


def test_importance_sampling_on_the_loop_of_example_5_5():
    rows = [
        (0, "left", 0, 0.9, 0, False),
        (0, "left", 1, 0.1, 1, True),
        (0, "right", 1, 1, 0, True),
    ]
    loop = bm.from_table(rows, start=0, gamma=1)

    def estimates(kind, source=loop, policy=lambda state: "left", **options):
        method = f"{kind}-importance-sampling"
        return [
            bm.estimate(source, policy, method, episodes=1000, seed=seed, **options).value(0)
            for seed in range(8)
        ]

    # One useful episode makes the weighted estimate exact. The other's variance is infinite.
    assert estimates("weighted") == pytest.approx([1] * 8)
    assert estimates("weighted", bm.to_gymnasium(loop), lambda _: 0, gamma=1) == pytest.approx(
        [1] * 8
    )
    assert np.ptp(estimates("ordinary")) > 0.2


@pytest.mark.parametrize("kind", ["ordinary", "weighted"])
def test_importance_sampling_values_blackjack_from_random_play(kind):
    game = bm.load("Blackjack-v1", gamma=1)

    def policy(hand):
        return int(hand[0] < 20)

    run = bm.estimate(game, policy, f"{kind}-importance-sampling", episodes=2_000_000)
    assert run.start_value == pytest.approx(bm.evaluate(game, policy).start_value, abs=0.01)
    with pytest.raises(bm.BellmapError, match="never plays"):
        bm.estimate(game, policy, f"{kind}-importance-sampling", behavior=lambda hand: 0)


@pytest.mark.parametrize("objective", [{}, {"average": True}], ids=["discounted", "average"])
def test_posterior_sampling_has_little_regret_on_river_swim(objective):
    river = bm.load("river-swim", **objective)
    found = bm.compare(river, bm.PSRL(), seeds=30, steps=10_000, episode_limit=10_000)
    assert found.summary[0].regret < 150
    # Regret is what was not earned, up to noise and the swim upstream.
    shortfall = 10_000 * bm.solve(river.replace(average=True)).start_value
    shortfall -= np.mean([run.online_return for run in found.runs])
    assert found.summary[0].regret == pytest.approx(shortfall, abs=50)


def test_importance_sampling_without_a_usable_episode_gives_no_number():
    best = bm.solve(forest := bm.load("forest"))
    with pytest.raises(bm.BellmapError, match="the start has no estimate"):
        bm.estimate(forest, best, "weighted-importance-sampling", steps=50_000)
    short = bm.estimate(forest, best, "weighted-importance-sampling", episode_limit=5)
    assert pytest.approx(best.V, rel=0.1) == short.V
