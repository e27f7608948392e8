"""An audit on an unlisted model finds what one on its listed twin does."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.factored import OBJECTIVES, shop, small_blocks, twins, unlisted
from tests.support.results import shown


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(8))
def test_an_audit_is_that_of_the_listed_twin(objective, seed):
    with small_blocks(60):
        large, listed = twins(seed, objective)
        if seed % 2 or objective in ("average", "by stage"):
            policy = "uniform"
        else:
            policy = bm.solve(listed.replace(reward="revenue")).policy
        found = bm.audit(large, policy=policy)
        expected = bm.audit(listed, policy=policy)
        assert found.loss_by_state == pytest.approx(expected.loss_by_state, abs=1e-6)
    assert found.loss == pytest.approx(expected.loss, abs=1e-7)
    assert found.regret == pytest.approx(expected.regret, abs=1e-6)
    for name in ("wrong", "reachable", "endless"):
        assert np.array_equal(getattr(found, name), getattr(expected, name)), name
    assert bm.verdict(found) == bm.verdict(expected)


@pytest.mark.parametrize("options", [{}, {"average": True}, {"horizon": 4}])
def test_the_optimum_loses_nothing_and_every_view_works(folder, options):
    model = unlisted(**shop(**options))
    best = bm.solve(model)
    own_grade = bm.audit(model, best)
    assert own_grade.loss == 0
    assert not own_grade.wrong_states
    grade = bm.audit(model, policy=lambda state: 1)
    results = [best, grade, bm.explain(model), bm.simulate(model, best, 20, episode_limit=4)]
    for result in results:
        bm.save(result, "result.npz")
        bm.save(result, "result.csv")
        bm.report(result, path="page.html")
        text = shown(result)
        assert "nan" not in text + (folder / "result.csv").read_text()
        assert shown(bm.open_result("result.npz")) == text
    if model.horizon:
        listed_grade = bm.audit(bm.from_variables(**shop(**options)), policy=lambda state: 1)
        texts = [shown(each, stage=2).partition("Where to")[0] for each in (grade, listed_grade)]
        assert texts[0] == texts[1]


def test_a_q_table_is_graded_by_its_policy_alone():
    listed = bm.from_variables(**shop())
    q = bm.solve(listed.replace(gamma=0.3)).Q
    grade = bm.audit(unlisted(**shop()), q=q)
    assert grade.loss == pytest.approx(bm.audit(listed, q=q).loss)
    assert grade.value_error is None
    assert "not its values" in grade.note


def test_a_policy_whose_gain_differs_between_states_is_refused():
    model = unlisted(
        variables={"place": range(2)},
        actions=["stay", "move"],
        events={0: 1},
        step=lambda state, action, _: ((state.place + (action == "move")) % 2, state.place),
        average=True,
    )
    with pytest.raises(bm.BellmapError, match="the policy's gain could not be found"):
        bm.audit(model, policy=lambda state: "stay")
