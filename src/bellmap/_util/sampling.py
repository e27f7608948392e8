"""Random draws for compiled loops. Importing this module imports Numba.

Calling NumPy's generator from such a loop costs as much as the rest of a learning step. So a
stream is one 64-bit counter, scrambled by SplitMix64 (Steele, Lea and Flood, 2014).
"""

from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, writable
from bellmap._util.jit import compiled, inlined

_U: Any = np.uint64
# A draw of this many bits, times the length of any row, fits in 64.
_BITS = 37
_WHOLE = 1 << _BITS


class AliasTable(NamedTuple):
    """Rows to draw from in constant time (Walker, 1977).

    Pick an entry of the row evenly; keep it with the chance threshold / 2^37, or take its alias.
    """

    offsets: Ints
    threshold: Ints
    alias: Ints

    @staticmethod
    def of(offsets: Ints, chances: Floats) -> "AliasTable":
        """Return the table whose row `i` is in proportion to `chances[offsets[i]:offsets[i+1]]`."""
        size, offsets = len(chances), np.array(offsets, np.int32)
        table = AliasTable(offsets, np.full(size, _WHOLE), np.arange(size, dtype=np.int32))
        compiled(_pair_up)(table, writable(chances))
        return table


def new_stream(seed: np.random.SeedSequence) -> Ints:
    """Return the state of a stream."""
    return seed.generate_state(1, np.uint64)


@inlined
def _next_bits(stream: Ints) -> Any:
    stream[0] += _U(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U(27))) * _U(0x94D049BB133111EB)
    return bits ^ (bits >> _U(31))


@inlined
def next_uniform(stream: Ints) -> float:
    """Draw a number in [0, 1)."""
    return float(np.int64(_next_bits(stream) >> _U(11)) * 2.0**-53)


@inlined
def draw(table: AliasTable, row: Index, stream: Ints) -> Index:
    """Draw an entry of a row. A row with only one takes no number from the stream."""
    # Unsigned numbers spare Numba its check for negative indices.
    first = _U(np.uint32(table.offsets[_U(row)]))
    count = _U(np.uint32(table.offsets[_U(row) + _U(1)])) - first
    if count == _U(1):
        return first
    point = (_next_bits(stream) >> _U(64 - _BITS)) * count
    entry = first + (point >> _U(_BITS))
    alias = _U(np.uint32(table.alias[entry]))
    return entry if np.int64(point & _U(_WHOLE - 1)) < table.threshold[entry] else alias


def _pair_up(table: AliasTable, chances: Floats) -> None:
    """Vose (1991): top each entry that is below the row's mean up from one that is above it."""
    longest = 0
    for row in range(len(table.offsets) - 1):
        longest = max(longest, table.offsets[row + 1] - table.offsets[row])
    # Those below the mean are stacked from the front, and the others from the back.
    mass, stack = np.empty(longest), np.empty(longest, np.int64)
    for row in range(len(table.offsets) - 1):
        first, count = table.offsets[row], table.offsets[row + 1] - table.offsets[row]
        total, light, heavy = 0.0, 0, count
        for at in range(count):
            total += chances[first + at]
        for at in range(count):
            mass[at] = chances[first + at] * count / total
            if mass[at] < 1:
                stack[light], light = at, light + 1
            else:
                stack[heavy - 1], heavy = at, heavy - 1
        while light and heavy < count:
            small, large, light = stack[light - 1], stack[heavy], light - 1
            table.threshold[first + small] = int(mass[small] * _WHOLE + 0.5)
            table.alias[first + small] = first + large
            mass[large] -= 1 - mass[small]
            if mass[large] < 1:
                stack[light], light, heavy = large, light + 1, heavy + 1
