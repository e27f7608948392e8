"""A verdict tells of a step limit if it changes what the policy earns."""

import pytest

import bellmap as bm


def test_a_step_limit_that_matters_is_in_the_verdict():
    lake = bm.load("FrozenLake8x8-v1", gamma=1)
    best = bm.solve(lake)
    within = bm.evaluate(lake.replace(horizon=200), best).start_value
    assert f"200-step limit it succeeds {within:.0%} of the time" in bm.verdict(best)
    assert f"is worth {within:.4g} from the start; --horizon 200" in bm.verdict(best)
    assert "limit" not in bm.verdict(bm.solve(lake.replace(horizon=200)))


@pytest.mark.parametrize(
    ("objective", "limit", "clause"),
    [
        ({"gamma": 0.9}, 10, f"10-step limit it is worth {10 * (1 - 0.9**10):.4g} from"),
        ({"gamma": 0.9, "minimize": True}, 10, f"it costs {10 * (1 - 0.9**10):.4g} from"),
        ({"horizon": 30}, 10, "10-step limit it is worth 10 from"),
        ({"gamma": 0.999999}, 100_000, "leaves out the 100,000-step limit, which may change it"),
        ({"gamma": 0.9}, 50, None),
        ({"average": True}, 10, None),
    ],
)
def test_a_step_limit_is_weighed_under_each_objective(objective, limit, clause):
    mdp = bm.from_table([("s", "go", "s", 1, 1)], **objective).replace(step_limit=limit)
    for result in (bm.solve(mdp), bm.evaluate(mdp, "uniform")):
        assert clause in bm.verdict(result) if clause else "limit" not in bm.verdict(result)


def test_a_step_limit_that_the_policy_never_meets_goes_unmentioned():
    assert "limit" not in bm.verdict(bm.solve(bm.load("Taxi-v4", gamma=1)))


def test_exports_tell_of_a_step_limit(run_cli):
    assert "--horizon 200" in run_cli("solve FrozenLake8x8-v1 --gamma 1 --json")[1]
