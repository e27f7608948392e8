"""Solving a policy's equations by sparse elimination without subtraction.

States are solved one strongly connected component at a time, so chains, bands and hubs cost
little more than one sweep. Pivots are summed from what leaves a state, as Grassmann, Taksar and
Heyman do, which keeps even the slowest chain accurate.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import sized


class Moves(NamedTuple):
    """State `s` goes on by the entries `first[s]:stop[s]`, each weighted by `gamma`."""

    first: Ints
    stop: Ints
    next_state: Ints
    probability: Floats
    gamma: float


def eliminate(moves: Moves, leak: Floats, reward: Floats, effort: int, size: int) -> Floats | None:
    """Solve V = reward + gamma P V; return None if that takes over `effort` operations.

    `size` is about how many loop steps the whole job takes, to decide on compiling.
    """
    order, ends = sized(strong_components, size)(moves)
    values = np.empty(len(leak))
    done = sized(_eliminate, size)(moves, leak, reward, order, ends, values, effort)
    return values if done else None


def strong_components(moves: Moves) -> tuple[Ints, Ints]:
    """Return the states with successors first, and where each component ends (Tarjan, 1972)."""
    n = len(moves.first)
    low, cursor = np.zeros(n, np.int32), moves.first.copy()
    path, found_at, waiting = np.empty(n, np.int32), np.empty(n, np.int32), np.empty(n, np.int32)
    order, ends = np.empty(n, np.int32), np.empty(n, np.int32)
    clock = n_waiting = n_done = n_components = 0
    for root in range(n):
        depth = -1 if low[root] else 0
        path[0] = root
        while depth >= 0:
            state = path[depth]
            if low[state] == 0:
                clock += 1
                low[state] = found_at[depth] = clock
                waiting[n_waiting] = state
                n_waiting += 1
            entry, lowest = cursor[state], low[state]
            while entry < moves.stop[state]:
                seen = low[moves.next_state[entry]] if moves.probability[entry] > 0 else lowest
                if seen == 0:
                    break
                entry, lowest = entry + 1, min(lowest, seen)
            cursor[state], low[state] = entry, lowest
            if entry < moves.stop[state]:
                depth += 1
                path[depth] = moves.next_state[entry]
                continue
            if lowest == found_at[depth]:
                while low[state] <= n:
                    n_waiting -= 1
                    order[n_done], low[waiting[n_waiting]] = waiting[n_waiting], n + 1
                    n_done += 1
                ends[n_components] = n_done
                n_components += 1
            depth -= 1
    return order, ends[:n_components]


def _eliminate(  # noqa: C901 (one piece, since small problems run it without Numba)
    moves: Moves, leak: Floats, reward: Floats, order: Ints, ends: Ints, values: Floats, effort: int
) -> bool:
    n = len(leak)
    solved, unplaced = -1, -2
    place, member = np.full(n, unplaced, np.int32), np.empty(n, np.int32)
    # Row i reads V(i) = earned[i] + the sum of weight x V(column), over later columns only.
    earned, leaked, row_end = np.empty(n), np.empty(n), np.zeros(n + 1, np.int64)
    capacity = min(effort // 8, 1 << 26) + n
    column, weight = np.empty(capacity, np.int32), np.empty(capacity)
    work, touched = np.zeros(n), np.empty(n, np.int32)
    begin = 0
    for end in ends:
        size, root = end - begin, order[end - 1]
        begin = end
        # Furthest from the root first, which keeps a band narrow however states are numbered.
        place[root], member[size - 1], free = size - 1, root, size - 2
        for at in range(size - 1, -1, -1):
            if free < 0:
                break
            for entry in range(moves.first[member[at]], moves.stop[member[at]]):
                other = moves.next_state[entry]
                if moves.probability[entry] > 0 and place[other] == unplaced:
                    place[other], member[free], free = free, other, free - 1

        for row in range(size):
            state = member[row]
            total, out, count = reward[state], leak[state], 0
            for entry in range(moves.first[state], moves.stop[state]):
                other, share = moves.next_state[entry], moves.gamma * moves.probability[entry]
                if share > 0 and place[other] == solved:
                    total, out = total + share * values[other], out + share
                elif share > 0 and other != state:
                    if work[place[other]] == 0:
                        touched[count], count = place[other], count + 1
                    work[place[other]] += share
            while count:
                slot = 0
                for candidate in range(1, count):
                    slot = candidate if touched[candidate] < touched[slot] else slot
                earlier = touched[slot]
                if earlier > row:
                    break
                share, work[earlier] = work[earlier], 0
                touched[slot], count = touched[count - 1], count - 1
                total, out = total + share * earned[earlier], out + share * leaked[earlier]
                for held in range(row_end[earlier], row_end[earlier + 1]):
                    if column[held] != row and share * weight[held] > 0:
                        if work[column[held]] == 0:
                            touched[count], count = column[held], count + 1
                        work[column[held]] += share * weight[held]
                effort -= count
            pivot = out
            for slot in range(count):
                pivot += work[touched[slot]]
            row_end[row + 1] = row_end[row] + count
            if effort < 0 or row_end[row + 1] > capacity or pivot == 0:
                return False
            earned[row], leaked[row] = total / pivot, out / pivot
            for slot in range(count):
                held = row_end[row] + slot
                column[held], weight[held] = touched[slot], work[touched[slot]] / pivot
                work[touched[slot]] = 0

        for row in range(size - 1, -1, -1):
            total = earned[row]
            for held in range(row_end[row], row_end[row + 1]):
                total += weight[held] * values[member[column[held]]]
            values[member[row]], place[member[row]] = total, solved
    return True
