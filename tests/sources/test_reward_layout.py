"""A square array of rewards is read by its stated layout or its axes' names, or is refused."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

import bellmap as bm
from tests.support.tables import ROWS_ARE_ACTIONS, ROWS_ARE_STATES

P = np.full((2, 2, 2), 0.5)
# Rows 0 and 1 pay 0 and 10. At gamma 0.5, each reading gives other values.
MATRIX = np.array([[0, 0], [10, 10]])


def solved(R, **options):
    return bm.solve(bm.from_arrays(P, R, gamma=0.5, **options)).V


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, pd.DataFrame])
def test_a_square_array(form):
    assert solved(form(MATRIX), layout="SAS") == ROWS_ARE_STATES
    assert solved(form(MATRIX), layout="SSA") == ROWS_ARE_STATES
    with pytest.raises(bm.ModelError, match="reward_layout"):
        solved(form(MATRIX), layout="ASS")
    assert solved(form(MATRIX), layout="ASS", reward_layout="SA") == ROWS_ARE_STATES
    assert solved(form(MATRIX), layout="ASS", reward_layout="AS") == ROWS_ARE_ACTIONS


def test_a_symmetric_array_reads_alike_either_way():
    assert solved(np.eye(2), layout="ASS") == pytest.approx([2, 2])


@pytest.mark.parametrize("layout", ["SAS", "ASS"])
def test_a_frame_is_read_by_the_names_of_its_axes(layout):
    frame = pd.DataFrame(MATRIX)
    assert solved(frame.rename_axis(index="action"), layout=layout) == ROWS_ARE_ACTIONS
    assert solved(frame.rename_axis(columns="action"), layout=layout) == ROWS_ARE_STATES


def test_a_file_of_arrays(run_cli):
    scipy.io.savemat("m.mat", {"P": P, "R": MATRIX})
    assert "--reward-layout" in run_cli("solve m.mat --gamma 0.5 --layout ASS")[2]
    assert "worth 20" in run_cli("solve m.mat --gamma 0.5 --layout ASS --reward-layout AS")[1]
