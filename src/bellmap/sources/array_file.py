"""Models from the arrays in a .npz or .mat file.

`array_members` decides which array is which, and this module makes the arguments of `from_arrays`
of them. P and R are each an array, or a list of matrices that comes from a MATLAB cell array.
"""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError, naming_file
from bellmap._util.files import PathLike, expand_user
from bellmap.model.aim import NegativeCosts, settle_direction_by_title
from bellmap.model.direction import direction_of_title, is_minimized
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments
from bellmap.model.weights import Reward, weights_of
from bellmap.parsing.array_files import members_of, members_without_numbers
from bellmap.sources.array_members import assign_roles, is_named_reward, refuse_unused_member
from bellmap.sources.arrays import LAYOUTS, from_arrays
from bellmap.sources.table.column_options import ColumnOptions, Names, names_in


def from_array_file(
    path: PathLike,
    *,
    layout: Any = None,
    members: Mapping[str, str] | Names | None = None,
    ignore: Names = (),
    reward: Reward | None = None,
    totals: Names = (),
    negative_costs: NegativeCosts = None,
    **options: Any,
) -> MDP:
    """Read P and R, and any labels, gamma, horizon, start and terminal states, by their names.

    Args:
        path: A .npz or .mat file.
        layout: What the axes of P are, as one of `LAYOUTS`. A MATLAB cell array needs none.
        members: Which member has which role, as {"P": "T"} or "P=T,R=pay".
        ignore: The members to leave out. An unused member that could matter is refused.
        reward: The weighted sum of members to optimise, instead of R.
        totals: Further members to keep as named rewards.
        negative_costs: Whether a negative cost is money "spent" or "earned".
        **options: Other arguments of `from_arrays`. They win over what the file says.
    """
    with naming_file(path):
        readers = members_of(Path(path))
        naming = ColumnOptions(ignore=names_in(ignore), reward=reward, totals=names_in(totals))
        names = [name for name in readers if not naming.ignores(name)]
        naming.check_ignored(list(readers))
        member_of_role = assign_roles(names, members, has_reward_option=reward is not None)
        other_names = [name for name in names if name not in member_of_role.values()]
        reward_names = [name for name in other_names if is_named_reward(name, naming)]

        array_of_role = {role: readers[name]() for role, name in member_of_role.items()}
        P = array_of_role.pop("P")
        R = array_of_role.pop("R", None)
        r_name = member_of_role.get("R")
        if reward is None:
            minimize = options.get("minimize")
            options["minimize"] = _is_cost(R, member_of_role["R"], minimize, negative_costs)
        if reward_names or reward is not None:
            named_rewards = {name: readers[name]() for name in reward_names}
            if r_name is not None:
                named_rewards[r_name] = R
            R = named_rewards
            if reward is None or (not reward and r_name is not None):
                reward = {member_of_role["R"]: 1}
            if options.get("minimize") is None:
                options["minimize"] = _is_sum_a_cost(reward, named_rewards, r_name)

        if layout == "SSA":
            # MATLAB's cells of matrices are read as ASS, but its rewards have the states first.
            options.setdefault("reward_layout", "SA")
        layout = _choose_layout(layout, P)
        _refuse_degenerate_transitions(P, layout)
        axis_lengths = _axis_lengths(P)
        harmless_names = members_without_numbers(Path(path))
        for name in other_names:
            if name not in reward_names and name not in harmless_names:
                refuse_unused_member(name, readers[name](), axis_lengths)

        file_options = _options_in_file(array_of_role, member_of_role, _count_states(P, layout))
        options = _merge_options(file_options, options)
        mdp = from_arrays(
            P, R, layout=layout, reward=reward, negative_costs=negative_costs, **options
        )
    return dataclasses.replace(mdp, name=Path(path).name, path=expand_user(path).resolve())


def _is_cost(R: Any, name: str, minimize: bool | None, negative_costs: NegativeCosts) -> bool:
    """Return whether R is to be minimised, as `minimize` or else the member's name says.

    The amounts are looked at too, since negative costs could mean money spent or money earned.
    """
    matrices: list[Any] = R if isinstance(R, list) else [R]
    amounts = []
    for matrix in matrices:
        is_sparse = hasattr(matrix, "nnz")
        entries = matrix.data if is_sparse else matrix
        amounts.append(as_floats("R", entries).ravel())
    payments = Payments(np.concatenate(amounts))
    _, options = settle_direction_by_title(payments, name, {"minimize": minimize}, negative_costs)
    return bool(options["minimize"])


def _is_sum_a_cost(reward: Reward, named_rewards: Mapping[str, Any], r_name: str | None) -> bool:
    """Return whether a weighted sum of members is to be minimised, as their names say.

    `r_name` names the member in the role of R, if any. Only there does a name such as r or c count.
    """
    known_directions = {}
    if r_name is not None:
        known_directions[r_name] = direction_of_title(r_name)
    return is_minimized(weights_of(reward, named_rewards), known_directions)


def _choose_layout(layout: Any, P: Any) -> Any:
    """Return the layout in which to read P. It is never guessed from the shape of an array."""
    if isinstance(P, list):
        # MATLAB's cells hold a matrix for each action, whichever of the two it is called.
        return "ASS" if layout in (None, "SSA") else layout
    if str(layout).upper() in LAYOUTS:
        return str(layout).upper()
    choices = "; ".join(f"--layout {name} for {axes}" for name, axes in LAYOUTS.items())
    raise ModelError(f"P has shape {P.shape}; say what its axes are: {choices}, as in MATLAB")


def _refuse_degenerate_transitions(P: Any, layout: Any) -> None:
    """Refuse a P whose states cannot even be counted. `from_arrays` checks all other shapes."""
    if isinstance(P, list):
        if not P:
            raise ModelError("P is an empty cell array; it needs a matrix for each action")
    elif not isinstance(P, np.ndarray) or P.ndim < 2 or len(P) == 0:
        raise ModelError(f"P has shape {np.shape(P)}, which does not fit the layout {layout}")


def _axis_lengths(P: Any) -> set[int]:
    """Return the lengths of P's axes, among which are the numbers of states and of actions."""
    return {len(P), *P[0].shape}


def _count_states(P: Any, layout: Any) -> int:
    if isinstance(P, list):
        return int(P[0].shape[0])
    if layout == "ASS":
        return len(P[0])
    return len(P)


def _options_in_file(
    array_of_role: Mapping[str, Any], member_of_role: Mapping[str, str], n_states: int
) -> dict[str, Any]:
    """Return the members other than P and R as arguments of `from_arrays`."""
    options: dict[str, Any] = {}
    for role, array in array_of_role.items():
        values = np.ravel(array)
        if role in ("gamma", "horizon"):
            # Anything but a single value is passed on, for `from_arrays` to refuse.
            options[role] = values[0].item() if len(values) == 1 else array
        elif role in ("states", "actions"):
            # A single number under such a name is a count, and not a label.
            if len(values) > 1 or values.dtype.kind == "U":
                options[role] = _labels_in(array)
        else:
            options[role] = _entry_for_each_state(role, member_of_role[role], values, n_states)
    return options


def _entry_for_each_state(role: str, name: str, values: Any, n_states: int) -> Any:
    """Return the probabilities of the role "start", or the flags of the role "terminal"."""
    is_numeric = values.dtype.kind in "biuf"
    if is_numeric and len(values) == n_states:
        if role == "start":
            return values.astype(float)
        if np.isin(values, (0, 1)).all():
            return values.astype(bool).tolist()
    # A list of state numbers is refused too, since it could count from 0 or from 1.
    raise ModelError(
        f"the member {name} needs an entry for each of {n_states:,} states; "
        f"or leave it out with --ignore {name}, and use --{role}"
    )


def _labels_in(array: Any) -> list[Any]:
    """Return a label for each entry of a vector, or for each row of a matrix."""
    if np.ndim(array) == 0:
        return []
    return [_as_label(item) for item in np.asarray(array).tolist()]


def _as_label(item: Any) -> Any:
    """Return a row as a tuple, bytes as text, and a whole float as an integer."""
    if isinstance(item, list):
        return tuple(map(_as_label, item))
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, float) and item.is_integer():
        return int(item)
    return item


def _merge_options(file_options: dict[str, Any], caller_options: dict[str, Any]) -> dict[str, Any]:
    """Let the caller's options win. Asking for average reward drops the file's own objective."""
    options = dict(file_options)
    if caller_options.get("average"):
        options.pop("gamma", None)
        options.pop("horizon", None)
    return options | caller_options
