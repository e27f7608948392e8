"""Checking that a user's file can be read, and decoding its text."""

import codecs
import math
import re
import warnings
from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, expand_user

# Files are read into memory whole. This round limit refuses one before it can exhaust the memory.
MAX_FILE_BYTES = 1_000_000_000
_UNICODE = "utf_8", "utf_16"
# What stands between spaces, separators and quotes: `new,"usé"` has the words new and usé.
_WORD = re.compile(r"[^\s,;|\"]+")
# This much of a word shows whether it was decoded rightly, and keeps the warning short.
_MAX_EXAMPLE_LENGTH = 30


def require_readable_file(path: PathLike, limit: int = MAX_FILE_BYTES) -> Path:
    """Return `path` if it is a file that is small enough to read."""
    path = expand_user(path)
    try:
        if path.is_dir():
            raise BellmapError(f"{path} is a folder")
        if not path.is_file():
            raise BellmapError(f"{path} does not exist")
        # Opening the file shows whether it may be read.
        with path.open("rb"):
            size = path.stat().st_size
    except OSError as error:
        raise BellmapError(f"cannot read {path}: {error.strerror}") from error
    if size > limit:
        raise BellmapError(f"{path} has {size:,} bytes; the limit is {limit:,}")
    return path


def check_unpacked_size(path: Path, size: int) -> None:
    """Refuse a compressed file whose contents would take too many bytes."""
    if size > MAX_FILE_BYTES:
        raise BellmapError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Return the text of a file that is saved as Unicode, or else in `encoding`.

    Without an `encoding`, a file that is not Unicode is read as Windows-1252, with a warning.
    Unicode comes first either way, so that one option serves an old table and a new export.
    """
    from charset_normalizer import from_bytes

    other_encoding = _canonical_name(encoding or "cp1252")
    # Only these encodings are tried, and none is dropped for giving text that looks unusual.
    decodings = from_bytes(
        require_readable_file(path).read_bytes(),
        cp_isolation=[*_UNICODE, other_encoding],
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # A zero character shows that the file is binary.
    candidates = [decoding for decoding in decodings if "\0" not in str(decoding)]
    if not candidates:
        raise BellmapError(
            f"{path} is not a text file in Unicode or {encoding or 'Windows-1252'}; save it as "
            "UTF-8, or name its encoding with --encoding"
        )
    # Nearly any bytes are valid in an encoding of one byte, however implausible they look.
    for decoding in candidates:
        if decoding.encoding in _UNICODE:
            return str(decoding)
    text = str(candidates[0])
    if encoding is None and not text.isascii():
        _warn_of_encoding(path, text)
    return text


def _canonical_name(encoding: str) -> str:
    """Return the name by which charset-normalizer knows an encoding."""
    from charset_normalizer.utils import iana_name

    try:
        return iana_name(codecs.lookup(encoding).name.removesuffix("-sig"))
    except (LookupError, TypeError, ValueError):
        raise BellmapError(
            f"there is no encoding {encoding!r}; some are cp1250, cp1251, shift_jis and gbk"
        ) from None


def _warn_of_encoding(path: PathLike, text: str) -> None:
    """Say how a file was read, with a word from it by which the user can tell if that is right."""
    words = (match[0] for match in _WORD.finditer(text))
    first_unusual_word = next((word for word in words if not word.isascii()), "")
    example = first_unusual_word[:_MAX_EXAMPLE_LENGTH]
    warnings.warn(
        f"{Path(path).name} is not Unicode, so it was read as Windows-1252 (cp1252). If "
        f"{example!r} looks wrong, name its encoding, as with --encoding cp1251 "
        "(in Python, encoding='cp1251')",
        UnicodeWarning,
        stacklevel=1,
    )
