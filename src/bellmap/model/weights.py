"""Which weighted sum of a model's named rewards to optimise, as in "revenue - 2 * cost"."""

import re
from collections.abc import Collection, Iterator, Mapping

from bellmap._util.errors import ModelError, require_number, suggestion
from bellmap.parsing.sheets import plain_name

Weights = Mapping[str, float]
# The names with + and -, each with a weight if wanted; or the weights by name. Nothing is run.
Reward = str | Weights

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHTED = re.compile(rf"({_NUMBER})\s*\*?\s*(.+)|(.+?)\s*\*\s*({_NUMBER})")


def name_among(wanted: object, names: Collection[str]) -> str | None:
    """Return the name that is meant, whatever its letter case, spacing or unit in brackets."""
    if wanted in names:
        return str(wanted)
    alike = [name for name in names if plain_name(name) == plain_name(wanted) != ""]
    return alike[0] if len(alike) == 1 else None


def require_name(wanted: object, names: Collection[str]) -> str:
    """Like `name_among`, but refuse a name that is not there."""
    if (name := name_among(wanted, names)) is not None:
        return name
    if not names:
        raise ModelError(
            f"the model has one reward, and none called {wanted!r}; build it from named rewards, "
            'as with reward="revenue - cost"'
        )
    hint = suggestion(str(wanted), names)
    raise ModelError(f"no reward is called {wanted!r}{hint}; there are {', '.join(names)}")


def weights_of(reward: Reward, names: Collection[str]) -> dict[str, float]:
    """Return the weight of each name that `reward` uses."""
    if isinstance(reward, Mapping):
        terms = [
            (require_name(name, names), require_number(f"the weight of {name}", weight))
            for name, weight in reward.items()
        ]
    elif isinstance(reward, str):
        terms = list(_terms(reward.replace("\N{MINUS SIGN}", "-").strip(), names))
    else:
        raise ModelError(f'reward must be names with + and -, as "revenue - cost", not {reward!r}')
    if not terms:
        raise ModelError(f"reward names nothing to optimise; there are {', '.join(names)}")
    return {name: sum(weight for each, weight in terms if each == name) for name, _ in terms}


def _terms(text: str, names: Collection[str]) -> Iterator[tuple[str, float]]:
    whole = text
    while text:
        sign, text = (-1 if text[0] == "-" else 1), text[text[0] in "+-" :].strip()
        # The longest reading comes first, since a name may have a hyphen in it.
        stops = [len(text), *(found.start() for found in re.finditer("[-+]", text))]
        readings = ((stop, _term(text[:stop].strip(), names)) for stop in sorted(stops)[::-1])
        stop, term = next((each for each in readings if each[1]), (0, None))
        if term is None:
            first = re.split(r"(?<!\de)[-+]", text)[0].strip()
            if re.fullmatch(rf"({_NUMBER}\s*\*?\s*)?[^\W\d][\w ]*", first):
                require_name(re.sub(rf"^{_NUMBER}\s*\*?\s*", "", first), names)
            raise ModelError(
                f"cannot read the reward {whole!r}: join names with + and -, with a weight if "
                f"wanted, as in a - 2 * b. The names are {', '.join(names) or 'none'}"
            )
        yield term[0], sign * term[1]
        text = text[stop:].strip()


def _term(text: str, names: Collection[str]) -> tuple[str, float] | None:
    readings = [(text, "1")]
    if found := _WEIGHTED.fullmatch(text):
        readings.append((found[2] or found[3], found[1] or found[4]))
    for typed, weight in readings:
        name = name_among(typed.strip("`'\""), names)
        # A loose match must not swallow an operator, as "a - b" would for a column "ab".
        if name is not None and all(typed.count(each) <= name.count(each) for each in "+-*/^("):
            return name, require_number("a weight", float(weight))
    return None


def spelled(weights: Weights) -> str:
    """Write weights as `weights_of` reads them."""
    terms = [
        f"{'-' if weight < 0 else '+'} {f'{abs(weight):.15g} * ' * (abs(weight) != 1)}{name}"
        for name, weight in weights.items()
        if weight
    ]
    return " ".join(terms).removeprefix("+ ") or f"0 * {next(iter(weights))}"
