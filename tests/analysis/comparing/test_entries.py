"""Each varied setting gives an entry for every learner that has it."""

import pytest

import bellmap as bm
from tests.support.extensions import Tutorial, Ucb
from tests.support.learners import TWO_LEARNERS
from tests.support.models import LAKE, room


def test_each_gamma_is_graded_against_its_own_optimum():
    found = bm.compare(room(), bm.QLearning(), seeds=2, steps=20_000, vary={"gamma": [0.5, 0.9]})
    frame = found.to_frame()
    assert frame.groupby("gamma")["optimal_value"].first().tolist() == pytest.approx([-0.5, 4.58])
    assert frame["loss"].max() == 0


def test_a_setting_is_varied_for_the_learners_that_have_it():
    found = bm.compare(room(), [bm.Sarsa(), bm.NStepSarsa()], seeds=1, steps=10, vary={"n": [1, 4]})
    assert [entry.label for entry in found.entries] == [
        "sarsa",
        "n-step-sarsa n=1",
        "n-step-sarsa n=4",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": {"alpah": [0.1]}}, "did you mean alpha"),
        ({"vary": {"alpha": [0.1, 7]}}, "alpha is 7"),
        ({"vary": {"alpha": 0.1}}, "list of values"),
        ({"vary": {"gamma": [0.9, 2]}}, "gamma is 2"),
        ({"seeds": 10**9}, "1 to 1,000,000"),
    ],
)
def test_bad_requests_are_refused_before_any_run(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.compare(LAKE, TWO_LEARNERS, steps=10**14, **options)


def test_the_settings_of_a_scheme_and_of_an_agents_class_can_be_varied():
    def labels(learner, **vary):
        found = bm.compare(LAKE, learner, seeds=1, steps=50, vary=vary, workers=1)
        return [entry.used[name] for entry in found.entries for name in vary]

    assert labels(bm.QLearning(exploration=Ucb), c=[0.5, 2]) == [0.5, 2]
    assert labels(Tutorial, rate=[0.1, 0.3]) == [0.1, 0.3]
