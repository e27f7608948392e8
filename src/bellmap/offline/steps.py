"""The steps that a model is fitted to, whether they come from a log or from an exploration."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bellmap._util.arrays import Flags, Floats
from bellmap.model.outcomes import Transitions


@dataclass(frozen=True, eq=False)
class Steps:
    """Observed steps, and what else is known about where they come from."""

    rows: Transitions
    """The steps, in which `probability` holds each one's weight: how often it was seen. That may be
    only near a whole number where a log's steps had to be weighted, as `step_weights` explains."""
    terminal: Flags
    """For each state, whether histories end there."""
    starts: Floats
    """For each state, how many histories began there; or, without histories, how many steps."""
    notes: Sequence[str] = ()
    """What to tell the user about how the steps were read."""
    variables: tuple[str, ...] | None = None
    """The headings of the state's columns, unless it has the one column called state."""
    side_paths: tuple[Path, ...] = ()
    """The files that were read beside the log, which no output may replace."""
