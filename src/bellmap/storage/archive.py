"""Saves and opens whole results, as a zip of plain arrays and one JSON description.

Nothing is pickled, so opening a file runs none of its content. docs/formats.md specifies the
format, and `encoding.py` turns a result into the description and the arrays.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike
from bellmap.parsing.text import require_readable_file
from bellmap.results.staged_table import absent_states
from bellmap.results.value_table import ValueTable
from bellmap.storage.encoding import Arrays, decode, encode
from bellmap.storage.migrations import VERSION
from bellmap.storage.schema import RESULTS, record_of

FORMAT = "bellmap"
# This round figure keeps a small zip from unpacking to any size at all. It is part of the format.
MAX_UNPACKED_BYTES = 16_000_000_000
# The arrays may fill this share of the limit, which leaves ample room for their headers.
_MAX_SHARE_FOR_ARRAYS = 0.99


def write_archive(result: object, path: Path) -> None:
    """Write a result whole, having made sure that it will open again."""
    if record_of(result) not in RESULTS:
        raise BellmapError(f"a {type(result).__name__} cannot be saved whole; export it as .csv")
    arrays: Arrays = {}
    description = {"format": FORMAT, "version": VERSION, "result": encode(result, arrays)}
    description_bytes = json.dumps(description, allow_nan=False).encode()
    arrays["description"] = np.frombuffer(description_bytes, np.uint8)

    try:
        _try_opening(arrays, path)
    except Exception as error:  # Any error at all would stop the file from being opened.
        raise BellmapError(
            f"this result could not be opened again, so it is not saved: {error!r}"
        ) from None
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _try_opening(arrays: Arrays, path: Path) -> None:
    """Raise whatever would go wrong if these arrays were saved and then opened."""
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("an array holds Python objects")
    n_bytes = sum(array.nbytes for array in arrays.values())
    if n_bytes > _MAX_SHARE_FOR_ARRAYS * MAX_UNPACKED_BYTES:
        raise ValueError(f"it has over {MAX_UNPACKED_BYTES:,} bytes")
    # Decoding makes arrays read-only, which must not happen to the result's own.
    views = {name: array.view() for name, array in arrays.items()}
    _read_result(views, path)


def open_result(path: PathLike) -> Any:
    """Open a result that `save` wrote to a .npz file.

    What one release saves, every later one opens. Nothing in the file is unpickled or run.

    Args:
        path: The file.

    Returns:
        The result, such as a `Solution`, a `Run` or an `Audit`. It has its values, labels and
        objective, but not its model. A label that was not a number, text, a boolean or a tuple of
        those comes back in its printed form.

    Raises:
        BellmapError: If the file is missing or damaged, is not a saved result, was written in a
            newer format, or unpacks to more than 16 GB.

    Example:
        >>> import tempfile
        >>> from pathlib import Path
        >>> import bellmap as bm
        >>> best = bm.solve(bm.gridworld("S.G"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bm.save(best, Path(folder, "best.npz"))
        ...     opened = bm.open_result(Path(folder, "best.npz"))
        >>> opened.action((0, 0))
        'right'
    """
    file = require_readable_file(path, limit=MAX_UNPACKED_BYTES)
    try:
        with zipfile.ZipFile(file) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
        if unpacked_bytes > MAX_UNPACKED_BYTES:
            raise BellmapError(
                f"{path} unpacks to {unpacked_bytes:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}"
            )
        with np.load(file, allow_pickle=False) as arrays:
            return _read_result(arrays, path)
    except BellmapError:
        raise
    except Exception as error:  # Damage can surface in the zip, an array, the JSON or a field.
        raise BellmapError(
            f"{path} is damaged, or is not a result that bellmap saved ({type(error).__name__})"
        ) from error


def _read_result(arrays: Mapping[str, Any], path: PathLike) -> Any:
    """Decode and check the result in an archive's arrays.

    A BellmapError is ready for the user. Any other error means damage, which the caller words.
    """
    if "description" not in arrays:
        raise BellmapError(f"{path} holds arrays, but is not a result that bellmap saved")
    description = json.loads(arrays["description"].tobytes())
    if description["format"] != FORMAT:
        raise ValueError
    version = description["version"]
    if version < 1:
        raise ValueError
    if version > VERSION:
        raise BellmapError(
            f"{path} has format version {version}, which a newer bellmap wrote; "
            f"this one reads up to version {VERSION}. Upgrade bellmap"
        )

    result = decode(description["result"], arrays, version)
    if record_of(result) not in RESULTS:
        raise TypeError
    _check_value_tables(result)
    return result


def _check_value_tables(item: object) -> None:
    """Raise ValueError if a value table in `item`, or in a record inside it, is inconsistent."""
    if isinstance(item, ValueTable):
        if not _is_consistent(item):
            raise ValueError
        return
    record = record_of(item)
    if record is not None:
        for name in record.fields:
            _check_value_tables(getattr(item, name))


def _is_consistent(table: ValueTable) -> bool:
    """Whether a table's arrays fit its states and actions, and each state chose its own pair."""
    space = table.space
    arrays_per_state = (table.V, table.start, table.chosen, table.visited, space.pair_offsets[1:])
    arrays_per_pair = (table.pair_values, table.is_best, space.pair_state)
    if any(array.shape != (len(space.states),) for array in arrays_per_state):
        return False
    if any(array.shape != (space.n_pairs,) for array in arrays_per_pair):
        return False
    if not 0 <= space.pair_action.min() <= space.pair_action.max() < len(space.actions):
        return False
    is_acting = ~space.terminal & ~absent_states(table)
    state_of_chosen_pair = space.pair_state[table.chosen[is_acting]]
    return np.array_equal(state_of_chosen_pair, np.flatnonzero(is_acting))
