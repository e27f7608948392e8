"""A model that varies by stage is shown by stage and state, with only what each stage has."""

import json

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from bellmap.views.presenters.base import present
from tests.support.by_hand import exam
from tests.support.results import shown, words
from tests.support.staged_examples import LAST_OPERATION, climb, patient, seasonal_sale
from tests.support.stages import RandomStages


def test_the_verdict_says_when_the_only_decision_changes():
    schedule = f"operate at stages 0-{LAST_OPERATION}, then wait at stages {LAST_OPERATION + 1}-39"
    assert schedule in bm.verdict(bm.solve(patient()))


def test_a_stage_lists_its_own_states_and_actions():
    text = words(shown(bm.solve(climb()), stage=2, q=True))
    rows = "state action value Q(rest) Q(up) 1 up -3.0 -3.0 2 up -0.5 -1.5 -0.5"
    assert f"Optimal values at stage 2 {rows} and 3 states at other stages only" in text
    assert "0 0-1: up 1 1-2: up 2 2-3: up 3 3: rest" in text


def test_the_export_and_the_json_have_every_stage():
    stages = RandomStages(0)
    value, q = stages.truth()
    best = bm.solve(stages.model())
    document = present(best).document()
    for row in best.to_frame().query("state != 'end'").to_dict("records"):
        state, stage = row["state"], row["stage"]
        assert row["value"] == pytest.approx(value(state, stage))
        assert document["stages"][stage]["values"][state] == row["value"]
        assert document["stages"][stage]["policy"][state] == row["action"]
        allowed = stages.actions(state, stage)
        for action in "xyz":
            expected = q(state, action, stage) if action in allowed else np.nan
            assert row[f"Q({action})"] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "npz"])
def test_a_plan_with_absent_states_is_read_back(folder, suffix):
    mdp = exam()
    best = bm.solve(mdp)
    path = folder / f"plan.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps(present(best).document(), allow_nan=False))
    else:
        bm.save(best, path)
    grade = bm.audit(mdp, policy=path)
    assert (grade.loss, grade.wrong_states) == (0, [])


@pytest.mark.parametrize("make", [exam, lambda: bm.load("inventory")])
def test_a_saved_plan_keeps_the_q_values_of_later_stages(run_cli, make):
    best = bm.solve(make())
    bm.save(best, "plan.npz")
    status, out, _ = run_cli("show plan.npz --at stage=2 --q-table -o plan.csv")
    assert status == 0
    assert words(shown(best, stage=2, q=True)) in words(out)
    row = pd.read_csv("plan.csv", dtype={"action": str}).query("stage == 2").iloc[0]
    assert row[f"Q({row['action']})"] == pytest.approx(row["value"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve forest --at stage=1", "needs a horizon"),
        ("solve inventory --at stage=99", "stage must be"),
        ("solve inventory --at stage=1 --plot stages -o plan.png", "has every stage"),
        ("solve forest --plot stages -o plan.png", "only a result with a horizon"),
    ],
)
def test_a_stage_that_cannot_be_shown_is_refused(run_cli, line, message):
    status, _, error = run_cli(line)
    assert status != 0
    assert message in words(error)


def test_a_figure_has_a_cell_for_each_state_that_a_stage_has(folder):
    figure = bm.plot(bm.solve(climb()), kind="policy", path="plan.png")
    (image,) = figure.axes[0].images
    is_drawn = image.get_array()[::-1, :, 3] > 0
    assert np.array_equal(is_drawn, np.eye(4) + np.eye(4, k=1))


def test_states_of_two_variables_get_a_chart_at_some_stages(folder):
    best = bm.solve(seasonal_sale())

    def titles(**options):
        return [ax.get_title() for ax in bm.plot(best, path="plan.png", **options).axes]

    assert titles(kind="policy") == [f"Policy at stage {stage}" for stage in (0, 3, 6, 9)]
    assert titles(kind="policy", at={"price": 6}) == ["Policy by stage"]


def test_an_audited_q_table_is_shown_as_the_stages_let_it_play():
    costs = {"tutor": 1, "sit": 2, "rest": 3}
    text = words(shown(bm.audit(exam(), q=dict.fromkeys(range(4), costs))))
    assert "0 0: sit; 1: tutor; 2: sit; 3: tutor" in text


def test_a_run_lists_the_action_of_the_stage_at_which_it_first_saw_a_state():
    assert "well wait" in words(shown(bm.learn(patient(), steps=300)))


def test_a_run_is_drawn_beside_the_optimum_at_the_same_stages(folder):
    mdp = exam()
    best = bm.solve(mdp)
    figure = bm.plot(bm.audit(mdp, bm.learn(mdp, steps=300)), kind="audit", path="run.png")
    (line,) = (line for line in figure.axes[0].lines if line.get_label() == "optimal")
    assert line.get_ydata() == pytest.approx([best.value(state, state) for state in range(4)])


def test_an_action_that_is_never_the_likeliest_is_drawn_in_its_share():
    forest = bm.load("forest", horizon=2)
    mixed = bm.evaluate(forest, lambda state: {"wait": 0.75, "cut": 0.25})
    image = bm.plot(mixed, kind="stages").axes[0].images[0].get_array()
    _, counts = np.unique(np.asarray(image).reshape(-1, 4), axis=0, return_counts=True)
    assert sorted(counts / counts.sum()) == [0.25, 0.75]
