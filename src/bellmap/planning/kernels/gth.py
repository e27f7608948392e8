"""Solving x = b + W x by sparse elimination without subtraction.

Gaussian elimination would find each pivot as 1 less the weight with which a state returns to
itself, which loses its digits if that weight is near 1. Here the pivot is summed from what leaves
the state, which keeps even the slowest chain accurate (Grassmann, Taksar and Heyman, 1985).

States are solved one strongly connected component at a time, so chains, bands and hubs cost little
more than a few sweeps. Within a component each state has a *position*, which is its place in the
order of elimination. `position_of` maps a state to its position, and `members` maps back.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, signed
from bellmap.planning.kernels.components import Moves, strong_components

# These stand in `position_of` for a state of a successor component, and for one that waits for a
# position.
_OUTSIDE = -1
_UNPLACED = -2
# At 12 bytes an entry, this keeps a factor within 1.6 GB.
_MAX_FILL = 1 << 27
# Substituting a row is counted as this many operations, besides one for each column in use.
_SUBSTITUTION_COST = 4
# The rate of work is judged as if this many more rows had been free, so that a few cannot sway it.
_UNJUDGED_ROWS = 200


class _UpperFactor(NamedTuple):
    """Reduced row i reads x(i) = constant[i] + the sum of weight x x(column), over later columns.

    Its entries are `offsets[i]:offsets[i + 1]`, and `leak[i]` is 1 less the sum of their weights.
    """

    offsets: Ints
    column: Ints
    weight: Floats
    constant: Floats
    leak: Floats


class _LowerFactor(NamedTuple):
    """How row i was reduced: weight x each earlier row was added, and the sum divided by a pivot.

    Only the transposed equations need this.
    """

    offsets: Ints
    column: Ints
    weight: Floats
    pivot: Floats


class _WorkingRow(NamedTuple):
    """The row that is being reduced."""

    weight: Floats
    """Per position: the row's weight there. All are 0 between one row and the next."""
    columns: Ints
    """The positions that have any weight, in no order. A `count` says how many there are."""


@allocating_kernel
def eliminate(moves: Moves, leak: Floats, b: Floats, x: Floats, max_operations: int) -> bool:
    """Solve x = b + W x into `x`, where `moves` holds W.

    `leak` is what each row of W lacks to sum to 1. It is given apart, since computing it would lose
    its digits. Return False if the equations are singular, or `max_operations` is not enough.
    """
    n = len(moves.first)
    order, ends = strong_components(moves, n + 1)
    position_of = np.empty(n, np.int32)
    members = np.empty(n, np.uint32)
    max_fill = min(max_operations, _MAX_FILL, n * n // 2)
    upper, row = _allocate_workspace(n, max_fill + n)
    for state in range(n):
        position_of[state] = _UNPLACED
    operations = 0
    begin = 0
    for end in ends:
        size = signed(end) - begin
        begin = signed(end)
        _assign_positions(moves, order[end - 1], size, position_of, members)
        operations_before = operations
        for position in range(size):
            state = members[position]
            outside_value, outside_weight, count = _load_row(moves, state, position_of, x, row)
            constant = outside_value + b[state]
            row_leak = outside_weight + leak[state]
            operations += _reduce_row(upper, None, row, position, count, constant, row_leak)
            is_full = upper.offsets[position + 1] > max_fill
            is_too_slow = operations > max_operations or _is_hopeless(
                operations - operations_before, position, size, max_operations
            )
            # A pivot of 0 makes the leak NaN.
            if is_too_slow or is_full or not upper.leak[position] >= 0:
                return False
        # Substitute back, from the last position to the first.
        for position in range(size - 1, -1, -1):
            value = upper.constant[position]
            for entry in range(upper.offsets[position], upper.offsets[position + 1]):
                value += upper.weight[entry] * x[members[upper.column[entry]]]
            x[members[position]] = value
            position_of[members[position]] = _OUTSIDE
    return True


@allocating_kernel
def eliminate_transposed(moves: Moves, leak: Floats, flow: Floats, max_operations: int) -> bool:
    """Replace b in `flow` by the solution of x = b + x W, and return whether that succeeded.

    Flow runs forwards, so here the components are taken with predecessors first.
    """
    n = len(moves.first)
    order, ends = strong_components(moves, n + 1)
    position_of = np.full(n, _OUTSIDE, np.int32)
    members = np.empty(n, np.uint32)
    max_fill = min(max_operations, _MAX_FILL, n * n // 2)
    upper, row = _allocate_workspace(n, max_fill + n)
    lower = _LowerFactor(
        offsets=np.zeros(n + 1, np.uint32),
        column=np.empty(max_fill + n, np.uint32),
        weight=np.empty(max_fill + n),
        pivot=np.empty(n),
    )
    operations = 0
    for component in range(len(ends) - 1, -1, -1):
        begin = signed(ends[component - 1]) if component else 0
        end = signed(ends[component])
        size = end - begin
        for state in order[begin:end]:
            position_of[state] = _UNPLACED
        _assign_positions(moves, order[end - 1], size, position_of, members)
        for position in range(size):
            state = members[position]
            # Only the factors are wanted, so any array can stand for the values.
            _, outside_weight, count = _load_row(moves, state, position_of, leak, row)
            row_leak = outside_weight + leak[state]
            lower.offsets[position + 1] = lower.offsets[position]
            operations += _reduce_row(upper, lower, row, position, count, 0.0, row_leak)
            is_full = max(upper.offsets[position + 1], lower.offsets[position + 1]) > max_fill
            if operations > max_operations or is_full or not lower.pivot[position] > 0:
                return False
        _propagate_flow(moves, upper, lower, members[:size], position_of, flow)
    return True


@inlined
def _is_hopeless(operations: int, position: int, size: int, max_operations: int) -> bool:
    """Whether a component's rows so far have cost so much that the rest cannot be afforded.

    Later rows are seldom much cheaper. Giving up early spares most of a failed try on a grid.
    """
    return operations * size > 2 * max_operations * (position + _UNJUDGED_ROWS)


@allocating_kernel
def _allocate_workspace(n: int, capacity: int) -> tuple[_UpperFactor, _WorkingRow]:
    """Return an empty factor with room for `capacity` entries, and an empty working row."""
    upper = _UpperFactor(
        offsets=np.zeros(n + 1, np.uint32),
        column=np.empty(capacity, np.uint32),
        weight=np.empty(capacity),
        constant=np.empty(n),
        leak=np.empty(n),
    )
    return upper, _WorkingRow(weight=np.zeros(n), columns=np.empty(n + 1, np.uint32))


@inlined
def _propagate_flow(
    moves: Moves,
    upper: _UpperFactor,
    lower: _LowerFactor,
    members: Ints,
    position_of: Ints,
    flow: Floats,
) -> None:
    """Solve one component by its two factors, and add the flow that leaves it to its successors."""
    for position in range(len(members)):
        for entry in range(upper.offsets[position], upper.offsets[position + 1]):
            flow[members[upper.column[entry]]] += flow[members[position]] * upper.weight[entry]
    for position in range(len(members) - 1, -1, -1):
        state = members[position]
        flow[state] /= lower.pivot[position]
        for entry in range(lower.offsets[position], lower.offsets[position + 1]):
            flow[members[lower.column[entry]]] += flow[state] * lower.weight[entry]
        for move in range(moves.first[state], moves.stop[state]):
            if position_of[moves.column[move]] == _OUTSIDE:
                flow[moves.column[move]] += flow[state] * moves.weight[move]
    for state in members:
        position_of[state] = _OUTSIDE


@inlined
def _assign_positions(
    moves: Moves, root: Index, size: int, position_of: Ints, members: Ints
) -> None:
    """Number a component by a breadth-first search, with the furthest from `root` first.

    That keeps a band narrow however its states are numbered. `members` serves as the queue.
    """
    position_of[root] = size - 1
    members[size - 1] = root
    next_free = size - 2
    for position in range(size - 1, -1, -1):
        if next_free < 0:
            break
        state = members[position]
        for move in range(moves.first[state], moves.stop[state]):
            successor = moves.column[move]
            if moves.weight[move] > 0 and position_of[successor] == _UNPLACED:
                position_of[successor] = next_free
                members[next_free] = successor
                next_free -= 1


@inlined
def _add_weight(row: _WorkingRow, count: int, column: Index, weight: float) -> int:
    """Add `weight` to one column of the working row, and return its new count of columns."""
    is_new = row.weight[column] == 0
    row.columns[count] = column
    row.weight[column] += weight
    return count + 1 if is_new and weight > 0 else count


@inlined
def _load_row(
    moves: Moves, state: Index, position_of: Ints, x: Floats, row: _WorkingRow
) -> tuple[float, float, int]:
    """Put a state's moves within its component into the working row.

    Return the sum of weight x value over its other moves, the sum of their weights, and the working
    row's count of columns.
    """
    outside_value = 0.0
    outside_weight = 0.0
    count = signed(0)
    for move in range(moves.first[state], moves.stop[state]):
        successor = moves.column[move]
        weight = moves.weight[move]
        if weight > 0 and position_of[successor] == _OUTSIDE:
            outside_value += weight * x[successor]
            outside_weight += weight
        elif weight > 0:
            count = _add_weight(row, count, np.uint32(position_of[successor]), weight)
    return outside_value, outside_weight, count


@inlined
def _reduce_row(
    upper: _UpperFactor,
    lower: _LowerFactor | None,
    row: _WorkingRow,
    position: int,
    count: int,
    constant: float,
    leak: float,
) -> int:
    """Substitute every earlier row into the working row, and store it as row `position`.

    The working row has `count` columns, and the given `constant` and `leak`. Return the number of
    operations that this took.
    """
    operations = 1
    while count:
        # Take out the earliest column, since substituting for it brings in only later ones.
        slot = 0
        earliest = row.columns[0]
        for candidate in range(1, count):
            if row.columns[candidate] < earliest:
                slot = candidate
                earliest = row.columns[candidate]
        if earliest > position:
            break
        weight = row.weight[earliest]
        row.weight[earliest] = 0
        count -= 1
        row.columns[slot] = row.columns[count]
        operations += count + _SUBSTITUTION_COST
        # The weight of returning to `position` itself is dropped. The pivot makes up for that.
        if earliest < position:
            if lower is not None:
                lower.column[lower.offsets[position + 1]] = earliest
                lower.weight[lower.offsets[position + 1]] = weight
                lower.offsets[position + 1] += 1
            constant += weight * upper.constant[earliest]
            leak += weight * upper.leak[earliest]
            for entry in range(upper.offsets[earliest], upper.offsets[earliest + 1]):
                count = _add_weight(row, count, upper.column[entry], weight * upper.weight[entry])
    pivot = _store_row(upper, row, position, count, constant, leak)
    if lower is not None:
        lower.pivot[position] = pivot
    return operations + count


@inlined
def _store_row(
    upper: _UpperFactor, row: _WorkingRow, position: int, count: int, constant: float, leak: float
) -> float:
    """Divide the working row by its pivot, move it into the factor, and return the pivot."""
    pivot = leak
    for slot in range(count):
        pivot += row.weight[row.columns[slot]]
    upper.constant[position] = constant / pivot
    upper.leak[position] = leak / pivot
    upper.offsets[position + 1] = upper.offsets[position] + count
    for slot in range(count):
        column = row.columns[slot]
        entry = upper.offsets[position] + slot
        upper.column[entry] = column
        upper.weight[entry] = row.weight[column] / pivot
        row.weight[column] = 0
    return pivot
