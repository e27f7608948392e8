"""A result's policy finds states as pandas reads them, and refuses one that it lacks."""

import pandas as pd
import pytest

import bellmap as bm


@pytest.fixture
def policy(folder):
    (folder / "model.csv").write_text(
        "state,action,next_state,probability,reward\n1,use,2,1,5\n2,repair,1,1,-2\n"
    )
    return bm.solve(bm.load("model.csv", gamma=0.9)).policy


@pytest.mark.parametrize("grades", [[2, 1], [2.0, 1.0], ["2", "1"]])
def test_a_column_of_whole_numbers_maps_to_actions(policy, grades):
    assert pd.Series(grades).map(policy).tolist() == ["repair", "use"]
    assert pd.Series(grades).map(policy.get).tolist() == ["repair", "use"]


def test_an_unknown_state_fails_loudly(policy):
    with pytest.raises(KeyError, match="3"):
        pd.Series([1, 3]).map(policy)
    assert policy.get(3, "none") == "none"


def test_the_value_of_the_only_variable_stands_for_its_state():
    mdp = bm.from_variables({"n": range(2)}, [7], {0: 1}, lambda s, a, e: (s.n, 0), gamma=0.5)
    assert pd.Series([1, 0]).map(bm.solve(mdp).policy).tolist() == [7, 7]
