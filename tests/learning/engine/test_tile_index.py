"""Compiled code finds the tiles that NumPy does, and numbers them as a dictionary would."""

import numpy as np
import pytest

import bellmap as bm
from bellmap._util.jit import compiled
from bellmap.learning.engine.tile_index import TileIndex, add_keys, find_keys
from bellmap.learning.tilings import lay_out


@pytest.mark.parametrize("n_dims", [2, 16])
def test_compiled_keys_are_those_of_numpy(n_dims):
    generator = np.random.default_rng(n_dims)
    tilings = lay_out(bm.Tiles(), np.zeros(n_dims), np.ones(n_dims))
    points = generator.normal(size=(200, n_dims)) * 10.0 ** generator.integers(-3, 30, (200, 1))
    keys = np.zeros(len(tilings.offsets), np.int64)
    for point, expected in zip(points, tilings.keys_of(points), strict=True):
        compiled(find_keys)(tilings, point, keys)
        assert np.array_equal(keys, expected)


@pytest.mark.parametrize("capacity", [1, 64, 1000])
def test_tiles_are_numbered_in_the_order_met_until_there_is_no_room(capacity):
    keys = np.random.default_rng(0).integers(-200, 200, 2000)
    index = TileIndex.empty(capacity)
    with np.errstate(over="ignore"):
        compiled(add_keys)(index, keys)
    distinct_keys = list(dict.fromkeys(keys[1:].tolist()))
    assert index.keys[1 : index.n_tiles.value + 1].tolist() == distinct_keys[:capacity]
