"""The command `grade`, and the writing of a page for each submission."""

import dataclasses
import itertools
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import bellmap
from bellmap._util.errors import BellmapError
from bellmap._util.files import expand_user
from bellmap.cli import arguments
from bellmap.cli.options import (
    DEFAULT_SOURCE_OPTIONS,
    OutputOptions,
    Source,
    SourceOptions,
    Threads,
)
from bellmap.cli.output import check_outputs, deliver, load_model

if TYPE_CHECKING:
    from bellmap.results.grades import GradedFile, Grades

# A page's name keeps only letters, digits, hyphens and points, which every system allows.
_UNSAFE_IN_NAME = re.compile(r"[^\w.-]+")
# File systems allow 255 bytes, which must also hold a number and the extension.
_MOST_NAME_BYTES = 200


def grade(
    source: Source,
    folder: Path,
    /,
    *,
    output: Annotated[
        tuple[Path, ...], Parameter(name=["--output", "-o"], show_default=False)
    ] = (),
    pages: Path | None = None,
    json: bool = False,
    actions: str | None = None,
    negated: bool = False,
    threads: Threads = None,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
) -> None:
    """Grade every Q-table and policy in a folder, with feedback on each.

    Args:
        folder: The submissions, which may be in subfolders. None of them is run or unpickled.
        output: A file for the marks: .xlsx, .csv, .tsv, .npz, .html or a picture; may repeat.
        pages: A folder in which to write a page of feedback for each submission.
        json: Print one JSON object and nothing else.
        actions: What unnamed columns, or the numbers 0, 1, 2 ..., stand for: left,down,right,up.
        negated: The Q-tables hold the model's costs as negative rewards.
    """
    with arguments.applying_threads(threads):
        out = OutputOptions(output=output, json=json)
        check_outputs(out, [source])
        if any(path.suffix.lower() == ".gif" for path in output):
            raise BellmapError("marks have nothing to animate; write them as .xlsx or .csv")
        if pages is not None:
            _check_pages_folder(expand_user(pages))
        # The marks have a row for each file, so no limit on the number of states applies to them.
        mdp = load_model(source, options, OutputOptions())
        grades = bellmap.grade(
            mdp, folder, actions=actions, negated=negated, encoding=options.encoding
        )
        check_outputs(out, grades.side_paths)
        if pages is not None:
            grades = _with_page_names(grades, expand_user(pages), output)
            _write_pages(grades, expand_user(pages))
        deliver(out, grades)
        if pages is not None and not json:
            from bellmap.views.terminal.printer import Printer

            Printer(sys.stdout).say(f"Wrote a page for each file in {pages}", "dim")


def _check_pages_folder(pages: Path) -> None:
    """Refuse a folder that cannot be made or written, without making it."""
    nearest = next(path for path in (pages, *pages.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise BellmapError(f"cannot write pages in {pages}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise BellmapError(f"cannot write pages in {pages}: {nearest} is read-only")


def _with_page_names(grades: "Grades", pages: Path, outputs: tuple[Path, ...]) -> "Grades":
    """Name each row's page after its file, with a number if that name is taken."""
    # Some file systems do not tell capitals from small letters.
    taken = {path.name.casefold() for path in outputs}
    rows = []
    for row in grades.rows:
        name = _free_name(row, pages, taken)
        taken.add(name.casefold())
        rows.append(dataclasses.replace(row, page=name))
    return dataclasses.replace(grades, rows=tuple(rows))


def _free_name(row: "GradedFile", pages: Path, taken: set[str]) -> str:
    """Return a name that no other page has, nor any file but a page of an earlier grading."""
    from bellmap.analysis.grading.folder import is_earlier_output

    stem = _UNSAFE_IN_NAME.sub("_", row.file).lstrip(".-")
    stem = stem.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
    name = f"{stem}.html"
    numbers = itertools.count(2)
    while True:
        is_free = not os.path.lexists(pages / name) or is_earlier_output(pages / name)
        if is_free and name.casefold() not in taken:
            return name
        name = f"{stem}-{next(numbers)}.html"


def _write_pages(grades: "Grades", pages: Path) -> None:
    from bellmap._util.progress import Progress

    pages.mkdir(parents=True, exist_ok=True)
    with Progress("Writing pages") as progress:
        for n_done, row in enumerate(grades.rows):
            progress.update(n_done / len(grades.rows))
            assert row.page is not None
            path = pages / row.page
            try:
                bellmap.report(row, grades, path=path)
            except (ArithmeticError, ValueError):
                # Values that cannot be drawn must not cost the rest of the class their pages.
                bellmap.report(dataclasses.replace(row, audit=None), grades, path=path)
