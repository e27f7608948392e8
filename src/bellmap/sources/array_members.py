"""Deciding what each member of a .npz or .mat file is, from its name.

A *member* is one named array of the file. Its *role* is the argument of `from_arrays` that it
supplies, such as P or gamma.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from bellmap._util.errors import ModelError, suggestion
from bellmap.model.weights import name_among
from bellmap.parsing.names import plain_name
from bellmap.sources.table.column_options import ColumnOptions, Names, names_in

# These are the usual names for each role, as `plain_name` reduces them.
_USUAL_NAMES = {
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
_ROLES = tuple(_USUAL_NAMES)
# This matches the plain name of a count of states or actions, such as nS, num_actions or n.
_NAME_OF_COUNT = re.compile("(n|num|numberof)?(s|a|states?|actions?)|[nm]")


def assign_roles(
    names: Sequence[str], members: Mapping[str, str] | Names | None, has_reward_option: bool
) -> dict[str, str]:
    """Return the name of the member that has each role, for the roles that are filled.

    Args:
        names: The names of the members that are not ignored.
        members: The user's own choices. The other roles are filled by their usual names.
        has_reward_option: Whether the user says which members to optimise, so that R is not needed.
    """
    member_of_role = _check_choices(_read_choices(members), names)
    for role in _ROLES:
        if role in member_of_role:
            continue
        unassigned = [name for name in names if name not in member_of_role.values()]
        candidates = _candidates_for(role, unassigned)
        if len(candidates) == 1:
            member_of_role[role] = candidates[0]
            continue

        if role == "R" and has_reward_option:
            continue
        is_required = role in ("P", "R")
        if is_required or len(candidates) > 1:
            contents = ", ".join(names) or "nothing"
            raise ModelError(
                f"it holds {contents}; say which is {role}, as in "
                "--members P=NAME,R=NAME (in Python, members={'P': ..., 'R': ...})"
            )
    return member_of_role


def _read_choices(members: Mapping[str, str] | Names | None) -> dict[str, str]:
    """Return the user's choice of a member for each role, from a mapping or from text.

    Text either names the roles, as in "P=T,R=pay", or lists members in the order of `_ROLES`.
    """
    if isinstance(members, Mapping):
        return dict(members)
    parts = [part.strip() for text in names_in(members) for part in text.split(",")]
    if not all("=" in part for part in parts):
        return dict(zip(_ROLES, parts, strict=False))
    choices = {}
    for part in parts:
        role, _, name = part.partition("=")
        choices[role] = name
    return choices


def _check_choices(choices: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    """Return the choices in their proper spelling, refusing an unknown role or member."""
    role_of_spelling = {role.casefold(): role for role in _ROLES}
    member_of_role = {}
    for spelling, name in choices.items():
        role = role_of_spelling.get(spelling.strip().casefold())
        if role is None:
            raise _unknown_name_error(spelling, _ROLES)
        if name.strip() not in names:
            raise _unknown_name_error(name, names)
        member_of_role[role] = name.strip()
    return member_of_role


def _unknown_name_error(name: str, known_names: Sequence[str]) -> ModelError:
    return ModelError(
        f"members names {name!r}{suggestion(name, known_names)}, which is not one of "
        f"{', '.join(known_names)}"
    )


def _candidates_for(role: str, names: Sequence[str]) -> list[str]:
    """Return the names that are usual for a role. The role's very name wins over any others."""
    if role in names:
        return [role]
    usual_names = _USUAL_NAMES[role].split()
    return [name for name in names if plain_name(name) in usual_names]


def is_named_reward(name: str, naming: ColumnOptions) -> bool:
    """Whether the user mentions a member in the `reward` to optimise, or among the `totals`."""
    if isinstance(naming.reward, str):
        # The weights are among these terms too, which does no harm.
        terms = re.split(r"[-+*]", naming.reward)
    else:
        terms = list(naming.reward or ())
    mentioned_names = [term.strip() for term in [*terms, *naming.totals]]
    return name_among(name, mentioned_names) is not None


def refuse_unused_member(name: str, contents: Any, axis_lengths: Collection[int]) -> None:
    """Refuse a member that has no role, unless it is one text or a count of states or actions.

    `axis_lengths` are those of P, and a count must be one of them.
    """
    # MATLAB's cell arrays are read as lists. Their cells may differ in size, and make no array.
    while isinstance(contents, list) and len(contents) == 1:
        contents = contents[0]
    if not isinstance(contents, list) and np.size(contents) == 1:
        values = np.ravel(contents)
        is_text = values.dtype.kind in "US"
        is_named_as_count = _NAME_OF_COUNT.fullmatch(plain_name(name)) is not None
        if is_text or (is_named_as_count and values[0] in axis_lengths):
            return
    raise ModelError(
        f"the member {name} could change the answer, but is not used. Name it in "
        f"--members or --reward, or leave it out with --ignore {name}"
    )
