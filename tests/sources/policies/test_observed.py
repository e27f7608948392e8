"""A table may be kept by cell or by observation, where those are not quite the states."""

from collections import defaultdict

import numpy as np
import pytest

import bellmap as bm
from tests.support.models import WALLED_ROOM


def test_blackjack_takes_policies_and_tables_over_observations():
    mdp = bm.load("Blackjack-v1", gamma=1)

    def cautious(observation):
        total, _dealer, _ace = observation
        return int(total < 20)

    q = np.zeros((32, 11, 2, 2))
    q[:20, :, :, 1] = 1
    table = {state: q[state] for state in np.ndindex(32, 11, 2)}
    values = [
        bm.audit(mdp, **given).policy_value
        for given in ({"policy": cautious}, {"q": q}, {"q": table})
    ]
    assert values == pytest.approx([-0.35] * 3, abs=0.01)


def test_blackjack_tables_as_tutorials_keep_them(folder):
    mdp, dense = bm.load("Blackjack-v1", gamma=1), np.zeros((32, 11, 2, 2))
    dense[:17, ..., 1] = dense[17:, ..., 0] = 1
    expected = bm.evaluate(mdp, lambda hand: int(hand[0] < 17)).start_value
    np.savetxt("q.csv", dense.reshape(704, 2), delimiter=",")
    np.savetxt("rule.csv", dense.argmax(axis=3).ravel(), "%d")
    with_busts = defaultdict(
        None, {hand: dense[hand] for hand in np.ndindex(32, 11, 2) if hand[0] > 3}
    )
    for given in (
        *({"q": q} for q in (dense, dense[:22], with_busts, "q.csv", bm.read_q(mdp, "q.csv"))),
        *({"policy": each} for each in (dense, dense.argmax(axis=3), folder / "rule.csv")),
    ):
        assert bm.audit(mdp, **given).policy_value == expected == pytest.approx(-0.07585, abs=1e-5)


def test_a_q_table_may_have_rows_for_walls_or_numbers_for_moves():
    by_cell = np.insert(bm.solve(WALLED_ROOM).Q, 4, 0, axis=0)
    by_number = {
        (state, move): by_cell[3 * state[0] + state[1], move]
        for state in WALLED_ROOM.states
        for move in range(4)
    }
    assert bm.audit(WALLED_ROOM, q=by_cell).loss == bm.audit(WALLED_ROOM, q=by_number).loss == 0
    with pytest.raises(bm.BellmapError, match=r"mdp.states\[observation\]"):
        bm.audit(WALLED_ROOM, q=dict(enumerate(bm.solve(WALLED_ROOM).Q)))


def test_a_blackjack_table_over_observations(folder):
    rows = [
        f'"{(*hand[:2], bool(hand[2]))}",{int(hand[0] >= 20)},0.5' for hand in np.ndindex(32, 11, 2)
    ]
    (folder / "q.csv").write_text("\n".join(["state,stick,hit", *rows]))
    assert bm.audit(bm.load("Blackjack-v1", gamma=1), q="q.csv").policy_value == pytest.approx(
        -0.35, abs=0.01
    )
