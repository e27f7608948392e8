"""Reading a table's column of stages, and fitting the stages to the horizon."""

import dataclasses

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, ranges
from bellmap._util.errors import ModelError
from bellmap.model.limits import check_size
from bellmap.model.objective import ObjectiveOptions
from bellmap.model.outcomes import Transitions
from bellmap.parsing.names import cell_text
from bellmap.parsing.numbers import lone_number
from bellmap.sources.table.cells import InputTable

# The stage of a row that holds at every stage.
EVERY_STAGE = -1
# The stage of a row that has no outcome, and only gives its state a final value.
NO_STAGE = -2
_EMPTY = -3
_UNREADABLE = -4

_WORDS_FOR_EVERY_STAGE = "all", "any", "every", "*"
_LARGEST_STAGE = np.iinfo(np.int32).max


def read_stages(table: InputTable, declares_terminal: Flags, is_final_value: Flags) -> Ints:
    """Return each row's stage, and note the cells that give none.

    Args:
        table: A table that has a column of stages.
        declares_terminal: The rows that only say that a state is terminal, which it always is.
        is_final_value: The rows that only give a state's final value.
    """
    (position,) = table.header.positions["stage"]
    column = table.body.columns[position].with_distinct_cells()
    stage = np.array(list(map(_stage_in, column.cells)), np.int32)[column.codes]
    stage[declares_terminal & (stage == _EMPTY)] = EVERY_STAGE
    stage[is_final_value] = NO_STAGE

    def describe_empty(_: int) -> str:
        return "the stage is empty; write its number, or all if the row holds at every stage"

    def describe_unreadable(row: int) -> str:
        return f"the stage {cell_text(column.cell(row))!r} is not a whole number from 0, nor all"

    table.note_fault(stage == _EMPTY, position, describe_empty)
    table.note_fault(stage == _UNREADABLE, position, describe_unreadable)
    return np.asarray(stage)


def _stage_in(cell: object) -> int:
    text = cell_text(cell).casefold()
    if text in ("", "nan"):
        return _EMPTY
    if text in _WORDS_FOR_EVERY_STAGE:
        return EVERY_STAGE
    number = lone_number(text)
    if number is None or not number.is_integer() or not 0 <= number <= _LARGEST_STAGE:
        return _UNREADABLE
    return int(number)


def count_stages(transitions: Transitions, terminal: Flags, saved_horizon: int | None) -> int:
    """Return how many stages the rows describe, refusing stages that do not count up from 0.

    A saved model is known to cover its horizon, even if no episode lasts until its last stages.
    """
    assert transitions.stage is not None
    stages = np.unique(transitions.stage[~terminal[transitions.state]])
    stages = stages[stages >= 0]
    if len(stages) == 0:
        raise ModelError("no row has a numbered stage; number them from 0, or --ignore the column")
    first = int(stages[0])
    last = int(stages[-1])
    if saved_horizon is not None:
        return max(saved_horizon, last + 1)
    if first > 0:
        raise ModelError(
            f"the stages run from {first} to {last}, but a stage is the number of decisions made "
            f"so far, so the first is 0, in results too. Subtract {first} from each stage. If the "
            "column is part of the state, add a column of its next values and name it in --state"
        )
    if last >= len(stages):
        missing = int(np.argmax(stages != np.arange(len(stages))))
        raise ModelError(
            f"the stages run from 0 to {last}, but no row is for stage {missing}; give each stage "
            "its rows, and number the stages 0, 1, 2 and so on"
        )
    return last + 1


def with_horizon(objective: ObjectiveOptions, n_stages: int) -> ObjectiveOptions:
    """Return the objective with a horizon that the stages cover. By default, it has them all."""
    if objective.get("average"):
        raise ModelError(
            f"the table's {n_stages:,} stages come to an end, so it has no long-run average; leave "
            "average out. For seasons that repeat, make the season part of the state"
        )
    horizon = objective.get("horizon")
    if horizon is not None and horizon > n_stages:
        raise ModelError(
            f"the table has the stages 0 to {n_stages - 1:,}, which do not cover a horizon of "
            f"{horizon:,}; add rows from stage {n_stages:,} on, or give a horizon of at most "
            f"{n_stages:,}"
        )
    objective = objective.copy()
    objective["horizon"] = horizon or n_stages
    return objective


def with_every_stage_listed(transitions: Transitions, n_stages: int) -> Transitions:
    """Repeat, for each stage, the outcomes that hold at all of them."""
    assert transitions.stage is not None
    is_for_every_stage = transitions.stage == EVERY_STAGE
    first = np.where(is_for_every_stage, 0, transitions.stage)
    counts = np.where(is_for_every_stage, n_stages, 1)
    check_size(outcomes=int(counts.sum()))
    repeated = transitions.select(np.repeat(np.arange(len(counts)), counts))
    return dataclasses.replace(repeated, stage=ranges(first, first + counts))


def default_start(transitions: Transitions, terminal: Flags) -> Floats:
    """Return equal chances for the states that have rows at stage 0, and are not terminal."""
    is_start = np.zeros(len(terminal), bool)
    is_start[transitions.state[transitions.stage == 0]] = True
    is_start &= ~terminal
    return np.asarray(is_start / max(is_start.sum(), 1))
