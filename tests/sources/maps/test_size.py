"""A line that states a map's size is checked, and is not taken for a row."""

import pytest

import bellmap as bm
from tests.support.models import SMALL_MAP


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
        (SMALL_MAP, None),
        ("S #\n HG", "space=free"),
        ("201\n043", "0=free,1=wall,2=start,3=goal,4=hole"),
        ("2 0 1\n0 4 3", "0=free,1=wall,2=start,3=goal,4=hole"),
        ("2,0,-1\n0,3,10", "0=free,-1=wall,2=start,10=goal,3=hole"),
    ],
)
def test_a_size_above_a_map_is_no_row(folder, size, drawing, legend):
    (folder / "map.txt").write_text(f"{size}\n{drawing}", "utf-8")
    assert bm.load("map.txt", legend=legend).fingerprint == bm.gridworld(SMALL_MAP).fingerprint


@pytest.mark.parametrize("size", ["3 3", "2x4", "3", "rows=3 cols=2", "height 2\nwidth 4\nmap"])
def test_a_size_that_the_map_lacks_is_refused(size):
    with pytest.raises(bm.ModelError, match=r"gives the map's size .* 2 rows of 3 cells"):
        bm.gridworld(f"{size}\n{SMALL_MAP}")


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
