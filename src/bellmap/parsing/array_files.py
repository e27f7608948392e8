"""The named arrays in a NumPy archive or a MATLAB file. Nothing is unpickled."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.parsing.text import MAX_FILE_BYTES, checked_input

ARRAY_FILES = ".npz", ".mat"


def members_of(path: Path) -> dict[str, Callable[[], Any]]:
    """Return a reader for each array in a file, having checked that they are not too large."""
    path = checked_input(path)
    with _reading(path, "it"):
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                sizes = {
                    each.filename.removesuffix(".npy"): each.file_size
                    for each in archive.infolist()
                }
        else:
            from scipy.io import whosmat

            listed = whosmat(path)
            sizes = {
                name: 8 * math.prod(shape) * (kind != "sparse") for name, shape, kind in listed
            }
    if (size := sum(sizes.values())) > MAX_FILE_BYTES:
        raise BellmapError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
    return {name: partial(_member, path, name) for name in sizes}


def _member(path: Path, name: str) -> Any:
    with _reading(path, f"its member {name}"):
        if path.suffix.lower() == ".npz":
            with np.load(path, allow_pickle=False) as arrays:
                return np.asarray(arrays[name])
        from scipy.io import loadmat

        return _from_matlab(loadmat(path, variable_names=[name])[name])


def _from_matlab(array: Any) -> Any:
    """Undo MATLAB's way of making everything a matrix: cells become lists, and vectors flat."""
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.names:
        raise BellmapError("a struct is not read; save its fields with save(file, '-struct', name)")
    if array.dtype == object:
        return list(map(_from_matlab, array.ravel()))
    if array.dtype.kind == "U":
        texts = [text.rstrip() for text in array.ravel().tolist()]
        return texts[0] if len(texts) == 1 else texts
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except BellmapError:
        raise
    except NotImplementedError:
        raise BellmapError(f"{path.name} is a MATLAB 7.3 file; save it with the flag -v7") from None
    except Exception as error:  # A damaged file can fail in many ways.
        cause = (
            "holds Python objects, which are never opened"
            if "pickle" in str(error)
            else "is damaged"
        )
        raise BellmapError(f"{path.name}: {what} {cause}") from None
