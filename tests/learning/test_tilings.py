"""Tilings have the sizes that were asked for, and by default cover the dimensions evenly."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.tilings import MAX_DIMENSIONS, lay_out


def unit_tilings(tiles, n_dims):
    return lay_out(tiles, np.zeros(n_dims), np.ones(n_dims))


def test_points_share_tiles_in_proportion_to_their_nearness():
    tilings = unit_tilings(bm.Tiles(tilings=8, tiles=4), 1)
    # A tile is 1/4 wide, so each 1/32 crosses the edge of a tile in one more tiling.
    keys = tilings.keys_of(0.01 + np.arange(10)[:, np.newaxis] / 32)
    assert (keys == keys[0]).sum(axis=1).tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]


def test_a_given_range_replaces_the_one_that_was_found():
    tilings = unit_tilings(bm.Tiles(tilings=2, tiles=[4, 10], low=[0, -5], high=[2, 15]), 2)
    assert tilings.tiles_per_unit.tolist() == [[2, 0.5], [2, 0.5]]


@pytest.mark.parametrize("n_dims", range(1, MAX_DIMENSIONS + 1))
def test_the_default_tilings_look_at_every_dimension_about_equally(n_dims):
    looks = unit_tilings(bm.Tiles(), n_dims).tiles_per_unit > 0
    uses = looks.sum(axis=0)
    assert uses.min() >= 0.7 * uses.max()
    assert looks.sum(axis=1).max() == min(n_dims, 5)
    have_met = looks.T.astype(int) @ looks > 0
    assert have_met.mean() > 0.95


def test_a_few_tilings_each_look_at_every_dimension():
    assert (unit_tilings(bm.Tiles(tilings=2), 7).tiles_per_unit > 0).all()


def test_settings_must_fit_the_dimensions():
    with pytest.raises(bm.BellmapError, match="tiles has 3 numbers, but a state has 2"):
        unit_tilings(bm.Tiles(tiles=[2, 2, 2]), 2)
