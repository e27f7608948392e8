"""The racetrack follows the rules of Sutton and Barto's exercise 5.12."""

import pytest

import bellmap as bm


@pytest.mark.parametrize(("length", "steps"), [(1, 1), (3, 2), (6, 3), (10, 4), (14, 5), (15, 6)])
def test_on_a_straight_the_car_speeds_up_to_4(length, steps):
    straight = bm.load("racetrack", track=["S" + "." * (length - 1) + "G"], noise=0)
    assert bm.solve(straight).start_value == pytest.approx(-steps)


def test_noise_can_keep_a_car_on_the_starting_line(folder):
    (folder / "track.txt").write_text("G\nS\n")
    sprint = bm.load("racetrack", track=folder / "track.txt")
    assert bm.solve(sprint).start_value == pytest.approx(-1 / 0.9)


def test_a_crash_goes_back_to_any_start_and_a_wall_cannot_be_jumped():
    mdp = bm.load("racetrack", track=["G####", "S.#.G", "S####"], noise=0)
    assert mdp.outcomes((1, 1, 0, 1), (0, 1)) == [
        (0.5, (1, 0, 0, 0), -1, False),
        (0.5, (0, 0, 0, 0), -1, False),
    ]


def test_a_car_is_at_rest_only_on_the_two_lines():
    mdp = bm.load("racetrack")
    for car in mdp.states:
        assert 0 <= min(car.up, car.right) <= max(car.up, car.right) <= 4
        assert car.up or car.right or car.y == 0 or not mdp.actions_in(car)
    assert mdp.n_actions == 9


@pytest.mark.parametrize(
    ("track", "complaint"),
    [
        ("S.F", "has 'F'"),
        ("S..", "a finish"),
        ("G.S", "no car can reach"),
        ("..G\nS.", "differ in length"),
    ],
)
def test_a_faulty_track_is_refused(track, complaint):
    with pytest.raises(bm.ModelError, match=complaint):
        bm.load("racetrack", track=track)
