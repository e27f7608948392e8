"""Bringing the records of an older file up to the present version."""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _from_version_1(tag: str, fields: Fields) -> Fields:
    renamed = {"known_route": "route", "known_fingerprint": "fingerprint"}
    # Version 1 wrote these two, always as null.
    kept = {name: value for name, value in fields.items() if name not in ("model", "path")}
    if tag in ("Run", "NetworkRun"):
        # Its settings were those of the learner, with None for a default.
        kept["given"] = tuple(name for name, each in kept["settings"].items() if each is not None)
    # The other fields that it lacks all have defaults.
    return {renamed.get(name, name): value for name, value in kept.items()}


def _from_version_2(tag: str, fields: Fields) -> Fields:
    # The fields that it lacks all have defaults: working them out would need the model.
    if tag == "Improvement" and not fields["tries"].all():
        remark = (
            "these saved intervals may be too narrow, since the log enters states in which it has "
            "no decision; run improve on the log again"
        )
        return fields | {"remarks": (*fields["remarks"], remark)}
    return fields


# Entry i turns the decoded fields of a record in version i + 1 into those of the next version.
MIGRATIONS: tuple[Callable[[str, Fields], Fields], ...] = (_from_version_1, _from_version_2)
VERSION = len(MIGRATIONS) + 1


def migrated(tag: str, fields: Fields, version: int) -> Fields:
    """Return the fields of a record that was saved in `version`, as they are saved now."""
    for step in MIGRATIONS[version - 1 :]:
        fields = step(tag, fields)
    return fields
