"""Each function that takes a model works on stages and time, or refuses in its own words."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.model.plain import is_ordinary, pairs_by_stage
from tests.support.by_hand import exam
from tests.support.stages import RandomStages
from tests.support.timed import RandomTimes, maintenance

STAGED = {"random stages": RandomStages(0).model, "absent states": exam}
TIMED = {
    "durations, discounted": lambda: RandomTimes(0).model(gamma=0.9),
    "durations, average": lambda: maintenance(average=True),
    "rates, discounted": lambda: RandomTimes(1, in_continuous_time=True).model(gamma=0.9),
    "rates, average": lambda: RandomTimes(1, in_continuous_time=True).model(average=True),
}


def grade(mdp, folder):
    np.save(folder / "ana.npy", bm.solve(mdp).Q)
    (row,) = bm.grade(mdp, folder).rows
    assert row.kind == "q-table", row.feedback


CALLS = {
    "solve": lambda mdp, _: bm.solve(mdp),
    "evaluate": lambda mdp, _: bm.evaluate(mdp, "uniform"),
    "audit": lambda mdp, _: bm.audit(mdp, policy="uniform").parts,
    "audit a Q-table": lambda mdp, _: bm.audit(mdp, q=bm.solve(mdp).Q).value_error,
    "grade": grade,
    "rules": lambda mdp, _: bm.rules(mdp, max_rules=1),
    "sensitivity": lambda mdp, _: bm.sensitivity(mdp, gamma=[0.5, 0.7, 0.9]),
    "compare_methods": lambda mdp, _: bm.compare_methods(mdp, ["value-iteration"]),
    "learn": lambda mdp, _: bm.learn(mdp, steps=100),
    "compare": lambda mdp, _: bm.compare(mdp, bm.QLearning(), seeds=2, steps=100, workers=1),
    "compare estimates": lambda mdp, _: bm.compare(mdp, bm.predictor(), policy="uniform"),
    "estimate": lambda mdp, _: bm.estimate(mdp, "uniform"),
    "change to it": lambda mdp, _: bm.learn(bm.load("forest"), changes={5: mdp}),
    "shape": lambda mdp, _: mdp.replace(reward=lambda state, action, next_state, reward: 0),
}
STAGED_REFUSALS = {
    "compare estimates": "not estimated under a horizon",
    "estimate": "not estimated under a horizon",
    "change to it": "changes takes no model that varies by stage",
    "shape": "not told the stage",
}
TIMED_REFUSALS = {
    **dict.fromkeys(
        ["learn", "compare", "compare estimates", "estimate", "change to it"],
        "learners count every step alike",
    ),
    "shape": "not told how long a step takes",
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("kind", [*STAGED, *TIMED])
def test_a_function_works_or_refuses_in_its_own_words(kind, call, tmp_path):
    mdp = (STAGED | TIMED)[kind]()
    assert not is_ordinary(mdp)
    refusals = STAGED_REFUSALS if kind in STAGED else TIMED_REFUSALS
    if call not in refusals:
        CALLS[call](mdp, tmp_path)
        return
    with pytest.raises(bm.BellmapError, match=refusals[call]) as refusal:
        CALLS[call](mdp, tmp_path)
    assert "this needs a model" not in str(refusal.value)


def test_the_pairs_of_each_stage_are_those_of_its_actions():
    mdp = exam()
    counts = [
        sum(len(mdp.actions_in(state, stage)) for state in mdp.states)
        for stage in range(mdp.horizon)
    ]
    assert pairs_by_stage(mdp).sum(axis=1).tolist() == counts == [2, 6, 6, 12]
