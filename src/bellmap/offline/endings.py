"""Noticing where a log's histories may have ended, though it does not say so."""

import shlex
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose, printed
from bellmap.model.labels import Labels

# The chance, for a whole log, of asking about histories that were only cut short.
_BY_CHANCE, _LEAST_VARIANCE = 0.01, 3
CHOOSE = (
    "Say --last-step ends if every history ends with its last row, or --last-step continues if "
    'the records only stop (in Python, last_step="ends"); or add a column terminated'
)


def refuse_unexplained_stops(
    last: Flags, features: Mapping[str, tuple[Ints, Labels]], are_histories: bool = True
) -> None:
    """Refuse a log in which something is seen only as histories stop, too often for chance.

    If histories are cut short at random, a value that occurs k times is always in a `last` row with
    the chance q^k, where q is the share of such rows.
    """
    share, count = float(np.mean(last)), int(last.sum())
    for noun, (codes, labels) in features.items():
        seen = np.bincount(codes[codes >= 0], minlength=len(labels))
        only = np.where(np.bincount(codes[~last & (codes >= 0)], minlength=len(labels)), 0, seen)
        most = int(only.max(initial=0))
        is_unlikely = share**most * np.count_nonzero(seen) < _BY_CHANCE
        is_usual = are_histories and noun == "state" and 2 * most >= max(count, 4) and share < 1
        if most and (is_unlikely or is_usual):
            label = labels[int(only.argmax())]
            name = f"If it ends there, say --terminal {shlex.quote(printed(label))}. " * (
                noun == "state"
            )
            raise ModelError(
                f"the {noun} {in_prose(label)} occurs only where a history stops ({most:,} times), "
                f"and the log does not say whether that is an ending. {name}{CHOOSE}"
            )


def refuse_dependent_stops(
    last: Flags, position: Ints, features: Mapping[str, tuple[Ints, Labels]]
) -> None:
    """Refuse a log whose histories stop more often after some state or action, as with churn.

    Among the steps at one `position`, a record that is merely cut stops whatever has happened.
    Stops are compared with that expectation, as in the log-rank test (Mantel 1966).
    """
    chance = (np.bincount(position, last) / np.maximum(np.bincount(position), 1))[position]
    for noun, (codes, labels) in features.items():
        variance = np.bincount(codes, chance * (1 - chance))
        excess = np.bincount(codes, last - chance) / np.sqrt(np.maximum(variance, 1e-9))
        excess[variance < _LEAST_VARIANCE] = 0
        if 2 * ndtr(-np.abs(excess).max()) * np.count_nonzero(excess) < _BY_CHANCE * excess.any():
            worst = int(np.abs(excess).argmax())
            raise ModelError(
                f"histories stop {'more' if excess[worst] > 0 else 'less'} often after the {noun} "
                f"{in_prose(labels[worst])} than chance allows, so a stop may be an ending. "
                + CHOOSE
            )
