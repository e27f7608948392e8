"""Searches over which outcomes are possible, and the copying of parts of a problem."""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, kernel, signed
from bellmap.planning.kernels.rows import PairRows


@allocating_kernel
def entering(rows: PairRows, usable: Flags) -> tuple[Ints, Ints]:
    """Return, as offsets and one list, the usable pairs of other states that can enter each."""
    n = len(rows.pair_offsets) - 1
    offsets, pairs = np.zeros(n + 2, np.uint32), np.empty(0, np.uint32)
    for filling in range(2):
        for state in range(n):
            for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
                for entry in range(rows.offsets[pair], rows.offsets[pair + usable[pair]]):
                    other = rows.next_state[entry]
                    if other != state and rows.probability[entry] > 0:
                        if filling:
                            pairs[offsets[other + 1]] = pair
                        offsets[other + 2 - filling] += 1
        if not filling:
            for state in range(n):
                offsets[state + 2] += offsets[state + 1]
            pairs = np.empty(offsets[n + 1], np.uint32)
    return offsets, pairs


@allocating_kernel
def steps_back(
    offsets: Ints, pairs: Ints, pair_state: Ints, usable: Flags, goals: Flags, most: int
) -> Ints:
    """Return the fewest usable pairs from each state to `goals`, or -1 if that exceeds `most`."""
    steps, queue, count = np.empty(len(goals), np.int32), np.empty(len(goals) + 1, np.uint32), 0
    for state, is_goal in enumerate(goals):
        steps[state], queue[count], count = 0 if is_goal else -1, state, count + is_goal
    head = 0
    while head < count and steps[queue[head]] < most:
        here, head = queue[head], head + 1
        for at in range(offsets[here], offsets[here + 1]):
            other = pair_state[pairs[at]]
            if steps[other] < 0 and usable[pairs[at]]:
                steps[other], queue[count], count = steps[here] + 1, other, count + 1
    return steps


@kernel
def approach(rows: PairRows, usable: Flags, arrivals: Flags, steps: Ints, chosen: Ints) -> None:
    """Among the pairs that arrive or can come nearer, choose the fewest expected steps."""
    far = len(steps) + 1.0
    for state in range(len(steps)):
        least, chosen[state] = np.inf, -1
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + (steps[state] >= 0)]):
            nears, ahead = arrivals[pair], 0.0 if arrivals[pair] else far * rows.ending[pair]
            for entry in range(rows.offsets[pair], rows.offsets[pair + 1]):
                there = steps[rows.next_state[entry]]
                nears |= usable[pair] and rows.probability[entry] > 0 and 0 <= there < steps[state]
                ahead += rows.probability[entry] * (there + 1.0 if there >= 0 else far)
            if nears and ahead < least:
                least, chosen[state] = ahead, pair


@allocating_kernel
def reached_from(rows: PairRows, starts: Flags) -> Flags:
    """Flag the states that some policy can reach from `starts`."""
    found, queue, count = starts.copy(), np.empty(len(starts) + 1, np.uint32), 0
    for state, is_start in enumerate(starts):
        queue[count], count = state, count + is_start
    head = 0
    while head < count < len(starts):
        first = rows.pair_offsets[queue[head]]
        stop = rows.pair_offsets[queue[head] + 1]
        head += 1
        for entry in range(rows.offsets[first], rows.offsets[stop]):
            other = rows.next_state[entry]
            if not found[other] and rows.probability[entry] > 0:
                found[other], queue[count], count = True, other, count + 1
    return found


@allocating_kernel
def breadth_first(rows: PairRows, states: Ints, place: Ints) -> Ints:
    """Return `states`, whose `place` is at least 0, with the furthest from the first one first."""
    order, seen, free = np.empty_like(states), np.zeros(len(place), np.bool_), len(states) - 1
    for root in states:
        head = free
        if not seen[root]:
            seen[root], order[free], free = True, root, free - 1
        while head > free >= 0:
            first = rows.pair_offsets[order[head]]
            stop = rows.pair_offsets[order[head] + 1]
            head -= 1
            for entry in range(rows.offsets[first], rows.offsets[stop]):
                other = rows.next_state[entry]
                if not seen[other] and place[other] >= 0:
                    seen[other], order[free], free = True, other, free - 1
    return order


@kernel
def number_regions(order: Ints, ends: Ints, region: Ints) -> None:
    """Give each state the number of its stretch of `order`."""
    number = 0
    for at, state in enumerate(order):
        region[state] = number
        number += ends[number] == at + 1


@kernel
def flag_exits(rows: PairRows, region: Ints, circling: Flags, has_exit: Flags) -> None:
    """Flag the regions that hold a terminal state, or a pair that is not `circling`."""
    for state in range(len(region)):
        first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
        found = first == stop
        for pair in range(first, stop):
            found |= not circling[pair]
        has_exit[region[state]] |= found


@kernel
def drop_leaving(rows: PairRows, region: Ints, usable: Flags) -> int:
    """Clear the pairs that can leave their state's region, and count them."""
    dropped = 0
    for state in range(len(region)):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            leaves = False
            for entry in range(rows.offsets[pair], rows.offsets[pair + usable[pair]]):
                leaves |= (rows.probability[entry] > 0) & (
                    region[rows.next_state[entry]] != region[state]
                )
            usable[pair] &= not leaves
            dropped += leaves
    return dropped


@allocating_kernel
def drop_dead_ends(
    rows: PairRows, offsets: Ints, pairs: Ints, pair_state: Ints, usable: Flags
) -> None:
    """Clear each pair that can enter a state which no usable pair leaves, and so on backwards."""
    n = len(rows.pair_offsets) - 1
    exits, dead, count = np.zeros(n, np.int32), np.empty(n + 1, np.uint32), 0
    for state in range(n):
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            goes = usable[pair] and rows.ending[pair] > 0
            for entry in range(rows.offsets[pair], rows.offsets[pair + usable[pair]]):
                goes |= rows.probability[entry] > 0 and rows.next_state[entry] != state
            exits[state] += goes
        dead[count], count = state, count + (exits[state] == 0)
    while count:
        here, count = dead[count - 1], count - 1
        for at in range(offsets[here], offsets[here + 1]):
            if usable[pairs[at]]:
                usable[pairs[at]], other = False, pair_state[pairs[at]]
                exits[other] -= 1
                dead[count], count = other, count + (exits[other] == 0)


@kernel
def copy_rows(
    first: int,
    stop: int,
    rows: PairRows,
    origin: Ints,
    state_of: Ints,
    offsets: Ints,
    column: Ints,
    chance: Floats,
) -> None:
    """Copy the rows of the pairs `origin`, where -1 only ends, renaming by `state_of` if given."""
    for at in range(first, stop):
        begin, place = rows.offsets[origin[at]], np.uint32(offsets[at])
        column[place], chance[place] = 0, 0.0
        for slot in range(np.uint32(offsets[at + 1] - offsets[at] if origin[at] >= 0 else 0)):
            other = rows.next_state[begin + slot]
            column[place + slot] = state_of[other] if len(state_of) else np.int32(other)
            chance[place + slot] = rows.probability[begin + slot]


@allocating_kernel
def mix_rows(
    first: int,
    stop: int,
    rows: PairRows,
    weights: Floats,
    sizes: Ints,
    column: Ints,
    chance: Floats,
    numbers: Floats,
) -> tuple[int, int]:
    """Write each state's weighted sum of its rows, with one entry for each next state.

    `numbers` gets the same sums of endings, rewards and sizes. Return the range of entries written.
    """
    slot_of, count = np.zeros(len(sizes), np.uint32), signed(rows.offsets[rows.pair_offsets[first]])
    start = count
    for state in range(first, stop):
        begin, ending, reward, size = count, 0.0, 0.0, 0.0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            weight = weights[pair]
            if weight > 0:
                ending += weight * rows.ending[pair]
                reward += weight * rows.reward[pair]
                size += weight * rows.reward_size[pair]
                for entry in range(rows.offsets[pair], rows.offsets[pair + np.uint32(1)]):
                    other, share = rows.next_state[entry], weight * rows.probability[entry]
                    if slot_of[other] > begin:
                        chance[slot_of[other] - np.uint32(1)] += share
                    else:
                        column[np.uint32(count)], chance[np.uint32(count)] = other, share
                        slot_of[other] = count = count + 1
        numbers[0, state], numbers[1, state], numbers[2, state] = ending, reward, size
        sizes[state] = count - begin
    return start, count


@kernel
def mix_pairs(
    first: int, stop: int, rows: PairRows, weights: Floats, items: Floats, out: Floats
) -> None:
    """Write each state's sum of `weights` x `items`."""
    for state in range(first, stop):
        total = 0.0
        for pair in range(rows.pair_offsets[state], rows.pair_offsets[state + 1]):
            total += weights[pair] * items[pair] if weights[pair] > 0 else 0.0
        out[state] = total


@kernel
def group_best(offsets: Ints, items: Floats, best: Floats, at: Ints) -> None:
    """Write each group's largest item and its first position; 0 and -1 for an empty group."""
    for group in range(len(best)):
        top, found = 0.0, -1
        for item in range(offsets[group], offsets[group + 1]):
            if found < 0 or items[item] > top:
                top, found = items[item], signed(item)
        best[group], at[group] = top, found
