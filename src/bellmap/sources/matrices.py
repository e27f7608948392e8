"""Reads dense and sparse matrices into compressed rows, without making sparse input dense.

A *stack* is an array with three axes, in one of two forms: a dense NumPy array, or a list of
sparse matrices of one shape, in which the list is the first axis.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, as_floats
from bellmap._util.errors import ModelError
from bellmap.model.labels import is_labelled
from bellmap.model.limits import check_size

# This is a round figure. The positions of so many cells take 1 MB at most, and stay in the cache.
_CELLS_PER_BLOCK = 125_000


class ProbabilityRows(NamedTuple):
    """The entries of P, with one row for each pair, as in SciPy's CSR format."""

    offsets: Ints
    """The entries of row `k` are `offsets[k]:offsets[k + 1]` of the other two arrays."""
    next_state: Ints
    """Per entry: its column."""
    probability: Floats
    """Per entry: its value."""


def items_of(container: Any) -> list[Any]:
    """Return a dictionary's values or a list's items. Anything else is its own only item."""
    if isinstance(container, Mapping):
        return list(container.values())
    if isinstance(container, list | tuple):
        return list(container)
    return [container]


def as_stack(name: str, array: Any) -> Any:
    """Return a user's array as a dense array or a list of sparse matrices.

    `name` is what messages call the array. The number of axes is left for the caller to check.
    """
    holds_objects = getattr(array, "dtype", None) == np.dtype(object)
    is_list = isinstance(array, list | tuple) or holds_objects
    if is_list and any(map(sparse.issparse, array)):
        matrices = [sparse.csr_array(matrix) for matrix in array]
        if len({matrix.shape for matrix in matrices}) > 1:
            raise ModelError(f"the matrices of {name} differ in shape")
        return matrices
    if sparse.issparse(array):
        raise ModelError(f"{name} is one sparse matrix; give a list of them, or use from_pairs")
    if isinstance(array, np.ndarray) and array.dtype.kind in "fiub":
        # Only the entries that are not 0 are converted to floats, later, which saves a dense copy.
        return np.asarray(array)
    if is_list:
        return as_floats(name, list(array))
    return as_floats(name, array)


def shape_of(stack: Any) -> tuple[int, ...]:
    """Return the shape of a stack in either form."""
    if isinstance(stack, list):
        return (len(stack), *stack[0].shape)
    return tuple(stack.shape)


def with_actions_first(array: Any) -> Any:
    """Turn an array indexed [state, next, action] into one indexed [action, state, next].

    A collection of sparse matrices or DataFrames has one for each action, so it is in that order
    already. An array without three axes keeps its order too.
    """
    if isinstance(array, Mapping):
        return array
    if any(hasattr(item, "toarray") or is_labelled(item) for item in items_of(array)):
        return array
    stack = as_stack("an array", array)
    if isinstance(stack, np.ndarray) and stack.ndim == 3:
        return np.moveaxis(stack, 2, 0)
    return stack


def rows_of_matrix(matrix: Any) -> ProbabilityRows:
    """Copy out the rows of a dense or sparse matrix, keeping the order of their entries."""
    if isinstance(matrix, np.ndarray):
        return _rows_of_dense(matrix)
    check_size(outcomes=matrix.nnz)
    if matrix.format != "csr":
        return _rows_of_entries(sparse.coo_array(matrix))
    return ProbabilityRows(
        offsets=matrix.indptr.astype(np.int32),
        next_state=matrix.indices[: matrix.nnz].astype(np.int32),
        probability=as_floats("P", matrix.data[: matrix.nnz]).copy(),
    )


def _rows_of_entries(entries: Any) -> ProbabilityRows:
    """Copy out the rows of a matrix in SciPy's COO format.

    Converting it to CSR would add up repeated entries. That would change the model's fingerprint,
    by which saved results know their model. So each entry gets a column of its own, and the
    conversion only groups the entries by row, which takes no sort.
    """
    places = entries.row, np.arange(entries.nnz, dtype=np.int32)
    shape = entries.shape[0], max(entries.nnz, 1)
    by_row = sparse.csr_array((as_floats("P", entries.data), places), shape=shape)
    return ProbabilityRows(
        offsets=by_row.indptr.astype(np.int32, copy=False),
        next_state=entries.col[by_row.indices].astype(np.int32, copy=False),
        probability=by_row.data,
    )


def rows_of_stack(stack: Any, layout: str) -> ProbabilityRows:
    """Copy out the rows of a stack in the layout "SAS" or "ASS", in order of state and action."""
    if isinstance(stack, np.ndarray):
        if layout == "ASS":
            stack = stack.swapaxes(0, 1)
        return _rows_of_dense(stack)
    check_size(outcomes=sum(matrix.nnz for matrix in stack))
    joined = sparse.vstack(stack, format="csr")
    if layout == "ASS":
        n_actions = len(stack)
        state_major_order = np.arange(joined.shape[0]).reshape(n_actions, -1).T.ravel()
        joined = joined[state_major_order]
    return ProbabilityRows(
        offsets=joined.indptr.astype(np.int32, copy=False),
        next_state=joined.indices.astype(np.int32, copy=False),
        probability=as_floats("P", joined.data),
    )


def _rows_of_dense(array: Any) -> ProbabilityRows:
    """Copy out the entries that are not 0. A row runs along the array's last axis."""
    is_nonzero = np.not_equal(array, 0, order="C")
    n_entries = int(np.count_nonzero(is_nonzero))
    check_size(outcomes=n_entries)
    n_columns = array.shape[-1]
    if n_entries == array.size:
        return ProbabilityRows(
            offsets=np.arange(0, n_entries + 1, n_columns, dtype=np.int32),
            next_state=np.tile(np.arange(n_columns, dtype=np.int32), n_entries // n_columns),
            probability=array.astype(np.float64, order="C").ravel(),
        )
    offsets, columns = _places_of_flags(is_nonzero.reshape(-1, n_columns), n_entries)
    return ProbabilityRows(offsets, columns, array[is_nonzero].astype(np.float64, copy=False))


def _places_of_flags(flags: Flags, n_set: int) -> tuple[Ints, Ints]:
    """Return the offsets of a matrix's rows, and the column of each of its `n_set` set flags."""
    n_rows, n_columns = flags.shape
    rows_per_block = min(max(_CELLS_PER_BLOCK // n_columns, 1), n_rows)
    column_of_cell = np.tile(np.arange(n_columns, dtype=np.int32), rows_per_block)
    row_ends = np.arange(1, rows_per_block + 1) * n_columns

    offsets = np.zeros(n_rows + 1, np.int32)
    columns = np.empty(n_set, np.int32)
    for first in range(0, n_rows, rows_per_block):
        stop = min(first + rows_per_block, n_rows)
        cells = np.flatnonzero(flags[first:stop])
        ends_in_block = np.searchsorted(cells, row_ends[: stop - first])
        offsets[first + 1 : stop + 1] = offsets[first] + ends_in_block
        columns[offsets[first] : offsets[stop]] = column_of_cell.take(cells)
    return offsets, columns


def entries_at(stack: Any, matrix: Ints, row: Ints, column: Ints) -> Any:
    """Return `stack[matrix, row, column]`, for a stack in either form."""
    if isinstance(stack, np.ndarray):
        return stack[matrix, row, column]
    joined = sparse.vstack(stack, format="csr")
    rows_per_matrix = stack[0].shape[0]
    joined_row = matrix.astype(np.int64) * rows_per_matrix + row
    return joined[joined_row, column]
