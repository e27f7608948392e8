"""Pandas objects are matched by their labels, in any order."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.models import plan

STATES, ACTIONS = ["new", "worn", "broken"], ["run", "repair"]
P = np.array([[[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]], [[1, 0, 0]] * 3])
R = np.array([[100, -40], [50, -40], [0, -200]])


@given(
    random=st.randoms(use_true_random=False), names=st.sampled_from([STATES, [0, 1, 2], [7, 5, 6]])
)
def test_frames_are_matched_by_label_in_any_order(random, names):
    def shuffled(frame):
        return frame.iloc[tuple(random.sample(range(size), size) for size in frame.shape)]

    expected = bm.solve(bm.from_arrays(P, R, layout="ASS", gamma=0.95))
    by_action = {
        a: shuffled(pd.DataFrame(each, names, names)) for a, each in zip(ACTIONS, P, strict=True)
    }
    by_state = {s: shuffled(pd.DataFrame(P[:, at], ACTIONS, names)) for at, s in enumerate(names)}
    rewards, pairs = pd.DataFrame(R, names, ACTIONS), pd.MultiIndex.from_product([ACTIONS, names])
    rows = shuffled(pd.DataFrame(P.reshape(6, 3), pairs, names))
    owners = [rows.index.get_level_values(level) for level in (1, 0)]
    if names != STATES:
        owners[0] = [names.index(state) for state in owners[0]]
    for mdp in (
        bm.from_arrays(by_action, shuffled(rewards), layout="ASS", gamma=0.95),
        bm.from_arrays(by_state, shuffled(rewards), layout="SAS", gamma=0.95),
        bm.from_pairs(rows, rewards.T.stack(), *owners, labels=names, gamma=0.95),
    ):
        best = bm.solve(mdp)
        assert [best.value(name) for name in names] == pytest.approx(expected.V)
        assert [best.action(name) for name in names] == ["run", "repair", "repair"]


def test_series_are_matched_by_label():
    mdp, backwards = plan(horizon=1), ["007", "NA", "usé", "new"]
    final = pd.Series([0, 0, 0, 1000.0], backwards)
    assert mdp.replace(final_values=final).final_values.tolist() == [1000, 0, 0, 0]
    assert mdp.replace(start=final / 1000).start.tolist() == [1, 0, 0, 0]
    shuffled = bm.from_rewards(pd.Series([5, 0], [1, 0]), gamma=0)
    assert bm.solve(shuffled).V.tolist() == [0, 5]
    frames = [pd.DataFrame(each, STATES, STATES) for each in P]
    with pytest.raises(bm.ModelError, match="has the state 'old'"):
        bm.from_arrays(frames, pd.Series([1, 2, 3], ["new", "old", "worn"]), layout="ASS", gamma=0)


def test_a_plain_array_beside_rows_out_of_order_is_refused():
    with pytest.raises(bm.ModelError, match="either order"):
        bm.from_arrays([pd.DataFrame(P[0], [2, 1, 0], [2, 1, 0])], R[:, 0], layout="ASS", gamma=0.9)
