"""Which axis of a matrix of rewards runs over the states, and which over the actions."""

from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError
from bellmap.model.alignment import are_positions
from bellmap.model.labels import is_labelled
from bellmap.parsing.headers import recognised

RewardLayout = Literal["SA", "AS"] | None


def with_states_first(R: Any, layout: str, reward_layout: RewardLayout) -> Any:
    """Return a matrix of rewards as states x actions, and rewards of any other shape as they are.

    The order comes from `reward_layout`, or else from the names of a DataFrame's axes. Failing
    both, the states come first, unless the matrix is square and P has its actions first.
    """
    if reward_layout not in (None, "SA", "AS"):
        raise ModelError(f'reward_layout is "SA" or "AS", not {reward_layout!r}')
    matrix = _as_matrix(R)
    if matrix is None:
        if reward_layout == "AS":
            raise ModelError('reward_layout "AS" is for an R with two axes, actions x states')
        return R
    order = reward_layout or _order_by_headings(matrix)
    if order is None and layout == "ASS" and _could_be_transposed(matrix):
        raise ModelError(
            "R is square, and P has its actions first, so R could be in either order. Add "
            "--reward-layout SA for R[state, action], as in pymdptoolbox, or AS for "
            'R[action, state] (in Python, reward_layout="SA" or "AS")'
        )
    return matrix.T if order == "AS" else R


def _as_matrix(R: Any) -> Any:
    """Return R if it has two axes, making an array of nested lists of numbers; or else None."""
    if isinstance(R, list | tuple):
        is_nested = len(R) > 0 and isinstance(R[0], list | tuple | np.ndarray)
        return as_floats("R", R) if is_nested and all(map(np.isscalar, R[0])) else None
    return R if getattr(R, "ndim", None) == 2 else None


def _order_by_headings(matrix: Any) -> RewardLayout:
    if not is_labelled(matrix):
        return None
    rows = recognised([matrix.index.name], ["state", "action"])
    columns = recognised([matrix.columns.name], ["state", "action"])
    if rows == {"state"} or columns == {"action"}:
        return "SA"
    if rows == {"action"} or columns == {"state"}:
        return "AS"
    return None


def _could_be_transposed(matrix: Any) -> bool:
    """Whether the transpose fits as well, and would pay something else."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if is_labelled(matrix):
        if not all(map(are_positions, matrix.axes)):
            return False
        matrix = matrix.to_numpy()
    return bool((matrix != matrix.T).sum())
