"""Turning the texts of a command line into the values and keywords that the library takes.

Each function raises `BellmapError` for a text that it cannot read, and says what was expected.
"""

import ast
import contextlib
import dataclasses
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from bellmap._util.errors import BellmapError, require_count
from bellmap._util.threads import using_threads
from bellmap._util.user_modules import import_user_object
from bellmap.cli.options import (
    BudgetOptions,
    LearnerOptions,
    SourceOptions,
    is_ambiguous_count,
)

_VALUE_OF_WORD = {
    "none": None,
    "null": None,
    "true": True,
    "yes": True,
    "on": True,
    "false": False,
    "no": False,
    "off": False,
}
# A comma before exactly three digits, as in 1,000,000.
_THOUSANDS_COMMA = r",(?=\d{3}\b)"
# A number whose digits are grouped in threes, such as 90,000 or -1_000.5.
_GROUPED_NUMBER = r"-?[1-9]\d{0,2}([,_]\d{3})+(\.\d+)?"
# A comma that is not inside brackets, as those of linear(1,0.1) are.
_COMMA_OUTSIDE_BRACKETS = r",(?![^(]*\))"
# What may stand between the ends of a range: 0:1, 0,1 or 0..1.
_RANGE_SEPARATOR = r"[:,]|\.\."
# Far more bins than a learner could fill. The limit only keeps a mistake from exhausting memory.
_MAX_BINS = 10**6


def parse_value(text: str) -> Any:
    """Read a number, a fraction, true, false, none, or a Python literal such as a list.

    Anything else is returned as the text that it is. Nothing is run as code.
    """
    word = text.strip().casefold()
    if word in _VALUE_OF_WORD:
        return _VALUE_OF_WORD[word]
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(text.strip())
    if "/" in text:
        with contextlib.suppress(ValueError, ZeroDivisionError):
            return float(Fraction(text))
    return text


def parse_assignments(
    option: str, texts: Iterable[str], *, keep_hyphens: bool = False
) -> dict[str, str]:
    """Read texts of the form NAME=VALUE into a dictionary, leaving the values as text.

    Args:
        option: The option that was given the texts, such as "--set", for messages.
        texts: The texts. No name may come twice.
        keep_hyphens: Whether to leave the names as typed. By default they become Python keywords,
            so that step-reward is step_reward.
    """
    assignments = {}
    for text in texts:
        name, equals_sign, value = text.partition("=")
        name = name.strip()
        if not equals_sign or not name:
            raise BellmapError(f"{option} takes NAME=VALUE, not {text!r}")
        if not keep_hyphens:
            name = name.replace("-", "_")
        if name in assignments:
            raise BellmapError(f"{option} gives {name} twice")
        assignments[name] = value
    return assignments


def parse_named_values(option: str, texts: Iterable[str]) -> dict[str, Any]:
    """Read texts of the form NAME=VALUE into a dictionary, with each value parsed."""
    assignments = parse_assignments(option, texts)
    return {name: parse_value(text) for name, text in assignments.items()}


def parse_count(text: str | None) -> Any:
    """Read 1000000, 1,000,000, 1_000_000 or 1e6. The library checks that it is a whole number."""
    if text is None:
        return None
    if is_ambiguous_count(text.strip()):
        raise BellmapError(f"the count {text} is ambiguous; write it without the point")
    return parse_value(re.sub(_THOUSANDS_COMMA, "", text))


def parse_checkpoints(text: str | None) -> Any:
    """Read --checkpoints, which is how many there are, or their list, such as 10,100,1000."""
    if text is None:
        return None
    if "," not in text:
        return parse_count(text)
    if re.search(r",0\d", text):
        raise BellmapError(f"--checkpoints {text} is read as a list; write 1000, and not 1,000")
    return [parse_count(part) for part in text.split(",") if part.strip()]


def parse_limits(option: str, texts: Iterable[str]) -> dict[str, Any]:
    """Read the limits of --at-most or --at-least, such as cost=90,000, lost=5% or cost=[90,80]."""
    from bellmap.parsing.numbers import lone_number

    limits: dict[str, Any] = {}
    # The names are the headings of a table's columns, which may have hyphens.
    for name, text in parse_assignments(option, texts, keep_hyphens=True).items():
        limit: Any = parse_value(text)
        if isinstance(limit, list):
            limits[name] = limit
            continue
        if re.fullmatch(_GROUPED_NUMBER, text.strip()):
            limit = lone_number(re.sub("[,_]", "", text))
        else:
            limit = lone_number(text)
        if limit is None:
            raise BellmapError(f"{option} takes NAME=NUMBER, such as cost=90000, not {text!r}")
        limits[name] = limit
    return limits


def parse_varied_settings(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Read the --vary of `compare`, such as alpha=0.1,0.5, into the values to try for each name."""
    varied = {}
    for name, text in parse_assignments("--vary", texts).items():
        parts = re.split(_COMMA_OUTSIDE_BRACKETS, text)
        varied[name] = [_parse_setting(name, part) for part in parts]
    return varied


def parse_varied_range(text: str | None) -> dict[str, Any]:
    """Read the --vary of `explain`, such as gamma=0.5:0.99, into a keyword for `sensitivity`."""
    if not text:
        return {}
    ranges = {}
    for name, range_text in parse_assignments("--vary", [text]).items():
        ends = [parse_value(part) for part in re.split(_RANGE_SEPARATOR, range_text)]
        if len(ends) < 2 or any(isinstance(end, str) for end in ends):
            raise BellmapError(f"--vary takes NAME=LOW:HIGH, such as gamma=0.5:0.99, not {text!r}")
        ranges[name] = ends
    return ranges


def parse_dims(text: str | None) -> list[int | str] | None:
    """Read the two variables of --dims, by position or by name, such as 2,3 or age,health."""
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 2 or "" in parts:
        raise BellmapError(f"--dims takes two variables such as 2,3, not {text!r}")
    return [int(part) if part.isdigit() else part for part in parts]


def parse_bins(text: str | None) -> Any:
    """Read --bins, which gives each dimension a COUNT or LOW:HIGH:COUNT, with commas between.

    Returns:
        A list with a count or an array of edges for each dimension. A lone count stands for all
        dimensions, and is returned as a number.
    """
    if text is None:
        return None
    try:
        bins = [_parse_bins_of_dimension(part) for part in text.split(",")]
    except ValueError:
        raise BellmapError(
            f"cannot read --bins {text}; write it like 10, or 3,3,-0.2:0.2:12,8"
        ) from None
    if len(bins) == 1 and ":" not in text:
        return bins[0]
    return bins


def _parse_bins_of_dimension(text: str) -> Any:
    """Read COUNT as a number, or LOW:HIGH:COUNT as the bins' edges. Raise ValueError otherwise."""
    import numpy as np

    numbers = [float(part) for part in text.split(":")]
    if len(numbers) == 1:
        return numbers[0]
    low, high, count = numbers
    n_bins = require_count("bins", count, 1, _MAX_BINS)
    return np.linspace(low, high, n_bins + 1)


def _parse_setting(name: str, text: str) -> Any:
    """Read the value of a learner's setting. Two of them may be a user's module:Name."""
    if name in ("exploration", "features") and ":" in text:
        return import_user_object(text)
    return parse_value(text)


def load_keywords(
    options: SourceOptions, varied: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the keywords for `load`, with only the options that the user gave.

    Args:
        options: The options of the command line.
        varied: The values that a comparison will try for each name.
    """
    keywords = _options_given(options)
    if "maximize" in keywords:
        if options.minimize:
            raise BellmapError("give --maximize or --minimize, not both")
        del keywords["maximize"]
        keywords["minimize"] = False
    if varied and "gamma" in varied:
        if "gamma" in keywords:
            raise BellmapError("give --gamma or --vary gamma, not both")
        # A table cannot be loaded without some gamma, so it gets the first that will be tried.
        keywords["gamma"] = varied["gamma"][0]
    if "total" in keywords:
        keywords["totals"] = keywords.pop("total")
    if len(options.state) == 1:
        keywords["state"] = options.state[0].split(",")
    if "explore" in keywords:
        keywords["explore"] = parse_count(options.explore)
    if "slip" in keywords:
        keywords["slip"] = parse_value(keywords["slip"])
    if "env_arg" in keywords:
        keywords["env_args"] = parse_named_values("--env-arg", keywords.pop("env_arg"))
    # The library takes lists for repeated options, and would read a tuple as one label.
    for name, value in keywords.items():
        if isinstance(value, tuple):
            keywords[name] = list(value)
    return keywords


def _options_given(options: SourceOptions) -> dict[str, Any]:
    """Return the options that were not left at their defaults, by name."""
    keywords = {}
    for name, value in vars(options).items():
        # False is tested by identity, since a number 0 that the user gave equals it.
        is_default = value is None or value is False or value == ()
        if not is_default:
            keywords[name] = value
    return keywords


def budget_keywords(budget: BudgetOptions) -> dict[str, Any]:
    """Return the keywords that tell `learn` and `compare` how long to learn, and on what."""
    return {
        "steps": parse_count(budget.steps),
        "episodes": parse_count(budget.episodes),
        "bins": parse_bins(budget.bins),
        "episode_limit": budget.episode_limit,
        "start_from": budget.start_from,
        "exploring_starts": budget.exploring_starts,
    }


def learner_settings(options: LearnerOptions) -> dict[str, Any]:
    """Return the settings that the user gave, as a learner's `replace` takes them."""
    # A few settings, such as --alpha, have options to themselves. --set overrides those.
    texts = {name: text for name, text in vars(options).items() if isinstance(text, str)}
    texts |= parse_assignments("--set", options.set)
    return {name: _parse_setting(name, text) for name, text in texts.items()}


@contextlib.contextmanager
def applying_threads(threads: int | None) -> Iterator[None]:
    """Apply --threads to a whole command, which also solves while it reads and prints."""
    if threads is not None and "numpy" not in sys.modules:
        # OpenBLAS would start a thread for each core as it loads, and then have no use for them.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with using_threads(threads):
        yield


def refuse_unused(reason: str, *groups: Any) -> None:
    """Refuse options that would be ignored.

    Args:
        reason: The end of the message, after "--option has no effect".
        groups: Groups of options, such as `LearnerOptions`, which must all be at their defaults.
    """
    for group in groups:
        for field in dataclasses.fields(group):
            if getattr(group, field.name) != field.default:
                option = "--" + field.name.replace("_", "-")
                raise BellmapError(f"{option} has no effect {reason}")


def refuse_percent_twice(limit_texts: Iterable[str], reward_names: Collection[str]) -> None:
    """Refuse a limit such as 5%, which is read as 0.05, on a column that is itself in percent."""
    from bellmap.model.weights import name_among

    for text in limit_texts:
        name, _, limit = text.partition("=")
        heading = name_among(name, reward_names)
        if heading is not None and "%" in heading and "%" in limit:
            raise BellmapError(
                f"{heading!r} is in percent already, so give its limit as a plain number: 5 if "
                "its cells say 5, and 0.05 if they say 5%"
            )
