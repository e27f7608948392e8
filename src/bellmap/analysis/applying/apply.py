"""`apply` adds a policy's action to each row of a list of units."""

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas

from bellmap._util.arrays import Ints
from bellmap._util.errors import BellmapError, naming_file, require_seed
from bellmap._util.keywords import with_keyword_hints
from bellmap.analysis.applying.matching import find_state_columns, names_state, states_of_rows
from bellmap.analysis.applying.on_grid import corners_of_rows, states_to_copy
from bellmap.analysis.applying.plans import table_to_apply
from bellmap.analysis.applying.reasons import Reasons
from bellmap.analysis.applying.sharing import shared_pairs
from bellmap.analysis.applying.stages import stages_of_rows
from bellmap.analysis.applying.units import Units, read_units
from bellmap.model.points import grid_axes
from bellmap.parsing.names import cell_text, plain_name
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable

_FINISHED = "its state is terminal"


@dataclass(frozen=True)
class AppliedPolicy:
    """A list of units with their actions, and what a summary says of them."""

    units: Units
    matched_by: str
    """The columns that gave the state and the stage, in words."""
    action_counts: dict[str, int]
    reason_counts: dict[str, int]
    """For each reason why a unit has no action, the number of such units."""
    is_shared_out: bool
    """Whether the policy is random."""


@with_keyword_hints
def apply(
    policy: Any,
    table: Any,
    *,
    state: str | Sequence[str] | None = None,
    stage: int | str | None = None,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pandas.DataFrame:
    """Add a policy's action to a list of units, such as today's machines or customers.

    Where the policy plays at random, the units in one state are shared out among its actions in
    its proportions, to within one unit.

    Args:
        policy: A solution, a run, rules, advice from a log or the path of a saved one. Or a
            mapping from each state to its action, or to the probabilities of its actions.
        table: A DataFrame, a list of dictionaries, a dictionary of columns, or the path of a CSV or
            Excel file, with a row for each unit.
        state: The column that holds the state, or one column for each of its variables, in order.
            By default they are found by the variables' names, by the heading `state`, or else as
            the only column that holds states.
        stage: Under a horizon, the column with the number of decisions made so far, or one such
            number for all units. By default it is the column `stage`, or else 0.
        seed: The seed by which a random policy is shared out.
        sheet: The sheet to read, if a workbook has several.
        encoding: The encoding of a text file, if that is not UTF-8.

    Returns:
        A new DataFrame with the table's rows in their order, all its columns, and the column
        `action`. If some unit has no action, the column `reason` says why, and unless its state is
        terminal, a warning counts such units. If the table already has a column of either name,
        that is kept, with "(given)" after its heading.

    Raises:
        BellmapError: If the file cannot be read, or the columns of the state or the stage are
            missing or in doubt.

    Example:
        >>> import bellmap as bm
        >>> rows = [("new", "use", "worn", 1, 5), ("worn", "repair", "new", 1, -2)]
        >>> best = bm.solve(bm.from_table(rows, gamma=0.9))
        >>> bm.apply(best, {"pump": ["A7", "B2"], "state": ["worn", "new"]})
          pump state  action
        0   A7  worn  repair
        1   B2   new     use
    """
    decisions = decide(
        policy, table, state=state, stage=stage, seed=seed, sheet=sheet, encoding=encoding
    )
    n_unknown = sum(count for text, count in decisions.reason_counts.items() if text != _FINISHED)
    if n_unknown > 0:
        warnings.warn(
            f"there is no action for {n_unknown:,} of {len(decisions.units.frame):,} rows; "
            "the column reason says why",
            stacklevel=3,
        )
    return decisions.units.with_numbers()


def decide(
    policy: Any,
    table: Any,
    *,
    state: str | Sequence[str] | None,
    stage: int | str | None,
    seed: int,
    sheet: str | None,
    encoding: str | None,
) -> AppliedPolicy:
    """Do the work of `apply`, whose arguments these are."""
    plan = table_to_apply(policy)
    generator = np.random.default_rng(require_seed(seed))
    scope = Scope(plan.space, plan.objective, plan.start, plan.name)
    given_columns = [state] if isinstance(state, str) else list(state or ())
    if isinstance(table, str | os.PathLike):
        with naming_file(table):
            units = read_units(table, partial(names_state, scope, given_columns), sheet, encoding)
    else:
        units = Units(_frame_of(table))

    frame = units.frame
    reasons = Reasons(len(frame))
    searched = _with_named_index(frame)
    columns = find_state_columns(scope, searched, given_columns)
    horizon = plan.objective.horizon
    if grid_axes(scope.states):
        corners = corners_of_rows(scope, searched, columns, reasons)
        stages, stage_source = stages_of_rows(searched, horizon, stage, columns.positions, reasons)
        states = states_to_copy(plan, corners, stages)
    else:
        states = states_of_rows(scope, searched, columns, reasons)
        stages, stage_source = stages_of_rows(searched, horizon, stage, columns.positions, reasons)
    pairs = _pairs_to_play(plan, states, stages, reasons, generator)

    actions = np.where(pairs >= 0, plan.space.pair_action[pairs], -1)
    counts = np.bincount(actions[actions >= 0], minlength=len(plan.space.actions))
    headings = ", ".join(cell_text(searched.columns[position]) for position in columns.positions)
    return AppliedPolicy(
        units=dataclasses.replace(units, frame=_with_actions(frame, plan, actions, reasons)),
        matched_by=headings + stage_source,
        action_counts={
            plan.space.action_name(action): int(counts[action])
            for action in np.argsort(-counts, kind="stable").tolist()
            if counts[action] > 0
        },
        reason_counts=reasons.counts(),
        is_shared_out=plan.is_random,
    )


def _frame_of(table: Any) -> pandas.DataFrame:
    if isinstance(table, pandas.Series):
        return table.to_frame("state" if table.name is None else table.name)
    if not isinstance(table, pandas.DataFrame | Mapping | list):
        raise BellmapError(f"the units must be a DataFrame or a file, not a {type(table).__name__}")
    try:
        return pandas.DataFrame(table)
    except ValueError as error:
        raise BellmapError(f"the units are not a table: {error}") from None


def _with_named_index(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Return a table in which a named index counts as columns, since it may hold the state."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(names) if names else frame


def _pairs_to_play(
    plan: ValueTable, states: Ints, stages: Ints, reasons: Reasons, generator: np.random.Generator
) -> Ints:
    """Return the pair that each row plays. Where there is none, give -1 and add a reason."""
    chosen = plan.chosen[states]
    was_visited = plan.visited[states]
    if plan.stages is not None:
        chosen = plan.stages.chosen[stages, states]
        is_absent = np.isnan(plan.stages.values[stages, states])
        reasons.add(is_absent, "the model cannot be in its state at its stage")
        if plan.stages.visited is not None:
            was_visited = plan.stages.visited[stages, states]
    reasons.add(chosen < 0, _FINISHED)
    reasons.add(~was_visited, "the learner never acted in its state")

    is_acting = reasons.has_none
    pairs = np.where(is_acting, chosen, -1)
    if plan.is_random:
        acting_rows = np.flatnonzero(is_acting)
        rows_by_stage = pandas.Series(acting_rows).groupby(stages[acting_rows])
        for _, some_rows in rows_by_stage:
            rows = some_rows.to_numpy()
            weights = plan.weights_at(int(stages[rows[0]]))
            pairs[rows] = shared_pairs(plan.space, weights, states[rows], generator)
    return pairs


def _with_actions(
    frame: pandas.DataFrame, plan: ValueTable, actions: Ints, reasons: Reasons
) -> pandas.DataFrame:
    """Return the table with the actions at these positions, of which -1 is none."""
    space = plan.space
    names = space.exported_action_names() if space.has_coded_actions else space.actions
    labels = np.fromiter([*names, None], object)
    new_columns = {"action": pandas.Series(labels[actions], frame.index, object)}
    if reasons.has_none.all():
        # With no gaps among them, actions that are numbers become a column of numbers.
        new_columns["action"] = new_columns["action"].infer_objects()
    else:
        new_columns["reason"] = pandas.Series(reasons.by_row(), frame.index, object)

    def kept_heading(heading: Any) -> Any:
        return f"{heading} (given)" if plain_name(heading) in new_columns else heading

    return frame.rename(columns=kept_heading).assign(**new_columns)
