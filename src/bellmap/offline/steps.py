"""What was seen: the steps of a log or of an exploration."""

from collections.abc import Sequence
from dataclasses import dataclass

from bellmap._util.arrays import Flags, Floats
from bellmap.model.outcomes import Transitions


@dataclass(frozen=True, eq=False)
class Steps:
    """Steps whose outcome is known."""

    rows: Transitions
    """`probability` holds how often each was seen."""
    terminal: Flags
    starts: Floats
    """Per state: how many histories began there; or, without histories, how many steps."""
    notes: Sequence[str] = ()
    variables: tuple[str, ...] | None = None
