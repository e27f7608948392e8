"""Numbering the rows of a chain so that Gauss-Seidel sweeps run well."""

import numpy as np

from bellmap._util.arrays import Ints, ranges
from bellmap.planning.kernels.chain import Chain
from bellmap.planning.kernels.graph import breadth_first
from bellmap.planning.kernels.rows import PairRows

_SAMPLE, _STRIPES = 200, 4
# Longer rows keep the processor busy by themselves, and shorter ones are soon eliminated.
_SHORTEST_ROWS, _LONGEST_ROWS = 2.5, 12


def better_order(rows: PairRows, chain: Chain) -> Ints | None:
    """Return the chain's states in a better order, if a sample of its rows suggests one."""
    if is_scattered(chain):
        return breadth_first(rows, chain.states, chain.place)
    sample, n = _sample(chain), len(chain.x)
    first, stop = chain.first[sample], chain.stop[sample]
    apart = np.abs(chain.column[ranges(first, stop)] - np.repeat(sample, stop - first))
    waits = 2 * np.count_nonzero(apart == 1) > len(sample)
    if not (waits and _SHORTEST_ROWS * len(sample) < len(apart) <= _LONGEST_ROWS * len(sample)):
        return None
    # A row that reads the one before must wait for it. Rows of distant stripes, in turn, need not.
    order = np.arange(-(-n // _STRIPES) * _STRIPES).reshape(_STRIPES, -1).T.ravel()
    return chain.states[order[order < n]]


def is_scattered(chain: Chain) -> bool:
    """Whether neighbouring rows lead to far-apart ones, as when states are numbered at random."""
    rows = _sample(chain)
    rows = rows[
        (chain.stop[rows] > chain.first[rows]) & (chain.stop[rows - 1] > chain.first[rows - 1])
    ]
    apart = chain.column[chain.first[rows]].astype(int) - chain.column[chain.first[rows - 1]]
    return bool(len(rows) and np.median(np.abs(apart)) > len(chain.x) / _SAMPLE)


def _sample(chain: Chain) -> Ints:
    return np.arange(1, len(chain.x), (len(chain.x) // _SAMPLE) | 1)
