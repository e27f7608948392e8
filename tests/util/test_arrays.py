"""Arithmetic on arrays that are cut into groups agrees with NumPy's own."""

import numpy as np
import pytest

from bellmap._util.arrays import sizes_of_sorted


@pytest.mark.parametrize("n_items", [0, 1, 5, 200])
def test_sorted_items_are_counted_as_bincount_does(n_items):
    groups = np.sort(np.random.default_rng(n_items).integers(0, 20, n_items))
    assert sizes_of_sorted(groups, 22).tolist() == np.bincount(groups, minlength=22).tolist()
