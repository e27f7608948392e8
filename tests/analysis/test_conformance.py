"""`check_learner` passes sound learners, and catches a usual mistake."""

import pytest

import bellmap as bm
from bellmap import extend
from tests.support.extensions import Mine, Tutorial
from tests.support.learners import every_learner


@every_learner
def test_the_checks_that_users_run_on_their_own(kind):
    assert "step limits" in bm.check_learner(kind)


def test_the_checks_pass_sound_learners_and_catch_a_confused_step_limit():
    @extend.update_rule
    def Confused(learner, step):
        future = 0.0 if step.last else extend.max_q(learner, step.next_state)
        extend.td_update(learner, step.pair, step.reward + learner.gamma * future)

    assert bm.check_learner(Mine(alpha=0.01)) == bm.check_learner(Tutorial, steps=5000)
    with pytest.raises(bm.BellmapError, match="step limits: a state worth 10"):
        bm.check_learner(Confused)
