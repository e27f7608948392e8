"""The named arrays in a NumPy archive or a MATLAB file. No object is opened or unpickled."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.parsing.matlab import MatlabVariable, variables_in
from bellmap.parsing.text import MAX_FILE_BYTES, checked_input

ARRAY_FILES = ".npz", ".mat"


def members_of(path: Path) -> dict[str, Callable[[], Any]]:
    """Return a reader for each member of a file, having checked that they are not too large.

    The reader of a member that is no plain array refuses it by name.
    """
    path = checked_input(path)
    readers: dict[str, Callable[[], Any]] = {}
    size = 0
    with _reading(path, "it"):
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    name = entry.filename.removesuffix(".npy")
                    readers[name] = partial(_numpy_member, path, name)
                    size += entry.file_size
        else:
            for variable in variables_in(path):
                readers[variable.name] = partial(_matlab_member, path, variable)
                size += variable.unpacked_bytes
    if size > MAX_FILE_BYTES:
        raise BellmapError(f"{path} unpacks to {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
    return readers


def members_without_numbers(path: Path) -> set[str]:
    """Return the names of MATLAB's objects that hold only text, dates or code."""
    if path.suffix.lower() == ".npz":
        return set()
    with _reading(path, "it"):
        variables = variables_in(checked_input(path))
    return {variable.name for variable in variables if not variable.can_hold_numbers}


def _numpy_member(path: Path, name: str) -> Any:
    with _reading(path, f"its member {name}"), np.load(path, allow_pickle=False) as arrays:
        try:
            return np.asarray(arrays[name])
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise _unopened(name, "holds Python objects", "a plain array") from None


def _matlab_member(path: Path, variable: MatlabVariable) -> Any:
    from scipy.io import loadmat

    name = variable.name
    if variable.object_class == "struct":
        raise _unopened(name, "is a struct", f"plain arrays, with save(file, '-struct', '{name}')")
    if variable.object_class in ("string", "categorical"):
        raise _unopened(name, f"is a MATLAB {variable.object_class}", f"cellstr({name})")
    if variable.object_class is not None:
        raise _unopened(name, f"is a MATLAB {variable.object_class}", "plain arrays")
    with _reading(path, f"its member {name}"):
        return _from_matlab(loadmat(path, variable_names=[name])[name], name)


def _unopened(name: str, what_it_is: str, plain_form: str) -> BellmapError:
    return BellmapError(
        f"the member {name} {what_it_is}, and objects are never opened. If the model needs it, "
        f"save it as {plain_form}; if not, leave it out with --ignore {name}"
    )


def _from_matlab(array: Any, name: str) -> Any:
    """Undo MATLAB's way of making everything a matrix: cells become lists, and vectors flat."""
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.names:
        raise _unopened(name, "has structs or objects in its cells", "plain arrays")
    if array.dtype == object:
        return [_from_matlab(cell, name) for cell in array.ravel()]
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
    except Exception:  # A damaged file can fail in many ways.
        raise BellmapError(f"{path.name}: {what} is damaged") from None
