"""What `grade` returns: a row for each file that a class handed in."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bellmap.model.objective import Objective
from bellmap.results.audit import Audit, Cause
from bellmap.results.columns import Columns
from bellmap.results.result import Reportable

Kind = Literal["q-table", "policy", "saved result", "unreadable"]

# Files that an earlier grading wrote are told from submissions by these columns and titles.
FIRST_COLUMNS = ("file", "loss", "value_error", "cause", "feedback")
MARKS_TITLE = "Marks on"
FEEDBACK_TITLE = "Feedback on"
# The feedback on an unreadable file is this, a colon and the reason.
NOT_GRADED = "This file was not graded"

_OTHER_COLUMNS = ("kind", "relative_loss", "policy_value", "n_wrong_states")


@dataclass(frozen=True)
class GradedFile:
    """One submission's row. The numbers are None if the file could not be graded.

    Attributes:
        file: Its path within the folder, with slashes, and with control characters spelled out.
        kind: What it was read as.
        feedback: A few sentences for its author, or the reason why it could not be graded.
        loss: The value that its policy gives up from the start.
        relative_loss: The loss as a share of the absolute optimal value.
        policy_value: The value of the start under its policy.
        n_wrong_states: In how many states that an episode can reach it chooses a worse action.
        value_error: The root mean square of Q - Q*, if it has learned values.
        cause: The likely cause of what is wrong, if the evidence singles one out.
        page: The name of its page, if one was written.
        audit: Its whole audit, which is not saved.
    """

    file: str
    kind: Kind
    feedback: str
    loss: float | None = None
    relative_loss: float | None = None
    policy_value: float | None = None
    n_wrong_states: int | None = None
    value_error: float | None = None
    cause: Cause | None = None
    page: str | None = None
    audit: Audit | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Grades(Reportable):
    """The marks of a class, which `grade` returns.

    Attributes:
        name: The name of the model.
        objective: What the submissions were graded by.
        optimal_value: The value of the start under the optimal policy.
        is_proved: Whether that value is proved to be the optimum.
        rows: A row for each file, in the order of their paths. Each has the `columns` as
            attributes, and the file's whole `audit`.
        left_out: The files that have no row, since they are the model or earlier marks.
        side_paths: The model's files and the submissions, which no output may replace.

    Example:
        >>> import pathlib, tempfile
        >>> import bellmap as bm
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "ana.txt").write_text("R R G")
        ...     grades = bm.grade(bm.gridworld("S.G", gamma=0.9), folder)
        >>> grades.rows[0].kind, grades.rows[0].loss
        ('policy', 0.0)
    """

    name: str
    objective: Objective
    optimal_value: float
    is_proved: bool
    rows: tuple[GradedFile, ...]
    left_out: tuple[str, ...] = ()
    side_paths: tuple[Path, ...] = ()

    @property
    def unreadable(self) -> list[GradedFile]:
        """The rows of the files that could not be graded."""
        return [row for row in self.rows if row.kind == "unreadable"]

    @property
    def causes(self) -> dict[Cause, int]:
        """How many files have each cause, the commonest first."""
        return dict(Counter(row.cause for row in self.rows if row.cause).most_common())

    def columns(self) -> Columns:
        """Give the marks as the table that `save` exports.

        Returns:
            A dictionary from headings to lists: `file`, `loss`, `value_error`, `cause`, `feedback`,
            `kind`, `relative_loss`, `policy_value` and `n_wrong_states`, and `page` if pages were
            written.

        Example:
            >>> import pathlib, tempfile
            >>> import bellmap as bm
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     _ = pathlib.Path(folder, "ben.txt").write_text("L R G")
            ...     columns = bm.grade(bm.gridworld("S.G", gamma=0.9), folder).columns()
            >>> columns["file"], columns["relative_loss"]
            (['ben.txt'], [1.0])
        """
        names = [*FIRST_COLUMNS, *_OTHER_COLUMNS]
        if any(row.page for row in self.rows):
            names.append("page")
        return {name: [getattr(row, name) for row in self.rows] for name in names}

    def __repr__(self) -> str:
        return (
            f"<Grades on {self.name} ({self.objective}): {len(self.rows):,} files, "
            f"{len(self.unreadable):,} unreadable>"
        )
