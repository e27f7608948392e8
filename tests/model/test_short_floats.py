"""Floats print shortly, and stay distinct."""

import numpy as np
import pytest

from bellmap.model.labels import Labels
from bellmap.model.short_floats import short_floats, with_short_floats


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.1 + 0.2 - 0.3, 0.1 + 0.2, 2 / 3], ["0.0", "0.3", "0.666667"]),
        ([1234567.25, 1e8 / 3], ["1234567.25", "33333333.0"]),
        ([1 + 1e-8 / 3, 1 + 2e-8 / 3], ["1.00000000333", "1.00000000667"]),
        ([1e-20 / 3], ["3.33333e-21"]),
    ],
)
def test_printed_forms(values, texts):
    numbers = short_floats(np.array(values))
    assert numbers == values
    assert [str(number) for number in numbers] == texts


def test_neighbours_never_print_alike():
    generator = np.random.default_rng(0)
    values = np.unique(np.cumsum(10 ** generator.uniform(-9, 1, 2000)) - 100)
    printed = [float(str(number)) for number in short_floats(values)]
    assert (np.diff(printed) > 0).all()


def test_floats_inside_tuples_are_shortened():
    labels = Labels([("buy", 0.1 + 0.2, 1), ("sell", 1 / 3, 2)])
    short = with_short_floats(labels)
    assert short == labels
    assert repr(short) == "[('buy', 0.3, 1), ('sell', 0.333333, 2)]"
