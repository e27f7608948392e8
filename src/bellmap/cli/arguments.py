"""Turning the words of a command line into models, learners and numbers."""

import ast
import contextlib
import dataclasses
import re
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import Any

from bellmap._util.errors import BellmapError, require_count
from bellmap._util.user_modules import object_named
from bellmap.cli.options import BudgetOptions, LearnerOptions, SourceOptions

_WORDS = (
    {"none": None, "null": None}
    | dict.fromkeys(("true", "yes", "on"), True)
    | dict.fromkeys(("false", "no", "off"), False)
)


def parsed_value(text: str) -> Any:
    """Read a number, true, false, none, or a list; anything else stays text. Nothing is run."""
    if text.strip().casefold() in _WORDS:
        return _WORDS[text.strip().casefold()]
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(text.strip())
    with contextlib.suppress(ValueError, ZeroDivisionError):
        return float(Fraction(text)) if "/" in text else text
    return text


def assignments(option: str, texts: Iterable[str], hyphen: str = "_") -> dict[str, str]:
    """Read the NAME=VALUE texts that were given for `option`."""
    found = {}
    for text in texts:
        name, sign, value = text.partition("=")
        if not sign or not name.strip():
            raise BellmapError(f"{option} takes NAME=VALUE, not {text!r}")
        if (name := name.strip().replace("-", hyphen)) in found:
            raise BellmapError(f"{option} gives {name} twice")
        found[name] = value
    return found


def count(text: str | None) -> Any:
    """Read 1000000, 1,000,000, 1_000_000 or 1e6."""
    if text is not None and re.fullmatch(r"\s*\d+\.\d{3}\s*", text):
        raise BellmapError(f"the count {text} is ambiguous; write it without the point")
    return None if text is None else parsed_value(re.sub(r",(?=\d{3}\b)", "", text))


def load_options(options: SourceOptions, varied: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the options that were given, as `load` takes them."""
    given = {
        name: value
        for name, value in vars(options).items()
        if value not in (None, ()) and value is not False
    }
    if given.pop("maximize", False):
        if options.minimize:
            raise BellmapError("give --maximize or --minimize, not both")
        given["minimize"] = False
    if varied and "gamma" in varied:
        if "gamma" in given:
            raise BellmapError("give --gamma or --vary gamma, not both")
        # A table needs no gamma of its own if gamma is varied.
        given["gamma"] = varied["gamma"][0]
    if "total" in given:
        given["totals"] = given.pop("total")
    if len(given.get("state", ())) == 1:
        given["state"] = tuple(given["state"][0].split(","))
    if "explore" in given:
        given["explore"] = count(given["explore"])
    if "slip" in given:
        given["slip"] = parsed_value(given["slip"])
    if texts := given.pop("env_arg", ()):
        given["env_args"] = {
            name: parsed_value(text) for name, text in assignments("--env-arg", texts).items()
        }
    return {
        name: list(value) if isinstance(value, tuple) else value for name, value in given.items()
    }


def limits(option: str, texts: Iterable[str]) -> dict[str, float]:
    """Read cost=90000, cost=90,000 or failure=5%."""
    from bellmap.parsing.numbers import lone_number

    found = {}
    for name, text in assignments(option, texts, hyphen="-").items():
        grouped = re.fullmatch(r"-?[1-9]\d{0,2}([,_]\d{3})+(\.\d+)?", text.strip())
        if (number := lone_number(re.sub("[,_]", "", text) if grouped else text)) is None:
            raise BellmapError(f"{option} takes NAME=NUMBER, such as cost=90000, not {text!r}")
        found[name] = number
    return found


def refuse_unused(reason: str, *groups: Any) -> None:
    """Refuse any option of some groups, such as `LearnerOptions`, that differs from its default."""
    for group in groups:
        for field in dataclasses.fields(group):
            if getattr(group, field.name) != field.default:
                raise BellmapError(f"--{field.name.replace('_', '-')} has no effect {reason}")


def refuse_percent_twice(texts: Iterable[str], names: Collection[str]) -> None:
    """Refuse a limit of 5%, which is 0.05, on a column that is itself in percent."""
    from bellmap.model.weights import name_among

    for text in texts:
        name, _, limit = text.partition("=")
        heading = name_among(name, names) or ""
        if "%" in limit and "%" in heading:
            raise BellmapError(
                f"{heading!r} is in percent already, so give its limit as a plain number: 5 if "
                "its cells say 5, and 0.05 if they say 5%"
            )


def budget_options(budget: BudgetOptions) -> dict[str, Any]:
    """Return the budget and the bins, as `learn` and `compare` take them."""
    counts = {"steps": count(budget.steps), "episodes": count(budget.episodes)}
    others = {"bins": bins(budget.bins), "episode_limit": budget.episode_limit}
    return counts | others | {"start_from": budget.start_from}


def learner_settings(options: LearnerOptions) -> dict[str, Any]:
    """Return the settings that were given, as a learner's `replace` takes them."""
    named = {name: text for name, text in vars(options).items() if isinstance(text, str)}
    return {
        name: _setting(name, text)
        for name, text in (named | assignments("--set", options.set)).items()
    }


def _setting(name: str, text: str) -> Any:
    return object_named(text) if name == "exploration" and ":" in text else parsed_value(text)


def varied(texts: Iterable[str]) -> dict[str, list[Any]]:
    """Read alpha=0.1,0.5. A comma inside a schedule's brackets does not separate values."""
    lists = assignments("--vary", texts).items()
    return {
        name: [_setting(name, part) for part in re.split(r",(?![^(]*\))", text)]
        for name, text in lists
    }


def ranges(text: str | None) -> dict[str, Any]:
    """Read gamma=0.5:0.99."""
    found = {}
    for name, ends in assignments("--vary", [text] if text else []).items():
        found[name] = list(map(parsed_value, re.split(r"[:,]|\.\.", ends)))
        if len(found[name]) < 2 or any(isinstance(each, str) for each in found[name]):
            raise BellmapError(f"--vary takes NAME=LOW:HIGH, such as gamma=0.5:0.99, not {text!r}")
    return found


def dims(text: str | None) -> list[int | str] | None:
    """Read two variables, such as 2,3 or age,health."""
    if text is None:
        return None
    if len(parts := [part.strip() for part in text.split(",")]) != 2 or not all(parts):
        raise BellmapError(f"--dims takes two variables such as 2,3, not {text!r}")
    return [int(part) if part.isdigit() else part for part in parts]


def bins(text: str | None) -> Any:
    """Read a count, or for each dimension a count or LOW:HIGH:COUNT."""
    if text is None:
        return None
    try:
        parts = [[float(number) for number in part.split(":")] for part in text.split(",")]
        found = [part[0] if len(part) == 1 else _edges(*part) for part in parts]
    except (TypeError, ValueError):
        raise BellmapError(
            f"cannot read --bins {text}; write it like 10, or 3,3,-0.2:0.2:12,8"
        ) from None
    return found[0] if ":" not in text and len(found) == 1 else found


def _edges(low: float, high: float, count: float) -> Any:
    import numpy as np

    return np.linspace(low, high, require_count("bins", count, 1, 10**6) + 1)
