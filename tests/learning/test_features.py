"""The setting `features` is understood or refused."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning.features import checked_features


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tilings": 0}, "tilings"),
        ({"tiles": [4, 2.5]}, "tiles"),
        ({"low": 0}, "both low and high"),
        ({"low": [0, 0], "high": [1]}, "low has 2 numbers"),
        ({"low": 1, "high": 1}, "each low below its high"),
        ({"low": 0, "high": np.inf}, "finite"),
    ],
)
def test_bad_tiles_are_refused(settings, message):
    with pytest.raises(bm.BellmapError, match=message):
        bm.Tiles(**settings)


def test_tiles_may_be_named_or_given_as_arrays():
    assert checked_features("Tiles") == checked_features(bm.Tiles) == bm.Tiles()
    assert bm.Tiles(tiles=np.array([2, 3])) == bm.Tiles(tiles=(2, 3))


def test_anything_else_is_refused():
    with pytest.raises(bm.BellmapError, match="or a function from a state to a vector"):
        checked_features(8)
