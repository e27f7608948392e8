"""Labels that are cut short can still be told apart."""

import random

import pytest

import bellmap as bm
from bellmap.views.presenters.arrangement import chart_for
from bellmap.views.presenters.shortening import action_symbols, shortened_apart, whole
from tests.support.models import DEPOTS, depots, pumps
from tests.support.results import printed


def test_a_cut_keeps_the_part_that_differs():
    assert shortened_apart(DEPOTS[:2], 24) == ["the re…shelf 0", "the re…shelf 1"]


@pytest.mark.parametrize("width", [6, 12, 40])
def test_different_names_never_look_alike(width):
    draws = random.Random(width)
    words = ["north", "northern", "depot of the company", "1", "10", "x" * 30]
    names = sorted({" ".join(draws.choices(words, k=draws.randint(1, 6))) for _ in range(200)})
    cuts = shortened_apart(names, width)
    assert len(set(cuts)) == len(names)
    assert list(map(whole, cuts)) == names


def test_long_names_are_told_apart_in_the_terminal_and_in_figures():
    best = bm.solve(depots())
    text = printed(best)
    assert [name for name in DEPOTS if f"shelf {name.split()[-1]} " not in text] == []
    ticks = bm.plot(best, kind="values").axes[0].get_yticklabels()
    assert len({tick.get_text() for tick in ticks}) == len(ticks) > 1


@pytest.mark.parametrize(
    ("actions", "symbols"),
    [
        (["repair", "replace"], ["repair", "replace"]),
        (["repair it", "replace it"], ["repair…", "replac…"]),
        (["replace the pump", "replace the valve"], ["pump", "valve"]),
        (["replace old pump", "replace new pump"], ["rop", "rnp"]),
        (["order 5 units", "order 10 units"], ["5", "10"]),
        (["replacement", "replacements"], ["#1", "#2"]),
    ],
)
def test_the_actions_in_a_chart_have_different_symbols(actions, symbols):
    best = bm.solve(pumps(actions))
    assert action_symbols(best.table.space, chart_for(best.table)) == symbols


def test_the_terminal_says_what_a_symbol_stands_for():
    assert "rop replace old pump" in printed(
        bm.solve(pumps(["replace old pump", "replace new pump"]))
    )
