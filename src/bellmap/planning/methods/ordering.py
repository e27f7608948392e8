"""Numbering the rows of a chain so that Gauss-Seidel sweeps run well.

Two faults are mended, and both are judged from a sample of the rows. If neighbouring states lie far
apart, a sweep carries little along and misses the processor's cache. If instead each row reads the
one just before it, the processor must finish that row before it can start on the next.

Without the first remedy the shuffled benchmarks take up to 3 times as long, and without the second
`admission` takes twice as long, and `patrol` and `scheduling` half as long again.
"""

import math

import numpy as np

from bellmap._util.arrays import Ints, ranges
from bellmap.planning.kernels.chain import Chain
from bellmap.planning.kernels.graph import reverse_breadth_first_order
from bellmap.planning.kernels.rows import PairRows

# So many rows give a steady median, at a cost that is small beside one sweep.
_SAMPLED_ROWS = 200
# The processor can overlap the work of about this many short rows.
_STRIPES = 4
# A chain whose rows are shorter than this, on average, is soon solved by elimination.
_MIN_STRIPED_ROW_LENGTH = 2.5
# Rows that are longer than this keep the processor busy by themselves.
_MAX_STRIPED_ROW_LENGTH = 12


def better_order(rows: PairRows, chain: Chain) -> Ints | None:
    """Return the chain's states in a better order, or None if the present one will do."""
    if is_scattered(chain):
        return reverse_breadth_first_order(rows, chain.states, chain.row_of)
    if _rows_wait_for_each_other(chain):
        return chain.states[_interleaved_stripes(len(chain.x))]
    return None


def is_scattered(chain: Chain) -> bool:
    """Whether neighbouring rows lead to far-apart ones, as when states are numbered at random."""
    sample = _sample_rows(chain)
    has_entries = chain.stop[sample] > chain.first[sample]
    previous_has_entries = chain.stop[sample - 1] > chain.first[sample - 1]
    sample = sample[has_entries & previous_has_entries]
    if len(sample) == 0:
        return False
    successors = chain.column[chain.first[sample]].astype(int)
    previous_successors = chain.column[chain.first[sample - 1]]
    typical_distance = np.median(np.abs(successors - previous_successors))
    return bool(typical_distance > len(chain.x) / _SAMPLED_ROWS)


def _rows_wait_for_each_other(chain: Chain) -> bool:
    """Whether rows are fairly short, and mostly read a row right beside them."""
    sample = _sample_rows(chain)
    first = chain.first[sample]
    stop = chain.stop[sample]
    columns = chain.column[ranges(first, stop)]
    distances = np.abs(columns - np.repeat(sample, stop - first))
    if 2 * np.count_nonzero(distances == 1) <= len(sample):
        return False
    mean_length = len(columns) / len(sample)
    return _MIN_STRIPED_ROW_LENGTH < mean_length <= _MAX_STRIPED_ROW_LENGTH


def _interleaved_stripes(n: int) -> Ints:
    """Cut 0 to `n` into stripes, and take one from each in turn: 0, 3, 6, 9, 1, 4, ... for 12."""
    stripe_length = math.ceil(n / _STRIPES)
    stripes = np.arange(_STRIPES * stripe_length).reshape(_STRIPES, stripe_length)
    order = stripes.T.ravel()
    return order[order < n]


def _sample_rows(chain: Chain) -> Ints:
    """Return evenly spaced rows, from 1 on. An odd spacing avoids keeping step with a grid."""
    spacing = (len(chain.x) // _SAMPLED_ROWS) | 1
    return np.arange(1, len(chain.x), spacing)
