"""`save`: write a result, in the format that the file's extension names."""

from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.model.mdp import MDP
from bellmap.results.result import Reportable
from bellmap.storage.archive import write_archive
from bellmap.storage.export import write_csv, write_workbook
from bellmap.views.presenters.base import present


def save(result: Reportable, path: PathLike) -> None:
    """Write any result: whole as .npz, or its table as .csv, .tsv or .xlsx.

    An existing file is replaced only once the new one is complete, and never if the model was
    read from it.
    """
    presenter, suffix = present(result), Path(path).suffix.lower()
    if isinstance(result, MDP):
        raise BellmapError("a model has no results to save; solve it first")
    if suffix not in (".npz", ".csv", ".tsv", ".xlsx"):
        raise BellmapError(f"cannot save {path}: end the name in .npz, .csv, .tsv or .xlsx")
    # A reopened result knows only the name of its model's file.
    inputs = [presenter.path] if presenter.path else [path] * (Path(path).name == presenter.name)
    with replacing(path, keep=inputs) as scratch:
        if suffix == ".npz":
            write_archive(result, scratch)
        elif suffix == ".xlsx":
            write_workbook(presenter.columns(), scratch, presenter.about())
        else:
            write_csv(presenter.columns(), scratch, "\t" if suffix == ".tsv" else ",")
