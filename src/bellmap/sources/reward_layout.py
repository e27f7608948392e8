"""Decides which axis of a matrix of rewards runs over the states, and which over the actions."""

from typing import Any, Literal

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError
from bellmap.model.alignment import are_positions
from bellmap.model.labels import is_labelled

# "SA" is R[state, action], "AS" is R[action, state], and None means that the order is not known.
RewardLayout = Literal["SA", "AS"] | None


def with_states_first(R: Any, layout: str, reward_layout: RewardLayout) -> Any:
    """Return a matrix of rewards as states x actions, and rewards of any other shape as they are.

    The order comes from `reward_layout`, or else from the names of a DataFrame's axes. Failing
    both, the states come first. But if the matrix is square and the `layout` of P has the actions
    first, either order is likely, so the user is asked.
    """
    if reward_layout not in (None, "SA", "AS"):
        raise ModelError(f'reward_layout is "SA" or "AS", not {reward_layout!r}')
    matrix = _as_matrix(R)
    if matrix is None:
        if reward_layout == "AS":
            raise ModelError('reward_layout "AS" is for an R with two axes, actions x states')
        return R
    if reward_layout is None:
        reward_layout = _layout_from_axis_names(matrix)
    if reward_layout is None and layout == "ASS" and _could_be_transposed(matrix):
        raise ModelError(
            "R is square, and P has its actions first, so R could be in either order. Add "
            "--reward-layout SA for R[state, action], as in pymdptoolbox, or AS for "
            'R[action, state] (in Python, reward_layout="SA" or "AS")'
        )
    return matrix.T if reward_layout == "AS" else R


def _as_matrix(R: Any) -> Any:
    """Return R if it has two axes, making an array of nested lists of numbers; or else None."""
    if not isinstance(R, list | tuple):
        return R if getattr(R, "ndim", None) == 2 else None
    is_nested = len(R) > 0 and isinstance(R[0], list | tuple | np.ndarray)
    if is_nested and all(map(np.isscalar, R[0])):
        return as_floats("R", R)
    return None


def _layout_from_axis_names(matrix: Any) -> RewardLayout:
    """Return the order of a DataFrame whose index or columns are called "state" or "action"."""
    if not is_labelled(matrix):
        return None
    # Imported only here, since plain arrays have no headings to read.
    from bellmap.parsing.headers import recognised_roles

    row_meanings = recognised_roles([matrix.index.name], ["state", "action"])
    column_meanings = recognised_roles([matrix.columns.name], ["state", "action"])
    if row_meanings == {"state"} or column_meanings == {"action"}:
        return "SA"
    if row_meanings == {"action"} or column_meanings == {"state"}:
        return "AS"
    return None


def _could_be_transposed(matrix: Any) -> bool:
    """Whether the transpose fits as well, and would pay something else."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    if is_labelled(matrix):
        if not all(map(are_positions, matrix.axes)):
            # Real labels are matched to the states and actions, which shows a wrong order.
            return False
        matrix = matrix.to_numpy()
    n_differences = (matrix != matrix.T).sum()
    return bool(n_differences > 0)
