"""Makes the sparse matrix of one elimination, and multiplies by a sequence of such matrices.

Before an elimination there is an array of partial sums W[row, y, rest], where y is a combination
of the next variables that it takes, and `rest` one of those that are left. At first there is one
row, and W is V. The elimination makes

    W'[row', rest] = the sum over events e of p(e) x W[row(e), y(e), rest],

which is a sparse matrix times W, if that is read as a matrix with `rest` for its columns.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Floats, Ints, offsets_of
from bellmap.sources.factored.tables import Axes, Shape, Table, joint_shape

Matrix = Any

# These nanoseconds were measured on SciPy's sparse products, and on OpenBLAS's dense ones.
COST_PER_ENTRY = 1.0
COST_PER_MULTIPLICATION = 0.25
_COST_PER_DENSE_MULTIPLICATION = 0.03

# Equal rows are merged only if that leaves at most this share of them, since it takes two copies.
_MAX_SHARE_OF_DISTINCT_ROWS = 0.8
# These are the multipliers of the SplitMix64 hash (Steele, Lea and Flood, 2014).
_HASH_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


def multiply_through(matrices: Sequence[Matrix], values: Floats) -> Floats:
    """Apply each matrix in turn, and return the last sums as one flat array."""
    for matrix in matrices:
        columns = values.reshape(matrix.shape[1], -1)
        width = columns.shape[1]
        if width == 1:
            values = matrix @ columns[:, 0]
        elif _dense_cost(matrix, width) < _sparse_cost(matrix.nnz, width):
            values = matrix.toarray() @ columns
        else:
            values = matrix @ columns
    return values.ravel()


def product_cost(matrix: Matrix, width: int) -> float:
    """Estimate the nanoseconds of a product with `width` columns."""
    return min(_dense_cost(matrix, width), _sparse_cost(matrix.nnz, width))


def _sparse_cost(n_entries: int, width: int) -> float:
    return n_entries * (COST_PER_ENTRY + COST_PER_MULTIPLICATION * width)


def _dense_cost(matrix: Matrix, width: int) -> float:
    n_rows, n_columns = matrix.shape
    cost_of_products = (
        n_rows * n_columns * (COST_PER_ENTRY + _COST_PER_DENSE_MULTIPLICATION * width)
    )
    return float(cost_of_products + COST_PER_ENTRY * n_columns * width)


def elimination_matrix(
    column: Table, chance: Table, summed: Axes, n_columns: int
) -> tuple[Matrix, Shape]:
    """List outcomes as a matrix, with a row for each combination of the axes that are not summed.

    Args:
        column: The column that each outcome reads.
        chance: The chance of each outcome.
        summed: The random axes to sum over.
        n_columns: The number of columns.

    Returns:
        The matrix, and the shape of the table of its rows.
    """
    shape = joint_shape([column, chance])
    row_axes = [axis for axis in range(len(shape)) if axis not in summed]
    axis_order = [*row_axes, *sorted(summed)]
    row_shape = tuple(1 if axis in summed else length for axis, length in enumerate(shape))
    n_rows = math.prod(row_shape)

    def by_row(table: Table) -> Any:
        return np.broadcast_to(table, shape).transpose(axis_order)

    if chance.all():
        entries = by_row(chance).flatten()
        columns = by_row(column).flatten()
        row_lengths = np.full(n_rows, len(entries) // n_rows)
    else:
        is_possible = by_row(chance != 0).reshape(n_rows, -1)
        entries = by_row(chance).reshape(n_rows, -1)[is_possible]
        columns = by_row(column).reshape(n_rows, -1)[is_possible]
        row_lengths = np.count_nonzero(is_possible, axis=1)

    matrix = sparse.csr_array((entries, columns, offsets_of(row_lengths)), (n_rows, n_columns))
    return matrix, row_shape


def compacted(matrix: Matrix) -> tuple[Matrix, Ints]:
    """Merge the events that have the same result, and then equal rows. `matrix` is overwritten.

    Returns:
        The new matrix, and the row that each old one became.
    """
    matrix.sum_duplicates()
    n_rows = matrix.shape[0]
    rows = np.arange(n_rows, dtype=np.int32)
    hashes, kind_of_row = np.unique(_row_hashes(matrix), return_inverse=True)
    if len(hashes) <= _MAX_SHARE_OF_DISTINCT_ROWS * n_rows:
        # One row stands for each kind. These keep their order, in which neighbours read alike.
        row_of_kind = np.empty(len(hashes), np.int32)
        row_of_kind[kind_of_row] = rows
        is_kept = np.zeros(n_rows, bool)
        is_kept[row_of_kind] = True
        new_row = (np.cumsum(is_kept, dtype=np.int32) - 1)[row_of_kind][kind_of_row]
        distinct = matrix[np.flatnonzero(is_kept)]
        if _are_equal(distinct[new_row], matrix):
            return distinct, new_row
    # The copy frees the room of the entries that were merged.
    return matrix.copy(), rows


def _row_hashes(matrix: Matrix) -> Any:
    """Return a whole number for each row, which is equal for equal rows."""
    hashes = matrix.indices.astype(np.uint64)
    hashes *= _HASH_MULTIPLIERS[0]
    hashes ^= matrix.data.view(np.uint64)
    hashes ^= hashes >> np.uint64(29)
    hashes *= _HASH_MULTIPLIERS[1]
    hashes ^= hashes >> np.uint64(32)
    running_sums = np.zeros(len(hashes) + 1, np.uint64)
    np.cumsum(hashes, out=running_sums[1:])
    return np.diff(running_sums[matrix.indptr])


def _are_equal(first: Matrix, second: Matrix) -> bool:
    names = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in names)


def entries_if_combined(earlier: Matrix, later: Matrix) -> int:
    """Return the number of entries that `combined` would have."""
    width = later.shape[1] // earlier.shape[0]
    return int(np.diff(earlier.indptr).take(later.indices // width).sum())


def combined(earlier: Matrix, later: Matrix) -> Matrix:
    """Return one matrix that does the work of the last two of a sequence.

    `later` must give plain numbers, and not rows of sums. Each of its entries reads one sum of
    `earlier`, and is replaced by the terms of that sum.
    """
    width = later.shape[1] // earlier.shape[0]
    row, rest = np.divmod(later.indices, width)
    reads_each_row_in_turn = len(row) == earlier.shape[0] and (np.diff(row) == 1).all()
    terms = earlier if reads_each_row_in_turn else earlier[row]
    n_terms = np.diff(terms.indptr)

    columns = terms.indices * width
    if width > 1:
        columns += np.repeat(rest, n_terms)
    entries = terms.data
    if (later.data != 1).any():
        entries = entries * np.repeat(later.data, n_terms)
    shape = (later.shape[0], earlier.shape[1] * width)
    return sparse.csr_array((entries, columns, terms.indptr[later.indptr]), shape)


def bytes_of(matrix: Matrix) -> int:
    """Return the memory that a matrix takes."""
    return int(matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes)


def longest_row(matrix: Matrix) -> int:
    """Return the most entries that a row has."""
    return int(np.diff(matrix.indptr).max(initial=0))
