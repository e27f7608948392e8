"""Guesses are exact for a parabola, and do not magnify errors."""

import numpy as np
import pytest

from bellmap.analysis import value_predictor
from bellmap.analysis.value_predictor import ValuePredictor


def parabolas(x):
    return np.array([x * x, 3 - 2 * x])


@pytest.mark.parametrize("point", [-1, 0.5, 2, 3.25, 5])
def test_a_parabola_is_followed_between_the_points_and_a_step_beyond(point):
    predictor = ValuePredictor()
    assert predictor.predict(point) is None
    for known in (3, 0, 4, 1, 2, 2):
        predictor.add(known, parabolas(known))
    assert predictor.predict(point) == pytest.approx(parabolas(point))


def test_close_points_are_not_followed_far():
    predictor = ValuePredictor()
    predictor.add(0, np.array([1.0, -np.inf]))
    predictor.add(1e-9, np.array([1.001, -np.inf]))
    assert predictor.predict(1).tolist() == [1.001, 0]


def test_the_oldest_values_are_forgotten(monkeypatch):
    monkeypatch.setattr(value_predictor, "_MAX_KEPT_NUMBERS", 6)
    predictor = ValuePredictor()
    predictor.add(0, np.array([99.0, 99.0]))
    for known in (1, 2, 3):
        predictor.add(known, parabolas(known))
    assert predictor.predict(0) == pytest.approx(parabolas(0))
