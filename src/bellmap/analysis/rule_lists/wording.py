"""Putting the conditions and plays of rules into words."""

import math
from collections.abc import Iterator

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.spelling import in_prose
from bellmap.analysis.rule_lists.clauses import Box
from bellmap.analysis.rule_lists.decisions import Decisions, Play
from bellmap.analysis.rule_lists.features import Feature
from bellmap.analysis.rule_lists.grading import RuleList
from bellmap.analysis.rule_lists.range_rules import RangeRules
from bellmap.model.points import grid_axes
from bellmap.model.short_floats import ShortFloat, short_floats


def write_rules(decisions: Decisions, rule_list: RuleList) -> list[tuple[str, str]]:
    """Return the condition and the action of each rule, as text."""
    lines: list[tuple[str, str]] = []
    if rule_list.range_rules:
        lines.extend(_write_range_rules(decisions, rule_list.range_rules))
    for box, play in rule_list.clauses:
        if box:
            condition = _write_box(decisions, box)
        elif lines:
            condition = "otherwise"
        else:
            condition = "always"
        lines.append((condition, _write_play(decisions, play)))
    return lines


def _write_range_rules(decisions: Decisions, rules: RangeRules) -> Iterator[tuple[str, str]]:
    """Yield each range rule's condition and action. It names every variable that has a value."""
    features = [feature for feature in decisions.features if not feature.is_derived]
    first_codes = [feature.codes[rules.first].tolist() for feature in features]
    last_codes = [feature.codes[rules.last].tolist() for feature in features]
    for rule, action in enumerate(rules.action.tolist()):
        conditions = []
        for feature, firsts, lasts in zip(features, first_codes, last_codes, strict=True):
            if firsts[rule] != feature.missing_code:
                conditions.append(_write_range(feature, firsts[rule], lasts[rule]))
        yield " and ".join(conditions), _write_play(decisions, Play(action))


def _write_box(decisions: Decisions, box: Box) -> str:
    """Write a box, such as "stock <= 4 and health = ill"."""
    conditions = [_write_condition(decisions.features[index], box[index]) for index in sorted(box)]
    return " and ".join(conditions)


def _write_condition(feature: Feature, passes: Flags) -> str:
    """Write the condition on one feature, such as "stock <= 4" or "health is not ill"."""
    passing = np.flatnonzero(passes[:-1])
    failing = np.flatnonzero(~passes[:-1])
    passes_missing = passes[feature.missing_code]
    if len(passing) == 0 or len(failing) == 0:
        # All values are treated alike, so the condition only asks whether there is one.
        article = "no" if passes_missing else "a"
        if feature.name != "state":
            return f"the state has {article} {feature.name}"
        if feature.amounts is not None:
            return f"the state is {article} number"
    if feature.amounts is not None:
        return _write_range(feature, int(passing[0]), int(passing[-1]))
    named = failing if passes_missing else passing
    verb = "is not" if passes_missing else "="
    alternatives = " or ".join(_write_value(feature.values[code]) for code in named.tolist())
    return f"{feature.name} {verb} {alternatives}"


def _write_range(feature: Feature, first: int, last: int) -> str:
    """Write the range from the code `first` to the code `last`, such as "stock 3-7"."""
    low = _write_value(feature.values[first])
    high = _write_value(feature.values[last])
    if first == last:
        return f"{feature.name} = {low}"
    if last == len(feature.values) - 1:
        return f"{feature.name} >= {low}"
    if first == 0:
        return f"{feature.name} <= {high}"
    # A dash could be misread beside a minus sign.
    separator = " to " if "-" in low + high else "-"
    return f"{feature.name} {low}{separator}{high}"


def _write_play(decisions: Decisions, play: Play) -> str:
    """Write a play, such as "left", "play 3" or "order up to 25 (25 - stock)"."""
    if not play.follows_feature:
        action = decisions.space.action_name(int(play.level))
        is_number = action.lstrip("+-").replace(".", "", 1).isdigit()
        return f"play {action}" if is_number else action

    assert decisions.space.action_amounts is not None
    _, words_before, unit = decisions.space.action_amounts
    # A currency's sign would stand before a word here.
    verb = words_before.replace("_", " ").strip(" $€£")
    if not verb:
        verb = "play"
    name = decisions.features[play.feature].name
    size = abs(play.level)
    if grid_axes(decisions.space.states):
        size = short_floats(np.array([size]))[0].shown
    if play.sign < 0:
        level = _write_value(math.copysign(size, play.level))
        formula = f"{level} - {name.replace(' + ', ' - ')}"
        return f"{verb} up to {level}{unit} ({formula})"
    if play.level == 0:
        return f"{verb} all of {name}"
    operator = "-" if play.level < 0 else "+"
    return f"{verb} {name} {operator} {_write_value(size)}{unit}"


def _write_value(value: object) -> str:
    if isinstance(value, ShortFloat):
        value = value.shown
    if isinstance(value, float):
        # Adding 0 turns -0.0 into 0.0.
        return f"{value + 0.0:.15g}"
    return in_prose(value)
