"""Solving x = b + W x by sparse elimination without subtraction.

States are solved one strongly connected component at a time, so chains, bands and hubs cost
little more than a few sweeps. Each pivot is summed from what leaves its state, which keeps even
the slowest chain accurate (Grassmann, Taksar and Heyman, 1985).
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, signed
from bellmap.planning.kernels.components import Moves, strong_components

_SOLVED, _UNPLACED = -1, -2
_MOST_FILL = 1 << 27


class _Factor(NamedTuple):
    """Row i reads x(i) = earned[i] + the sum of weight x x(column), over later columns only."""

    ends: Ints
    column: Ints
    weight: Floats
    earned: Floats
    leaked: Floats


class _EliminationSteps(NamedTuple):
    """How row i was made: weight x each earlier row was added, and the sum divided by a pivot."""

    ends: Ints
    column: Ints
    weight: Floats
    pivot: Floats


class _Row(NamedTuple):
    """The row being reduced: its weight in each column, and the columns that have any."""

    weight: Floats
    touched: Ints


@allocating_kernel
def eliminate(moves: Moves, leak: Floats, paid: Floats, values: Floats, effort: int) -> int:
    """Set `values`; return the operations that it took, or -1 if `effort` was not enough.

    `leak` is what each row of W lacks to sum to 1, given apart since that would lose its digits.
    """
    n, left = len(leak), effort
    order, ends = strong_components(moves, n + 1)
    place, member = np.empty(n, np.int32), np.empty(n, np.uint32)
    room = min(effort, _MOST_FILL, n * n // 2) + n
    factor, row = _workspace(n, room)
    for state in range(n):
        place[state] = _UNPLACED
    begin = 0
    for end in ends:
        size, begin = signed(end) - begin, signed(end)
        _number(moves, order[end - 1], size, place, member)
        for at in range(size):
            total, out, count = _load(moves, member[at], place, values, row)
            left -= _reduce(
                factor, None, row, at, count, total + paid[member[at]], out + leak[member[at]]
            )
            if left < 0 or factor.ends[at + 1] > room - n or not factor.leaked[at] >= 0:
                return -1
        for at in range(size - 1, -1, -1):
            total = factor.earned[at]
            for held in range(factor.ends[at], factor.ends[at + 1]):
                total += factor.weight[held] * values[member[factor.column[held]]]
            values[member[at]], place[member[at]] = total, _SOLVED
    return effort - left


@allocating_kernel
def eliminate_transposed(moves: Moves, leak: Floats, flow: Floats, effort: int) -> bool:
    """Replace b in `flow` by the solution of x = b + x W, unless `effort` is not enough."""
    n, left = len(leak), effort
    order, ends = strong_components(moves, n + 1)
    place, member = np.full(n, _SOLVED, np.int32), np.empty(n, np.uint32)
    room = min(effort, _MOST_FILL, n * n // 2) + n
    factor, row = _workspace(n, room)
    steps = _EliminationSteps(
        np.zeros(n + 1, np.uint32), np.empty(room, np.uint32), np.empty(room), np.empty(n)
    )
    for block in range(len(ends) - 1, -1, -1):
        begin, end = signed(ends[block - 1]) if block else 0, signed(ends[block])
        for state in order[begin:end]:
            place[state] = _UNPLACED
        _number(moves, order[end - 1], end - begin, place, member)
        for at in range(end - begin):
            _, out, count = _load(moves, member[at], place, leak, row)
            steps.ends[at + 1] = steps.ends[at]
            left -= _reduce(factor, steps, row, at, count, 0.0, out + leak[member[at]])
            is_full = max(factor.ends[at + 1], steps.ends[at + 1]) > room - n
            if left < 0 or is_full or not steps.pivot[at] > 0:
                return False
        _pass_on(moves, factor, steps, member[: end - begin], place, flow)
    return True


@allocating_kernel
def _workspace(n: int, room: int) -> tuple[_Factor, _Row]:
    columns, weights = np.empty(room, np.uint32), np.empty(room)
    factor = _Factor(np.zeros(n + 1, np.uint32), columns, weights, np.empty(n), np.empty(n))
    return factor, _Row(np.zeros(n), np.empty(n + 1, np.uint32))


@inlined
def _pass_on(
    moves: Moves, factor: _Factor, steps: _EliminationSteps, member: Ints, place: Ints, flow: Floats
) -> None:
    """Solve one component by its two factors, and add what leaves it to its successors."""
    for at in range(len(member)):
        for held in range(factor.ends[at], factor.ends[at + 1]):
            flow[member[factor.column[held]]] += flow[member[at]] * factor.weight[held]
    for at in range(len(member) - 1, -1, -1):
        state = member[at]
        flow[state] /= steps.pivot[at]
        for held in range(steps.ends[at], steps.ends[at + 1]):
            flow[member[steps.column[held]]] += flow[state] * steps.weight[held]
        for entry in range(moves.first[state], moves.stop[state]):
            if place[moves.column[entry]] == _SOLVED:
                flow[moves.column[entry]] += flow[state] * moves.weight[entry]
    for state in member:
        place[state] = _SOLVED


@inlined
def _number(moves: Moves, root: Index, size: int, place: Ints, member: Ints) -> None:
    """Put the furthest from `root` first, which keeps a band narrow however states are numbered."""
    place[root], member[size - 1], free = size - 1, root, size - 2
    for at in range(size - 1, -1, -1):
        if free < 0:
            break
        for entry in range(moves.first[member[at]], moves.stop[member[at]]):
            other = moves.column[entry]
            if moves.weight[entry] > 0 and place[other] == _UNPLACED:
                place[other], member[free], free = free, other, free - 1


@inlined
def _add(row: _Row, count: int, column: Index, weight: float) -> int:
    row.touched[count], fresh = column, row.weight[column] == 0
    row.weight[column] += weight
    return count + (fresh and weight > 0)


@inlined
def _load(
    moves: Moves, state: Index, place: Ints, values: Floats, row: _Row
) -> tuple[float, float, int]:
    """Take a state's moves; return what solved states give, their weight, and the others' count."""
    total, out, count = 0.0, 0.0, 0
    for entry in range(moves.first[state], moves.stop[state]):
        other, share = moves.column[entry], moves.weight[entry]
        if share > 0 and place[other] == _SOLVED:
            total, out = total + share * values[other], out + share
        elif share > 0:
            count = _add(row, count, np.uint32(place[other]), share)
    return total, out, count


@inlined
def _reduce(
    factor: _Factor,
    steps: _EliminationSteps | None,
    row: _Row,
    at: int,
    count: int,
    total: float,
    out: float,
) -> int:
    """Substitute every earlier row into row `at`, and keep it; return the operations made."""
    operations = 1
    while count:
        slot, earlier = 0, row.touched[0]
        for candidate in range(1, count):
            if row.touched[candidate] < earlier:
                slot, earlier = candidate, row.touched[candidate]
        if earlier > at:
            break
        share, row.weight[earlier] = row.weight[earlier], 0
        row.touched[slot], count = row.touched[count - 1], count - 1
        operations += count + 4
        if earlier < at:
            if steps is not None:
                steps.column[steps.ends[at + 1]], steps.weight[steps.ends[at + 1]] = earlier, share
                steps.ends[at + 1] += 1
            total += share * factor.earned[earlier]
            out += share * factor.leaked[earlier]
            for held in range(factor.ends[earlier], factor.ends[earlier + 1]):
                count = _add(row, count, factor.column[held], share * factor.weight[held])
    pivot = out
    for slot in range(count):
        pivot += row.weight[row.touched[slot]]
    if steps is not None:
        steps.pivot[at] = pivot
    factor.earned[at], factor.leaked[at] = total / pivot, out / pivot
    factor.ends[at + 1] = factor.ends[at] + count
    for slot in range(count):
        column, held = row.touched[slot], factor.ends[at] + slot
        factor.column[held], factor.weight[held] = column, row.weight[column] / pivot
        row.weight[column] = 0
    return operations + count
