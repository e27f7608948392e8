"""The path that is drawn for a policy is the one that it most probably takes."""

import pytest

import bellmap as bm


@pytest.mark.parametrize(("horizon", "route"), [(2, [1, 0]), (4, [1, 2, 3, 4, 5])])
def test_the_path_of_a_plan_fits_its_horizon(horizon, route):
    road = bm.gridworld("TS...G\nT = goal 1", goal_reward=8, slip=0.1, horizon=horizon)
    assert bm.solve(road).table.route.tolist() == route
