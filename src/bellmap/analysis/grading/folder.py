"""Finding what a class handed in, in a folder as a learning platform exports it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap.parsing.formats import head_of
from bellmap.parsing.sheets import read_sheets
from bellmap.results.grades import FEEDBACK_TITLE, FIRST_COLUMNS, MARKS_TITLE, Grades
from bellmap.sources.policies.submission import unpacked_size
from bellmap.storage.archive import open_result

# Hidden files, Office's lock files, and what macOS, Windows and Python leave in folders.
_CLUTTER = re.compile(r"\.|~\$|(__macosx|__pycache__|thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_PAGE_TITLE = re.compile(f"<title>({MARKS_TITLE}|{FEEDBACK_TITLE}) ".encode())
_PAGE_POLICY = b"Content-Security-Policy"
# Marks for many thousands of files are smaller than this, so a larger table is not opened.
_LARGEST_MARKS_BYTES = 20_000_000


def paths_in(folder: Path) -> list[Path]:
    """Return the files in a folder and all its subfolders, in the order of their names.

    Links are not followed. A subfolder stands for itself if it is empty or cannot be listed, so
    that its student gets a row too.
    """
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        advice = "; unpack it first" if folder.suffix.lower() == ".zip" else ""
        raise BellmapError(f"{folder} {problem}{advice}")
    try:
        return sorted(_walk(folder), key=_name_order)
    except OSError as error:
        raise BellmapError(f"cannot read {folder}: {error.strerror}") from error


def _walk(folder: Path) -> Iterator[Path]:
    pending = _entries(folder)
    while pending:
        entry = pending.pop()
        try:
            contents = _entries(entry) if entry.is_dir(follow_symlinks=False) else []
        except OSError:
            contents = []
        pending.extend(contents)
        if not contents:
            yield Path(entry)


def _entries(folder: os.PathLike[str]) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not _CLUTTER.match(entry.name)]


def _name_order(path: Path) -> tuple[list[str], tuple[str, ...]]:
    return [part.casefold() for part in path.parts], path.parts


def is_earlier_output(path: Path) -> bool:
    """Whether a file holds marks or feedback that a grading wrote, and so is no submission."""
    suffix = path.suffix.lower()
    try:
        if path.is_symlink() or not path.is_file():
            return False
        if suffix == ".html":
            head = head_of(path)
            return _PAGE_POLICY in head and _PAGE_TITLE.search(head) is not None
        if unpacked_size(path) > _LARGEST_MARKS_BYTES:
            return False
        if suffix == ".npz":
            return isinstance(open_result(path), Grades)
        if suffix in (".csv", ".tsv", ".xlsx"):
            headers = (sheet.top[0][1] for sheet in read_sheets(path) if sheet.top)
            return any(set(FIRST_COLUMNS) <= set(header) for header in headers)
    except Exception:  # A damaged file can fail in many ways, and is then not ours.
        return False
    return False
