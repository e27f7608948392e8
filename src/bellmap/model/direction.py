"""Which way is better: the one rule for headings, named rewards, sheets and files.

A name settles the direction only if it is on the closed list below, which docs/objectives.md
repeats. For any other name, the user must say whether to maximise or to minimise.
"""

import re
from collections.abc import Mapping

from bellmap._util.errors import ModelError
from bellmap.model.weights import Weights, format_weights
from bellmap.parsing.names import words_of

# A direction is the sign that turns an amount into something to maximise.
GAIN = 1
COST = -1
# By name, GAIN or COST for the amounts whose direction is known in some other way.
Directions = Mapping[str, int | None]

GAIN_WORDS = "reward rew payoff profit revenue income earnings sales gain"
COST_WORDS = "cost expense expenditure"
# These words cannot turn the meaning of those above, as "lost" or "savings" would.
QUALIFIERS = (
    "total net gross expected immediate daily weekly monthly yearly annual fixed variable "
    "operating running holding shortage order ordering maintenance repair replacement "
    "downtime production treatment labour labor material fuel energy travel "
    "what it table matrix by of for and each step period state action pair outcome"
)
# These say which way is better only as the title of all a model's amounts: a lone column, a
# sheet, a file or an array. In a sum, c may well be consumption, and pay may be wages.
TITLES = {"r": GAIN, "pay": GAIN, "c": COST}

_UNITS = (
    "in k m mn thousand million dollar euro pound cent point unit second minute min hour day "
    "usd eur gbp chf jpy cny inr cad aud nzd sek nok dkk pln czk huf brl mxn zar krw kr rs s a t v"
)
_DIRECTION_OF_WORD = dict.fromkeys(GAIN_WORDS.split(), GAIN)
_DIRECTION_OF_WORD |= dict.fromkeys(COST_WORDS.split(), COST)
_NEUTRAL_WORDS = frozenset(f"{QUALIFIERS} {_UNITS}".split())
# This matches the unit of a rate, such as "per week" or "/day".
_RATE = re.compile(r"(?i)(?:(?<![a-z])per[ _]|/ ?)(?:hour|day|week|month|year|period|step|unit)\b")
# Such words show that a line is about amounts. They can cause a question, and never settle one.
_OTHER_AMOUNTS = re.compile(
    r"(?i)\b(?:fees?|fines?|tax|sav(?:ing|ed)|penalt|loss|lost|avoid|spen[dt]|death|damage|risk"
    r"|failure|delay|emission|mortality|price|charge|benefit|wage|bonus|utilit|sales|per\b)"
)
# A minus sign, as in "-cost" or "Cost (-)", may turn the meaning of a name.
_MINUS = re.compile(r"(?:^|[(\[*])\s*[-\N{MINUS SIGN}]")

DIRECTION_HINT = "add --maximize or --minimize (in Python, minimize=False or minimize=True)"


def direction_of(name: str) -> int | None:
    """Return GAIN or COST if a name can mean nothing else, and otherwise None.

    >>> direction_of("Total cost (EUR)") == COST, direction_of("Cost savings")
    (True, None)
    """
    meanings = {_DIRECTION_OF_WORD.get(word) for word in _significant_words(name)}
    if len(meanings) != 1 or _MINUS.search(name):
        return None
    return meanings.pop()


def direction_of_title(title: str) -> int | None:
    """Like `direction_of`, for the name of all a model's amounts, which may be one of `TITLES`."""
    words = _significant_words(title)
    if len(words) == 1 and words[0] in TITLES:
        return TITLES[words[0]]
    return direction_of(title)


def speaks_of_amounts(text: str) -> bool:
    """Whether a text has one of the listed words, even if others turn its meaning."""
    return any(word in _DIRECTION_OF_WORD for word in _significant_words(text))


def may_name_amounts(text: str) -> bool:
    """Whether a title may say what the amounts below it are, in listed words or in others."""
    return speaks_of_amounts(text) or bool(_OTHER_AMOUNTS.search(text.replace("_", " ")))


def is_minimized(weights: Weights, known: Directions) -> bool:
    """Return whether a weighted sum is a cost, refusing one whose names leave that open.

    The listed names must all point the same way. Others go along with them, as breakdown does in
    "cost + 100 * breakdown".
    """
    # Each name whose direction is known says whether the sum is to be minimised.
    verdicts = set()
    for name, weight in weights.items():
        direction = known.get(name) or direction_of(name)
        if direction is not None and weight != 0:
            verdicts.add(direction * weight < 0)
    if len(verdicts) == 1:
        return verdicts.pop()
    cause = "its name does not settle that"
    if len(verdicts) > 1:
        cause = "its names point both ways"
    raise ModelError(
        f"is more of {format_weights(weights)!r} better, or less? Since {cause}, {DIRECTION_HINT}"
    )


def _significant_words(name: str) -> list[str]:
    """Return a name's words in the singular, without its units and qualifiers."""
    words = words_of(_RATE.sub(" ", name))
    return [word for word in map(_singular, words) if word not in _NEUTRAL_WORDS]


def _singular(word: str) -> str:
    """Drop the final s of a listed word's plural. Any other word is returned as it is."""
    stem = word.removesuffix("s")
    is_plural = len(stem) > 2 and (stem in _DIRECTION_OF_WORD or stem in _NEUTRAL_WORDS)
    return stem if is_plural else word
