"""`save`: write a result, in the format that the file's extension names."""

from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.results.columns import Columns, table_columns
from bellmap.results.comparison import Compared
from bellmap.results.solution import Audit, Result, Solution
from bellmap.storage.archive import Saved, write_archive
from bellmap.storage.export import write_csv, write_workbook

TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx"


def save(result: Saved, path: PathLike) -> None:
    """Write any result: whole as .npz, or its table as .csv, .tsv or .xlsx.

    An existing file is replaced only once the new one is complete, and never if the model was
    read from it.
    """
    if not isinstance(result, Saved):
        raise BellmapError(
            f"save takes a solution, run, audit or comparison, not a {type(result).__name__}"
        )
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", *TABLE_SUFFIXES):
        raise BellmapError(f"cannot save {path}: end the name in .npz, .csv, .tsv or .xlsx")
    with replacing(path, keep=_inputs_of(result, Path(path))) as scratch:
        if suffix == ".npz":
            write_archive(result, scratch)
        else:
            columns = (
                table_columns(result.table) if isinstance(result, Result) else result.columns()
            )
            write_columns(columns, scratch, _about(result))


def _inputs_of(result: Saved, target: Path) -> list[Path]:
    """Return the file that the model was read from. A reopened result knows only its name."""
    if isinstance(result, Compared):
        name, known = result.name, result.path
    else:
        table = (result.optimal if isinstance(result, Audit) else result).table
        name, known = table.name, table.model.path if table.model else None
    return [known] if known else [target] * (target.name == name)


def write_columns(columns: Columns, path: Path, about: dict[str, Any]) -> None:
    if path.suffix.lower() == ".xlsx":
        write_workbook(columns, path, about)
    else:
        write_csv(columns, path, "\t" if path.suffix.lower() == ".tsv" else ",")


def _about(result: Saved) -> dict[str, Any]:
    if isinstance(result, Compared):
        return {"model": result.name, "objective": str(result.objective)}
    if isinstance(result, Audit):
        names = "optimal_value", "policy_value", "loss"
        about = _about(result.optimal)
        return {name: about[name] for name in ("model", "objective")} | _fields(result, *names)
    about = {"model": result.table.name, "objective": str(result.objective)}
    if isinstance(result, Solution):
        return about | _fields(result, "start_value", "error_bound", "converged", "method", "note")
    return (
        about
        | _fields(result, "learner", "seed", "steps", "episodes", "note")
        | {**result.settings}
    )


def _fields(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}
