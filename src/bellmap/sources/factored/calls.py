"""Calls the user's functions for a box of states, and returns their results as tables."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.sources.factored.indexing import positional_function_used
from bellmap.sources.factored.structure import (
    Structure,
    StructureError,
    axis_lengths,
    results_by_name,
)
from bellmap.sources.factored.tables import (
    Box,
    Shape,
    Table,
    along_axis,
    entries_at,
    shape_of,
    states_of,
)
from bellmap.sources.variable_step import StepResults, VectorisedStep, broadcast_result

# Every call that broadcasts is compared with a plain call on about this many outcomes.
_CHECKED_OUTCOMES = 4096
_FEWEST_CHECKED_PAIRS = 4
_MOST_CHECKED_PAIRS = 64
# A model with few boxes gets more pairs, so that all its calls together are compared on this many
# outcomes, which takes about 20 ms. That is never more than one in so many of a box's outcomes.
_CHECKED_OUTCOMES_PER_MODEL = 2**18
_CHECKED_ONE_IN = 400
# A function such as np.exp may round differently in arrays of another shape.
_SAME_RTOL = 1e-12

# Blocks are built on several threads, and nobody promised that the user's functions allow that.
_user_code_lock = threading.RLock()


@contextmanager
def _calling_user_code() -> Iterator[None]:
    """Call one function at a time. NumPy need not warn, since every result is validated."""
    with _user_code_lock, np.errstate(all="ignore"):
        yield


def allowed_table(step: VectorisedStep, box: Box) -> Table:
    """Return the table that says which pairs of a box exist. A terminal state has none."""
    states = states_of(box, step.variables.states.shape)
    is_acting = ~step.terminal[states]
    n_axes = len(axis_lengths(step))
    if not step.allowed and is_acting.all():
        return np.ones((1,) * n_axes, bool)

    n_actions = len(step.actions.labels)
    is_allowed = np.zeros((len(states), n_actions), bool)
    if is_acting.any():
        with _calling_user_code():
            is_allowed[is_acting] = step.allowed_flags(states[is_acting])
    n_random_axes = n_axes - len(box) - 1
    return is_allowed.reshape(*shape_of(box), n_actions, *(1,) * n_random_axes)


def probe_structure(step: VectorisedStep) -> Structure:
    """Find what each result depends on, from one call for each axis in which only that is long."""
    n_argument_axes = len(axis_lengths(step)) - step.variables.n_grids
    structure = Structure({})
    for axis, length in enumerate(axis_lengths(step)[:n_argument_axes]):
        ranges = [range(1)] * n_argument_axes
        ranges[axis] = range(min(length, 2))
        try:
            structure = structure.including(_call_broadcasting(step, structure, ranges))
        except StructureError as error:
            return error.structure

    first_outcome = [np.zeros((1, 1), np.int64)] * n_argument_axes
    with _calling_user_code():
        function_name = positional_function_used(step, first_outcome)
    if function_name is not None:
        return structure.made_plain(step, f"{function_name} would not broadcast")
    return structure


def result_tables(
    step: VectorisedStep, structure: Structure, box: Box, allowed: Table
) -> StepResults:
    """Return the results of all the outcomes of a box.

    Raises:
        StructureError: If the results do not fit `structure`, or differ from those of a plain call.
    """
    pair_shape = (*shape_of(box), len(step.actions.labels))
    is_allowed = np.broadcast_to(allowed.reshape(allowed.shape[: len(pair_shape)]), pair_shape)
    if structure.is_plain:
        tables = _call_plainly(step, box, is_allowed)
    else:
        ranges = [*box, range(pair_shape[-1]), *map(range, step.events.shape)]
        tables = _call_broadcasting(step, structure, ranges)
        if not _agrees_with_plain_call(step, box, is_allowed, tables):
            raise StructureError(structure.made_plain(step, "the functions gave other results"))

    seen_structure = structure.including(tables)
    if seen_structure == structure:
        return tables
    if structure.why_plain is not None:
        seen_structure = seen_structure.made_plain(step, structure.why_plain)
    raise StructureError(seen_structure)


def _call_broadcasting(
    step: VectorisedStep, structure: Structure, ranges: Sequence[range]
) -> StepResults:
    """Call the functions with a range on each axis, or raise a StructureError if they fail.

    The ranges may hold pairs that are not allowed, which the user did not expect to be asked
    about. So any failure here is put down to the call, and a true fault shows again in plain calls.
    """
    n_axes = len(axis_lengths(step))
    positions = [
        along_axis(np.arange(span.start, span.stop), axis, n_axes)
        for axis, span in enumerate(ranges)
    ]
    shape = (*map(len, ranges), *(1,) * (n_axes - len(ranges)))
    try:
        with _calling_user_code():
            results = step.results_at(positions)
            return results.changed(lambda result: _as_table(result, shape))
    except Exception as error:
        why = f"the functions raised {type(error).__name__} ({str(error).strip()})"
        raise StructureError(structure.made_plain(step, why)) from None


def _as_table(result: Any, shape: Shape) -> Table:
    """Return a result as a table, or raise a ValueError if it does not broadcast to `shape`."""
    if result.size == 1:
        return result.reshape((1,) * len(shape))
    for result_length, length in zip(result.shape, shape, strict=True):
        if result_length not in (1, length):
            raise ValueError(f"the shape {result.shape} does not fit {shape}")
    return result


def _call_plainly(step: VectorisedStep, box: Box, is_allowed: Flags) -> StepResults:
    """Call the functions for the allowed pairs. Each other pair gets a copy of some row."""
    flat_flags = is_allowed.reshape(-1, is_allowed.shape[-1])
    local_state, action = np.nonzero(flat_flags)
    state = states_of(box, step.variables.states.shape)[local_state]
    with _calling_user_code():
        results = step.results_at(step.plain_positions(state, action, step.events.all_positions))

    row_of_pair = None
    if len(state) < flat_flags.size:
        row_of_pair = np.maximum(np.cumsum(flat_flags) - 1, 0)

    def as_table(result: Any) -> Table:
        broadcast_result("step", result, (len(state), step.events.count))
        rows = np.atleast_2d(result)
        pair_shape = (1,) * is_allowed.ndim
        if len(rows) > 1:
            pair_shape = is_allowed.shape
            if row_of_pair is not None:
                rows = rows.take(row_of_pair, axis=0)
        event_shape = step.events.shape if rows.shape[1] > 1 else (1,) * len(step.events.shape)
        return rows.reshape(*pair_shape, *event_shape, *(1,) * step.variables.n_grids)

    return results.changed(as_table)


def _agrees_with_plain_call(
    step: VectorisedStep, box: Box, is_allowed: Flags, tables: StepResults
) -> bool:
    """Whether some random allowed pairs of a box give the same results when they are rows."""
    if not is_allowed.any():
        return True
    rng = np.random.default_rng([span.start for span in box])
    events = some_events(step)
    n_pairs = _n_checked_pairs(step, box, events[0].size)
    if step.allowed or step.terminal.any():
        pairs = rng.choice(np.flatnonzero(is_allowed), n_pairs)
    else:
        pairs = rng.integers(is_allowed.size, size=n_pairs)

    in_box = [positions[:, np.newaxis] for positions in np.unravel_index(pairs, is_allowed.shape)]
    starts = [*(span.start for span in box), 0]
    in_model = [positions + start for positions, start in zip(in_box, starts, strict=True)]
    with _calling_user_code():
        expected = step.results_at([*in_model, *events])
    return same_results(look_up(tables, [*in_box, *events], step.variables.n_grids), expected)


def _n_checked_pairs(step: VectorisedStep, box: Box, n_events: int) -> int:
    """Return how many of a box's pairs to compare with a plain call, on so many events each."""
    per_call = min(max(_CHECKED_OUTCOMES // n_events, _FEWEST_CHECKED_PAIRS), _MOST_CHECKED_PAIRS)
    n_states = math.prod(shape_of(box))
    share_of_model = _CHECKED_OUTCOMES_PER_MODEL * n_states // len(step.terminal) // n_events
    share_of_box = n_states * len(step.actions.labels) // _CHECKED_ONE_IN
    return max(per_call, min(share_of_model, share_of_box))


def some_events(step: VectorisedStep) -> Sequence[Ints]:
    """Return a row of positions for each event's axis: of all events, unless they are very many.

    A single event is always whole, since the functions may pair it with an array of their own.
    """
    if step.events.count <= _CHECKED_OUTCOMES or len(step.events.axes) == 1:
        return step.events.all_positions
    return [
        scattered_positions(length, _CHECKED_OUTCOMES, seed)[np.newaxis]
        for seed, length in enumerate(step.events.shape)
    ]


def scattered_positions(length: int, count: int, seed: int) -> Ints:
    """Return positions that look random. NumPy promises that this generator never changes."""
    return np.random.RandomState(seed).randint(length, size=count, dtype=np.int64)


def look_up(tables: StepResults, positions: Sequence[Ints], n_grids: int) -> StepResults:
    """Return what the functions gave for some positions on the axes of their arguments."""
    all_positions = [*positions, *[0] * n_grids]
    return tables.changed(lambda table: np.asarray(entries_at(table, all_positions)))


def same_results(first: StepResults, second: StepResults) -> bool:
    """Whether two calls gave the same results, apart from their shapes and from rounding."""
    first_arrays = results_by_name(first)
    second_arrays = results_by_name(second)
    for name in first_arrays.keys() | second_arrays.keys():
        # A reward that is not named is 0, and an episode goes on unless `step` ends it.
        one = first_arrays.get(name, np.zeros(()))
        other = second_arrays.get(name, np.zeros(()))
        if one.dtype.kind == "f" and other.dtype.kind == "f":
            scale = np.abs(other).max(initial=0, where=np.isfinite(other))
            is_same = np.isclose(one, other, _SAME_RTOL, _SAME_RTOL * min(scale, 1), equal_nan=True)
        else:
            is_same = one == other
        if not np.all(is_same):
            return False
    return True


@dataclass(frozen=True, kw_only=True)
class TabulatedStep(VectorisedStep):
    """A step that looks its results up in tables of the whole model.

    It gives what the user's functions gave then, whatever has since become of their variables.
    """

    tables: StepResults

    def results_at(self, positions: Sequence[Ints]) -> StepResults:
        return look_up(self.tables, positions, self.variables.n_grids)
