"""Random draws for compiled loops. Importing this module imports Numba.

Calling NumPy's generator from such a loop costs as much as the rest of a learning step. So a
stream is one 64-bit counter, scrambled by SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Index, Ints, writable
from bellmap._util.jit import compiled, inlined

# Every operand is made unsigned, since Numba makes a float of unsigned + signed.
_unsigned: Any = np.uint64

# The constants of SplitMix64. Its shifts, of 30, 27 and 31 bits, are in `_next_bits`.
_COUNTER_INCREMENT = 0x9E3779B97F4A7C15
_FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
_SECOND_MULTIPLIER = 0x94D049BB133111EB

# An alias table holds chances as fractions of this many bits. Such a fraction, times the length of
# any row, fits in 64 bits.
_FRACTION_BITS = 37
# The chance 1, as such a fraction.
_CERTAIN = 1 << _FRACTION_BITS


class AliasTable(NamedTuple):
    """Rows to draw from in constant time (Walker, 1977).

    To draw, pick an entry of the row with equal chances. Keep it with the chance threshold / 2^37,
    and otherwise take its alias.
    """

    offsets: Ints
    """Row `i` has the entries `offsets[i]:offsets[i + 1]`."""
    threshold: Ints
    alias: Ints

    @staticmethod
    def of(offsets: Ints, chances: Floats) -> "AliasTable":
        """Return the table whose row `i` is in proportion to `chances[offsets[i]:offsets[i+1]]`."""
        n_entries = len(chances)
        table = AliasTable(
            offsets=np.array(offsets, np.int32),
            threshold=np.full(n_entries, _CERTAIN),
            alias=np.arange(n_entries, dtype=np.int32),
        )
        has_a_choice = n_entries > np.count_nonzero(table.offsets[1:] > table.offsets[:-1])
        if has_a_choice:
            compiled(_assign_aliases)(table, writable(chances))
        return table


def new_stream(seed: np.random.SeedSequence) -> Ints:
    """Return a new stream: an array that holds its counter, which each draw advances in place."""
    return seed.generate_state(1, np.uint64)


@inlined
def _next_bits(stream: Ints) -> Any:
    """Draw 64 random bits."""
    stream[0] += _unsigned(_COUNTER_INCREMENT)
    bits = stream[0]
    bits = (bits ^ (bits >> _unsigned(30))) * _unsigned(_FIRST_MULTIPLIER)
    bits = (bits ^ (bits >> _unsigned(27))) * _unsigned(_SECOND_MULTIPLIER)
    return bits ^ (bits >> _unsigned(31))


@inlined
def next_uniform(stream: Ints) -> float:
    """Draw a number in [0, 1)."""
    # A float holds 53 bits, so the lowest 11 of the 64 are dropped.
    top_bits = np.int64(_next_bits(stream) >> _unsigned(11))
    return float(top_bits * 2.0**-53)


@inlined
def next_normal(stream: Ints) -> float:
    """Draw a standard normal number, by the method of Box and Muller (1958)."""
    radius = math.sqrt(-2 * math.log(1 - next_uniform(stream)))
    return radius * math.cos(2 * math.pi * next_uniform(stream))


@inlined
def draw(table: AliasTable, row: Index, stream: Ints) -> Index:
    """Draw an entry of a row. A row with only one takes no number from the stream."""
    # Unsigned numbers spare Numba its check for negative indices.
    first = _unsigned(np.uint32(table.offsets[_unsigned(row)]))
    stop = _unsigned(np.uint32(table.offsets[_unsigned(row) + _unsigned(1)]))
    count = stop - first
    if count == _unsigned(1):
        return first
    # This is a point of [0, count) in fixed-point form. Its whole part picks the entry, and its
    # fraction decides between that entry and its alias.
    point = (_next_bits(stream) >> _unsigned(64 - _FRACTION_BITS)) * count
    entry = first + (point >> _unsigned(_FRACTION_BITS))
    alias = _unsigned(np.uint32(table.alias[entry]))
    fraction = np.int64(point & _unsigned(_CERTAIN - 1))
    return entry if fraction < table.threshold[entry] else alias


def _assign_aliases(table: AliasTable, chances: Floats) -> None:
    """Fill in the thresholds and aliases of each row, by the method of Vose (1991).

    An entry's mass is its chance, scaled so that the row's mean is 1. A light entry, whose mass is
    below 1, keeps that mass as its threshold, and takes the rest from a heavy entry, which becomes
    its alias. That may make the heavy entry light in its turn.
    """
    n_rows = len(table.offsets) - 1
    longest_row = 0
    for row in range(n_rows):
        longest_row = max(longest_row, table.offsets[row + 1] - table.offsets[row])
    mass = np.empty(longest_row)
    # Two stacks share this array: the light entries are [:n_light], the heavy [heavy_top:count].
    stacks = np.empty(longest_row, np.int64)

    for row in range(n_rows):
        first = table.offsets[row]
        count = table.offsets[row + 1] - first
        total = 0.0
        for entry in range(count):
            total += chances[first + entry]

        n_light = 0
        heavy_top = count
        for entry in range(count):
            mass[entry] = chances[first + entry] * count / total
            if mass[entry] < 1:
                stacks[n_light] = entry
                n_light += 1
            else:
                heavy_top -= 1
                stacks[heavy_top] = entry

        while n_light > 0 and heavy_top < count:
            n_light -= 1
            light = stacks[n_light]
            heavy = stacks[heavy_top]
            table.threshold[first + light] = int(mass[light] * _CERTAIN + 0.5)
            table.alias[first + light] = first + heavy
            mass[heavy] -= 1 - mass[light]
            if mass[heavy] < 1:
                heavy_top += 1
                stacks[n_light] = heavy
                n_light += 1
