"""A world that changes during a run."""

import pytest

import bellmap as bm


def levers(left, right):
    rows = [("s", "left", "end", 1, left), ("s", "right", "end", 1, right)]
    return bm.from_table(rows, terminal=["end"], gamma=0.9)


RANDOM = bm.QLearning(alpha=1, epsilon=1)


@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_each_model_pays_for_its_own_steps(unit):
    changes = {70: levers(3, 3), 30: levers(2, 2)}
    run = bm.learn(levers(1, 1), RANDOM, changes=changes, **{unit: 100})
    assert run.episode_returns.tolist() == [1] * 30 + [2] * 40 + [3] * 30


def test_dyna_keeps_its_model_of_the_first_world():
    # The learner never returns to "right", so only its old model can teach it that value.
    dyna = bm.DynaQ(alpha=0.001, epsilon=bm.Linear(1, 0, episodes=20), model="last")
    run = bm.learn(levers(2, 1), dyna, steps=5000, changes={50: levers(2, -9)})
    assert run.visits[1] < 20
    assert run.q_value("s", "right") == pytest.approx(1, abs=0.01)


def test_runs_are_graded_on_the_last_world():
    first, last = levers(1, 0), levers(0, 4)
    run = bm.learn(first, RANDOM, steps=100, changes={50: last})
    assert bm.audit(last, run).loss == 0
    options = {"steps": 100, "changes": {50: last}, "checkpoints": [50], "seeds": 1}
    [trial] = bm.compare(first, RANDOM, **options).runs
    assert (trial.curve[1:], trial.regrets) == ((4, 0), ())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({10: bm.lineworld(3)}, "same states and actions"),
        ({10: "maze"}, "needs a model"),
        ({500: levers(0, 1)}, "the budget is only 100"),
        ([levers(0, 1)], "must map a count"),
        ({10: levers(0, 1).replace(minimize=True)}, "mixes costs"),
    ],
)
def test_unusable_changes_are_refused(changes, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.learn(levers(1, 0), RANDOM, steps=100, changes=changes)
