"""Labels that differ only in letter case are merged only where that is safe."""

import pytest

import bellmap as bm
from tests.support.models import HEADER
from tests.support.tables import load_plan


def test_states_that_differ_only_in_case(folder):
    assert load_plan(f"{HEADER}\na,go,A,1,0\nA,go,a,1,1\n").n_states == 2
    assert load_plan(f"{HEADER}\nb,go,B,1,0\nB,stop,b,1,1\n").n_states == 2
    assert list(load_plan(f"{HEADER}\nx,a,y,1,0\ny,A,x,1,1\n").actions) == ["a", "A"]
    with pytest.raises(bm.ModelError, match="differ only in letter case"):
        load_plan(f"{HEADER}\nold,go,OLD,1,0\nOLD,stop,old,1,1\n")
    with pytest.raises(bm.ModelError, match="nothing leads to 'B'"):
        load_plan(f"{HEADER}\nA,go,b,1,0\nb,work,b,1,1\nB,cash,b,1,1000\n", start="A")


def test_a_terminal_state_is_not_merged_with_its_namesake(folder):
    mdp = load_plan(f"{HEADER}\na,go,b,1,1\nb,go,B,1,10\n", terminal="B")
    assert bm.solve(mdp).value("b") == 10
