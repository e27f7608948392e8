"""Refuses durations that make no sense: negative ones, and circles that take no time."""

import numpy as np

from bellmap._util.arrays import Flags, owners
from bellmap._util.errors import ModelError, list_problems
from bellmap.model.faults import outcome_fault, pair_name
from bellmap.model.outcomes import Pairs

# A ratio of two durations must not overflow, nor a reward that is divided by one.
_SHORTEST_DURATION = 1e-50
_LONGEST_DURATION = 1e50
# A message names this many of a circle's pairs.
_MAX_PAIRS_NAMED = 4


def check_durations(rows: Pairs, terminal: Flags) -> None:
    """Refuse the durations of valid rows, unless time is sure to pass under every policy."""
    assert rows.timing is not None
    duration = rows.timing.duration
    is_in_range = (duration >= _SHORTEST_DURATION) & (duration <= _LONGEST_DURATION)
    if is_in_range.all():
        return

    faulty_outcomes = np.flatnonzero(~is_in_range & (duration != 0))
    _, first_of_each_pair = np.unique(owners(rows.offsets)[faulty_outcomes], return_index=True)
    faulty_outcomes = faulty_outcomes[first_of_each_pair]
    if len(faulty_outcomes) > 0:
        messages = (
            outcome_fault(rows, outcome, _describe(duration[outcome]))
            for outcome in faulty_outcomes.tolist()
        )
        raise ModelError(list_problems(messages, len(faulty_outcomes)))
    if not duration.any():
        raise ModelError("every duration is 0, so no time ever passes")

    circling_pairs = np.flatnonzero(_pairs_in_timeless_circles(rows, terminal))
    if len(circling_pairs) > 0:
        names = [_name_with_place(rows, pair) for pair in circling_pairs[:_MAX_PAIRS_NAMED]]
        if len(circling_pairs) > _MAX_PAIRS_NAMED:
            names.append(f"{len(circling_pairs) - _MAX_PAIRS_NAMED:,} more")
        raise ModelError(
            f"a policy could circle for ever while no time passes, through {', '.join(names)}; "
            "give one of those steps a duration above 0, or remove it"
        )


def _name_with_place(rows: Pairs, pair: int) -> str:
    if rows.line is None:
        return pair_name(rows, pair)
    return f"{pair_name(rows, pair)} ({rows.place(rows.line[rows.offsets[pair]])})"


def _describe(duration: float) -> str:
    if duration < 0:
        return f"has the negative duration {duration:g}"
    return (
        f"has the duration {duration:g}; it must be 0, or from {_SHORTEST_DURATION:g} "
        f"to {_LONGEST_DURATION:g}"
    )


def _pairs_in_timeless_circles(rows: Pairs, terminal: Flags) -> Flags:
    """Flag the pairs of the end components in which no step takes any time.

    Pairs that can leave their strongly connected component are dropped until none is left to drop
    (de Alfaro 1997, algorithm 3.1).
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    assert rows.timing is not None
    n_states = len(rows.states)
    first_outcomes = rows.offsets[:-1]
    pair = owners(rows.offsets)
    source = rows.state[pair]
    stops = (rows.timing.duration > 0) | rows.terminated | terminal[rows.next_state]
    is_circling: Flags = ~np.logical_or.reduceat(stops, first_outcomes)
    while is_circling.any():
        edges = is_circling[pair]
        graph = csr_array(
            (rows.probability[edges], (source[edges], rows.next_state[edges])),
            shape=(n_states, n_states),
        )
        _, component = connected_components(graph, connection="strong")
        leaves = component[source] != component[rows.next_state]
        is_dropped = is_circling & np.logical_or.reduceat(leaves, first_outcomes)
        if not is_dropped.any():
            break
        is_circling &= ~is_dropped
    return is_circling
