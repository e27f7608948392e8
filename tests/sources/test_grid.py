import pytest

import bellmap as bm

CLEAN = "S.#\n.HG\n"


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


def test_a_legend_in_the_text_or_as_an_argument():
    written = bm.gridworld("ST$X\nT = -5\n$ = end 10\nX = wall", gamma=1)
    passed = bm.gridworld("ST$X", legend={"T": -5, "$": "goal 10", "X": "wall"}, gamma=1)
    assert bm.solve(written).start_value == 5
    assert written.fingerprint == passed.fingerprint


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfS.#\r\n.HG\r\n",
        CLEAN.encode("utf-16"),
        b"My first lake\n\n  s.#  \n\n  .hg\n",
        b"S . #\n. H G",
        b"Lake\nS.#\n.HG\n# figure 3\nLegend:\n",
        b'["SF#", "FHG"]',
        b"sep=;\nS;.;#\n.;H;G",
        b"S;.;#\n.;H;G\n;;\n",
        b"S\t.\t#\r.\tH\tG",
        b'"SF#",\n"FHG",\n',
    ],
)
def test_maps_as_people_save_them(folder, saved):
    (folder / "map.txt").write_bytes(saved)
    assert bm.load("map.txt").fingerprint == bm.gridworld(CLEAN).fingerprint


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S..\n.G", "line 2 has 2 cells, but line 1 has 3"),
        ("S..\n.xG", "line 2, column 2: unknown character 'x'"),
        ("", "empty"),
        ("#G", "no free cell"),
        ("S,,\n,#,\n,,G", "write . for a free cell"),
        ("S# \n #G", "write . for a free cell"),
        ("XOWX\nS..\n..G", "line 1, column 1"),
        ("STG\nT = lava", "legend for 'T'"),
    ],
)
def test_bad_maps_name_the_place(text, cause):
    with pytest.raises(bm.ModelError, match=cause):
        bm.gridworld(text)


def test_a_reward_alone_leaves_a_character_its_role():
    best = bm.solve(bm.gridworld(".S.G\nG = 10\nS = -0,5", gamma=1))
    assert (best.start_value, best.action((0, 3)), best.value((0, 0))) == (10, None, 9.5)


def test_line_world_values_fall_by_gamma():
    assert pytest.approx([0.25, 0.5, 1, 0, 1]) == bm.solve(bm.lineworld(5, goal=3, gamma=0.5)).V


def test_state_rewards_are_paid_on_leaving():
    # The best cycle is between the 4 and a neighbour: 4 / (1 - 0.25).
    best = bm.solve(bm.from_rewards([0, 0, 0, 4], gamma=0.5, moves="grid"))
    assert pytest.approx([4 / 3, 8 / 3, 8 / 3, 16 / 3]) == best.V


def test_oversized_models_are_refused_before_they_are_built():
    with pytest.raises(bm.ModelError, match="limit"):
        bm.from_rewards([0] * 100_000, gamma=0.5)


def test_an_option_wins_over_a_goals_own_line():
    text = "HS.G\nG = 10\nH = -10\ngamma = 0.5"
    assert bm.solve(bm.gridworld(text)).start_value == pytest.approx(5)
    assert bm.solve(bm.gridworld(text, goal_reward=100)).start_value == pytest.approx(50)
    found = bm.sensitivity(bm.gridworld(text), hole_reward=(-10, 10))
    assert (found.today, found.breakpoints) == (-10, pytest.approx([5]))


def test_a_reward_that_no_cell_pays_cannot_be_varied():
    with pytest.raises(bm.BellmapError, match="no parameter goal_reward"):
        bm.sensitivity(bm.gridworld("S.A\nA = goal 3"), goal_reward=(0, 5))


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


@pytest.mark.parametrize(("horizon", "route"), [(2, [1, 0]), (4, [1, 2, 3, 4, 5])])
def test_the_path_of_a_plan_fits_its_horizon(horizon, route):
    road = bm.gridworld("TS...G\nT = goal 1", goal_reward=8, slip=0.1, horizon=horizon)
    assert bm.solve(road).table.route.tolist() == route


@pytest.mark.parametrize(
    "size",
    [
        *("2 3", "3 2", "2x3", "2 \N{MULTIPLICATION SIGN} 3", "2,3", "2;3;", "2\t3", "2", "2\n3"),
        *("rows=2 cols=3", "rows = 2\ncolumns = 3", "Width: 3, Height: 2", "2 rows, 3 columns"),
        *("size = 2x3", "(2, 3)", '"2","3"', "My first lake\n2 3", "2 3\n", "gamma = 0.99\n2 3"),
        "type octile\nheight 2\nwidth 3\nmap",
    ],
)
@pytest.mark.parametrize(
    ("drawing", "legend"),
    [
        (CLEAN, None),
        ("S #\n HG", "space=free"),
        ("201\n043", "0=free,1=wall,2=start,3=goal,4=hole"),
        ("2 0 1\n0 4 3", "0=free,1=wall,2=start,3=goal,4=hole"),
        ("2,0,-1\n0,3,10", "0=free,-1=wall,2=start,10=goal,3=hole"),
    ],
)
def test_a_size_above_a_map_is_no_row(folder, size, drawing, legend):
    (folder / "map.txt").write_text(f"{size}\n{drawing}", "utf-8")
    assert bm.load("map.txt", legend=legend).fingerprint == bm.gridworld(CLEAN).fingerprint


@pytest.mark.parametrize("size", ["3 3", "2x4", "3", "rows=3 cols=2", "height 2\nwidth 4\nmap"])
def test_a_size_that_the_map_lacks_is_refused(size):
    with pytest.raises(bm.ModelError, match=r"gives the map's size .* 2 rows of 3 cells"):
        bm.gridworld(f"{size}\n{CLEAN}")


def test_digits_that_could_be_a_size_or_a_row():
    legend = "0=free,1=wall,2=start,3=goal"
    with pytest.raises(bm.ModelError, match="write it as 2x2; if not, put 3x2 above it"):
        bm.gridworld("2 2\n2 0\n0 3", legend=legend)
    shapes = {
        "2x2\n2 0\n0 3": (2, 2),
        "3x2\n2 2\n2 0\n0 3": (3, 2),
        "2 2\n20\n03": (2, 2),
        "2 1\n0 3": (2, 2),
        "2 1\n0 0\n0 3": (3, 2),
        "2001\n1003": (2, 4),
    }
    for text, shape in shapes.items():
        assert bm.gridworld(text, legend=legend).layout.shape == shape
    with pytest.raises(bm.ModelError, match="gives the map's size"):
        bm.gridworld("3 3\n200\n003", legend=legend)


def test_a_size_that_is_one_of_the_legends_numbers():
    text = "10 3\n" + "0 0 0\n" * 9 + "0 0 10"
    assert bm.gridworld(text, legend="0=free,10=goal").layout.shape == (10, 3)


def test_the_obstacles_of_a_moving_ai_map_are_walls(folder):
    (folder / "arena.map").write_text("type octile\nheight 3\nwidth 3\nmap\n.@O\n.T.\n...\n")
    arena = bm.load("arena.map", start=(0, 0), goal=(1, 2), gamma=0.5)
    assert (arena.n_states, bm.solve(arena).start_value) == (6, pytest.approx(0.5**4))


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


def test_the_only_reward_can_be_varied_through_zero():
    found = bm.sensitivity(bm.gridworld("S.H", step_reward=-1, gamma=0.5), step_reward=(-1, 1))
    assert found.breakpoints == pytest.approx([0], abs=1e-6)


def test_a_map_in_another_encoding(folder):
    wall = "\N{CYRILLIC CAPITAL LETTER ZHE}"
    (folder / "map.txt").write_text(CLEAN.replace("#", wall), "cp1251")
    mdp = bm.gridworld(folder / "map.txt", legend={wall: "wall"}, encoding="cp1251")
    assert mdp.fingerprint == bm.gridworld(CLEAN).fingerprint
