"""What a heading says that its amounts are paid for: each event, or each unit of time."""

import re
from typing import NamedTuple

from bellmap.parsing.names import cell_text, plain_name, words_of

EVENT = "event"
# The period of a heading such as "cost rate", which names no unit.
TIME = "time"

# For each unit of time, the words that mean it.
_UNIT_WORDS = {
    "second": "second seconds sec s",
    "minute": "minute minutes min mins",
    "hour": "hour hours hr hrs h hourly",
    "day": "day days d daily",
    "week": "week weeks wk weekly",
    "month": "month months mo monthly",
    "quarter": "quarter quarters quarterly",
    "year": "year years yr annum yearly annual",
}
_UNIT_OF_WORD = {word: unit for unit, words in _UNIT_WORDS.items() for word in words.split()}

_GAP = "[ _.-]?"
_WORD_START = r"(?:(?<![^\W_])|(?-i:(?<=[a-z])(?=[A-Z])))"
_WORD_END = r"(?:(?![^\W_])|(?-i:(?<=[a-z])(?=[A-Z])))"
_ANY_TIME = rf"(?:unit{_GAP}(?:of{_GAP})?)?time(?:{_GAP}unit)?|period"
_ANY_EVENT = "event|transition|jump"
# Such as "per hour", "per machine-hour", "/day", "per unit of time", "per event" or "hourly".
_PERIOD = (
    rf"(?:{_WORD_START}per{_GAP}|/ ?)(?:[^\W_]+[ _-])??"
    rf"(?:(?P<event>{_ANY_EVENT})|{_ANY_TIME}|(?P<unit>{'|'.join(_UNIT_OF_WORD)}))"
    rf"|{_WORD_START}(?P<adjective>(?:hour|dai|week|month|quarter|year)ly|annual)"
)
_PERIOD_WORDS = re.compile(rf"(?i)(?:{_PERIOD}){_WORD_END}")
_RATE_WORD = re.compile(rf"(?i){_WORD_START}rates?(?:[ _]of)?{_WORD_END}|(?<=cost|ward)rate")
# What is left of a bracket once its period has gone: "()" or "( )".
_EMPTY_BRACKETS = re.compile(r"[(\[]\s*[)\]]")

# `save` ends the heading of a named reward with one of these, whatever the name itself says.
RATE_SUFFIX = "_rate"
EVENT_SUFFIX = " per event"


class PaidPer(NamedTuple):
    """A heading, taken apart."""

    name: str
    """What is paid, without the words for its period."""
    period: str | None
    """EVENT, TIME, a unit such as "hour", or None if the heading does not say."""

    @property
    def is_per_time(self) -> bool:
        """Whether the amounts are paid for each unit of time."""
        return self.period not in (None, EVENT)


def split_period(heading: object) -> PaidPer:
    """Split a heading into what is paid, and what it is paid for.

    >>> split_period("Holding cost (per hour)")
    PaidPer(name='Holding cost', period='hour')
    >>> split_period("reward_rate"), split_period("cost per unit").period
    (PaidPer(name='reward', period='time'), None)
    """
    text = cell_text(heading)
    for suffix, suffix_period in (RATE_SUFFIX, TIME), (EVENT_SUFFIX, EVENT):
        if text.endswith(suffix):
            return PaidPer(text.removesuffix(suffix), suffix_period)

    match = _PERIOD_WORDS.search(text)
    if match is None and not _RATE_WORD.search(text):
        return PaidPer(text, None)
    period = TIME
    if match and match["event"]:
        period = EVENT
    elif match:
        word = match["unit"] or match["adjective"] or ""
        period = _UNIT_OF_WORD.get(word.casefold(), TIME)
    name = _RATE_WORD.sub("", _PERIOD_WORDS.sub("", text))
    name = _EMPTY_BRACKETS.sub("", name)
    return PaidPer(" ".join(name.split()).strip(" _.-"), period)


def is_rate(heading: object) -> bool:
    """Whether a column says how often each event happens, as "Rate (per day)" does."""
    text = cell_text(heading)
    # A percentage is a share of something, and may well be a probability.
    if "%" in text or "rate" not in text.casefold():
        return False
    name = plain_name(_PERIOD_WORDS.sub("", text)).removesuffix("s")
    return name in ("rate", "transitionrate", "eventrate")


def unit_of_time(heading: object) -> str | None:
    """Return the unit of time that a heading of rates names, such as "hour", if it names one."""
    period = split_period(heading).period
    if period in _UNIT_WORDS:
        return period
    long_words = [word for word in words_of(heading) if len(word) > 1]
    return next((_UNIT_OF_WORD[word] for word in long_words if word in _UNIT_OF_WORD), None)
