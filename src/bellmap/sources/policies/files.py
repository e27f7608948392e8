"""Reading a policy or a Q-table that somebody saved, or that bellmap exported.

The file's extension says how to open it. What it holds is then read as it would be from Python.
"""

import dataclasses
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, freeze
from bellmap._util.errors import PROBLEMS_LISTED, BellmapError, naming_file
from bellmap._util.files import PathLike, expand_user
from bellmap.model.mdp import MDP
from bellmap.model.plain import model_at_stage
from bellmap.parsing.array_files import members_of
from bellmap.parsing.cell_grid import find_grid
from bellmap.parsing.formats import foreign_format, is_saved_result, unsupported_format_error
from bellmap.parsing.json_files import read_json
from bellmap.parsing.names import plain_name
from bellmap.parsing.sheets import read_sheets
from bellmap.parsing.text import read_text, require_readable_file
from bellmap.parsing.workbook import WORKBOOKS
from bellmap.results.scope import Domain
from bellmap.sources.policies.drawn import drawn_rows
from bellmap.sources.policies.from_json import POLICY_KEYS, Q_KEYS, policy_in_json, q_in_json
from bellmap.sources.policies.matrix import is_matrix_header, is_matrix_row
from bellmap.sources.policies.order import Actions, order_of
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.policies.policy_table import is_policy_header, is_policy_row
from bellmap.sources.policies.q_table import QTable
from bellmap.sources.policies.unlisted import stand_in
from bellmap.storage.archive import MAX_UNPACKED_BYTES, open_result

_HOW_TO_SAVE_POLICY = "Save the policy as a CSV file with the columns state and action"
_HOW_TO_SAVE_Q = "Save the one states x actions array with numpy.save, or as a CSV file"


def read_policy(
    mdp: MDP, path: PathLike, *, actions: Actions = None, encoding: str | None = None
) -> Policy:
    """Read the policy in a file, for `evaluate`, `simulate` or `audit(policy=...)`.

    The file may hold any of these:

    - A table, as text or a workbook, with the columns state and action. It may add probability for
      a random policy, or stage for a plan. The state may also be in a column for each of its
      variables, such as age and health, or row and col.
    - A table without a header: those two columns, actions in state order, or states x actions
      probabilities.
    - For a map, rows of U, D, L and R or arrows, with G, H, # or . where nothing is played.
    - JSON: an object from states to actions or to their probabilities, a list in state order, or
      records.
    - An array of actions or probabilities, as .npy, or in a .npz file as the only array or under
      the name policy.
    - A result that `save` wrote as .npz.

    Args:
        mdp: The model whose states and actions the file refers to.
        path: The file.
        actions: What the numbers 0, 1, 2 ... or unnamed columns stand for, as a list of all the
            actions or as text such as "left,down,right,up". By default it is the model's order.
        encoding: The encoding of a text file that is not Unicode, such as "cp1251".

    Returns:
        An object that is accepted wherever a policy for `mdp` is. To see its actions, evaluate it.

    Raises:
        BellmapError: If the file cannot be read, or its policy does not fit the model or seems to
            be in another order than the states. Also if `actions` does not list each action once,
            or is given for a file that names its actions.

    Example:
        >>> import bellmap as bm
        >>> import pathlib, tempfile
        >>> forest = bm.load("forest")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "policy.json")
        ...     _ = path.write_text('{"0": "wait", "1": "cut", "2": "cut"}')
        ...     policy = bm.read_policy(forest, path)
        >>> bm.evaluate(forest, policy).policy
        {0: 'wait', 1: 'cut', 2: 'cut'}
    """
    suffix = _checked_file(path, _HOW_TO_SAVE_POLICY).suffix.lower()
    with naming_file(path):
        return policy_of(mdp, _open_policy(mdp, path, suffix, encoding), actions)


def _open_policy(mdp: MDP, path: PathLike, suffix: str, encoding: str | None) -> PolicyLike:
    """Return what a file holds, in one of the forms that `policy_of` reads."""
    if suffix == ".npy":
        return _read_npy(path)
    if suffix == ".json":
        return policy_in_json(stand_in(mdp), read_json(path, encoding))
    if suffix == ".npz":
        if not is_saved_result(expand_user(path)):
            return _read_npz(path, POLICY_KEYS)
        result = open_result(path)
        # An audit keeps the policy that it graded as `played`.
        return getattr(result, "played", result)
    if mdp.layout and suffix not in WORKBOOKS:
        text = read_text(path, encoding)
        rows = drawn_rows(text)
        if rows is not None and len(rows) == mdp.layout.shape[0]:
            return text
    sheets = read_sheets(path, encoding=encoding)
    mdp = stand_in(mdp)
    return find_grid(sheets, partial(is_policy_header, mdp), partial(is_policy_row, mdp))


def read_q(
    mdp: MDP,
    path: PathLike,
    *,
    actions: Actions = None,
    negated: bool = False,
    encoding: str | None = None,
) -> Floats:
    """Read the Q-values in a file, for `audit(q=...)`.

    The file may hold any of these:

    - A table, as text or a workbook, with a row for each state and a column for each action. They
      are in the model's order, unless a header and a first column name them. The state may also be
      in a column for each of its variables.
    - A table with the columns state, action and q.
    - JSON: a list of rows; an object from each state to its row, or to its values by action; an
      object with keys such as "3_left"; or records. What an object leaves out is 0.
    - An array, as .npy, or in a .npz file as the only array or under the name Q.

    Under a horizon, a table may have a column stage, and an array may be stages x states x actions.

    Args:
        mdp: The model whose states and actions the file refers to.
        path: The file.
        actions: What the unnamed columns stand for, as a list of all the actions or as text such
            as "left,down,right,up". By default it is the model's order.
        negated: Whether the file holds the model's costs as negative rewards. The result then
            holds costs.
        encoding: The encoding of a text file that is not Unicode, such as "cp1251".

    Returns:
        A read-only array of states x actions, in the model's order. An action that a state lacks
        is infinitely bad, and the rows of terminal states are 0. If the file has stages, the array
        is stages x states x actions.

    Raises:
        BellmapError: If the file cannot be read, or its table does not fit the model. That
            includes a table whose keys are mostly no states, or whose rows prefer actions mostly
            where no episode acts. Also if `actions` does not list each action once, or is given
            for a file that names its actions.

    Example:
        >>> import bellmap as bm
        >>> import pathlib, tempfile
        >>> forest = bm.load("forest")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "q.json")
        ...     _ = path.write_text("[[0, 5], [1, 6], [2, 7]]")
        ...     q = bm.read_q(forest, path, actions="cut,wait")
        >>> list(forest.actions), q.tolist()
        (['wait', 'cut'], [[5.0, 0.0], [6.0, 1.0], [7.0, 2.0]])
    """
    mdp = stand_in(mdp)
    with naming_file(path):
        # Reading the table as a policy puts its columns in order, and checks every pair's value.
        q_table = q_table_of(mdp, path, negated, encoding)
        value_table = policy_of(mdp, q_table, actions).believed
    assert value_table is not None
    if q_table.by_stage is None:
        return value_table.Q
    order = order_of(mdp.space, actions)
    stages = range(len(q_table.by_stage))
    tables = [q_table.at_stage(model_at_stage(mdp, stage), stage) for stage in stages]
    return freeze(np.array([table.greedy(order).Q for table in tables]))


def q_table_of(
    mdp: MDP, q: object, negated: bool, encoding: str | None = None, allow_swapped: bool = False
) -> QTable:
    """Read Q-values or a file of them. If they are `negated`, give them the model's sign."""
    mdp = stand_in(mdp)
    if negated:
        # Reading depends on which way is better, so it is done for the opposite objective.
        opposite_objective = dataclasses.replace(mdp.objective, minimize=not mdp.objective.minimize)
        opposite_mdp = dataclasses.replace(mdp, objective=opposite_objective)
        table = q_table_of(opposite_mdp, q, False, encoding, allow_swapped)
        # Subtracting from 0.0 leaves no -0.0, as a minus sign would.
        by_cell = None if table.by_cell is None else 0.0 - table.by_cell
        by_stage = None if table.by_stage is None else 0.0 - table.by_stage
        return dataclasses.replace(
            table, mdp=mdp, values=0.0 - table.values, by_cell=by_cell, by_stage=by_stage
        )
    if isinstance(q, str | os.PathLike):
        return read_q_table(mdp, q, encoding, allow_swapped)
    return QTable.of(mdp, q, allow_swapped)


def read_q_table(
    mdp: Domain, path: PathLike, encoding: str | None = None, allow_swapped: bool = False
) -> QTable:
    """Read a file's Q-values, leaving its columns as they stand."""
    suffix = _checked_file(path, _HOW_TO_SAVE_Q).suffix.lower()
    with naming_file(path):
        if suffix == ".npz":
            if is_saved_result(expand_user(path)):
                raise BellmapError("it is a saved result and no Q-table; grade it with --run")
            return QTable.of(mdp, _read_npz(path, Q_KEYS), allow_swapped)
        if suffix == ".npy":
            return QTable.of(mdp, _read_npy(path), allow_swapped)
        if suffix == ".json":
            return QTable.of(mdp, q_in_json(mdp, read_json(path, encoding)), allow_swapped)
        sheets = read_sheets(path, encoding=encoding)
        grid = find_grid(sheets, partial(is_matrix_header, mdp), is_matrix_row)
        return QTable.of(mdp, grid, allow_swapped)


def _checked_file(path: PathLike, advice: str) -> Path:
    """Return the path of a file that can be read. Refuse one in another format, with `advice`."""
    file = require_readable_file(path, limit=MAX_UNPACKED_BYTES)
    # These are foreign formats for a table of transitions, but not for a policy.
    if file.suffix.lower() in (".json", ".npz"):
        return file
    format_name = foreign_format(file)
    if format_name:
        raise unsupported_format_error(file, format_name, advice)
    return file


def _read_npy(path: PathLike) -> Any:
    """Read an array. Mapping the file refuses pickles, and a header that overstates the size."""
    file = require_readable_file(path)
    try:
        return np.array(np.lib.format.open_memmap(file, mode="r"))
    except Exception:  # NumPy raises several kinds, from the header's parser too.
        raise BellmapError(
            "it is not one plain array as numpy.save writes it; pickled objects are never opened"
        ) from None


def _read_npz(path: PathLike, usual_names: Sequence[str]) -> Any:
    """Read the only array that `numpy.savez` wrote, or else the one with a usual name."""
    readers = members_of(expand_user(path))
    names = list(readers)
    if len(names) != 1:
        names = [name for name in names if plain_name(name) in usual_names]
    if len(names) != 1:
        contents = ", ".join(list(readers)[:PROBLEMS_LISTED]) or "nothing"
        raise BellmapError(
            f"it is a NumPy archive of {contents}; save just the one array, or call it Q or policy"
        )
    try:
        return readers[names[0]]()
    except BellmapError:
        raise BellmapError(
            f"its member {names[0]} is not a plain array; pickled objects are never opened"
        ) from None
