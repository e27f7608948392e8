"""Dense and sparse matrices give the rows that a plain loop over their entries does."""

import numpy as np
import pytest
from scipy import sparse

from bellmap.sources.matrices import rows_of_matrix, rows_of_stack


@pytest.mark.parametrize("density", [0, 0.01, 0.7, 1])
@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 3, 5), (300, 3, 300), (2, 1, 130_000)])
@pytest.mark.parametrize("layout", ["SAS", "ASS"])
def test_a_dense_stack_gives_scipys_rows(layout, shape, density):
    draw = np.random.default_rng(0)
    by_state = np.where(draw.random(shape) < density, 1 + draw.random(shape), 0)
    stack = by_state if layout == "SAS" else by_state.swapaxes(0, 1).copy()
    rows = rows_of_stack(stack, layout)
    truth = sparse.csr_array(by_state.reshape(-1, shape[2]))
    for ours, scipys in zip(rows, (truth.indptr, truth.indices, truth.data), strict=True):
        np.testing.assert_array_equal(ours, scipys, strict=True)
        assert not np.shares_memory(ours, stack)


@pytest.mark.parametrize("n_entries", [0, 1, 200])
def test_repeated_entries_and_zeros_stay_as_they_were_given(n_entries):
    row, column, value = np.random.default_rng(0).integers(0, 6, (3, n_entries))
    matrix = sparse.coo_array((value.astype(float), (row, column)), shape=(7, 6))
    rows = rows_of_matrix(matrix)
    for pair in range(7):
        entries = slice(rows.offsets[pair], rows.offsets[pair + 1])
        assert rows.next_state[entries].tolist() == column[row == pair].tolist()
        assert rows.probability[entries].tolist() == value[row == pair].tolist()
    assert not np.shares_memory(rows.probability, matrix.data)
