"""Saved results: a zip of plain arrays and one JSON description. Nothing is pickled."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap.parsing.text import checked_input
from bellmap.results.value_table import ValueTable
from bellmap.storage.encoding import Arrays, decoded, encoded
from bellmap.storage.migrations import VERSION
from bellmap.storage.schema import RESULTS, record_of

FORMAT = "bellmap"
MAX_UNPACKED_BYTES = 16_000_000_000


def write_archive(result: object, path: Path) -> None:
    """Write a result whole, having made sure that it will open again."""
    if record_of(result) not in RESULTS:
        raise BellmapError(f"a {type(result).__name__} cannot be saved whole; export it as .csv")
    arrays: Arrays = {}
    description = {"format": FORMAT, "version": VERSION, "result": encoded(result, arrays)}
    text = np.frombuffer(json.dumps(description, allow_nan=False).encode(), np.uint8)
    arrays["description"] = text
    try:
        if any(array.dtype.hasobject for array in arrays.values()):
            raise TypeError("an array holds Python objects")
        if sum(array.nbytes for array in arrays.values()) > 0.99 * MAX_UNPACKED_BYTES:
            raise ValueError(f"it has over {MAX_UNPACKED_BYTES:,} bytes")
        _result_in({name: array.view() for name, array in arrays.items()}, path)
    except Exception as error:  # Whatever would stop it from being opened.
        raise BellmapError(
            f"this result could not be opened again, so it is not saved: {error!r}"
        ) from None
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def open_result(path: PathLike) -> Any:
    """Return the result that `save` wrote to a .npz file."""
    file = checked_input(path, limit=MAX_UNPACKED_BYTES)
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise BellmapError(
                f"{path} unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}"
            )
        with np.load(file, allow_pickle=False) as arrays:
            return _result_in(arrays, path)
    except BellmapError:
        raise
    except Exception as error:  # Damage can surface in the zip, an array, the JSON or a field.
        raise BellmapError(
            f"{path} is damaged, or is not a result that bellmap saved ({type(error).__name__})"
        ) from error


def _result_in(arrays: Any, path: PathLike) -> Any:
    if "description" not in arrays:
        raise BellmapError(f"{path} holds arrays, but is not a result that bellmap saved")
    description = json.loads(arrays["description"].tobytes())
    if description["format"] != FORMAT or description["version"] < 1:
        raise ValueError
    if description["version"] > VERSION:
        raise BellmapError(
            f"{path} has format version {description['version']}, which a newer bellmap wrote; "
            f"this one reads up to version {VERSION}. Upgrade bellmap"
        )
    result = decoded(description["result"], arrays, description["version"])
    if record_of(result) not in RESULTS:
        raise TypeError
    _check_fit(result)
    return result


def _check_fit(item: object) -> None:
    """Refuse a value table, anywhere in `item`, whose arrays do not fit its states and actions."""
    if not isinstance(item, ValueTable):
        for name in record.fields if (record := record_of(item)) else ():
            _check_fit(getattr(item, name))
        return
    space, acting = item.space, ~item.space.terminal
    by_state = item.V, item.start, item.chosen, item.visited, space.pair_offsets[1:]
    by_pair = item.pair_values, item.is_best, space.pair_state
    fits = (
        all(array.shape == (len(space.states),) for array in by_state)
        and all(array.shape == (space.n_pairs,) for array in by_pair)
        and 0 <= space.pair_action.min() <= space.pair_action.max() < len(space.actions)
        and np.array_equal(space.pair_state[item.chosen[acting]], np.flatnonzero(acting))
    )
    if not fits:
        raise ValueError
