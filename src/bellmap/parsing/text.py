"""Reading a user's file."""

import math
from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, expanded

MAX_FILE_BYTES = 1_000_000_000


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
    from charset_normalizer import from_bytes

    readings = from_bytes(
        checked_input(path).read_bytes(),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # Nearly any bytes are valid Windows-1252, so it comes last, however plausible it looks.
    reading = min(readings, key=lambda each: each.encoding == "cp1252", default=None)
    if reading is None or "\0" in (text := str(reading)):
        raise BellmapError(f"{path} is not a text file; save it as UTF-8")
    return text
