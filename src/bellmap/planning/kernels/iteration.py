"""Inexact policy iteration on one strongly connected component, and the pass over all of them.

A component with a way out starts with Gauss-Seidel sweeps, for as long as they converge quickly.
After that each round makes the policy greedy and evaluates it, only roughly while it still changes
(Gargiani and others, 2024).
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import allocating_kernel, inlined, kernel, signed
from bellmap.planning.kernels.backup import Choices, Sharing, Sweep, improve, settle
from bellmap.planning.kernels.chain import Chain, allocate_chain, load_policy
from bellmap.planning.kernels.evaluation import DIRECT, GAIN, MOST_STEPS, Goal, evaluate
from bellmap.planning.kernels.rows import PairRows
from bellmap.planning.rounding import ROUNDOFF

# Positions in a record of how far a component has come, after those that `evaluate` uses.
THRESHOLD, CLOSED, ORDERED, ROUNDS, SWEEPING, IN_PLACE = range(5, 11)
DRIFT, DAMPING, LEFT, CHANGE, EARLIER, ROUGHNESS, SIZE = range(11, 18)
# What `next_step` may return, besides the factor by which to reduce the policy's residual.
DONE, SWEEP_AGAIN = -2.0, -1.0
ROUGH = 0.03
MOST_SMALL_ROUNDS = 60
# After this many rounds with few changes, yet no fewer than before, `solve_small` hands over.
_MOST_CREEPING = 8
# In the order of the search, each sweep follows paths once more around their cycles.
_FEWEST_SWEEPS = 5
_FIRST_DAMPING, _DAMPING_DECAY, _LEAST_DAMPING = 1e-3, 0.03, 1e-15


class Limits(NamedTuple):
    """The residual to reach, and the sizes by which components are told apart."""

    threshold: float
    direct_states: int
    """So few states are evaluated by elimination from the start."""
    small_entries: int
    """A component with more entries is worth threads and shared rows."""


@allocating_kernel
def begin(rows: PairRows, states: Ints, place: Ints, limits: Limits, is_all: bool) -> Floats:
    """Return the record of a component. It is closed if no pair ends or leaves it."""
    record, closed = np.zeros(SIZE + 1), True
    for row, state in enumerate(states):
        place[state] = row
    for state in states:
        first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
        for pair in range(first, stop):
            closed &= rows.ending[pair] == 0
        for entry in range(rows.offsets[first], rows.offsets[first if is_all else stop]):
            closed &= place[rows.next_state[entry]] >= 0
        if not closed:
            break
    record[THRESHOLD], record[CLOSED], record[ORDERED] = limits.threshold, closed, not is_all
    record[SWEEPING] = record[IN_PLACE] = not closed
    record[LEFT] = record[CHANGE] = record[EARLIER] = record[MOST_STEPS] = np.inf
    record[DAMPING], record[ROUGHNESS] = _FIRST_DAMPING * (rows.gamma == 1), ROUGH
    record[DIRECT] = len(states) <= limits.direct_states or not (is_all or closed)
    return record


@inlined
def sweep_of(record: Floats) -> Sweep:
    """Return how the next improvement goes through the states: both ways, if they have no order."""
    margin = 0.25 * record[THRESHOLD] + 16 * ROUNDOFF * record[SIZE]
    backwards = record[IN_PLACE] > 0 and record[ROUNDS] % 2 == 0 and record[ORDERED] == 0
    return Sweep(record[DRIFT], margin, backwards, record[GAIN])


@inlined
def goal_of(record: Floats, gamma: float, reduction: float) -> Goal:
    """Return what the next evaluation is to reach."""
    return Goal(gamma, record[CLOSED] > 0, record[DAMPING], reduction, 0.5 * record[THRESHOLD])


@inlined
def next_step(record: Floats, n_states: int, low: float, high: float, changes: int) -> float:
    """Take in what `improve` returned; return how closely to evaluate the policy, if at all."""
    change, threshold = max(high, -low, 0.0), record[THRESHOLD]
    is_settled, was_in_place = changes == 0 and record[LEFT] <= threshold, record[IN_PLACE] > 0
    record[ROUNDS] += 1
    if was_in_place:
        record[DRIFT] += max(high, 0.0) - min(low, 0.0)
    earlier, record[EARLIER], record[CHANGE] = record[EARLIER], record[CHANGE], change
    if change <= threshold and (was_in_place or record[LEFT] <= threshold):
        return DONE
    if record[SWEEPING]:
        record[SWEEPING] = change < earlier / 3 or record[ROUNDS] < _FEWEST_SWEEPS * record[ORDERED]
        if record[SWEEPING]:
            return SWEEP_AGAIN
    elif is_settled and (not was_in_place or change <= 4 * sweep_of(record).margin):
        return DONE
    # In place, a change runs along a chain in one sweep; but where many change, it misleads.
    few = changes * 100 <= n_states
    # Gains too small to matter add up along that way too, so the last looks are not in place.
    is_settled |= change <= 4 * threshold and record[LEFT] <= threshold
    record[IN_PLACE] = not is_settled and (few or record[DIRECT] > 0 or record[CLOSED] == 0)
    # A small residual can hide a large error. If the policy goes astray, evaluate more closely.
    is_astray = record[ROUNDS] > 3 and change > 10 * record[EARLIER]
    record[ROUGHNESS] = min(max(record[ROUGHNESS] * (ROUGH**2 if is_astray else 2), 1e-12), ROUGH)
    return 0.0 if changes == 0 else float(record[ROUGHNESS] * (ROUGH if few else 1.0))


@kernel
def keep(chain: Chain, record: Floats, values: Floats, left: float) -> None:
    """Take over the values in `chain.x`, whose residual is `left`."""
    low, high, size = (np.inf, -np.inf, 0.0) if record[CLOSED] else (0.0, 0.0, 0.0)
    level = 0.0
    if record[CLOSED] and record[DAMPING]:
        # Beside a gain the level is free, and far from 0 it would cost digits.
        for value in chain.x:
            level += value / len(chain.x)
    for row, state in enumerate(chain.states):
        chain.x[row] -= level
        change, values[state] = chain.x[row] - values[state], chain.x[row]
        low, high, size = min(low, change), max(high, change), max(size, abs(chain.x[row]))
    record[DRIFT], record[SIZE] = record[DRIFT] + (high - low), size
    record[LEFT] = left if abs(level) <= size else np.inf
    if record[DAMPING]:
        record[DAMPING] = max(record[DAMPING] * _DAMPING_DECAY, _LEAST_DAMPING)


@kernel
def copy_at(states: Ints, source: Floats, target: Floats) -> None:
    """Copy the values of some states."""
    for state in states:
        target[state] = source[state]


@allocating_kernel
def solve_small(
    rows: PairRows,
    unshared: Sharing,
    order: Ints,
    ends: Ints,
    at: int,
    limits: Limits,
    values: Floats,
    choices: Choices,
    place: Ints,
    changes: Floats,
) -> tuple[int, bool]:
    """Solve the components from `at` on, until one is large or slow, or much work is done.

    Return the next component, and whether it is such a one. `changes` gets each round's largest.
    """
    work, begins = 0, signed(ends[at - 1]) if at else 0
    chain = allocate_chain(rows, order[:0], place)
    while at < len(ends) and work < 500 * limits.small_entries:
        if ends[at] == begins + 1:
            settle(rows, order[begins], values, choices.chosen)
            at, begins, work = at + 1, begins + 1, work + 1
            continue
        states, entries = order[begins : ends[at]], 0
        for state in states:
            first, stop = rows.pair_offsets[state], rows.pair_offsets[state + 1]
            entries += signed(rows.offsets[stop] - rows.offsets[first])
        if entries > limits.small_entries:
            return at, True
        record = begin(rows, states, place, limits, bool(signed(0)))
        step, rounds, creeping, before = SWEEP_AGAIN, 0, 0, 0
        while step != DONE and rounds < MOST_SMALL_ROUNDS and creeping < _MOST_CREEPING:
            out, how = values if record[IN_PLACE] else values[:0], sweep_of(record)
            low, high, changed = improve(
                signed(0), len(states), rows, unshared, states, values, out, choices, how
            )
            step = next_step(record, len(states), low, high, changed)
            if step >= 0:
                if not len(chain.states) or chain.states[0] != states[0]:
                    chain = allocate_chain(rows, states, place)
                held = load_policy(signed(0), len(states), rows, chain, choices.chosen, values)
                keep(
                    chain,
                    record,
                    values,
                    evaluate(chain, held, record, goal_of(record, rows.gamma, step)),
                )
            changes[rounds], rounds = max(changes[rounds], record[CHANGE]), rounds + 1
            creeping += step > 0 and 0.9 * before < changed < len(states) / 16
            before = changed
        for state in states:
            place[state] = -1
        if step != DONE:
            return at, True
        at, begins, work = at + 1, begins + len(states), work + 4 * rounds * entries
    return at, False
