"""The command `apply`, and its summary."""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from bellmap.analysis.applying.apply import AppliedPolicy

# The summary counts this many of the actions, which are the most common.
_MAX_ACTIONS_COUNTED = 12


def apply(
    result: Path,
    table: Path,
    /,
    *,
    output: Annotated[
        tuple[Path, ...], Parameter(name=["--output", "-o"], show_default=False)
    ] = (),
    state: str | None = None,
    stage: str | None = None,
    seed: int = 0,
    sheet: str | None = None,
    encoding: str | None = None,
) -> None:
    """Add a policy's action to each row of a list of units, such as today's machines.

    Args:
        result: A solution, a run, rules or advice, saved as .npz.
        table: A CSV or Excel file with a row for each unit.
        output: A file for the list with its actions: .xlsx, .csv or .tsv; may repeat.
        state: The column that holds the state, or those of its variables: age,health.
        stage: Under a horizon, the column with each unit's stage, or one stage for all.
        seed: The seed by which a random policy is shared out over the units.
        sheet: The sheet to read, if the workbook has several.
        encoding: The encoding of a text file that is not UTF-8, such as cp1252.
    """
    from bellmap.analysis.applying.apply import decide
    from bellmap.analysis.applying.units import check_output_name, write_units
    from bellmap.views.terminal.printer import Printer

    for path in output:
        check_output_name(path)
    decisions = decide(
        result,
        table,
        state=None if state is None else [name.strip() for name in state.split(",")],
        stage=int(stage) if stage is not None and stage.isdecimal() else stage,
        seed=seed,
        sheet=sheet,
        encoding=encoding,
    )
    for path in output:
        write_units(decisions.units, path, keep=[result, table])

    printer = Printer(sys.stdout)
    for line in _summary(decisions, seed):
        printer.say(line)
    for path in output:
        printer.say(f"Wrote {path}", "dim")
    if not output:
        printer.say("To get the list with its actions, add -o decisions.xlsx", "dim")


def _summary(decisions: "AppliedPolicy", seed: int) -> list[str]:
    """Say how many units get each action, and how many get none and why."""
    n_acting = sum(decisions.action_counts.values())
    n_units = len(decisions.units.frame)
    width = len(f"{n_units:,}") + 2
    lines = [f"{n_acting:,} of {n_units:,} rows have an action, matched by {decisions.matched_by}."]
    for action, count in itertools.islice(decisions.action_counts.items(), _MAX_ACTIONS_COUNTED):
        lines.append(f"{count:>{width},}  {action}")
    rarer_counts = list(decisions.action_counts.values())[_MAX_ACTIONS_COUNTED:]
    if rarer_counts:
        lines.append(f"{sum(rarer_counts):>{width},}  other actions")
    for reason, count in decisions.reason_counts.items():
        lines.append(f"{count:>{width},}  no action, since {reason}")
    if decisions.is_shared_out:
        lines.append(
            "Where the policy mixes actions, the rows in a state are shared out in its "
            f"proportions, by the seed {seed}."
        )
    return lines
