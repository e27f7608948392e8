"""What cannot be learned as it was asked for is refused."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.models import cheap_or_dear, plan, room


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: bm.learn(room(), horizon=5, episode_limit=4), "hide the later stages"),
        (lambda: bm.learn(room(), horizon=5, average=True), "neither a gamma nor a horizon"),
        (lambda: bm.estimate(room().replace(horizon=5), "uniform"), "use evaluate"),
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


def test_an_episode_limit_that_the_environment_would_override_is_refused():
    options = {"gamma": 0.9, "steps": 100, "episode_limit": 300}
    with pytest.raises(bm.BellmapError, match="max_episode_steps=300"):
        bm.learn(gym.make("Taxi-v4"), **options)
    longer = gym.make("Taxi-v4", max_episode_steps=300)
    assert bm.learn(longer, **options | {"steps": 900}).episode_lengths.max() > 200


def test_negated_costs_are_not_minimised():
    with pytest.raises(bm.BellmapError, match="leave out minimize"):
        bm.learn(bm.to_gymnasium(cheap_or_dear()), gamma=0.5, steps=2000, minimize=True)
