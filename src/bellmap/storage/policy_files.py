"""Reading a policy or a Q-table that somebody saved, or that bellmap exported."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bellmap.core.arrays import Floats
from bellmap.core.errors import BellmapError, naming_file
from bellmap.core.files import PathLike
from bellmap.core.model import MDP
from bellmap.core.policies.drawn import drawn_rows
from bellmap.core.policies.listing import is_choices, is_policy_header
from bellmap.core.policies.matrix import is_matrix_header, is_numbers, matrix_of
from bellmap.core.policies.policy import Policy, policy_of
from bellmap.core.policies.q_table import table_of_q
from bellmap.core.reading.cell_grid import find_grid
from bellmap.core.reading.sheets import WORKBOOKS, sheets_of
from bellmap.core.reading.text import checked_input, read_text
from bellmap.storage.archive import open_result


def read_policy(mdp: MDP, path: PathLike) -> Policy:
    """Return the policy in a file, for `evaluate`, `simulate` or `audit(policy=...)`.

    A table has the columns state and action, and may add probability or stage. Without a header,
    it is those two columns, actions in state order, or states x actions probabilities. A map's
    policy may be drawn with U, D, L and R. A .npy array and a saved result also do.
    """
    suffix = Path(path).suffix.lower()
    with naming_file(path):
        if suffix == ".npy":
            return policy_of(mdp, _read_npy(path))
        if suffix == ".npz":
            saved = open_result(path)
            return policy_of(mdp, getattr(saved, "played", saved))
        if (
            mdp.layout
            and suffix not in WORKBOOKS
            and len(drawn_rows(text := read_text(path)) or ()) == mdp.layout.shape[0]
        ):
            return policy_of(mdp, text)
        return policy_of(
            mdp,
            find_grid(sheets_of(path), partial(is_policy_header, mdp), partial(is_choices, mdp)),
        )


def read_q(mdp: MDP, path: PathLike) -> Floats:
    """Return a states x actions array from a .npy, .csv, .tsv or .xlsx file, for `audit(q=...)`.

    A table has a row for each state and a column for each action: in the model's order, or
    named by a header and a first column. Rows of state, action and q also do.
    """
    with naming_file(path):
        if Path(path).suffix.lower() in (".npy", ".npz"):
            return table_of_q(mdp, _read_npy(path)).Q
        grid = find_grid(sheets_of(path), partial(is_matrix_header, mdp), is_numbers)
        return table_of_q(mdp, matrix_of(mdp, grid, "Q-value")).Q


def _read_npy(path: PathLike) -> Any:
    file = checked_input(path)
    try:
        return np.array(np.lib.format.open_memmap(file, mode="r"))
    except Exception:  # NumPy raises several kinds, from the header's parser too.
        raise BellmapError(
            "it is not one plain array as numpy.save writes it; pickled objects are never opened"
        ) from None
