"""The loops behind `Problem` and `graph/reachability.py`, which look at a problem's structure.

The searches ask only which outcomes are possible, so an entry with probability 0 is no edge. Many
take flags called `usable`, and then see only those pairs. A *region* is a set of states that share
a number, usually a strongly connected component.
"""

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.lazy_jit import allocating_kernel, kernel
from bellmap.planning.kernels.rows import PairRows


@allocating_kernel
def entering(rows: PairRows, usable: Flags) -> tuple[Ints, Ints]:
    """Reverse the graph: list the usable pairs of other states that can enter each state.

    Return `offsets` and `pairs`, where `pairs[offsets[s]:offsets[s + 1]]` can enter state s.
    """
    n = len(rows.pair_offsets) - 1
    # This is a counting sort. The first pass counts state s in offsets[s + 2], so that the running
    # sum puts its start in offsets[s + 1]. The second pass moves that on to its end as it fills.
    offsets = np.zeros(n + 2, np.uint32)
    pairs = np.empty(0, np.uint32)
    for pass_number in range(2):
        is_counting = pass_number == 0
        for state in range(n):
            for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
                if not usable[pair]:
                    continue
                for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                    next_state = rows.next_state[entry]
                    if next_state != state and rows.probability[entry] > 0:
                        if is_counting:
                            offsets[next_state + 2] += 1
                        else:
                            pairs[offsets[next_state + 1]] = pair
                            offsets[next_state + 1] += 1
        if is_counting:
            for state in range(n):
                offsets[state + 2] += offsets[state + 1]
            pairs = np.empty(offsets[n + 1], np.uint32)
    return offsets, pairs


@allocating_kernel
def steps_to_goals(
    offsets: Ints, pairs: Ints, pair_state: Ints, usable: Flags, goals: Flags, max_steps: int
) -> Ints:
    """Return the fewest usable pairs that can lead from each state to one of `goals`.

    That is -1 where it takes more than `max_steps`, or cannot be done. The search is breadth-first,
    backwards along the `offsets` and `pairs` that `entering` returned.
    """
    steps = np.empty(len(goals), np.int32)
    queue = np.empty(len(goals), np.uint32)
    n_queued = 0
    for state, is_goal in enumerate(goals):
        if is_goal:
            steps[state] = 0
            queue[n_queued] = state
            n_queued += 1
        else:
            steps[state] = -1

    head = 0
    while head < n_queued and steps[queue[head]] < max_steps:
        current = queue[head]
        head += 1
        for index in range(offsets[current], offsets[current + 1]):
            pair = pairs[index]
            predecessor = pair_state[pair]
            if steps[predecessor] < 0 and usable[pair]:
                steps[predecessor] = steps[current] + 1
                queue[n_queued] = predecessor
                n_queued += 1
    return steps


@kernel
def choose_approaching_pairs(
    rows: PairRows, usable: Flags, arrivals: Flags, steps: Ints, chosen: Ints
) -> None:
    """Write into `chosen` a policy that heads for the pairs flagged in `arrivals`.

    `steps` is each state's distance from a state with such a pair, as `steps_to_goals` returned it.
    A pair makes progress if it is an arrival, or is usable and can lead to a nearer state. Among
    those, each state takes the one with the least expected distance afterwards, or -1 if none.
    """
    # Going where no arrival can be reached counts as further than any real distance.
    lost_distance = len(steps) + 1.0
    for state in range(len(steps)):
        chosen[state] = -1
        if steps[state] < 0:
            continue
        least_distance = np.inf
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            makes_progress = arrivals[pair]
            expected_distance = 0.0
            for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                probability = rows.probability[entry]
                next_steps = steps[rows.next_state[entry]]
                if usable[pair] and probability > 0 and 0 <= next_steps < steps[state]:
                    makes_progress = True
                distance = next_steps + 1.0 if next_steps >= 0 else lost_distance
                expected_distance += probability * distance
            if not arrivals[pair]:
                expected_distance += lost_distance * rows.ending[pair]
            if makes_progress and expected_distance < least_distance:
                least_distance = expected_distance
                chosen[state] = pair


@allocating_kernel
def reached_from(rows: PairRows, starts: Flags) -> Flags:
    """Flag the states that some policy can reach from `starts`, by a breadth-first search."""
    n = len(starts)
    is_reached = starts.copy()
    queue = np.empty(n, np.uint32)
    n_queued = 0
    for state, is_start in enumerate(starts):
        if is_start:
            queue[n_queued] = state
            n_queued += 1

    head = 0
    while head < n_queued < n:
        first_pair = rows.pair_offsets[queue[head]]
        stop_pair = rows.pair_offsets[queue[head] + 1]
        head += 1
        for entry in range(rows.offsets[first_pair], rows.offsets[stop_pair]):
            next_state = rows.next_state[entry]
            if not is_reached[next_state] and rows.probability[entry] > 0:
                is_reached[next_state] = True
                queue[n_queued] = next_state
                n_queued += 1
    return is_reached


@allocating_kernel
def reverse_breadth_first_order(rows: PairRows, states: Ints, row_of: Ints) -> Ints:
    """Return a block's `states` in reverse breadth-first order, so that neighbours lie close.

    `row_of` is -1 for the states outside the block. The search begins at the first state, which
    therefore comes last, and begins again at any state that it has not reached.
    """
    # `order` is also the queue. It is filled from the back, and `tail` is its next free position.
    order = np.empty_like(states)
    tail = len(states) - 1
    is_queued = np.zeros(len(row_of), np.bool_)
    for root in states:
        if is_queued[root]:
            continue
        head = tail
        is_queued[root] = True
        order[tail] = root
        tail -= 1
        while head > tail >= 0:
            first_pair = rows.pair_offsets[order[head]]
            stop_pair = rows.pair_offsets[order[head] + 1]
            head -= 1
            for entry in range(rows.offsets[first_pair], rows.offsets[stop_pair]):
                next_state = rows.next_state[entry]
                if not is_queued[next_state] and row_of[next_state] >= 0:
                    is_queued[next_state] = True
                    order[tail] = next_state
                    tail -= 1
    return order


@kernel
def number_regions(order: Ints, ends: Ints, region: Ints) -> None:
    """Set `region` to i for the states in `order[ends[i - 1]:ends[i]]`."""
    number = 0
    for position in range(len(order)):
        region[order[position]] = number
        if position + 1 == ends[number]:
            number += 1


@kernel
def drop_leaving(rows: PairRows, region: Ints, usable: Flags) -> int:
    """Clear in `usable` the pairs that can leave their state's region, and return how many."""
    n_dropped = 0
    for state in range(len(region)):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            if not usable[pair]:
                continue
            can_leave = False
            for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                is_outside = region[rows.next_state[entry]] != region[state]
                can_leave |= is_outside & (rows.probability[entry] > 0)
            usable[pair] = not can_leave
            n_dropped += 1 if can_leave else 0
    return n_dropped


@allocating_kernel
def drop_dead_ends(
    rows: PairRows, offsets: Ints, pairs: Ints, pair_state: Ints, usable: Flags
) -> None:
    """Clear in `usable` each pair that can enter a dead end from another state.

    A dead end is a state in which no usable pair can end the episode or move to another state.
    Clearing a pair may make its own state one, so this goes on backwards, along the `offsets` and
    `pairs` that `entering` returned.
    """
    n = len(rows.pair_offsets) - 1
    n_exits = np.zeros(n, np.int32)
    # The dead ends whose entering pairs have yet to be cleared.
    stack = np.empty(n, np.uint32)
    n_stacked = 0
    for state in range(n):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            if usable[pair]:
                is_exit = rows.ending[pair] > 0
                for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                    is_exit |= rows.probability[entry] > 0 and rows.next_state[entry] != state
                n_exits[state] += 1 if is_exit else 0
        if n_exits[state] == 0:
            stack[n_stacked] = state
            n_stacked += 1

    while n_stacked > 0:
        n_stacked -= 1
        dead_end = stack[n_stacked]
        for index in range(offsets[dead_end], offsets[dead_end + 1]):
            pair = pairs[index]
            if usable[pair]:
                usable[pair] = False
                predecessor = pair_state[pair]
                n_exits[predecessor] -= 1
                if n_exits[predecessor] == 0:
                    stack[n_stacked] = predecessor
                    n_stacked += 1
