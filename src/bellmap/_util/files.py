"""Paths as users type them, and writing files so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.signals import unwinding_on_termination

PathLike = str | os.PathLike[str]


def expand_user(path: PathLike) -> Path:
    """Expand ~ and ~user. An unknown user stays as typed, where `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_writable(path: PathLike, keep: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `keep`, without touching it."""
    with _scratch_file_beside(Path(path), keep):
        pass


@contextmanager
def replacing(path: PathLike, keep: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once it is completely written.

    `keep` lists the input files, which must not be replaced under any name.
    """
    with _scratch_file_beside(Path(path), keep) as (scratch, target):
        yield scratch
        scratch.replace(target)


@contextmanager
def _scratch_file_beside(path: Path, keep: Iterable[PathLike]) -> Iterator[tuple[Path, Path]]:
    """Yield a new empty file and the real location of `path`, which are in the same folder.

    The new file is deleted afterwards, unless it has been moved. Any `OSError`, also from inside
    the block, becomes a `BellmapError`.
    """
    try:
        target = expand_user(path).resolve()
        _check_target(path, target, keep)
        # A plain sibling inherits the folder's permissions; `tempfile` would make it private.
        scratch = target.with_name(f".bellmap-{secrets.token_hex(6)}{path.suffix}")
        with unwinding_on_termination():
            try:
                scratch.touch(exist_ok=False)
                if target.exists():
                    shutil.copymode(target, scratch)
                yield scratch, target
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        raise BellmapError(f"cannot write {path}: {error.strerror or error}") from error


def _check_target(path: Path, target: Path, keep: Iterable[PathLike]) -> None:
    """Refuse to write to `target`, which the user typed as `path`, if that would fail or harm."""
    if not target.parent.is_dir():
        raise BellmapError(f"cannot write {path}: the folder {path.parent} does not exist")
    if target.is_dir():
        raise BellmapError(f"cannot write {path}: it is a folder")
    if not target.exists():
        return
    for input_file in map(expand_user, keep):
        if input_file.exists() and target.samefile(input_file):
            raise BellmapError(f"cannot write {path}: it is the input; choose another name")
    if not target.is_file():
        raise BellmapError(f"cannot write {path}: it is not an ordinary file")
    if not os.access(target, os.W_OK):
        raise BellmapError(f"cannot write {path}: it is read-only")
