"""The features of finite states, which runs on one model may share."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.learning import approximation
from bellmap.learning.approximation import FiniteApproximation
from bellmap.learning.features import checked_features

GRID = bm.load("jump-grid")


def features_of(features, space=GRID.space):
    pairs = np.arange(space.n_pairs)
    return FiniteApproximation.of(
        checked_features(features), space, space.pair_offsets, pairs, False
    )


def test_runs_share_their_tiles_and_not_their_weights():
    first = features_of(bm.Tiles(4, 2))
    second = features_of(bm.Tiles(4, 2))
    assert first.features.number is second.features.number
    first.weights[:] = 1
    assert not second.weights.any()
    assert features_of(bm.Tiles(3, 2)).features.number.shape == (25, 3)


def test_a_function_is_called_again_for_each_run():
    scale = [1]

    def scaled(cell):
        return [scale[0]]

    assert features_of(scaled).squared_norm == 1
    scale[0] = 3
    assert features_of(scaled).squared_norm == 9


@pytest.mark.parametrize("pairs", [[], [3, 98], range(100)])
def test_the_values_of_some_pairs_are_features_times_weights(pairs):
    linear = features_of(lambda cell: [1, *cell])
    weights = np.random.default_rng(0).normal(size=(3, 4))
    linear.weights[:] = weights.ravel()
    values = (np.array([[1, *cell] for cell in GRID.states]) @ weights).ravel()
    pairs = np.array(pairs, int)
    assert linear.values_of(pairs) == pytest.approx(values[pairs])


def test_states_are_numbers_whatever_their_nesting():
    assert approximation._points_of([(1, (2, True)), (4, (5, 0.5))]).tolist() == [
        [1, 2, 1],
        [4, 5, 0.5],
    ]
    for labels in (["a", "b"], [(1, 2), (1, 2, 3)], [1.0, np.inf], [1, None]):
        with pytest.raises(bm.BellmapError, match="tiles need states that are numbers"):
            approximation._points_of(labels)
