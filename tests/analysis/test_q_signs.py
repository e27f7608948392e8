"""A Q-table that holds costs as negative rewards is graded as it stands, and told so."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import cheap_or_dear


@pytest.mark.parametrize(
    ("mdp", "costs"),
    [
        (cheap_or_dear(), [[10, 109]]),
        (cheap_or_dear(-1, 100), [[-10, 91]]),
        (cheap_or_dear(average=True), [[0, 99]]),
    ],
)
def test_negated_costs_are_named(mdp, costs):
    costs = np.array(costs, float)
    grade = bm.audit(mdp, q=-costs)
    assert (grade.cause, grade.policy_value >= 100) == ("negated", True)
    assert "negated=True, or pass -Q" in grade.diagnosis
    assert "signs seem to be the wrong way round" in bm.verdict(grade)
    assert bm.audit(mdp, q=costs).loss == 0
    assert bm.audit(mdp, q=-costs, negated=True).loss == 0
    assert bm.audit(mdp, q=-costs, negated=False).policy_value >= 100


def test_a_poor_or_empty_table_of_costs_is_graded():
    assert bm.audit(cheap_or_dear(), q=[[109, 10]]).loss == pytest.approx(990)
    assert bm.audit(cheap_or_dear(), q=[[-1, -1]]).loss == 0


def test_a_file_of_negated_costs(folder):
    (folder / "q.csv").write_text("state,cheap,dear\n0,-10,-109\n")
    assert "--negated" in bm.audit(cheap_or_dear(), q="q.csv").diagnosis
    assert bm.audit(cheap_or_dear(), q="q.csv", negated=True).loss == 0
    assert bm.read_q(cheap_or_dear(), "q.csv", negated=True).tolist() == [[10, 109]]


def test_an_agent_believes_in_costs():
    agent = bm.QLearningAgent(["cheap", "dear"], gamma=0.9)
    agent.Q[0] = np.array([-10.0, -109.0])
    grade = bm.audit(cheap_or_dear(), agent)
    assert (grade.loss, grade.believed.start_value) == (0, 10)
