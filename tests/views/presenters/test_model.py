"""A model can be shown before it is solved."""

import pytest

import bellmap as bm
from tests.support.models import plan, room


@pytest.mark.parametrize(
    "mdp", [room(), plan(), bm.load("gambler")], ids=["map", "graph", "pattern"]
)
def test_a_model_is_shown_before_it_is_solved(mdp, folder, capsys):
    bm.show(mdp)
    assert f"not solved yet: {mdp.n_states} states" in capsys.readouterr().out
    assert bm.plot(mdp, path="model.png").axes
    assert 'alt="Not solved yet' in mdp._repr_html_()
