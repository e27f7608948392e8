"""In a model with stages or time, values are measured against Q*, and no cause is guessed."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes


@pytest.mark.parametrize(("objective", "error"), [({"gamma": 0.9}, 2), ({"average": True}, 0)])
def test_a_shifted_table_is_off_unless_only_differences_count(objective, error):
    mdp = RandomTimes(0).model(**objective)
    grade = bm.audit(mdp, q=bm.solve(mdp).Q + 2)
    assert grade.value_error == pytest.approx(error, abs=1e-5)
    assert (grade.loss, grade.cause, grade.diagnosis) == (0, None, None)


def test_a_diverged_table_is_infinitely_far_off():
    mdp = RandomTimes(0).model(gamma=0.9)
    assert bm.audit(mdp, q=np.full((4, 2), 1e200)).value_error == np.inf


def test_a_run_is_measured_at_every_stage_at_which_it_tried_an_action():
    stages = RandomStages(1)
    mdp = stages.model()
    _, true_q = stages.truth()
    run = bm.learn(mdp, steps=300)
    space = mdp.space
    errors = []
    for stage, pair in np.argwhere(run.table.stages.visits).tolist():
        state = mdp.states[space.pair_state[pair]]
        action = mdp.actions[space.pair_action[pair]]
        errors.append(run.q_value(state, action, stage) - true_q(state, action, stage))
    assert bm.audit(mdp, run).value_error == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_feedback_is_per_unit_of_time_and_rules_out_no_mistake(tmp_path):
    mdp = RandomTimes(0).model(average=True)
    np.save(tmp_path / "ana.npy", 3 * bm.solve(mdp).Q)
    (row,) = bm.grade(mdp, tmp_path).rows
    assert "per unit of time" in row.feedback
    assert row.feedback.endswith("(root mean square).")
