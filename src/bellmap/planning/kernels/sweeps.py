"""Many sweeps of the Bellman backup in one call, for `methods/sweeper.py`."""

import math

from bellmap._util.arrays import Floats, Ints
from bellmap._util.lazy_jit import inlined, kernel, signed
from bellmap._util.records import Record
from bellmap.planning.kernels.backup import Choices, Sharing, Sweep, improve, refresh_shared_rows
from bellmap.planning.kernels.rows import PairRows


class SweepState(Record):
    """What is carried from one sweep to the next."""

    can_end: bool
    """Whether an episode can end. The end is worth 0, so it counts as a value that is unchanged."""
    n_sweeps: int
    low: float
    """The least change of a value in the latest sweep."""
    high: float
    """The greatest change of a value in the latest sweep."""
    drift: float
    """See `Sweep.drift`. It is infinite for sweeps in place, which skip no state."""
    rounding_rate: float
    """The relative error of a backup, or 0 if skipping a state need not allow for rounding."""
    reward_size: float
    """A bound on the size of the rewards, which scales that error."""
    value_size: float
    """A bound on the size of the values, which scales it too."""


@inlined
def source_and_target(table: Floats, state: SweepState) -> tuple[int, int]:
    """Return the rows of `table` that the next sweep reads and writes, going up and around."""
    source = (-int(state.n_sweeps) - 1) % len(table)
    target = (source - 1) % len(table)
    return source, target


@inlined
def range_with_ending(state: SweepState, low: float, high: float) -> tuple[float, float]:
    """Widen the range of the values' changes to include 0, if an episode can end."""
    if state.can_end:
        return min(low, 0.0), max(high, 0.0)
    return low, high


@inlined
def greedy_sweep(state: SweepState) -> Sweep:
    """Return the settings of a textbook sweep, which takes each state's first best action."""
    return Sweep(drift=state.drift, margin=-1.0, backwards=False, gain=0.0)


@inlined
def record_sweep(state: SweepState, low: float, high: float) -> float:
    """Take in a sweep's least and greatest change, and return its largest absolute change."""
    change = max(high, -low)
    state.n_sweeps += 1
    state.low = low
    state.high = high
    state.value_size += change
    if state.drift < math.inf:
        low, high = range_with_ending(state, low, high)
        # The drift also covers the rounding of two Q-values, so skipping a state loses nothing.
        q_size = state.reward_size + state.value_size + state.drift
        state.drift += (high - low) + 4 * state.rounding_rate * q_size
    return change


@kernel
def sweep_many(
    rows: PairRows,
    sharing: Sharing,
    states: Ints,
    table: Floats,
    plan: Ints,
    choices: Choices,
    state: SweepState,
    threshold: float,
    changes: Floats,
) -> int:
    """Sweep until a sweep changes no value by more than `threshold`, or `changes` is full.

    `changes` gets each sweep's largest change. Unless `plan` is empty, it gets each sweep's policy,
    in the same row as `table` gets its values. Return the number of sweeps.
    """
    for index in range(len(changes)):
        source, target = source_and_target(table, state)
        values = table[source]
        out = table[target]
        refresh_shared_rows(signed(0), len(sharing.expected_values), sharing, values)
        low, high, _ = improve(
            signed(0), len(states), rows, sharing, states, values, out, choices, greedy_sweep(state)
        )
        for column in range(plan.shape[1]):
            plan[target, column] = choices.chosen[column]
        changes[index] = record_sweep(state, low, high)
        if changes[index] <= threshold:
            return index + 1
    return len(changes)
