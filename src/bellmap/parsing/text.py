"""Reading a user's file."""

import logging
from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, expanded

MAX_FILE_BYTES = 1_000_000_000

# It would log a warning about a file that is refused here anyway.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def checked_input(path: PathLike, limit: int = MAX_FILE_BYTES) -> Path:
    """Return `path` if it is a file that is small enough to read."""
    path = expanded(path)
    try:
        if not path.is_file():
            raise BellmapError(f"{path} is a folder" if path.is_dir() else f"{path} does not exist")
        with path.open("rb"):
            size = path.stat().st_size
    except OSError as error:
        raise BellmapError(f"cannot read {path}: {error.strerror}") from error
    if size > limit:
        raise BellmapError(f"{path} has {size:,} bytes; the limit is {limit:,}")
    return path


def read_text(path: PathLike) -> str:
    """Return the text of a file saved as UTF-8, UTF-16 or Windows-1252."""
    from bs4.dammit import UnicodeDammit

    data = checked_input(path).read_bytes()
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise BellmapError(f"{path} is not a text file; save it as UTF-8")
    return text
