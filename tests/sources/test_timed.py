"""A model whose steps take time has the values that the textbook's equations give."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.timed import MAINTENANCE_GAIN, RandomTimes, every_policy, maintenance

MIXED = np.array([[0.3, 0.7], [1, 0], [0.5, 0.5], [0.9, 0.1]])
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[False, True], ids=["durations", "rates"])
def in_continuous_time(request):
    return request.param


def test_the_published_gain_of_maintenance():
    best = bm.solve(maintenance(average=True))
    assert best.start_value == pytest.approx(MAINTENANCE_GAIN, abs=1e-9)
    assert best.policy == {1: "run", 2: "run", 3: "run", 4: "repair", 5: "repair"}
    assert str(best.objective) == "minimise average cost per unit of time"


@pytest.mark.parametrize("spread", [10, 1e6])
@pytest.mark.parametrize("seed", range(8))
def test_the_optimum_is_the_best_of_all_policies(seed, spread, in_continuous_time):
    world = RandomTimes(seed, in_continuous_time=in_continuous_time, spread=spread)
    by_gain = bm.solve(world.model(average=True))
    assert by_gain.converged
    assert by_gain.start_value == pytest.approx(max(map(world.gain, every_policy())), abs=1e-6)

    discounted = bm.solve(world.model(gamma=0.9))
    values = np.max([world.values(policy, 0.9) for policy in every_policy()], axis=0)
    assert discounted.converged
    assert discounted.V.tolist() == pytest.approx(values, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_policy_chooses_once_a_step(seed, in_continuous_time):
    world = RandomTimes(seed, in_continuous_time=in_continuous_time)
    by_gain = bm.evaluate(world.model(average=True), MIXED)
    assert by_gain.start_value == pytest.approx(world.gain(MIXED), abs=1e-6)
    assert by_gain.totals["cost"] == pytest.approx(world.gain(MIXED, revenue=0, cost=1))
    assert by_gain.probabilities(0) == {0: 0.3, 1: 0.7}

    discounted = bm.evaluate(world.model(average=True).replace(gamma=0.8), MIXED)
    assert discounted.V.tolist() == pytest.approx(world.values(MIXED, 0.8), abs=1e-6)
    assert discounted.totals["cost"] == pytest.approx(
        world.values(MIXED, 0.8, revenue=0, cost=1)[0]
    )

    times = (world.step_shares(MIXED) * world.duration).ravel()
    for result in (by_gain, discounted):
        assert result.occupancy.plays.tolist() == pytest.approx(times / times.sum())


@pytest.mark.parametrize("has_timeless_steps", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_the_bias_solves_the_optimality_equation(seed, has_timeless_steps):
    world = RandomTimes(seed)
    if has_timeless_steps:
        world.duration[:3, 0] = 0
        world.duration[0] = 0
    best = bm.solve(world.model(average=True))
    assert best.start_value == pytest.approx(max(map(world.gain, every_policy())), abs=1e-6)
    q = world.step_rewards() - best.start_value * world.duration + world.chances @ best.V
    assert q.max(axis=1).tolist() == pytest.approx(best.V, abs=1e-5)
    assert best.Q.ravel().tolist() == pytest.approx(q.ravel(), abs=1e-5)

    times = (world.step_shares(MIXED) * world.duration).ravel()
    shares = bm.evaluate(world.model(average=True), MIXED).occupancy.plays
    assert shares.tolist() == pytest.approx(times / times.sum())


def test_steps_without_time_are_not_discounted():
    world = RandomTimes(0)
    world.duration[:3] = 0
    values = np.max([world.values(policy, 0.5) for policy in every_policy()], axis=0)
    assert bm.solve(world.model(gamma=0.5)).V.tolist() == pytest.approx(values, abs=1e-6)


def test_an_episode_has_its_expected_steps_and_time():
    def outcomes(state, action):
        return [(0.25, "done", 1), (0.75, state, 1)]

    mdp = bm.from_function(
        "try", ["go"], outcomes, duration=lambda s, a: 2.5, terminal=["done"], gamma=1
    )
    best = bm.solve(mdp)
    occupancy = best.occupancy
    assert (best.start_value, occupancy.steps, occupancy.duration) == pytest.approx((4, 4, 10))


def test_durations_from_variables():
    def step(state, hours, event):
        return state.n, np.sqrt(hours) - 1

    mdp = bm.from_variables(
        {"n": [0]}, [1, 4, 9], {0: 1}, step, duration=lambda state, hours: hours, average=True
    )
    best = bm.solve(mdp)
    assert (best.action((0,)), best.start_value) == (4, pytest.approx(1 / 4))


@pytest.mark.parametrize(
    ("duration", "objective", "message"),
    [
        (lambda s, a: -s, {"gamma": 0.9}, "state 1 action go has the negative duration -1"),
        (lambda s, a: np.nan, {"gamma": 0.9}, "has the duration nan"),
        (lambda s, a: 0, {"gamma": 0.9}, "no time ever passes"),
        (lambda s, a: a == "stay", {"gamma": 0.9}, "through state 0 action go, state 1 action go"),
        (lambda s, a: 1, {"horizon": 3}, "a horizon counts steps"),
        (lambda s, a: 1, {"gamma": 0}, "must be above 0"),
        (lambda s, a: [1, 2], {"gamma": 0.9}, "one number"),
        (2, {"gamma": 0.9}, "must be a function"),
    ],
)
def test_refusals(duration, objective, message):
    def outcomes(state, action):
        return [(1, 1 - state if action == "go" else state, 1)]

    with pytest.raises(bm.BellmapError, match=message):
        bm.from_function(0, ["go", "stay"], outcomes, duration=duration, **objective)


def test_each_policy_of_policy_iteration_is_in_the_models_terms(in_continuous_time):
    times = RandomTimes(3, in_continuous_time=in_continuous_time)
    mdp = times.model(gamma=0.9)
    solution = bm.solve(mdp, start_from="uniform")
    assert len(solution.policies) >= 2
    for step in solution.policies:
        assert step.table.model is mdp
        assert step.objective.gamma == 0.9
        chances = [[step.probabilities(s).get(action, 0) for action in (0, 1)] for s in range(4)]
        values = [step.value(state) for state in range(4)]
        assert values == pytest.approx(times.values(np.array(chances), 0.9))
    first, second, *_ = solution.policies
    assert bm.evaluate(mdp, "uniform").greedy().policy == first.greedy().policy == second.policy
    assert bm.audit(mdp, solution.policies[-1]).loss == 0
