"""Each way to say where episodes start gives the same distribution."""

import pandas as pd
import pytest

import bellmap as bm
from tests.support.models import plan


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("usé", [0, 1, 0, 0]),
        (["new", "NA"], [0.5, 0, 0.5, 0]),
        ({"new": 0.2, "007": 0.8}, [0.2, 0, 0, 0.8]),
    ],
)
def test_starts(start, expected):
    assert plan().replace(start=start).start.tolist() == expected


@pytest.mark.parametrize(
    "start",
    [
        ["a", "a", "a", "c"],
        pd.Series(["a", "c", "a", "a"]),
        pd.Series(["c", "a", "a", "a"]).value_counts(),
        pd.Series({"c": 0.25, "a": 0.75}),
    ],
)
def test_a_start_keeps_its_weights(start):
    model = bm.from_table([(state, "go", state, 1, 0) for state in "abc"], gamma=0.5)
    assert model.replace(start=start).start.tolist() == [0.75, 0, 0.25]
    assert model.replace(start=pd.Series({"c": 1, "a": 0, "b": 0})).start.tolist() == [0, 0, 1]


def test_a_start_that_could_be_states_or_chances_is_refused():
    with pytest.raises(bm.ModelError, match="two states or their probabilities"):
        bm.from_table([(0, "go", 1, 1, 0), (1, "go", 0, 1, 0)], gamma=0.5, start=[1, 0])
