"""`load` tells what kind of source it is given, and names what is wrong with a bad one."""

import pytest

import bellmap as bm
from tests.support.models import plan_text


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a"])
def test_a_file_is_a_map_or_a_table_by_its_content(folder, name):
    (folder / name).write_text(plan_text())
    assert "usé" in bm.load(name, gamma=0.9).states
    (folder / name).write_text("S,.,.\n.,H,G\n")
    assert bm.load(name).layout.shape == (2, 3)


def test_objectives_by_default():
    assert bm.load("FrozenLake-v1").gamma == 0.99
    assert bm.load("forest").gamma == 0.9
    assert bm.load("forest", horizon=3).gamma == 0.9
    assert bm.load("FrozenLake-v1", horizon=3).gamma == 1


def test_keywords_reach_the_environment():
    assert bm.solve(
        bm.load("FrozenLake-v1", is_slippery=False, gamma=0.9)
    ).start_value == pytest.approx(0.9**5)


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("FrozenLake-v0", {}, "use FrozenLake-v1"),
        ("Taxi-v3", {}, "use Taxi-v4"),
        ("FrozenLak-v1", {}, "did you mean FrozenLake-v1"),
        ("gambeler", {}, "did you mean gambler"),
        ("missing.csv", {}, "missing.csv does not exist"),
        ("FrozenLake-v1", {"slip": 0.1}, "slip applies to a map"),
        ("forest", {"gama": 0.1}, "did you mean gamma"),
        ("FrozenLake-v1", {"slippery": False}, "slippery"),
    ],
)
def test_bad_sources_are_named(source, options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.load(source, **options)


def test_no_other_file_is_run(folder):
    for name in ("model.txt", "forest.py"):
        (folder / name).write_text("open('ran', 'w')")
    with pytest.raises(bm.BellmapError):
        bm.load("model.txt")
    assert bm.load("forest").n_states == 3
    assert not (folder / "ran").exists()
