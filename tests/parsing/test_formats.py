"""A file in a format that bellmap does not read is named as such."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import FOREST_P, FOREST_R, room
from tests.support.tables import solved


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("m.json", '{\n "states": ["a"],\n "actions": ["go"]\n}', "JSON"),
        ("m.txt", '[{"state": 0, "action": 0, "to": 0, "p": 1, "reward": 1}]', "JSON"),
        ("m.txt", "numStates 2\nnumActions 2\ntransition 0 0 1 0.5 1.0\n", "keyword text"),
        (
            "m.pomdp",
            "discount: 0.9\nvalues: reward\nstates: a b\nT: go : a : b 1\n",
            "keyword text",
        ),
        ("m.json", "[[[1,0],[0,1]]]", "JSON"),
        ("m.tra", "2 2 2\n0 0 1 1\n1 0 1 1\n", r"\(.tra\)"),
        ("m.drn", "@type: MDP\n@model\nstate 0\n", r"\(.drn\)"),
        ("m.txt", "0 0 1 0.25\n0 0 12 0.75\n1 0 39 1\n", "neither a map"),
    ],
)
def test_a_format_that_bellmap_lacks_is_named(folder, name, text, said):
    with pytest.raises(bm.BellmapError, match=said) as refusal:
        solved(text, name)
    assert "\n" not in str(refusal.value)
    assert "state, action, next_state" in str(refusal.value)


def test_foreign_arrays_and_q_tables_get_advice_that_fits(folder):
    np.savez("m.npz", P=FOREST_P, R=FOREST_R)
    (folder / "q.yaml").write_text('"0": [1, 2]')
    with pytest.raises(bm.BellmapError, match="--layout SAS"):
        bm.load("m.npz", gamma=0.9)
    with pytest.raises(bm.BellmapError, match="archive of P, R; save just the one array"):
        bm.read_q(room(), "m.npz")
    with pytest.raises(bm.BellmapError, match=r"does not read.*numpy.save"):
        bm.read_q(room(), "q.yaml")
