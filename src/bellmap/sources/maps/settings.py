"""The lines around a map that set something, such as `slip = 0.2`, and the titles that do not.

A *statement* is a name with a number. A line of settings is a run of statements whose names are
all known. Any other line that may have been meant as a setting is refused, since skipping it would
silently give another model than the one intended.
"""

import re

from bellmap._util.errors import ModelError
from bellmap.parsing.names import plain_name
from bellmap.parsing.numbers import lone_number

GAMMA = "\N{GREEK SMALL LETTER GAMMA}"

# These are the names of the settings as `plain_name` reduces them.
_SETTING_OF_SPELLING = {
    **dict.fromkeys(["gamma", "discount", "discountfactor", GAMMA], "gamma"),
    "horizon": "horizon",
    **dict.fromkeys(["slip", "slipprobability", "slipprob", "slipchance", "noise"], "slip"),
    **dict.fromkeys(["step", "stepreward", "livingreward", "movereward"], "step_reward"),
    **dict.fromkeys(["stepcost", "livingcost", "movecost"], "step_cost"),
    **dict.fromkeys(["goal", "goalreward"], "goal_reward"),
    **dict.fromkeys(["hole", "holereward"], "hole_reward"),
}
# With no = or : between name and number, "Step 2" or "Hole 18" may be a title.
_SPELLINGS_ALSO_IN_TITLES = {"step", "goal", "hole"}
# Only these settings may be followed by a unit such as "per move".
_SETTINGS_PER_MOVE = {"step_reward", "step_cost", "slip", "gamma"}
_SETTINGS_IN_WORDS = "gamma, horizon, slip, step_reward, goal_reward or hole_reward"
# This round figure has room for all settings on one line, and bounds the work spent on a long row.
_MAX_LINE_LENGTH = 200

_SIGN = r"[-+\N{MINUS SIGN}]"
_STATEMENT = re.compile(
    rf"(?P<name>[a-z][a-z_ -]{{1,20}}[a-z]|{GAMMA})"
    r"(?:\s*(?P<operator>[=:])\s*|[\s,;]+)"
    rf"(?P<number>{_SIGN}?[\d.,/]*[\d.](?:e[-+]?\d+)?%?)"
    r"(?P<unit> +(?:per|a|each) (?:move|step))?"
    r"(?:[\s,;]+|$)",
    re.IGNORECASE,
)
# This matches a # that begins a line, whose text still counts, and a comment that ends one.
_COMMENT = re.compile(r"^#\s*|\s+(?:#|//).*")

# This matches the numbers that titles hold.
_TITLE_NUMBER = re.compile(
    r"\b(?:fig|figure|example|exercise|problem|question|task|homework|assignment|lab|chapter"
    r"|section|page|table|part|week|level|version|v|map|maze|gridworld|date|year)"
    r"[.:]? *#?\d+(?:[-./]\d+)*"  # Figure 3.2
    r"|\b\d{1,4}([-./])\d\d?\1\d{1,4}"  # 2024-03-01
    r"|(?<!\d)\d\d?(?::\d\d)+"  # 14:30
    r"|\d+ ?[x\N{MULTIPLICATION SIGN}] ?\d+",  # 4x4
    re.IGNORECASE,
)
# This matches a value that only a setting would have. A bare whole number could count anything.
_SETTING_VALUE = re.compile(
    rf"(?<!\w){_SIGN}\.?\d"  # -5
    r"|(?<![a-z])\.\d"  # 0.2
    r"|\d[,/]\d"  # 0,2 or 1/3
    r"|\d ?%"  # 20%
    r"|[=:][\s(\[$]*\d+\b"  # Trap: 5
    r"|\w *= *\w"  # wind = north
    r"|: *(?:true|false|yes|no|on|off)\W*$",  # Slippery: yes
    re.IGNORECASE,
)
_SETTING_WORD = re.compile(
    rf"(?<![a-z])(?:gamma|{GAMMA}|discount\w*|horizon|slips?|noise|prob|probability|chance|rewards?"
    r"|costs?|penalty|pays?|worth|bonus|steps?|moves?|goal|hole|trap)(?![a-z])",
    re.IGNORECASE,
)


def is_settings_line(line: str) -> bool:
    """Whether a line holds settings, and nothing else but a comment."""
    statements = _split_statements(line)
    if not statements:
        return False
    return all(_setting_of(statement) is not None for statement in statements)


def settings_in(line: str, line_number: int) -> list[tuple[str, float]]:
    """Return the names and values in a line for which `is_settings_line` holds.

    The names are those of `gridworld`'s arguments, so a cost is returned as a negative reward.

    >>> settings_in("noise: 20%, step cost = 1", line_number=1)
    [('slip', 0.2), ('step_reward', -1.0)]
    """
    settings = []
    for statement in _split_statements(line):
        name = _setting_of(statement)
        assert name is not None
        value = lone_number(statement["number"])
        if value is None:
            raise ModelError(
                f"line {line_number}: cannot tell what number {statement['number']} is"
            )
        if name == "step_cost":
            name = "step_reward"
            value = _reward_for_cost(value, line_number)
        if name == "horizon" and value.is_integer():
            value = int(value)
        settings.append((name, value))
    return settings


def refuse_unknown_setting(line: str, line_number: int) -> None:
    """Refuse a line such as `wind = 2`, which can be neither a row nor a title."""
    for statement in _split_statements(line):
        name = statement["name"]
        if statement["operator"] == "=" and plain_name(name) not in _SETTING_OF_SPELLING:
            raise ModelError(
                f"line {line_number}: a map has no setting {name!r}; it takes {_SETTINGS_IN_WORDS}"
            )


def refuse_possible_setting(title: str, line_number: int) -> None:
    """Refuse to skip a line that has a setting's value, or any number beside a setting's word."""
    if title.startswith("sep="):
        # A CSV file names its separator in this way.
        return
    text = _TITLE_NUMBER.sub(" ", title)
    has_number = re.search(r"\d", text) is not None
    if _SETTING_VALUE.search(text) or (has_number and _SETTING_WORD.search(text)):
        raise ModelError(
            f"line {line_number} could be a setting, but cannot be read as one: "
            f"{title.strip()!r:.80}. Write it like `slip = 0.2`, with the name "
            f"{_SETTINGS_IN_WORDS}; or like `T = -5`, for the cells drawn as T. If it is only a "
            "title or a note, delete it"
        )


def _split_statements(line: str) -> list[re.Match[str]]:
    """Split a line into names with their numbers. A line that holds anything else has none."""
    # The line is cut before it is measured, since a comment at its end may have any length.
    text = _COMMENT.sub("", line.strip()[: _MAX_LINE_LENGTH + 1])
    if len(text) > _MAX_LINE_LENGTH:
        return []
    statements = []
    position = 0
    while position < len(text):
        statement = _STATEMENT.match(text, position)
        if statement is None:
            return []
        statements.append(statement)
        position = statement.end()
    return statements


def _setting_of(statement: re.Match[str]) -> str | None:
    """Return the setting that a statement plainly gives, if there is one."""
    spelling = plain_name(statement["name"])
    setting = _SETTING_OF_SPELLING.get(spelling)
    if statement["operator"] is None and spelling in _SPELLINGS_ALSO_IN_TITLES:
        return None
    if statement["unit"] is not None and setting not in _SETTINGS_PER_MOVE:
        return None
    return setting


def _reward_for_cost(cost: float, line_number: int) -> float:
    """Return the step reward that a step cost stands for, refusing a negative cost."""
    if cost < 0:
        raise ModelError(
            f"line {line_number}: a negative cost could be paid or earned; "
            f"write step_reward = {cost:g} or step_reward = {-cost:g}"
        )
    # Negation would turn a cost of 0 into a reward of -0.
    return 0.0 - cost
