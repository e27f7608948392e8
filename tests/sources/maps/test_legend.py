"""A legend gives each character its role and its reward."""

import pytest

import bellmap as bm


def test_a_legend_in_the_text_or_as_an_argument():
    written = bm.gridworld("ST$X\nT = -5\n$ = end 10\nX = wall", gamma=1)
    passed = bm.gridworld("ST$X", legend={"T": -5, "$": "goal 10", "X": "wall"}, gamma=1)
    assert bm.solve(written).start_value == 5
    assert written.fingerprint == passed.fingerprint


def test_a_reward_alone_leaves_a_character_its_role():
    best = bm.solve(bm.gridworld(".S.G\nG = 10\nS = -0,5", gamma=1))
    assert (best.start_value, best.action((0, 3)), best.value((0, 0))) == (10, None, 9.5)


def test_an_option_wins_over_a_goals_own_line():
    text = "HS.G\nG = 10\nH = -10\ngamma = 0.5"
    assert bm.solve(bm.gridworld(text)).start_value == pytest.approx(5)
    assert bm.solve(bm.gridworld(text, goal_reward=100)).start_value == pytest.approx(50)
    found = bm.sensitivity(bm.gridworld(text), hole_reward=(-10, 10))
    assert (found.today, found.breakpoints) == (-10, pytest.approx([5]))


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


@pytest.mark.parametrize(
    ("name", "drawing", "options"),
    [
        ("m.txt", "S X\n X\n  G\n".replace("S X", "S  "), {"legend": "X=wall,space=free"}),
        ("m.txt", "S\n X\n  G\nX = wall\nspace = free", {}),
        ("m.csv", "2,0,0\n0,1,0\n0,0,3", {"legend": ["0=free,1=wall", "2=start,3=goal"]}),
        (
            "m.csv",
            "0;0;0\n0;-1;0\n0;0;10",
            {"legend": {0: "free", -1: "wall", 10: "goal"}, "start": (0, 0)},
        ),
        (
            "m.txt",
            "0.0 0.0 0.0\n0.0 1.0 0.0\n0.0 0.0 0.0",
            {"legend": "0=free,1=wall", "start": "0,0", "goal": "2,2"},
        ),
        ("m.txt", "000\n010\n000", {"legend": "0=floor,1=wall", "start": (0, 0), "goal": (2, 2)}),
    ],
)
def test_maps_in_other_alphabets(folder, name, drawing, options):
    (folder / name).write_text(drawing)
    mdp = bm.load(name, gamma=0.5, **options)
    assert mdp.fingerprint == bm.gridworld("S..\n.#.\n..G").fingerprint
    assert bm.solve(mdp).start_value == pytest.approx(0.5**3)
