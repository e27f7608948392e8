"""Models from the arrays in a .npz or .mat file."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import as_floats
from bellmap._util.errors import ModelError, naming_file, suggestion
from bellmap._util.files import PathLike, expanded
from bellmap.model.aim import NegativeCosts, aimed_by_title
from bellmap.model.direction import direction_of_title, is_minimized
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Payments
from bellmap.model.weights import Reward, name_among, weights_of
from bellmap.parsing.array_files import members_of, members_without_numbers
from bellmap.parsing.sheets import plain_name
from bellmap.sources.arrays import LAYOUTS, from_arrays
from bellmap.sources.table.column_options import ColumnOptions, Names, names_in

_USUAL = {
    "P": "p t transition transitions transitionmatrix transitionprobabilities transitionprobs "
    "transprob trans prob probs probability probabilities",
    "R": "r reward rewards rewardmatrix c cost costs",
    "states": "states statenames statelabels",
    "actions": "actions actionnames actionlabels",
    "gamma": "gamma discount discountfactor beta",
    "horizon": "horizon",
    "start": "start initial initialdistribution startdistribution initialstatedistribution mu0 p0",
    "terminal": "terminal terminals isterminal terminalstates done",
}
Readers = Mapping[str, Callable[[], Any]]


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
    """Read P and R, and any labels, discount, start and terminal states, by their names.

    `members` says which member is which, as {"P": "T"} or "P=T,R=pay". `options` win over the file.
    """
    with naming_file(path):
        readers = members_of(Path(path))
        naming = ColumnOptions(ignore=names_in(ignore), reward=reward, totals=names_in(totals))
        heeded = [name for name in readers if not naming.ignores(name)]
        naming.check_ignored(list(readers))
        roles = _roles(heeded, _asked(members), reward is not None)
        paid = [name for name in heeded if name not in roles.values() and _is_named(name, naming)]
        found = {role: readers[name]() for role, name in roles.items()}
        P, R = found.pop("P"), found.pop("R", None)
        if reward is None:
            options["minimize"] = _is_cost(R, roles["R"], options.get("minimize"), negative_costs)
        if paid or reward is not None:
            R = {name: readers[name]() for name in paid} | ({} if R is None else {roles["R"]: R})
            reward = reward or {roles["R"]: 1}
            if options.get("minimize") is None:
                known = {roles["R"]: direction_of_title(roles["R"])} if "R" in roles else {}
                options["minimize"] = is_minimized(weights_of(reward, R), known)
        if layout == "SSA":
            # MATLAB's cells of matrices are read as ASS, but its rewards have the states first.
            options.setdefault("reward_layout", "SA")
        layout, sizes = (
            _layout(layout, P),
            {len(P), *(P[0].shape if np.ndim(P[0]) or isinstance(P, list) else ())},
        )
        accounted_for = {*roles.values(), *paid, *members_without_numbers(Path(path))}
        _refuse_unused(readers, [name for name in heeded if name not in accounted_for], sizes)
        own = _options(
            found,
            roles,
            len(P[0] if layout == "ASS" else P) if isinstance(P, np.ndarray) else P[0].shape[0],
        )
        if options.get("average"):
            own = {name: each for name, each in own.items() if name not in ("gamma", "horizon")}
        mdp = from_arrays(
            P, R, layout=layout, reward=reward, negative_costs=negative_costs, **own | options
        )
    return dataclasses.replace(mdp, name=Path(path).name, path=expanded(path).resolve())


def _is_cost(R: Any, member: str, minimize: bool | None, negative_costs: NegativeCosts) -> bool:
    """Settle the direction by the member's name, and ask if its costs may be a ledger's."""
    matrices: list[Any] = R if isinstance(R, list) else [R]
    entries = [matrix.data if hasattr(matrix, "nnz") else matrix for matrix in matrices]
    amounts = np.concatenate([as_floats("R", part).ravel() for part in entries])
    _, options = aimed_by_title(Payments(amounts), member, {"minimize": minimize}, negative_costs)
    return bool(options["minimize"])


def _is_named(name: str, naming: ColumnOptions) -> bool:
    terms = (
        naming.reward.replace("*", "+").replace("-", "+").split("+")
        if isinstance(naming.reward, str)
        else naming.reward
    )
    return name_among(name, [each.strip() for each in [*(terms or ()), *naming.totals]]) is not None


def _asked(members: Mapping[str, str] | Names | None) -> dict[str, str]:
    if isinstance(members, Mapping):
        return dict(members)
    parts = [part.strip() for each in names_in(members) for part in each.split(",")]
    in_order = (f"{role}={part}" for role, part in zip(_USUAL, parts, strict=False))
    texts = parts if all("=" in part for part in parts) else in_order
    return {text.partition("=")[0]: text.partition("=")[2] for text in texts}


def _roles(names: Sequence[str], asked: Mapping[str, str], has_rewards: bool) -> dict[str, str]:
    """Return the member that has each role."""
    roles = {}
    for role, name in asked.items():
        known = next((each for each in _USUAL if each.casefold() == role.strip().casefold()), None)
        if known is None or name.strip() not in names:
            wanted, among = (role, _USUAL) if known is None else (name, names)
            raise ModelError(
                f"members names {wanted!r}{suggestion(wanted, among)}, which is not one of "
                f"{', '.join(among)}"
            )
        roles[known] = name.strip()
    for role in (each for each in _USUAL if each not in roles):
        found = [
            n for n in names if plain_name(n) in _USUAL[role].split() and n not in roles.values()
        ]
        found = [name for name in found if name == role] or found
        if len(found) == 1:
            roles[role] = found[0]
        elif role == "P" or (role == "R" and not has_rewards) or (found and role != "R"):
            raise ModelError(
                f"it holds {', '.join(names) or 'nothing'}; say which is {role}, as in "
                "--members P=NAME,R=NAME (in Python, members={'P': ..., 'R': ...})"
            )
    return roles


def _refuse_unused(readers: Readers, names: Sequence[str], sizes: set[int]) -> None:
    """Pass over only text, and a count of the states or the actions."""
    for name in names:
        member = readers[name]()
        # MATLAB's cells may differ in size, and then make no array.
        while isinstance(member, list) and len(member) == 1:
            member = member[0]
        flat = None if isinstance(member, list) or np.size(member) != 1 else np.ravel(member)
        is_count = re.fullmatch("(n|num|numberof)?(s|a|states?|actions?)|[nm]", plain_name(name))
        if flat is None or not (flat.dtype.kind in "US" or (is_count and flat[0] in sizes)):
            raise ModelError(
                f"the member {name} could change the answer, but is not used. Name it in "
                f"--members or --reward, or leave it out with --ignore {name}"
            )


def _label(item: Any) -> Any:
    if isinstance(item, list):
        return tuple(map(_label, item))
    item = item.decode(errors="replace") if isinstance(item, bytes) else item
    return int(item) if isinstance(item, float) and item.is_integer() else item


def _layout(given: Any, P: Any) -> Any:
    if isinstance(P, list):
        # MATLAB's cells hold a matrix for each action, whichever of the two it is called.
        return "ASS" if given in (None, "SSA") else given
    if str(given).upper() in LAYOUTS:
        return str(given).upper()
    orders = "; ".join(f"--layout {name} for {order}" for name, order in LAYOUTS.items())
    raise ModelError(f"P has shape {P.shape}; say what its axes are: {orders}, as in MATLAB")


def _options(found: Mapping[str, Any], roles: Mapping[str, str], n_states: int) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for role, value in found.items():
        flat = np.ravel(value)
        if role in ("gamma", "horizon"):
            options[role] = flat[0].item() if len(flat) == 1 else value
        elif role in ("states", "actions"):
            rows = list(map(_label, np.asarray(value).tolist())) if np.ndim(value) else []
            options |= {role: rows} if len(flat) > 1 or flat.dtype.kind == "U" else {}
        elif (
            len(flat) == n_states
            and flat.dtype.kind in "biuf"
            and (role == "start" or np.isin(flat, (0, 1)).all())
        ):
            options[role] = flat.astype(float) if role == "start" else flat.astype(bool).tolist()
        else:
            # Numbers could count from 0 or from 1.
            raise ModelError(
                f"the member {roles[role]} needs an entry for each of {n_states:,} states; "
                f"or leave it out with --ignore {roles[role]}, and use --{role}"
            )
    return options
