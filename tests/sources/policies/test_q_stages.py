"""Q-values that differ by stage are played stage by stage."""

import numpy as np
import pytest

import bellmap as bm
from tests.sources.policies.test_by_stage import machine
from tests.support.files import written


def orchard(**objective):
    """Waiting a stage and then felling pays 3, so it is best unless one stage is left."""
    rows = [(0, "fell", 0, 1, 1), (0, "wait", 1, 1, 0), (1, "fell", 0, 1, 3)]
    return bm.from_table(rows, start=0, **objective)


def growing():
    """Stage t has only the states 0 to t."""

    def outcomes(state, action, stage):
        yield 1, min(state + action, stage + 1), (stage - 1) * action + state

    def actions(state, stage):
        return [0, 1] if state <= stage else 1 / 0

    return bm.from_function(0, actions, outcomes, by_stage=True, horizon=4)


@pytest.mark.parametrize("model", [machine, growing, lambda: orchard(horizon=3)])
@pytest.mark.parametrize("name", ["plan.csv", "plan.xlsx"])
def test_the_export_of_a_solution_is_graded_as_optimal(tmp_path, model, name):
    mdp = model()
    best = bm.solve(mdp)
    bm.save(best, tmp_path / name)
    for q in tmp_path / name, bm.read_q(mdp, tmp_path / name), best.to_frame():
        grade = bm.audit(mdp, q=q)
        assert grade.loss == 0
        assert grade.value_error == pytest.approx(0)


def test_each_stage_plays_by_its_own_values(tmp_path):
    text = "stage,state,action,q\n1,0,fell,0\n1,0,wait,1\n1,1,fell,1\n"
    text += "2,0,fell,1\n2,0,wait,0\n2,1,fell,1\n3,0,fell,0\n3,0,wait,1\n3,1,fell,1\n"
    mdp = orchard(horizon=3)
    path = written(tmp_path / "q.csv", text)
    assert bm.audit(mdp, q=path).policy_value == 0 + 3 + 0
    assert bm.audit(mdp, q=path, negated=True).policy_value == 1 + 0 + 3
    assert bm.read_q(mdp, path)[:, 0].tolist() == [[0, 1], [1, 0], [0, 1]]


def test_stages_that_do_not_fit_the_horizon_are_refused():
    frame = bm.solve(orchard(horizon=3)).to_frame()
    with pytest.raises(bm.BellmapError, match=r"3 stages, but .* has no horizon"):
        bm.audit(orchard(gamma=0.9), q=frame)
    with pytest.raises(bm.BellmapError, match=r"from 0 to 2, .* a horizon of 2"):
        bm.audit(orchard(horizon=2), q=frame)
    with pytest.raises(bm.BellmapError, match="at stage 3, the Q-table has NaN or nothing"):
        bm.audit(orchard(horizon=4), q=frame)


def test_an_array_without_stages_is_played_at_all_of_them():
    assert bm.audit(orchard(horizon=3), q=np.array([[1, 0], [1, 0]])).policy_value == 3


def test_the_export_of_a_random_policy_is_named_as_one():
    mdp = orchard(gamma=0.9)
    with pytest.raises(bm.BellmapError, match="give the file as the policy"):
        bm.audit(mdp, q=bm.evaluate(mdp, "uniform").to_frame())
