"""The description of a class's marks, and that of one submission for its student."""

import statistics
from collections.abc import Sequence
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap.results.audit import Audit
from bellmap.results.grades import FEEDBACK_TITLE, MARKS_TITLE, NOT_GRADED, GradedFile, Grades
from bellmap.views.presenters.audit import AuditPresenter
from bellmap.views.presenters.base import Presenter, presents, presents_beside
from bellmap.views.presenters.parts import Bars, Plot, TextTable
from bellmap.views.presenters.wording import counted, number, sentences, shortened, worth_clause

# The terminal prints this many rows of a table. A page and an export have them all.
_MOST_ROWS_PRINTED = 30
_MOST_NAMED = 5
_FILE_WIDTH = 70
# If most of a class has one of these causes, the assignment may have asked for it.
_OPTION_OF_CAUSE = {"gamma": "--gamma", "negated": "--negated", "action-order": "--actions"}
_FEWEST_ALIKE = 3


@presents(Grades)
class GradesPresenter(Presenter[Grades]):
    """Describes a class by how many are optimal, what went wrong, and what could not be read."""

    def __init__(self, result: Grades, world: object = None) -> None:
        self.result = result
        self.name = result.name
        self.objective = result.objective
        self.paths = result.side_paths
        self._graded = [row for row in result.rows if row.loss is not None]
        self._n_optimal = sum(row.loss == 0 for row in self._graded)

    def heading(self) -> str:
        return f"{MARKS_TITLE} {super().heading()}"

    def verdict(self) -> str:
        grades = self.result
        best = "optimal" if grades.is_proved else "as good as the best policy found"
        clauses = []
        if grades.unreadable:
            clauses.append(
                f"look at the {counted(len(grades.unreadable), 'file')} that could not be read"
            )
        files = counted(len(grades.rows), "file")
        if not self._graded:
            return sentences(*clauses, f"graded 0 of {files}")
        verb = "is" if self._n_optimal == 1 else "are"
        median = statistics.median(row.loss or 0 for row in self._graded)
        return sentences(
            *clauses,
            f"graded {len(self._graded):,} of {files}, of which {self._n_optimal:,} {verb} {best}",
            worth_clause("the best policy", self.objective, number(grades.optimal_value)),
            f"the median file loses {number(median, 3)} against that",
        )

    def notes(self) -> list[str]:
        notes = []
        for cause, count in self.result.causes.items():
            is_most = count >= _FEWEST_ALIKE and count > len(self._graded) / 2
            if is_most and cause in _OPTION_OF_CAUSE:
                notes.append(
                    f"most files have the cause {cause}; if the assignment asked for what they "
                    f"did, grade again with {_OPTION_OF_CAUSE[cause]}"
                )
        left_out = self.result.left_out
        if left_out:
            names = ", ".join(left_out[:_MOST_NAMED])
            if len(left_out) > _MOST_NAMED:
                names += f" and {len(left_out) - _MOST_NAMED:,} more"
            notes.append(f"the model's own files and earlier marks were left out: {names}")
        return notes

    def key_figures(self) -> list[tuple[str, str]]:
        return [(name, f"{count:,}") for name, count in self._counts().items()]

    def _counts(self) -> dict[str, int]:
        return {
            "files": len(self.result.rows),
            "graded": len(self._graded),
            "optimal": self._n_optimal,
            "unreadable": len(self.result.unreadable),
        }

    def tables(self) -> list[TextTable]:
        tables = []
        if self._graded:
            tables.append(self._marks_table())
        causes = self.result.causes
        if causes:
            cells: dict[str, Sequence[str]] = {
                "cause": list(causes),
                "files": [f"{count:,}" for count in causes.values()],
            }
            tables.append(TextTable("Likely causes", cells, text_columns=["cause"]))
        unreadable = self.result.unreadable
        if unreadable:
            cells = {"file": _file_names(unreadable), "reason": list(map(_reason, unreadable))}
            tables.append(TextTable("Not graded", cells, list(cells), shown=_MOST_ROWS_PRINTED))
        return tables

    def _marks_table(self) -> TextTable:
        rows = self._graded
        cells: dict[str, Sequence[str]] = {
            "file": _file_names(rows),
            "kind": [row.kind for row in rows],
            "loss": [_number_or_dash(row.loss) for row in rows],
            "value error": [_number_or_dash(row.value_error) for row in rows],
            "cause": [row.cause or "-" for row in rows],
        }
        return TextTable("Marks", cells, ["file", "kind", "cause"], shown=_MOST_ROWS_PRINTED)

    def plots(self, kind: str) -> Sequence[Plot]:
        """Count the files by their cause, and those without one by whether they lose anything."""
        losses = [row.loss for row in self._graded if row.cause is None]
        counts = {
            "no cause, no loss": losses.count(0),
            "no cause, some loss": len(losses) - losses.count(0),
            **{str(cause): count for cause, count in self.result.causes.items()},
            "unreadable": len(self.result.unreadable),
        }
        labels = [f"{name}: {count:,}" for name, count in counts.items()]
        return [Bars("What was found", "files", list(counts), list(counts.values()), labels)]

    def about(self) -> dict[str, Any]:
        return super().about() | self._result_facts("optimal_value") | self._counts()

    def document(self) -> dict[str, Any]:
        columns = self.columns()
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return self.about() | self._result_facts("causes", "left_out") | {"rows": rows}


def _file_names(rows: Sequence[GradedFile]) -> list[str]:
    return [shortened(row.file, _FILE_WIDTH) for row in rows]


def _reason(row: GradedFile) -> str:
    """Return why a file was not graded, without the words that every such row begins with."""
    return row.feedback.removeprefix(f"{NOT_GRADED}: ")


def _number_or_dash(value: float | None) -> str:
    return "-" if value is None else number(value, 3)


class _AuditedFilePresenter(AuditPresenter):
    """Describes a submission by its audit, with the feedback in place of the verdict."""

    def __init__(self, row: GradedFile, audit: Audit) -> None:
        super().__init__(audit)
        self._row = row

    def heading(self) -> str:
        return f"{FEEDBACK_TITLE} {self._row.file} ({super().heading()})"

    def full_verdict(self) -> str:
        return self._row.feedback.removesuffix(".")

    def headline(self) -> str:
        return self._row.feedback

    def notes(self) -> list[str]:
        return []


class _BareFilePresenter(Presenter[GradedFile]):
    """Describes a submission that has no audit by its feedback alone."""

    def __init__(self, row: GradedFile, grades: Grades) -> None:
        self.result = row
        self.name = grades.name
        self.objective = grades.objective
        self.paths = grades.side_paths

    def heading(self) -> str:
        return f"{FEEDBACK_TITLE} {self.result.file} ({super().heading()})"

    def verdict(self) -> str:
        return self.result.feedback.removesuffix(".")

    def headline(self) -> str:
        return self.result.feedback


@presents_beside(Grades)
def _present_row(grades: Grades, row: object) -> Presenter[Any]:
    if not isinstance(row, GradedFile):
        raise BellmapError(f"grades go only with one of their rows, not a {type(row).__name__}")
    if row.audit is None:
        return _BareFilePresenter(row, grades)
    return _AuditedFilePresenter(row, row.audit)
