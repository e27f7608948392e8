"""Rounded numbers do not mislead."""

import numpy as np

from bellmap.views.presenters.wording import aligned_numbers, percent


def test_rounding_does_not_mislead():
    assert [percent(share) for share in (0, 0.0004, 0.863, 0.9996, 1)] == [
        "0%",
        "0.04%",
        "86%",
        "99.96%",
        "100%",
    ]
    assert aligned_numbers(np.array([1e-12, 2e-12])) == ["1e-12", "2e-12"]
    assert aligned_numbers(np.array([1000.1, 1000.2, -np.inf])) == ["1,000.1", "1,000.2", "-inf"]
