"""Brings the records of an older file up to the present version of the format.

Each step takes a record's tag and its decoded fields, and returns the fields as the next version
saves them. A step can ignore a field that was added with a default, since the class supplies that.
To make a new version, append a step to `MIGRATIONS`.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]

_RENAMED_IN_VERSION_2 = {"known_route": "route", "known_fingerprint": "fingerprint"}
# Version 1 wrote these fields, always as null.
_DROPPED_IN_VERSION_2 = ("model", "path")
_METHODS_OF_ESTIMATE_IN_VERSION_3 = (
    "td0",
    "n-step",
    "monte-carlo",
    "weighted-importance-sampling",
    "ordinary-importance-sampling",
)


def _from_version_1(tag: str, fields: Fields) -> Fields:
    """Rename and drop some fields, and work out which of a run's settings the user gave."""
    new_fields = {}
    for name, value in fields.items():
        if name not in _DROPPED_IN_VERSION_2:
            new_name = _RENAMED_IN_VERSION_2.get(name, name)
            new_fields[new_name] = value
    if tag in ("Run", "NetworkRun"):
        # Version 1 saved None for a setting that was left at its default.
        settings = fields["settings"]
        new_fields["given"] = tuple(name for name, value in settings.items() if value is not None)
    return new_fields


def _from_version_2(tag: str, fields: Fields) -> Fields:
    """Add a warning to advice whose intervals ignored the states in which the log has no decision.

    Working out the right intervals, or the fields that version 3 added, would need the model.
    """
    if tag != "Improvement" or fields["tries"].all():
        return fields
    warning = (
        "these saved intervals may be too narrow, since the log enters states in which it has "
        "no decision; run improve on the log again"
    )
    new_fields = dict(fields)
    new_fields["remarks"] = (*fields["remarks"], warning)
    return new_fields


def _from_version_3(tag: str, fields: Fields) -> Fields:
    """Tell the runs that `estimate` made, by their method and their one action."""
    if tag != "Run":
        return fields
    has_one_action = len(fields["table"].space.actions) == 1
    is_estimate = has_one_action and fields["learner"] in _METHODS_OF_ESTIMATE_IN_VERSION_3
    return fields | {"is_estimate": is_estimate}


# The first step reads version 1, the second version 2, and so on.
MIGRATIONS: tuple[Callable[[str, Fields], Fields], ...] = (
    _from_version_1,
    _from_version_2,
    _from_version_3,
)
VERSION = len(MIGRATIONS) + 1


def migrate(tag: str, fields: Fields, version: int) -> Fields:
    """Return the fields of a record that was saved in `version`, as `VERSION` would save them."""
    for step in MIGRATIONS[version - 1 :]:
        fields = step(tag, fields)
    return fields
