"""The arrays in a NumPy or MATLAB file are read in each layout, and none is passed over."""

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import bellmap as bm
from tests.support.models import FOREST_P, FOREST_R, FOREST_VALUES

# A file may hold its rewards as whole numbers.
R = FOREST_R.astype(int)


@pytest.mark.parametrize(
    ("layout", "axes"), [("ASS", (0, 1, 2)), ("SAS", (1, 0, 2)), ("SSA", (1, 2, 0))]
)
def test_arrays_in_each_layout(folder, layout, axes):
    by_outcome = np.broadcast_to(R.T[:, :, None], FOREST_P.shape).transpose(axes)
    for rewards in (R, by_outcome):
        np.savez("m.npz", transitions=FOREST_P.transpose(axes), R=rewards, discount=0.9)
        savemat("m.mat", {"P": FOREST_P.transpose(axes), "R": rewards, "discount": 0.9, "S": 3})
        for name in ("m.npz", "m.mat"):
            assert bm.solve(bm.load(name, layout=layout)).V == FOREST_VALUES
    with pytest.raises(bm.ModelError, match="--layout SSA"):
        bm.load("m.npz")


def test_matlab_cells_of_sparse_matrices_and_of_names(folder):
    cells = np.empty(2, object)
    cells[:] = [sparse.csc_array(each) for each in FOREST_P]
    savemat("m.mat", {"P": cells, "R": R, "actions": np.array(["wait", "cut"], object)})
    best = bm.solve(bm.load("m.mat", gamma=0.9))
    assert (best.V, best.action(2)) == (FOREST_VALUES, "wait")


def test_members_are_named_or_refused(folder):
    np.savez("m.npz", first=FOREST_P, second=R)
    with pytest.raises(bm.ModelError, match="--members"):
        bm.load("m.npz", layout="ASS", gamma=0.9)
    options = {"layout": "ASS", "gamma": 0.9, "members": "P=first,R=second"}
    with pytest.raises(bm.ModelError, match="--maximize"):
        bm.load("m.npz", **options)
    assert bm.solve(bm.load("m.npz", minimize=False, **options)).V == FOREST_VALUES
    np.savez("m.npz", P=FOREST_P, R=R, upkeep=np.ones(3))
    with pytest.raises(bm.ModelError, match="--ignore upkeep"):
        bm.load("m.npz", layout="ASS", gamma=0.9)
    best = bm.solve(bm.load("m.npz", layout="ASS", gamma=0.9, reward="R - upkeep"))
    assert (best.V + 10, best.totals["upkeep"]) == (FOREST_VALUES, pytest.approx(10))
    np.savez("m.npz", P=FOREST_P, R=R, gamma=0.5, terminal_state=2)
    with pytest.raises(bm.ModelError, match="--ignore terminal_state"):
        bm.load("m.npz", layout="ASS")
    assert bm.load("m.npz", layout="ASS", horizon=3, ignore="terminal_state").gamma == 0.5
    np.savez("m.npz", P=np.array([{}], object), R=R)
    with pytest.raises(bm.BellmapError, match="never opened"):
        bm.load("m.npz", layout="ASS", gamma=0.9)


@pytest.mark.parametrize("layout", ["SAS", "ASS"])
@pytest.mark.parametrize(
    "transitions",
    [1.0, np.ones(3), np.zeros((0, 0)), sparse.csc_array(FOREST_P[0]), np.empty(0, object)],
)
def test_transitions_without_a_matrix_for_each_action_are_refused(folder, transitions, layout):
    savemat("m.mat", {"P": transitions, "R": R})
    with pytest.raises(bm.ModelError, match=r"does not fit the layout|empty cell array"):
        bm.load("m.mat", layout=layout, gamma=0.9)


@pytest.mark.parametrize("minimize", [None, False])
@pytest.mark.parametrize("reward", ["", {}])
def test_an_empty_reward_is_refused_if_no_member_is_r(folder, reward, minimize):
    np.savez("m.npz", P=FOREST_P, upkeep=R)
    with pytest.raises(bm.ModelError, match="reward"):
        bm.load("m.npz", layout="ASS", gamma=0.9, reward=reward, totals="upkeep", minimize=minimize)
