"""`save`: write a result, in the format that the file's extension names."""

from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.model.mdp import MDP
from bellmap.parsing.settings import SETTINGS_SHEET, as_comment
from bellmap.results.result import Reportable
from bellmap.storage.archive import write_archive
from bellmap.storage.export import check_workbook_rows, write_csv, write_workbook
from bellmap.storage.model_table import model_columns, model_settings, row_count
from bellmap.views.presenters.base import present

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def save(result: Reportable | MDP, path: PathLike) -> None:
    """Write any result: whole as .npz, or its table as .csv, .tsv or .xlsx.

    A model is written as a table that `load` reads as the same model.
    An existing file is replaced only once the new one is complete, and never if the model was
    read from it.
    """
    presenter, suffix = present(result), Path(path).suffix.lower()
    if isinstance(result, MDP) and suffix == ".npz":
        raise BellmapError("a model is saved as a table: end the name in .xlsx, .csv or .tsv")
    if suffix not in (".npz", ".csv", ".tsv", ".xlsx"):
        raise BellmapError(f"cannot save {path}: end the name in .npz, .csv, .tsv or .xlsx")
    # A reopened result knows only the name of its model's file.
    inputs = presenter.paths or [Path(path)] * (Path(path).name == presenter.name)
    with replacing(path, keep=inputs) as scratch:
        if isinstance(result, MDP):
            _write_model(result, scratch, suffix)
        elif suffix == ".npz":
            write_archive(result, scratch)
        elif suffix == ".xlsx":
            write_workbook({"result": presenter.columns()}, scratch, {"about": presenter.about()})
        else:
            write_csv(presenter.columns(), scratch, _SEPARATORS[suffix])


def _write_model(mdp: MDP, path: Path, suffix: str) -> None:
    settings = model_settings(mdp)
    if suffix == ".xlsx":
        check_workbook_rows(row_count(mdp))
        write_workbook({"model": model_columns(mdp)}, path, {SETTINGS_SHEET: settings})
    else:
        comments = [as_comment(*setting) for setting in settings.items()]
        write_csv(model_columns(mdp), path, _SEPARATORS[suffix], comments)
