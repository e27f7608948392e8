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
from bellmap.parsing.text import check_unpacked_size, require_readable_file

ARRAY_FILES = ".npz", ".mat"


def members_of(path: Path) -> dict[str, Callable[[], Any]]:
    """Return a reader for each member of a file, having checked that they are not too large.

    The reader of a member that is not a plain array refuses it by name, when it is called.
    """
    path = require_readable_file(path)
    readers: dict[str, Callable[[], Any]] = {}
    unpacked_bytes = 0
    with _refusing_damage(path, "it"):
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    name = entry.filename.removesuffix(".npy")
                    readers[name] = partial(_read_numpy_member, path, name)
                    unpacked_bytes += entry.file_size
        else:
            for variable in variables_in(path):
                readers[variable.name] = partial(_read_matlab_member, path, variable)
                unpacked_bytes += variable.unpacked_bytes
    check_unpacked_size(path, unpacked_bytes)
    return readers


def members_without_numbers(path: Path) -> set[str]:
    """Return the names of MATLAB's objects that hold only text, dates or code."""
    if path.suffix.lower() == ".npz":
        return set()
    with _refusing_damage(path, "it"):
        variables = variables_in(require_readable_file(path))
    return {variable.name for variable in variables if not variable.can_hold_numbers}


def _read_numpy_member(path: Path, name: str) -> Any:
    with _refusing_damage(path, f"its member {name}"), np.load(path, allow_pickle=False) as arrays:
        try:
            return np.asarray(arrays[name])
        except ValueError as error:
            if "pickle" not in str(error):
                raise
            raise _object_error(name, "holds Python objects", "a plain array") from None


def _read_matlab_member(path: Path, variable: MatlabVariable) -> Any:
    """Return a plain array or a cell array, and refuse any other variable without loading it."""
    from scipy.io import loadmat

    name = variable.name
    if variable.object_class == "struct":
        plain_form = f"plain arrays, with save(file, '-struct', '{name}')"
        raise _object_error(name, "is a struct", plain_form)
    if variable.object_class in ("string", "categorical"):
        raise _object_error(name, f"is a MATLAB {variable.object_class}", f"cellstr({name})")
    if variable.object_class is not None:
        raise _object_error(name, f"is a MATLAB {variable.object_class}", "plain arrays")
    with _refusing_damage(path, f"its member {name}"):
        array = loadmat(path, variable_names=[name])[name]
        return _from_matlab(array, name)


def _object_error(name: str, description: str, plain_form: str) -> BellmapError:
    """Return the refusal of a member that is an object, which says how to save it instead."""
    return BellmapError(
        f"the member {name} {description}, and objects are never opened. If the model needs it, "
        f"save it as {plain_form}; if not, leave it out with --ignore {name}"
    )


def _from_matlab(array: Any, name: str) -> Any:
    """Undo MATLAB's way of making everything a matrix: cells become lists, and vectors flat."""
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.names:
        raise _object_error(name, "has structs or objects in its cells", "plain arrays")
    if array.dtype == object:
        return [_from_matlab(cell, name) for cell in array.ravel()]
    if array.dtype.kind == "U":
        # MATLAB pads the rows of a matrix of characters with spaces.
        texts = [text.rstrip() for text in array.ravel().tolist()]
        return texts[0] if len(texts) == 1 else texts
    is_vector = array.ndim == 2 and 1 in array.shape
    return array.ravel() if is_vector else array


@contextmanager
def _refusing_damage(path: Path, subject: str) -> Iterator[None]:
    """Turn a library's failure into a refusal, which says that `subject` is damaged."""
    try:
        yield
    except BellmapError:
        raise
    except NotImplementedError:
        raise BellmapError(f"{path.name} is a MATLAB 7.3 file; save it with the flag -v7") from None
    except Exception:  # A damaged file can fail in many ways.
        raise BellmapError(f"{path.name}: {subject} is damaged") from None
