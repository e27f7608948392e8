"""A page explains its own terms, and says what its figures do not show."""

import pytest

import bellmap as bm
from bellmap.views.html.scene import scene_of
from bellmap.views.presenters.base import present
from tests.support.logs import steps
from tests.support.results import printed

PUMP = {
    "state": ["good", "worn", "worn"],
    "action": ["run", "run", "service"],
    "next_state": ["worn", "worn", "good"],
    "probability": [1, 1, 1],
    "parts": [1, 9, 5],
    "labour": [0, 0, 1],
}


def pump(reward="-parts", **objective):
    return bm.from_table(PUMP, reward=reward, start="good", minimize=False, **objective)


def terms_of(result):
    return dict(scene_of(present(result))["glossary"])


@pytest.mark.parametrize(("gamma", "half_life"), [(0.9, 7), (0.95, 14), (0.99, 69)])
def test_gamma_is_told_by_when_an_amount_counts_half(gamma, half_life):
    meaning = terms_of(bm.solve(pump(gamma=gamma)))[f"gamma {gamma}"]
    assert meaning.endswith(f"about half after {half_life} steps.")


def test_only_the_terms_of_the_page_are_explained():
    mdp = pump(gamma=0.9)
    solved = terms_of(bm.solve(mdp))
    audited = terms_of(bm.audit(mdp, policy={"good": "run", "worn": "run"}))
    assert solved["the start"] == "State good."
    assert {"sweep", "proved to within", "as good"} <= solved.keys() - audited.keys()
    assert "loss each time" in audited.keys() - solved.keys()
    assert not {"seed", "the map"} & solved.keys()
    assert "the map" in terms_of(bm.solve(bm.gridworld("S.G", gamma=0.9)))
    assert not {"gamma 1", "a state's value"} & terms_of(bm.solve(pump(average=True))).keys()


@pytest.mark.parametrize(("reward", "is_alone"), [("-parts", True), ("-parts - labour", False)])
def test_scaling_the_only_amount_is_not_passed_off_as_firmness(reward, is_alone):
    mdp = pump(reward, gamma=0.9)
    varied = bm.sensitivity(mdp, parts=(0.5, 2), points=5)
    assert not varied.changes
    for result in (varied, bm.explain(mdp, sensitivity=varied)):
        assert ("only rescales" in bm.verdict(result)) == is_alone


def test_a_simulation_says_if_it_chose_the_policy(run_cli):
    text = run_cli("simulate forest --episodes 10 -o played.npz")[1]
    assert "this is the optimal policy" in text
    assert "had not ended" not in text
    assert "this is the optimal policy" in run_cli("show played.npz")[1]
    text = run_cli("simulate forest --episodes 10 --policy uniform --episode-limit 5")[1]
    assert "optimal policy" not in text
    assert "10 episodes had not ended after 5 steps" in text


def test_advice_from_a_log_says_what_its_figures_are_for():
    assert "for one unit" in printed(bm.improve(steps(100), gamma=0.95))


def test_a_change_to_the_usual_action_is_to_take_it_always():
    actions = ["cheap", "cheap", "cheap", "dear"] * 100
    log = {"state": ["s"] * 400, "action": actions, "next_state": ["s"] * 400}
    log["cost"] = [1, 2, 3, 9] * 100
    assert "always cheap" in printed(bm.improve(log, gamma=0.9))
