"""A model can be shown before it is solved."""

import pytest

import bellmap as bm
from bellmap.cli.main import main
from tests.support.models import plan, room
from tests.support.results import printed
from tests.support.staged_examples import climb, queue
from tests.support.timed import maintenance


@pytest.mark.parametrize(
    "mdp", [room(), plan(), bm.load("gambler")], ids=["map", "graph", "pattern"]
)
def test_a_model_is_shown_before_it_is_solved(mdp, folder, capsys):
    bm.show(mdp)
    assert f"not solved yet: {mdp.n_states} states" in capsys.readouterr().out
    assert bm.plot(mdp, path="model.png").axes
    assert 'alt="Not solved yet' in mdp._repr_html_()


@pytest.mark.parametrize(
    ("mdp", "rows"),
    [
        (climb(), "stage state action next state probability reward 0 0 rest 0 1 0.5"),
        (maintenance(average=True), "probability cost duration 1 run 1 0.9 0 1"),
        (queue(gamma=0.9), "reward rate 0 admit 1 4 20 0 0 refuse 0 0 0 0 1 admit 2 4 20 -3"),
    ],
)
def test_outcomes_are_listed_as_they_were_given(mdp, rows):
    assert rows in printed(mdp)


def test_outcomes_are_listed_from_a_chosen_stage(folder, capsys):
    bm.save(climb(), "climb.csv")
    assert main(["show", "climb.csv", "--at", "stage=1"]) == 0
    assert "probability reward 1 " in " ".join(capsys.readouterr().out.split())
    with pytest.raises(bm.BellmapError, match="stage must be"):
        bm.show(climb(), stage=climb().horizon)
