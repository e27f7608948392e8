"""The line world has the values of its closed form."""

import pytest

import bellmap as bm


def test_line_world_values_fall_by_gamma():
    assert pytest.approx([0.25, 0.5, 1, 0, 1]) == bm.solve(bm.lineworld(5, goal=3, gamma=0.5)).V
