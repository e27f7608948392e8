"""Every form of a model's arrays gives the same model, and bad ones are refused."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import bellmap as bm
from tests.support.models import FOREST_P, FOREST_R, FOREST_VALUES

LIKE_P = np.repeat(FOREST_R.T[:, :, None], 3, axis=2)


@pytest.mark.parametrize(
    ("P", "R", "layout"),
    [
        (FOREST_P, FOREST_R, "ASS"),
        (FOREST_P.tolist(), FOREST_R.tolist(), "ASS"),
        (FOREST_P.astype(np.float32), LIKE_P.astype(np.float32), "ASS"),
        (FOREST_P.swapaxes(0, 1), LIKE_P.swapaxes(0, 1), "SAS"),
        (list(map(sparse.csr_matrix, FOREST_P)), FOREST_R, "ASS"),
        (list(map(sparse.coo_array, FOREST_P)), list(map(sparse.csc_array, LIKE_P)), "ASS"),
        (FOREST_P, [0, 0, 4], "ASS"),
    ],
)
def test_every_form_of_the_forest(P, R, layout):
    assert bm.solve(bm.from_arrays(P, R, layout=layout, gamma=0.9)).V == FOREST_VALUES


def test_pairs_in_any_order():
    order = [4, 0, 5, 2, 1, 3]
    P, R = FOREST_P.reshape(6, 3)[order], FOREST_R.T.ravel()[order]
    assert (
        bm.solve(bm.from_pairs(sparse.csr_array(P), R, np.tile([0, 1, 2], 2)[order], gamma=0.9)).V
        == FOREST_VALUES
    )


def test_minus_infinity_removes_an_action():
    R = np.where([[1, 0], [1, 1], [0, 1]], FOREST_R, -np.inf)
    mdp = bm.from_arrays(FOREST_P, R, layout="ASS", gamma=0.9)
    assert [mdp.actions_in(state) for state in mdp.states] == [[0], [0, 1], [1]]


def test_masks_and_distributions_are_not_taken_for_state_numbers():
    options = {"terminal": np.array([False, False, True]), "start": [0, 1, 0]}
    options["terminal_rewards"] = "drop"
    mdp = bm.from_arrays(FOREST_P, FOREST_R, layout="ASS", gamma=0.9, **options)
    assert (mdp.space.terminal.tolist(), mdp.start.tolist()) == ([False, False, True], [0, 1, 0])


def test_inputs_are_copied_and_left_writable():
    P, R = sparse.csr_array(FOREST_P.reshape(6, 3)), FOREST_R.T.ravel()
    mdp = bm.from_pairs(P, R, [0, 1, 2] * 2, gamma=0.9)
    P.data[:], P.indices[:], R[:] = 0, 0, 0
    assert bm.solve(mdp).V == FOREST_VALUES


def test_sparse_input_stays_sparse():
    stay = sparse.eye_array(50_000, format="csr")
    tracemalloc.start()
    mdp = bm.from_arrays([stay, stay], [stay, 2 * stay], layout="ASS", gamma=0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert mdp.outcomes(7, 1) == [(1, 7, 2, False)]
    assert peak < 50e6


@pytest.mark.parametrize(
    ("P", "R", "layout", "cause"),
    [
        (FOREST_P, FOREST_R, None, "give layout"),
        (FOREST_P, FOREST_R, "SAS", "does not fit"),
        (FOREST_P, FOREST_R.T, "ASS", r"R has shape \(2, 3\)"),
        (FOREST_P * [[[1]], [[0]]], FOREST_R, "ASS", "state 0 action 1 sum to 0"),
        (FOREST_P * np.nan, FOREST_R, "ASS", "NaN"),
    ],
)
def test_bad_arrays(P, R, layout, cause):
    with pytest.raises(bm.ModelError, match=cause):
        bm.from_arrays(P, R, layout=layout, gamma=0.9)


def test_from_pairs_refuses_a_repeated_pair_and_stray_indices():
    with pytest.raises(bm.ModelError, match=r"state 0 action .?go.? is given twice"):
        bm.from_pairs([[0.5], [0.5]], [1, 2], [0, 0], ["go", "go"], gamma=0.9)
    stray = sparse.csr_array(([1.0, 1.0], [0, 7], [0, 1, 2]), shape=(2, 2))
    with pytest.raises(bm.ModelError, match="indices do not fit"):
        bm.from_pairs(stray, [1, 2], [0, 1], gamma=0.9)


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csc_array, sparse.csr_array, np.array])
def test_from_pairs_in_any_order_and_format(form):
    random = np.random.default_rng(0)
    P, R, order = random.dirichlet(np.ones(5), 15), random.random(15), random.permutation(15)
    state, action = np.divmod(np.arange(15), 3)
    mdp = bm.from_pairs(form(P[order]), R[order], state[order], action[order], gamma=0.9)
    for pair in range(15):
        found = mdp.outcomes(state[pair], action[pair])
        assert [each.next_state for each in found] == list(range(5))
        assert [each.probability for each in found] == pytest.approx(P[pair])
        assert {each.reward for each in found} == {R[pair]}


def test_arrays_take_labels():
    ages = ["young", "grown", "old"]
    best = bm.solve(
        bm.from_arrays(
            FOREST_P,
            FOREST_R.astype(int),
            layout="ASS",
            states=ages,
            actions=["wait", "cut"],
            gamma=0.9,
        )
    )
    assert (best.action("old"), best.V) == ("wait", FOREST_VALUES)
    with pytest.raises(bm.ModelError, match="labels for 2"):
        bm.from_arrays(FOREST_P, FOREST_R.astype(int), layout="ASS", states=ages[:2], gamma=0.9)
