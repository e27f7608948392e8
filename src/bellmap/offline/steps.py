"""What was seen: the steps of a log or of an exploration."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bellmap._util.arrays import Flags, Floats
from bellmap.model.outcomes import Transitions


@dataclass(frozen=True, eq=False)
class Steps:
    """Steps whose outcome is known."""

    rows: Transitions
    """`probability` holds how often each was seen. It may be only near a whole number where a log's
    steps had to be weighted, as `step_weights` explains."""
    terminal: Flags
    starts: Floats
    """Per state: how many histories began there; or, without histories, how many steps."""
    notes: Sequence[str] = ()
    variables: tuple[str, ...] | None = None
    side_paths: tuple[Path, ...] = ()
    """The files that were read beside the log, which no output may replace."""
