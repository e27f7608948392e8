"""Whatever needs every outcome refuses an unlisted model, and says what it is."""

import pytest

import bellmap as bm
from tests.support.factored import shop, unlisted
from tests.support.results import shown

JOBS = [
    ("learn", lambda model: bm.learn(model, bm.QLearning())),
    ("estimate", lambda model: bm.estimate(model, "uniform")),
    ("compare", lambda model: bm.compare(model, [bm.QLearning()])),
    ("compare", lambda model: bm.compare(lambda seed: model, [bm.QLearning()], steps=9, seeds=1)),
    ("comparing methods", bm.compare_methods),
    ("rules", bm.rules),
    ("sensitivity", lambda model: bm.sensitivity(model, gamma=(0.5, 0.9))),
    ("sensitivity", lambda model: bm.sensitivity(lambda price=1: model, price=(1, 2))),
    ("grade", lambda model: bm.grade(model, ".")),
    ("to_gymnasium", bm.to_gymnasium),
    ("saving a model", lambda model: bm.save(model, "model.csv")),
    ("a reward function", lambda model: model.replace(reward=lambda *outcome: 1)),
    ("sweeps", lambda model: bm.evaluate(model, "uniform", sweeps=2)),
    ("greedy", lambda model: bm.solve(model).greedy()),
    ("transition_matrix", lambda model: bm.explain(model).transition_matrix()),
]


@pytest.mark.parametrize(("job", "call"), JOBS, ids=[job for job, _ in JOBS])
def test_a_job_that_needs_every_outcome_names_itself(folder, job, call):
    with pytest.raises(bm.ModelError, match=f"^{job} needs a list of every outcome"):
        call(unlisted(**shop()))


def test_the_model_is_shown_by_one_pair_and_drawn_from_a_sample():
    model = unlisted(**shop(start=(2, 1)))
    text = shown(model)
    assert "Outcomes of action 0 in state stock 2, due 1" in text
    assert "up to 448 outcomes" in text
    assert bm.plot(model).axes[0].get_title() == "A sample of 100,000 outcomes"
