"""Reading a policy or a Q-table that somebody saved, or that bellmap exported."""

import dataclasses
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, naming_file
from bellmap._util.files import PathLike
from bellmap.model.mdp import MDP
from bellmap.parsing.cell_grid import find_grid
from bellmap.parsing.formats import foreign_format, unsupported_format_error
from bellmap.parsing.json_files import read_json
from bellmap.parsing.sheets import read_sheets
from bellmap.parsing.text import checked_input, read_text
from bellmap.parsing.workbook import WORKBOOKS
from bellmap.results.value_table import Domain
from bellmap.sources.policies.drawn import drawn_rows
from bellmap.sources.policies.from_json import policy_in_json, q_in_json
from bellmap.sources.policies.matrix import is_matrix_header, is_matrix_row
from bellmap.sources.policies.order import Actions
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.policies.policy_table import is_policy_header, is_policy_row
from bellmap.sources.policies.q_table import QTable
from bellmap.storage.archive import MAX_UNPACKED_BYTES, open_result

_SAVING_POLICY = "Save the policy as a CSV file with the columns state and action"
_SAVING_Q = "Save the one states x actions array with numpy.save, or as a CSV file"


def read_policy(
    mdp: MDP, path: PathLike, *, actions: Actions = None, encoding: str | None = None
) -> Policy:
    """Return the policy in a file, for `evaluate`, `simulate` or `audit(policy=...)`.

    A table has the columns state and action, and may add probability or stage. Without a header,
    it is those two columns, actions in state order, or states x actions probabilities. A map's
    policy may be drawn with U, D, L and R. JSON, a .npy array and a saved result also do.
    `actions` lists what the numbers 0, 1, 2 ... or unnamed columns stand for.

    The state may also be in a column for each of its variables, such as age and health, or row
    and col. `encoding` names that of a file that is not Unicode, such as "cp1251".
    """
    suffix = _readable(path, _SAVING_POLICY).suffix.lower()
    given: PolicyLike
    with naming_file(path):
        if suffix == ".npy":
            given = _read_npy(path)
        elif suffix == ".json":
            given = policy_in_json(mdp, read_json(path, encoding))
        elif suffix == ".npz":
            saved = open_result(path)
            given = getattr(saved, "played", saved)
        elif (
            mdp.layout
            and suffix not in WORKBOOKS
            and len(drawn_rows(text := read_text(path, encoding)) or ()) == mdp.layout.shape[0]
        ):
            given = text
        else:
            given = find_grid(
                read_sheets(path, encoding=encoding),
                partial(is_policy_header, mdp),
                partial(is_policy_row, mdp),
            )
        return policy_of(mdp, given, actions)


def read_q(
    mdp: MDP,
    path: PathLike,
    *,
    actions: Actions = None,
    negated: bool = False,
    encoding: str | None = None,
) -> Floats:
    """Return a states x actions array from a table, a .npy or a .json file, for `audit(q=...)`.

    A table has a row for each state and a column for each action: in the model's order, or
    named by a header and a first column. Rows of state, action and q also do. `actions`
    lists the unnamed columns' actions, if they are in another order than the model's.

    The state may also be in a column for each of its variables. A table whose keys are not states,
    or whose filled rows lie where no episode acts, is refused. `encoding` names that of a file
    that is not Unicode, such as "cp1251". With `negated`, the file holds the model's costs as
    negative rewards, and the array holds costs.
    """
    with naming_file(path):
        believed = policy_of(mdp, q_table_of(mdp, path, negated, encoding), actions).believed
    assert believed is not None
    return believed.Q


def q_table_of(mdp: MDP, q: object, negated: bool, encoding: str | None = None) -> QTable:
    """Read Q-values or a file of them. If they are `negated`, give them the model's sign."""
    if negated:
        opposite = dataclasses.replace(mdp.objective, minimize=not mdp.objective.minimize)
        table = q_table_of(dataclasses.replace(mdp, objective=opposite), q, False, encoding)
        return dataclasses.replace(table, mdp=mdp, values=0.0 - table.values)
    if isinstance(q, str | os.PathLike):
        return q_table_in(mdp, q, encoding)
    return QTable.of(mdp, q)


def q_table_in(mdp: Domain, path: PathLike, encoding: str | None = None) -> QTable:
    """Read a file's Q-values, leaving its columns as they stand."""
    suffix = _readable(path, _SAVING_Q).suffix.lower()
    with naming_file(path):
        if suffix == ".npz":
            raise BellmapError("it is a saved result and no Q-table; grade it with --run")
        if suffix == ".npy":
            return QTable.of(mdp, _read_npy(path))
        if suffix == ".json":
            return QTable.of(mdp, q_in_json(mdp, read_json(path, encoding)))
        return QTable.of(
            mdp,
            find_grid(
                read_sheets(path, encoding=encoding), partial(is_matrix_header, mdp), is_matrix_row
            ),
        )


def _readable(path: PathLike, advice: str) -> Path:
    file = checked_input(path, limit=MAX_UNPACKED_BYTES)
    if file.suffix.lower() != ".json" and (name := foreign_format(file)):
        raise unsupported_format_error(file, name, advice)
    return file


def _read_npy(path: PathLike) -> Any:
    file = checked_input(path)
    try:
        return np.array(np.lib.format.open_memmap(file, mode="r"))
    except Exception:  # NumPy raises several kinds, from the header's parser too.
        raise BellmapError(
            "it is not one plain array as numpy.save writes it; pickled objects are never opened"
        ) from None
