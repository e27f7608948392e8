"""Putting conditions and plays into words."""

from collections.abc import Iterator

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.spelling import in_prose
from bellmap.analysis.rule_lists.decisions import Decisions, Feature, Play
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.analysis.rule_lists.search import Box


def condition_of(decisions: Decisions, box: Box) -> str:
    """Write a box, such as "stock <= 4 and health = ill"."""
    return " and ".join(_condition(decisions.features[at], box[at]) for at in sorted(box))


def action_of(decisions: Decisions, play: Play) -> str:
    """Write a play, such as "order up to 25"."""
    if not play.sign:
        name = decisions.space.action_name(int(play.level))
        return f"play {name}" if name.lstrip("+-").replace(".", "", 1).isdigit() else name
    assert decisions.amounts is not None
    _, before, after = decisions.amounts
    name, level = decisions.features[play.feature].name, _value(play.level)
    before = before.replace("_", " ").strip() or "play"
    if play.sign < 0:
        formula = f"{level} - {name.replace(' + ', ' - ')}"
        return f"{before} up to {level}{after} ({formula})"
    rest = f" {'+-'[play.level < 0]} {_value(abs(play.level))}" * bool(play.level)
    return f"{before} {name}{rest}{after}" if rest else f"{before} all of {name}"


def runs_of(decisions: Decisions, runs: RangeRules) -> Iterator[tuple[str, str]]:
    """Write each run's condition and action."""
    plain = [each for each in decisions.features if not each.is_derived]
    ends = zip(
        *(
            zip(each.codes[runs.first].tolist(), each.codes[runs.last].tolist(), strict=True)
            for each in plain
        ),
        strict=True,
    )
    for action, spans in zip(runs.action.tolist(), ends, strict=True):
        parts = (
            _range(each, *span)
            for each, span in zip(plain, spans, strict=True)
            if span[0] < len(each.values)
        )
        yield " and ".join(filter(None, parts)), action_of(decisions, Play(action))


def _condition(feature: Feature, passes: Flags) -> str:
    passing, failing = np.flatnonzero(passes[:-1]), np.flatnonzero(~passes[:-1])
    if (
        feature.amounts is not None
        and feature.name == "state"
        and not (len(passing) and len(failing))
    ):
        return f"the state is {'no' if passes[-1] else 'a'} number"
    if feature.name != "state" and not (len(passing) and len(failing)):
        return f"the state has {'no' if passes[-1] else 'a'} {feature.name}"
    if feature.amounts is not None:
        return _range(feature, int(passing[0]), int(passing[-1]))
    listed = " or ".join(
        _value(feature.values[at]) for at in (failing if passes[-1] else passing).tolist()
    )
    return f"{feature.name} {'is not' if passes[-1] else '='} {listed}"


def _range(feature: Feature, first: int, last: int) -> str:
    low, high, top = (
        _value(feature.values[first]),
        _value(feature.values[last]),
        len(feature.values) - 1,
    )
    if first == last:
        return f"{feature.name} = {low}"
    if first == 0 or last == top:
        return f"{feature.name} >= {low}" if last == top else f"{feature.name} <= {high}"
    return f"{feature.name} {low}{' to ' if '-' in low + high else '-'}{high}"


def _value(value: object) -> str:
    return f"{value + 0.0:.15g}" if isinstance(value, float) else in_prose(value)
