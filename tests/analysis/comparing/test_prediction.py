"""Methods of `estimate` are compared by their error against a policy's exact values."""

import numpy as np
import pytest

import bellmap as bm

WALK = bm.load("random-walk")
TRUE_VALUES = np.arange(1, 6) / 6


def test_the_curve_is_the_error_of_each_episodes_estimate():
    methods = {"TD": bm.predictor("td0", initial_value=0.5)}
    comparison = bm.compare(
        WALK, methods, policy="uniform", vary={"alpha": [0.1, 0.2]}, seeds=2, episodes=10
    )
    assert [entry.label for entry in comparison.entries] == ["TD alpha=0.1", "TD alpha=0.2"]
    trial = comparison.runs[-1]
    assert trial.curve[0] == pytest.approx(np.sqrt(np.mean((TRUE_VALUES - 0.5) ** 2)))
    for episodes in 1, 10:
        run = bm.estimate(WALK, "uniform", alpha=0.2, initial_value=0.5, episodes=episodes, seed=1)
        errors = [run.value(state) for state in range(1, 6)] - TRUE_VALUES
        assert trial.curve[episodes] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert comparison.columns()["rms_error"][-1] == trial.curve[-1]
    assert "RMS error" in bm.verdict(comparison)


def test_the_states_can_be_weighted_and_each_seed_can_have_its_own_model():
    def walk_of(seed):
        return WALK.replace(reward=lambda state, action, next_state, reward: (seed + 1) * reward)

    options = {"policy": "uniform", "state_weights": WALK.start, "seeds": 2, "episodes": 3}
    comparison = bm.compare(walk_of, "td0", **options)
    assert [trial.curve[0] for trial in comparison.runs] == pytest.approx([0.5, 1])


@pytest.mark.parametrize(
    ("learner", "options", "cause"),
    [
        (bm.predictor(), {}, "needs a policy"),
        (bm.Sarsa(), {"policy": "uniform"}, "learns a policy of its own"),
        ("td", {"policy": "uniform"}, "no method 'td'"),
        ("td0", {"policy": "uniform", "state_weights": [1, 2]}, "each of the 7 states"),
        (bm.Sarsa(), {"state_weights": WALK.start}, "need a policy"),
        (bm.Sarsa(), {"checkpoints": [11]}, "a checkpoint"),
    ],
)
def test_requests_that_do_not_fit_are_refused(learner, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.compare(WALK, learner, episodes=10, **options)
