"""Runs with tiles find values that are known in closed form, and policies that really work."""

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from tests.support.continuous import Conveyor, PickTheLarger

STEPS_LEFT = np.arange(10, 0, -1)
CONVEYOR_VALUES = (1 - 0.9**STEPS_LEFT) / (1 - 0.9)
CONVEYOR_POINTS = 1.05 - STEPS_LEFT / 10


def test_the_values_of_a_policy_are_a_geometric_sum():
    run = bm.estimate(Conveyor(), "uniform", gamma=0.9, steps=30_000)
    assert [run.value([x]) for x in CONVEYOR_POINTS] == pytest.approx(CONVEYOR_VALUES, abs=0.15)


def test_optimism_wears_off_and_the_start_is_worth_the_mean_over_real_starts():
    run = bm.learn(Conveyor(), gamma=0.9, steps=30_000)
    assert [run.value([x]) for x in CONVEYOR_POINTS] == pytest.approx(CONVEYOR_VALUES, abs=0.2)
    assert run.start_value == pytest.approx(CONVEYOR_VALUES.mean(), abs=0.4)


def test_the_default_balances_the_pole_in_gymnasium():
    run = bm.learn(gym.make("CartPole-v1"), gamma=0.99, steps=100_000)
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("CartPole-v1"))
    for seed in range(5):
        observation, info = env.reset(seed=seed)
        while "episode" not in info:
            observation, _, _, _, info = env.step(run.action(observation))
    assert np.mean(env.return_queue) >= env.spec.reward_threshold


def test_the_closing_trial_plays_the_policy_of_the_run():
    played = []

    class Recorded(PickTheLarger):
        def step(self, action):
            played.append((self.numbers, action))
            return super().step(action)

    # After so few steps, the policy is ragged, and many tiles have never been met.
    run = bm.learn(Recorded(6), gamma=0.9, steps=50)
    trial = played[-len(run.greedy_returns) :]
    assert [run.action(numbers) for numbers, _ in trial] == [action for _, action in trial]


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_run_goes_on_from_all_that_an_earlier_one_learned(is_saved, tmp_path):
    earlier = bm.learn(PickTheLarger(), gamma=0.9, steps=20)
    bm.save(earlier, tmp_path / "run.npz")
    start_from = tmp_path / "run.npz" if is_saved else earlier
    idle = bm.SarsaLambda(alpha=1e-12)
    later = bm.learn(PickTheLarger(), idle, gamma=0.9, steps=500, seed=1, start_from=start_from)
    assert len(later.weights) > len(earlier.weights)
    for point in np.random.default_rng(0).random((20, 2)):
        assert later.q_values(point) == pytest.approx(earlier.q_values(point))


def test_ctrl_c_keeps_what_was_learned():
    class Interrupted(PickTheLarger):
        steps = 0

        def step(self, action):
            self.steps += 1
            if self.steps == 5000:
                raise KeyboardInterrupt
            return super().step(action)

    run = bm.learn(Interrupted(), gamma=0.9)
    assert (run.interrupted, run.steps, run.greedy_return) == (True, 4999, None)
    assert (run.action([0.8, 0.2]), run.action([0.2, 0.8])) == (0, 1)


def test_a_comparison_grades_tiles_at_the_checkpoints_that_it_was_given():
    compared = bm.compare(
        Conveyor(), bm.SarsaLambda(), gamma=0.9, seeds=1, steps=2000, checkpoints=[0, 500, 2000]
    )
    assert compared.checkpoints.tolist() == [0, 500, 2000]
    assert len(compared.runs[0].curve) == 3
