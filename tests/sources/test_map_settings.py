import pytest

import bellmap as bm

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


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("S$\n$ = goal 10", {"goal_reward": 50}),
        ("SG", {"goal_reward": 50, "legend": "G=10"}),
        ("SG\nG = 10\ngoal_reward = 50", {}),
        ("XSG\nX = hole -1", {"hole_reward": -50}),
    ],
)
def test_a_reward_that_the_legend_overrules_is_refused(text, options):
    with pytest.raises(bm.ModelError, match="no cell would pay it"):
        bm.gridworld(text, **options)


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        ("S$\n$ = goal", {"goal_reward": 50}, 50),
        ("$SG\n$ = goal 10", {"goal_reward": 50}, 50),
        ("SG\ng = 10", {"goal_reward": 50}, 50),
        ("SG", {"legend": "g=10"}, 10),
        ("gSG\ng = 0.5", {}, 1),
        ("SG\ns = wall", {}, 1),
        ("SA\nA = goal 3\ngamma=1\nslip=0\nstep_reward=0\ngoal_reward=1\nhole_reward=0", {}, 3),
    ],
)
def test_which_reward_a_goal_pays(text, options, value):
    assert bm.solve(bm.gridworld(text, **options)).start_value == pytest.approx(value)
