"""A line beside a map is read as a setting, skipped as a title, or refused."""

import pytest

import bellmap as bm
from tests.support.tables import solved

MAP = "S..G\n.HH."


def around(line):
    return f"{line}\n{MAP}", f"{MAP}\n{line}", f"{line}\n2x4\n{MAP}"


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("slip = 0.2  # icy", {"slip": 0.2}),
        ("# slip = 0.2", {"slip": 0.2}),
        ("gamma = 0.9, slip = 0.2", {"gamma": 0.9, "slip": 0.2}),
        ("\N{GREEK SMALL LETTER GAMMA}=0,9; noise=20%", {"gamma": 0.9, "slip": 0.2}),
        ("gamma 0.9", {"gamma": 0.9}),
        ("Discount factor\t0.9", {"gamma": 0.9}),
        ("slip probability: 1/5", {"slip": 0.2}),
        ("step cost: 1", {"step_reward": -1}),
        ("horizon: 2", {"horizon": 2}),
        ("step_reward = -0.04 per move", {"step_reward": -0.04}),
        ("g = 10", {"goal_reward": 10}),
        ("h = -3", {"hole_reward": -3}),
    ],
)
def test_a_plain_setting_is_read(line, options):
    expected = bm.gridworld(MAP, **options)
    for text in around(line):
        mdp = bm.gridworld(text)
        assert (mdp.fingerprint, mdp.objective) == (expected.fingerprint, expected.objective)


@pytest.mark.parametrize(
    "line",
    [
        *("discount rate: 0.9", "Trap: -5", "Trap -5", "Lava: 5", "step cost: -1", "wind = 2"),
        *("slip = 0.2 to each side", "Slippery: yes", "is_slippery=True", "Start: (1, 0)"),
        *("The exit pays 10", "Figure 3: the maze with gamma 0.9", "Legend: G = 10"),
        *("Moves fail 20% of the time", "gamma = 0.9, wind = 1", "# every move costs 1"),
    ],
)
def test_a_line_that_could_be_a_setting_is_never_skipped(line):
    for text in around(line):
        with pytest.raises(bm.ModelError, match=r"line \d.*step_reward"):
            bm.gridworld(text)


@pytest.mark.parametrize(
    "line",
    [
        *("Figure 3: the maze", "Exported 2026-01-05 10:30", "Example 6.6: Cliff walking"),
        *("Maze 2", "Russell and Norvig's 4x3 world", "Reach the goal", "Date: 05.01.2026"),
        *("Version: 1.2", "Room 101", "FrozenLake-v1", "# after Sutton and Barto (2018)"),
    ],
)
def test_a_title_is_skipped(line):
    for text in around(line):
        assert bm.gridworld(text).fingerprint == bm.gridworld(MAP).fingerprint


def test_a_maps_horizon_gives_way_to_an_option(folder):
    (folder / "map.txt").write_text(f"horizon = 2\n{MAP}")
    assert bm.solve(bm.load("map.txt")).start_value == 0
    assert bm.solve(bm.load("map.txt", horizon=3)).start_value == 1
    assert bm.load("map.txt", average=True).horizon is None


def test_a_horizon_keeps_the_gamma_that_a_file_states(folder):
    text = "S..G\n\N{GREEK SMALL LETTER GAMMA} = 0.5"
    bm.save(bm.gridworld(text), "saved.csv")
    for mdp in bm.gridworld(text, horizon=3), bm.load("saved.csv", horizon=3):
        assert bm.solve(mdp).start_value == pytest.approx(0.25)
    assert bm.gridworld("S..G", horizon=3).gamma == 1


def test_a_textbooks_letter_for_a_setting_is_not_passed_over():
    with pytest.raises(bm.ModelError, match="step_reward"):
        bm.gridworld("S..G\nr = -0.04")
    assert bm.solve(bm.gridworld("SrG\nr = -0.25", gamma=1)).start_value == pytest.approx(0.75)


def test_settings_in_a_map_are_read_and_options_win(folder):
    text = "gamma = 0.5\nS.G\nStep reward: -1\ngoal = 10\n"
    assert solved(text, "m.txt", gamma=None).start_value == pytest.approx(4)
    assert solved(text, "m.txt", step_reward=0).start_value == pytest.approx(9)
    with pytest.raises(bm.ModelError, match="no setting 'wind'"):
        solved("S.G\nwind = 2", "m.txt")
