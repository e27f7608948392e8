"""The public function `save`, which writes a result in the format that a file's name gives."""

from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.model.mdp import MDP, refuse_unlisted
from bellmap.parsing.settings import SETTINGS_SHEET, as_comment
from bellmap.results.result import Reportable
from bellmap.sources.bandit import with_listed_noise
from bellmap.storage.archive import write_archive
from bellmap.storage.export import check_workbook_rows, write_csv, write_workbook
from bellmap.storage.model_table import model_columns, model_settings, row_count
from bellmap.views.presenters.base import present

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def save(result: Reportable | MDP, path: PathLike) -> None:
    """Write a result or a model to a file.

    An existing file is replaced only once the new one is complete, and never if the model was
    read from it.

    Args:
        result: Any result, or a model. A model is written as a table that `load` reads as the
            same model. A bandit's noise is written out as many equally likely rewards.
        path: The file, whose extension chooses the format. A .npz file holds the whole result,
            for `open_result`. A .csv, .tsv or .xlsx file holds its table.

    Raises:
        BellmapError: If the extension is none of these, if a model is to be saved as .npz, if the
            table is too long for a workbook, or if the file may not or cannot be written.

    Example:
        >>> import pathlib, tempfile
        >>> import bellmap as bm
        >>> solution = bm.solve(bm.gridworld("S.G", gamma=0.9, goal_reward=1))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "solution.npz")
        ...     bm.save(solution, path)
        ...     reopened = bm.open_result(path)
        >>> round(reopened.value((0, 0)), 3)
        0.9
    """
    refuse_unlisted(result, "saving a model")
    presenter = present(result)
    suffix = Path(path).suffix.lower()
    if isinstance(result, MDP) and suffix == ".npz":
        raise BellmapError("a model is saved as a table: end the name in .xlsx, .csv or .tsv")
    if suffix not in (".npz", ".csv", ".tsv", ".xlsx"):
        raise BellmapError(f"cannot save {path}: end the name in .npz, .csv, .tsv or .xlsx")

    input_paths = presenter.paths
    if not input_paths and Path(path).name == presenter.name:
        # A reopened result knows only the name of its model's file.
        input_paths = [Path(path)]

    with replacing(path, keep=input_paths) as scratch:
        if isinstance(result, MDP):
            _write_model(with_listed_noise(result), scratch, suffix)
        elif suffix == ".npz":
            write_archive(result, scratch)
        elif suffix == ".xlsx":
            write_workbook(presenter.sheets(), scratch, {"about": presenter.about()})
        else:
            write_csv(presenter.text_columns(), scratch, _SEPARATORS[suffix])


def _write_model(mdp: MDP, path: Path, suffix: str) -> None:
    """Write a model's table, with its settings on a sheet of their own or in comment lines."""
    settings = model_settings(mdp)
    if suffix == ".xlsx":
        check_workbook_rows(row_count(mdp))
        write_workbook({"model": model_columns(mdp)}, path, {SETTINGS_SHEET: settings})
    else:
        comments = [as_comment(name, value) for name, value in settings.items()]
        write_csv(model_columns(mdp), path, _SEPARATORS[suffix], comments)
