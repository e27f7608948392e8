"""Every result gets a page that leads with its verdict."""

import gymnasium as gym
import pytest

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from tests.support.models import pumps, room


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_gets_a_page_with_the_verdict_first(name):
    best = bm.solve(bm.load(name))
    page = bm.report(best).html
    assert page.index(bm.verdict(best)[1:]) < page.index("<main>")


def test_results_without_a_model_get_a_page(folder):
    bm.save(bm.learn(room(), steps=500), "run.npz")
    live = bm.learn(gym.make("Blackjack-v1"), gamma=1, steps=500)
    graded = bm.audit(bm.load("Blackjack-v1", gamma=1), live)
    for result in (bm.open_result("run.npz"), live, graded):
        assert bm.verdict(result)[1:] in bm.report(result).html


@pytest.mark.parametrize("name", ["page.html", "replay.gif"])
def test_a_slice_that_does_not_exist_is_refused(folder, name):
    with pytest.raises(bm.BellmapError, match="load is never 9"):
        bm.report(bm.solve(pumps(["keep", "sell"])), path=name, at={"load": 9})


@pytest.mark.parametrize("make", [bm.solve, lambda mdp: mdp], ids=["solution", "model"])
def test_a_stage_that_does_not_exist_is_refused(make):
    with pytest.raises(bm.BellmapError, match="stage"):
        bm.report(make(bm.load("inventory")), at={"stage": 3})


@pytest.mark.parametrize("view", [bm.report, bm.plot, bm.show])
def test_a_file_name_in_place_of_the_audit_is_refused(view):
    with pytest.raises(bm.BellmapError, match=r"give path='page\.html'"):
        view(bm.solve(bm.lineworld(3)), "page.html")
