"""The policy that is greedy for a solution's values."""

import pytest

import bellmap as bm


@pytest.mark.parametrize(("minimize", "best"), [(False, "large"), (True, "small")])
def test_greedy_follows_the_direction(minimize, best):
    rows = [("s", "small", "s", 1, 1), ("s", "middle", "s", 1, 2), ("s", "large", "s", 1, 3)]
    evaluation = bm.evaluate(bm.from_table(rows, gamma=0.5, minimize=minimize), {"s": "middle"})
    greedy = evaluation.greedy()
    assert greedy.probabilities("s") == {best: 1}
    assert greedy.value("s") == pytest.approx(4)


def test_a_tie_changes_nothing():
    # At gamma 1 every move ties, and the first of them would walk into the wall for ever.
    corridor = bm.gridworld("S..G", gamma=1)
    for policy in ("uniform", lambda state: "right"):
        evaluation = bm.evaluate(corridor, policy)
        greedy = evaluation.greedy()
        assert greedy.probabilities((0, 0)) == evaluation.probabilities((0, 0))
        assert bm.evaluate(corridor, greedy).start_value == pytest.approx(1)


@pytest.mark.parametrize("objective", [{"horizon": 3}, {"average": True}])
def test_greedy_is_refused_where_q_alone_does_not_decide(objective):
    with pytest.raises(bm.BellmapError, match="discounted and total"):
        bm.evaluate(bm.load("forest", **objective), "uniform").greedy()
