"""A map is read as people type and save it, and a fault is named with its place."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import SMALL_MAP
from tests.support.workbooks import workbook


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfS.#\r\n.HG\r\n",
        SMALL_MAP.encode("utf-16"),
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
    assert bm.load("map.txt").fingerprint == bm.gridworld(SMALL_MAP).fingerprint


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


def test_the_obstacles_of_a_moving_ai_map_are_walls(folder):
    (folder / "arena.map").write_text("type octile\nheight 3\nwidth 3\nmap\n.@O\n.T.\n...\n")
    arena = bm.load("arena.map", start=(0, 0), goal=(1, 2), gamma=0.5)
    assert (arena.n_states, bm.solve(arena).start_value) == (6, pytest.approx(0.5**4))


def test_a_map_in_another_encoding(folder):
    wall = "\N{CYRILLIC CAPITAL LETTER ZHE}"
    (folder / "map.txt").write_text(SMALL_MAP.replace("#", wall), "cp1251")
    mdp = bm.gridworld(folder / "map.txt", legend={wall: "wall"}, encoding="cp1251")
    assert mdp.fingerprint == bm.gridworld(SMALL_MAP).fingerprint


def test_a_map_in_a_workbook_and_in_rows_of_numbers(folder):
    usual = bm.gridworld("S.#\n...\n#.G").fingerprint
    workbook("m.xlsx", maze=[["S", None, "X"], [], ["X", None, "G"]])
    assert bm.load("m.xlsx", legend="X=wall,space=free").fingerprint == usual
    cells = np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]])
    assert bm.gridworld(cells, legend={0: "free", 1: "wall"}, goal=(2, 2)).fingerprint == usual


def test_an_unknown_character_is_reported_once():
    with pytest.raises(bm.ModelError, match=r"^line 1, column 2: unknown character 'X'"):
        bm.gridworld(["SX.", *[".X."] * 500, "..G"])
