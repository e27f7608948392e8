"""A map gives the moves, starts and rewards that it shows."""

import pytest

import bellmap as bm


def chances(mdp, state, action):
    return {each.next_state: each.probability for each in mdp.outcomes(state, action)}


def test_slip_veers_to_the_sides():
    field = bm.gridworld("...\n.S.\n..G", slip=0.2)
    assert chances(field, (1, 1), "up") == pytest.approx({(0, 1): 0.8, (1, 0): 0.1, (1, 2): 0.1})


def test_two_thirds_slip_is_frozen_lake():
    lake = bm.gridworld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3)
    assert pytest.approx(bm.solve(bm.load("FrozenLake-v1")).V) == bm.solve(lake).V


def test_starts_share_the_probability_and_none_means_any_free_cell():
    assert bm.gridworld("S.SG").start.tolist() == [0.5, 0, 0.5, 0]
    assert bm.gridworld("..HG").start.tolist() == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({"goal": "1,2"}, 0.25),
        ({"legend": "F=goal"}, 0.5),
        ({"step_reward": 1}, 2),
        ({"hole_reward": 1}, 1),
        ({"require_reward": False}, 0),
    ],
)
def test_a_map_with_no_goal_and_no_reward_is_refused(options, value):
    hints = r"--goal 1,2.*--legend F=goal.*--hole-reward"
    with pytest.raises(bm.ModelError, match=hints):
        bm.gridworld("S.F\nH..")
    best = bm.solve(bm.gridworld("S.F\nH..", gamma=0.5, **options))
    assert best.start_value == pytest.approx(value)
