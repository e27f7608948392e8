"""The lines around a map that set something, such as `slip = 0.2`, and the titles that do not."""

import re

from bellmap._util.errors import ModelError
from bellmap.parsing.numbers import lone_number
from bellmap.parsing.sheets import plain_name

GAMMA = "\N{GREEK SMALL LETTER GAMMA}"

_SPELLINGS = {
    "gamma": f"gamma discount discountfactor {GAMMA}",
    "horizon": "horizon",
    "slip": "slip slipprobability slipprob slipchance noise",
    "step_reward": "step stepreward livingreward movereward",
    "step_cost": "stepcost livingcost movecost",
    "goal_reward": "goal goalreward",
    "hole_reward": "hole holereward",
}
_NAMES = {spelling: name for name, listed in _SPELLINGS.items() for spelling in listed.split()}
# With no sign between name and number, "Step 2" or "Hole 18" may be a title.
_ALSO_TITLES = {"step", "goal", "hole"}
_TAKEN = "gamma, horizon, slip, step_reward, goal_reward or hole_reward"
_LONGEST_LINE = 200

_SIGN = r"[-+\N{MINUS SIGN}]"
_STATEMENT = re.compile(
    rf"(?P<name>[a-z][a-z_ -]{{1,20}}[a-z]|{GAMMA})(?:\s*(?P<sign>[=:])\s*|[\s,;]+)"
    rf"(?P<number>{_SIGN}?[\d.,/]*[\d.](?:e[-+]?\d+)?%?)(?P<unit> +(?:per|a|each) (?:move|step))?"
    r"(?:[\s,;]+|$)",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"^#\s*|\s+(?:#|//).*")

# The numbers that titles hold: those of a figure or the like, dates, times and sizes.
_TITLE_NUMBER = re.compile(
    r"\b(?:fig|figure|example|exercise|problem|question|task|homework|assignment|lab|chapter"
    r"|section|page|table|part|week|level|version|v|map|maze|gridworld|date|year)"
    r"[.:]? *#?\d+(?:[-./]\d+)*"
    r"|\b\d{1,4}([-./])\d\d?\1\d{1,4}|(?<!\d)\d\d?(?::\d\d)+|\d+ ?[x\N{MULTIPLICATION SIGN}] ?\d+",
    re.IGNORECASE,
)
# A whole number can count or name anything, unless it has a sign or is given to a name.
_AMOUNT = re.compile(
    rf"(?<!\w){_SIGN}\.?\d|(?<![a-z])\.\d|\d[,/]\d|\d ?%|[=:][\s(\[$]*\d+\b"
    r"|\w *= *\w|: *(?:true|false|yes|no|on|off)\W*$",
    re.IGNORECASE,
)
_SETTING_WORD = re.compile(
    rf"(?<![a-z])(?:gamma|{GAMMA}|discount\w*|horizon|slips?|noise|prob|probability|chance|rewards?"
    r"|costs?|penalty|pays?|worth|bonus|steps?|moves?|goal|hole|trap)(?![a-z])",
    re.IGNORECASE,
)


def _statements(line: str) -> list[re.Match[str]]:
    """Split a line into names with their numbers. A line that holds anything else has none."""
    text = _COMMENT.sub("", line.strip()[: _LONGEST_LINE + 1])
    statements = []
    position = 0
    while position < len(text):
        statement = _STATEMENT.match(text, position)
        if statement is None or len(text) > _LONGEST_LINE:
            return []
        statements.append(statement)
        position = statement.end()
    return statements


def _name_of(statement: re.Match[str]) -> str | None:
    """Return the setting that a statement plainly gives, if there is one."""
    spelling = plain_name(statement["name"])
    name = _NAMES.get(spelling)
    if statement["sign"] is None and spelling in _ALSO_TITLES:
        return None
    if statement["unit"] and name not in ("step_reward", "step_cost", "slip", "gamma"):
        return None
    return name


def is_settings(line: str) -> bool:
    """Whether a line holds settings, and nothing else but a comment."""
    statements = _statements(line)
    return bool(statements) and all(map(_name_of, statements))


def settings_in(line: str, number: int) -> list[tuple[str, float]]:
    """Return the names and values in the line of that `number`, which `is_settings`."""
    settings = []
    for statement in _statements(line):
        name = _name_of(statement)
        assert name is not None
        value = lone_number(statement["number"])
        if value is None:
            raise ModelError(f"line {number}: cannot tell what number {statement['number']} is")
        if name == "step_cost":
            if value < 0:
                raise ModelError(
                    f"line {number}: a negative cost could be paid or earned; "
                    f"write step_reward = {value:g} or step_reward = {-value:g}"
                )
            name = "step_reward"
            value = 0.0 - value
        if name == "horizon" and value.is_integer():
            value = int(value)
        settings.append((name, value))
    return settings


def refuse_unknown_setting(line: str, number: int) -> None:
    """Refuse a line such as `wind = 2`, which can be neither a row nor a title."""
    for statement in _statements(line):
        if statement["sign"] == "=" and plain_name(statement["name"]) not in _NAMES:
            raise ModelError(
                f"line {number}: a map has no setting {statement['name']!r}; it takes {_TAKEN}"
            )


def refuse_possible_setting(title: str, number: int) -> None:
    """Refuse to skip a line that gives an amount, or that has a number and a setting's word."""
    if title.startswith("sep="):
        return
    text = _TITLE_NUMBER.sub(" ", title)
    has_number = re.search(r"\d", text) is not None
    if _AMOUNT.search(text) or (has_number and _SETTING_WORD.search(text)):
        raise ModelError(
            f"line {number} could be a setting, but cannot be read as one: {title.strip()!r:.80}. "
            f"Write it like `slip = 0.2`, with the name {_TAKEN}; or like `T = -5`, for the cells "
            "drawn as T. If it is only a title or a note, delete it"
        )
