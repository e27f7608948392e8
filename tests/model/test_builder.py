"""The builder keeps outcomes apart, forgives rounding, and asks about terminal states that pay."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import room


def test_outcomes_with_one_next_state_stay_apart():
    mdp = bm.from_table([("a", "go", "a", 0.5, 1), ("a", "go", "a", 0.5, 3)], gamma=0.5)
    assert [outcome.reward for outcome in mdp.outcomes("a", "go")] == [1, 3]


def test_nearly_whole_probabilities_are_rescaled():
    thirds = [(0, 0, 0, 0.333333, 1)] * 3
    assert pytest.approx([100]) == bm.solve(bm.from_table(thirds, gamma=0.99)).V


def pit_or_prize(source, **options):
    options |= {"gamma": 0.9, "terminal": [1, 2]}
    P, R = np.zeros((3, 2, 3)), np.array([[0, -1], [-10, -10], [10, 10]])
    P[0, 0, 1] = P[0, 1, 2] = 1
    if source == "empty rows":
        return bm.from_arrays(P, R, layout="SAS", **options)
    P[1, :, 1] = P[2, :, 2] = 1
    if source == "pairs":
        return bm.from_pairs(P.reshape(6, 3), R.ravel(), [0, 0, 1, 1, 2, 2], **options)
    if source == "flags":
        return bm.from_arrays(P, R, layout="SAS", **(options | {"terminal": [0, 1, 1]}))
    return bm.from_table([(s, a, n, 1, R[s, a]) for s, a, n in np.argwhere(P)], **options)


@pytest.mark.parametrize("source", ["table", "empty rows", "pairs", "flags"])
def test_a_terminal_state_that_pays_needs_a_choice(source):
    with pytest.raises(bm.ModelError, match=r"of their own: 1, 2.*--terminal-rewards once"):
        pit_or_prize(source)
    once, drop = (bm.solve(pit_or_prize(source, terminal_rewards=way)) for way in ("once", "drop"))
    assert (once.V, once.start_value) == (pytest.approx([8, -10, 10]), pytest.approx(8))
    assert (drop.V.tolist(), drop.action(0)) == ([0, 0, 0], 0)
    with pytest.raises(bm.ModelError, match='must be "once" or "drop"'):
        pit_or_prize(source, terminal_rewards="twice")


def test_a_probability_below_0_by_rounding_is_0():
    rest = 1 - 0.8 - 0.2
    outcomes = [(0.8, 0, 1), (0.2, 0, 0), (rest, "nowhere", 0)]
    for mdp in (
        bm.from_function(0, [0], lambda state, action: outcomes, gamma=0.9),
        bm.from_arrays([[[1, rest]], [[0, 1]]], [0.8, 0], layout="SAS", gamma=0.9),
    ):
        assert bm.solve(mdp).value(0) == pytest.approx(8)
    policy = dict.fromkeys(room().states, {"up": 0.8, "down": 0.2, "left": rest})  # noqa: RUF024
    assert bm.evaluate(room(), policy).probabilities((0, 0)) == {"up": 0.8, "down": 0.2}
    with pytest.raises(bm.ModelError, match="negative"):
        bm.from_table([(0, 0, 0, 1, 0), (0, 0, 0, -1e-9, 0)], gamma=0.9)
