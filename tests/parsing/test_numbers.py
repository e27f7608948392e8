"""Numbers are read as people write them, or refused if they have two readings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bellmap.parsing.numbers import NumberColumn, NumberForm, decimal_mark, read_number


def settled(cells, separator=","):
    column = NumberColumn("reward", cells)
    values, faulty = column.resolve(decimal_mark([column], separator))
    return [column.fault(row) for row in faulty] or values.tolist()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" 0,25 ", 0.25),
        ("25%", 0.25),
        ("12,5 %", 0.125),
        ("1/4", 0.25),
        ("\N{MINUS SIGN}3", -3),
        ("-$1,200.50", -1200.5),
        ("1.200,50 €", 1200.5),
        ("(40)", -40),
        ("40-", -40),
        ("1 200", 1200),
        ("1,200,000", 1200000),
        ("0,125", 0.125),
        ("1E-3", 0.001),
    ],
)
def test_usual_ways_to_write_a_number(text, value):
    assert settled([text]) == [value]


@pytest.mark.parametrize("text", ["ten", "1/0", "1_0", "1,2,3", "1.200.5", "=1+1", "1 2", "--1"])
def test_what_is_not_a_number(text):
    assert read_number(text)[1] == NumberForm.UNREADABLE


def test_thousands_are_settled_by_the_other_numbers():
    assert settled(["1,500", "0.5"]) == [1500, 0.5]
    assert settled(["1,500", "0,5"], ";") == [1.5, 0.5]
    assert settled(["1.500", "0,5"], ";") == [1500, 0.5]
    assert settled(["1.500"]) == [1.5]
    for cells, separator in (["1,500"], ","), (["1.500"], ";"), (["1,500", "0,5", "0.5"], ";"):
        assert "could be 1.5 or 1500" in settled(cells, separator)[0]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_float_reads_back(values):
    assert settled(list(map(repr, values))) == values
