"""Reads which weighted sum of a model's named rewards to optimise, as in "revenue - 2 * cost".

The text is never evaluated as code. It is a series of terms joined by + and -, and each term is a
name with an optional weight before or after it. Names are headings from users' files, so they may
have spaces, brackets and hyphens in them.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from bellmap._util.errors import ModelError, require_number, suggestion
from bellmap.parsing.names import plain_name

Weights = Mapping[str, float]
# A user gives the sum as text, or as the weights by name.
Reward = str | Weights

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# These match "2 * cost" or "2 cost", and "cost * 2".
_WEIGHT_THEN_NAME = re.compile(rf"(?P<weight>{_NUMBER})\s*\*?\s*(?P<name>.+)")
_NAME_THEN_WEIGHT = re.compile(rf"(?P<name>.+?)\s*\*\s*(?P<weight>{_NUMBER})")
_OPERATORS = "+-*/^("

# These serve only to word a refusal. The sign in a number such as 1e-3 does not end a term.
_SIGN_BETWEEN_TERMS = re.compile(r"(?<!\de)[-+]")
_WELL_FORMED_TERM = re.compile(rf"({_NUMBER}\s*\*?\s*)?[^\W\d][\w ]*")
_LEADING_WEIGHT = re.compile(rf"^{_NUMBER}\s*\*?\s*")


class _WeightedName(NamedTuple):
    """One term of the sum."""

    name: str
    weight: float


def name_among(wanted: object, names: Collection[str]) -> str | None:
    """Return the name that is meant, whatever its letter case, spacing or unit in brackets.

    The result is None if no name fits, or if several do.
    """
    if wanted in names:
        return str(wanted)
    plain = plain_name(wanted)
    if not plain:
        return None
    candidates = [name for name in names if plain_name(name) == plain]
    return candidates[0] if len(candidates) == 1 else None


def require_name(wanted: object, names: Collection[str]) -> str:
    """Like `name_among`, but refuse a name that is not there."""
    name = name_among(wanted, names)
    if name is not None:
        return name
    if not names:
        raise ModelError(
            f"the model has one reward, and none called {wanted!r}; build it from named rewards, "
            'as with reward="revenue - cost"'
        )
    hint = suggestion(str(wanted), names)
    raise ModelError(f"no reward is called {wanted!r}{hint}; there are {', '.join(names)}")


def weights_of(reward: Reward, names: Collection[str]) -> dict[str, float]:
    """Return the weight of each of the `names` that `reward` uses.

    >>> weights_of("Revenue - 2 * cost", ["revenue", "cost", "downtime"])
    {'revenue': 1.0, 'cost': -2.0}
    """
    if isinstance(reward, Mapping):
        terms = []
        for typed_name, typed_weight in reward.items():
            name = require_name(typed_name, names)
            weight = require_number(f"the weight of {typed_name}", typed_weight)
            terms.append(_WeightedName(name, weight))
    elif isinstance(reward, str):
        terms = _parse_sum(reward.replace("\N{MINUS SIGN}", "-").strip(), names)
    else:
        raise ModelError(f'reward must be names with + and -, as "revenue - cost", not {reward!r}')
    if not terms:
        raise ModelError(f"reward names nothing to optimise; there are {', '.join(names)}")

    # A name may occur in several terms.
    weights_by_name: dict[str, list[float]] = {}
    for term in terms:
        weights_by_name.setdefault(term.name, []).append(term.weight)
    return {name: sum(weights) for name, weights in weights_by_name.items()}


def _parse_sum(text: str, names: Collection[str]) -> list[_WeightedName]:
    """Read the terms of a sum from left to right, with their signs in their weights."""
    terms = []
    unread = text
    while unread:
        sign = -1 if unread[0] == "-" else 1
        if unread[0] in "+-":
            unread = unread[1:].strip()
        term, length = _parse_first_term(unread, names)
        if term is None:
            _refuse_unknown_first_name(unread, names)
            raise ModelError(
                f"cannot read the reward {text!r}: join names with + and -, with a weight if "
                f"wanted, as in a - 2 * b. The names are {', '.join(names) or 'none'}"
            )
        terms.append(_WeightedName(term.name, sign * term.weight))
        unread = unread[length:].strip()
    return terms


def _parse_first_term(text: str, names: Collection[str]) -> tuple[_WeightedName | None, int]:
    """Return the term that a text starts with and its number of characters, or None and 0."""
    possible_ends = [index for index, character in enumerate(text) if character in "+-"]
    possible_ends.append(len(text))
    # The longest reading is tried first, since a name may have a hyphen in it.
    for end in reversed(possible_ends):
        term = _parse_term(text[:end].strip(), names)
        if term is not None:
            return term, end
    return None, 0


def _parse_term(text: str, names: Collection[str]) -> _WeightedName | None:
    """Read a whole text as one name with an optional weight, or return None."""
    # The text is tried as a bare name first, since a name may start with a number.
    readings = [(text, "1")]
    match = _WEIGHT_THEN_NAME.fullmatch(text) or _NAME_THEN_WEIGHT.fullmatch(text)
    if match:
        readings.append((match["name"], match["weight"]))

    for typed_name, typed_weight in readings:
        name = name_among(typed_name.strip("`'\""), names)
        if name is not None and not _has_extra_operator(typed_name, name):
            return _WeightedName(name, require_number("a weight", float(typed_weight)))
    return None


def _has_extra_operator(typed_name: str, name: str) -> bool:
    """Whether a loose match would drop an operator, as reading "a - b" as the name "ab" would."""
    return any(typed_name.count(operator) > name.count(operator) for operator in _OPERATORS)


def _refuse_unknown_first_name(text: str, names: Collection[str]) -> None:
    """If the first term is well formed but its name is unknown, say so and suggest another."""
    first_term = _SIGN_BETWEEN_TERMS.split(text)[0].strip()
    if _WELL_FORMED_TERM.fullmatch(first_term):
        require_name(_LEADING_WEIGHT.sub("", first_term), names)


def format_weights(weights: Weights) -> str:
    """Write weights as the text that `weights_of` reads.

    >>> format_weights({"revenue": 1.0, "cost": -2.0, "downtime": 0.0})
    'revenue - 2 * cost'
    """
    terms = []
    for name, weight in weights.items():
        if weight == 0:
            continue
        sign = "-" if weight < 0 else "+"
        if abs(weight) == 1:
            terms.append(f"{sign} {name}")
        else:
            terms.append(f"{sign} {abs(weight):.15g} * {name}")
    if not terms:
        first_name = next(iter(weights))
        return f"0 * {first_name}"
    return " ".join(terms).removeprefix("+ ")
