"""The bounds on rounding agree with exact fractions."""

from fractions import Fraction

import numpy as np

from bellmap.planning.rounding import gamma_error


def test_the_error_of_gamma_covers_the_gap_to_the_decimal():
    drawn = np.random.default_rng(0).random(100) ** 20
    for gamma in [0.0, 1.0, 1, 0.5, 0.9, 0.999999, 1e-7, 2.5e-200, *drawn.tolist()]:
        gap = abs(Fraction(repr(gamma)) - Fraction(gamma))
        assert gap <= gamma_error(gamma) <= gap * Fraction(101, 100)
