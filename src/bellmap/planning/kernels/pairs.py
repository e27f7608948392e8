"""The loops behind `Problem` that copy, mix and compare the pairs of each state."""

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze
from bellmap._util.lazy_jit import allocating_kernel, kernel, signed
from bellmap.planning.kernels.rows import PairRows, in_threads


@kernel
def copy_rows(
    first: int,
    stop: int,
    rows: PairRows,
    old_pairs: Ints,
    new_state_of: Ints,
    new_offsets: Ints,
    new_next_state: Ints,
    new_probability: Floats,
) -> None:
    """Fill some rows of a new problem, whose pair k is a copy of the pair `old_pairs[k]`.

    Where that is -1, the new pair only ends the episode, and gets one entry with probability 0.
    Next states are renumbered by `new_state_of`, unless that is empty.
    """
    is_renumbered = len(new_state_of) > 0
    for new_pair in range(first, stop):
        old_pair = old_pairs[new_pair]
        new_first = np.uint32(new_offsets[new_pair])
        if old_pair < 0:
            new_next_state[new_first] = 0
            new_probability[new_first] = 0.0
            continue
        old_first = rows.offsets[old_pair]
        row_length = np.uint32(new_offsets[new_pair + 1] - new_offsets[new_pair])
        for slot in range(row_length):
            next_state = rows.next_state[old_first + slot]
            if is_renumbered:
                new_next_state[new_first + slot] = new_state_of[next_state]
            else:
                new_next_state[new_first + slot] = np.int32(next_state)
            new_probability[new_first + slot] = rows.probability[old_first + slot]


def mixed_entries(rows: PairRows, weights: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the length of each state's mixed row, and their next states and probabilities."""
    n_states = len(rows.pair_offsets) - 1
    row_lengths = np.empty(n_states, np.int32)
    next_state = np.empty(len(rows.probability), np.int32)
    probability = np.empty(len(rows.probability))
    arguments = rows, freeze(weights.view()), row_lengths, next_state, probability
    written_ranges = in_threads(_mix_rows, n_states, len(probability), *arguments)

    # Each thread writes where its states' entries were, so the gaps between them are closed.
    n_entries = 0
    for start, stop in written_ranges:
        length = stop - start
        if start > n_entries:
            next_state[n_entries : n_entries + length] = next_state[start:stop]
            probability[n_entries : n_entries + length] = probability[start:stop]
        n_entries += length
    return row_lengths, next_state[:n_entries], probability[:n_entries]


@allocating_kernel
def _mix_rows(
    first: int,
    stop: int,
    rows: PairRows,
    weights: Floats,
    row_lengths: Ints,
    new_next_state: Ints,
    new_probability: Floats,
) -> tuple[int, int]:
    """Write some states' rows of the Markov chain that plays each pair with chance `weights`.

    That is P(s' | s) = the sum over a of weights(s, a) P(s' | s, a), with one entry for each s'.
    `row_lengths` gets each state's number of entries.

    The entries are packed from where the old ones of state `first` begin, so that threads cannot
    overlap. Return the first entry written, and the one after the last.
    """
    first_written = signed(rows.offsets[rows.pair_offsets[first]])
    cursor = first_written
    # Per next state: 1 more than its latest entry. Entries of earlier rows are told apart by lying
    # before the present row, so this is never cleared.
    entry_after = np.zeros(len(row_lengths), np.uint32)
    for state in range(first, stop):
        row_first = cursor
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            weight = weights[pair]
            if weight > 0:
                for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
                    next_state = rows.next_state[entry]
                    probability = weight * rows.probability[entry]
                    is_in_row = entry_after[next_state] > row_first
                    if is_in_row:
                        new_probability[entry_after[next_state] - np.uint32(1)] += probability
                    else:
                        new_next_state[np.uint32(cursor)] = next_state
                        new_probability[np.uint32(cursor)] = probability
                        cursor += 1
                        entry_after[next_state] = cursor
        row_lengths[state] = cursor - row_first
    return first_written, cursor


@kernel
def policy_means(
    first: int, stop: int, rows: PairRows, weights: Floats, per_pair: Floats, out: Floats
) -> None:
    """Write into `out` some states' sums of `weights` x `per_pair` over their pairs.

    A pair with no weight adds nothing, even if its number is infinite.
    """
    for state in range(first, stop):
        total = 0.0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            weight = weights[pair]
            total += weight * per_pair[pair] if weight > 0 else 0.0
        out[state] = total


@kernel
def group_best(offsets: Ints, items: Floats, maxima: Floats, positions: Ints) -> None:
    """Write each group's largest item and its first position; 0 and -1 for an empty group."""
    for group in range(len(maxima)):
        maximum = 0.0
        best_position = -1
        for position in range(offsets[group], offsets[group + 1]):
            if best_position < 0 or items[position] > maximum:
                maximum = items[position]
                best_position = signed(position)
        maxima[group] = maximum
        positions[group] = best_position
