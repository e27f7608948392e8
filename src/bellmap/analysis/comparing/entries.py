"""Spelling out learners and varied settings as the entries of a comparison.

An entry is one learner with one choice of settings. Each is run once with every seed.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.learning.learner import Learner
from bellmap.results.comparison import Entry

# Every run's curves are kept in memory, so a request for more than this is taken for a mistake.
MAX_RUNS = 1_000_000

Vary = Mapping[str, Iterable[Any]]
"""The values to try, by the name of the setting."""


class _LearnerVariant(NamedTuple):
    """An entry that has no label yet."""

    name: str
    """The name that the user gave, or else the learner's own."""
    learner: Learner
    settings: dict[str, Any]
    """The learner's settings that are not None, and gamma if that is varied."""


def varied_values(vary: Vary | None) -> dict[str, list[Any]]:
    """Return each varied setting's values as a list, refusing a setting that has none."""
    varied = {}
    for name, values in (vary or {}).items():
        is_collection = isinstance(values, Iterable) and not isinstance(values, str)
        value_list = list(values) if is_collection else []
        if not value_list:
            raise BellmapError(f"give a list of values to vary {name} over, not {values!r}")
        varied[name] = [_as_python_value(value) for value in value_list]
    n_combinations = math.prod(len(values) for values in varied.values())
    if n_combinations > MAX_RUNS:
        raise BellmapError(
            f"the varied settings have too many combinations; the limit is {MAX_RUNS:,}"
        )
    return varied


def _as_python_value(value: Any) -> Any:
    """Turn a NumPy scalar into Python's own number, which prints plainly and can be saved."""
    return value.item() if hasattr(value, "item") else value


def with_settings(learners: Sequence[Learner], settings: Mapping[str, Any]) -> list[Learner]:
    """Give each learner those of `settings` that it has, refusing one that none has."""
    if "exploration" in settings and len(settings) > 1:
        # A user's way to explore brings settings of its own, so it is put in place first.
        learners = with_settings(learners, {"exploration": settings["exploration"]})
    known = {name for learner in learners for name in learner.settings}
    for name in settings:
        if name not in known:
            hint = suggestion(name, [*known, "gamma"])
            known_names = ", ".join(sorted(known)) or "none"
            raise BellmapError(
                f"no learner here has a setting {name}{hint}; they have {known_names}"
            )
    changed_learners = []
    for learner in learners:
        changes = {name: value for name, value in settings.items() if name in learner.settings}
        changed_learners.append(learner.replace(**changes))
    return changed_learners


def make_entries(
    learners: Sequence[Learner], varied: Mapping[str, Sequence[Any]], names: Sequence[str] = ()
) -> tuple[list[Entry], list[Learner]]:
    """Return an entry for each distinct combination of settings, and the learner of each entry.

    If the user has named the learners, `names` has a name for each.
    """
    variants = _distinct_variants(learners, varied, names)
    labels = _number_repeats(_label_variants(variants))
    entries = [
        Entry(label=label, learner=variant.learner.name, settings=variant.settings)
        for label, variant in zip(labels, variants, strict=True)
    ]
    return entries, [variant.learner for variant in variants]


def _distinct_variants(
    learners: Sequence[Learner], varied: Mapping[str, Sequence[Any]], names: Sequence[str]
) -> list[_LearnerVariant]:
    """Return every learner under every combination of the varied values, learner by learner.

    A learner that lacks a varied setting is the same for all of its values, and appears once. So
    does a learner that was given twice without names.
    """
    # The variants of each learner, by their settings. Equal learners share the first.
    variants: list[dict[tuple[str, object], _LearnerVariant]] = [{} for _ in learners]
    for values in itertools.product(*varied.values()):
        changes = dict(zip(varied, values, strict=True))
        gamma = None
        if "gamma" in changes:
            # Gamma belongs to the objective, and not to a learner.
            gamma = require_number("gamma", changes.pop("gamma"), 0, 1)
        for position, learner in enumerate(with_settings(learners, changes)):
            settings = {
                name: value for name, value in learner.settings.items() if value is not None
            }
            if gamma is not None:
                settings["gamma"] = gamma
            first_position = position if names else learners.index(learners[position])
            name = names[position] if names else learner.name
            # Two functions that give features may have the same name.
            key = (str(settings), getattr(learner, "features", None))
            variants[first_position].setdefault(key, _LearnerVariant(name, learner, settings))
    return [variant for by_settings in variants for variant in by_settings.values()]


def _label_variants(variants: Sequence[_LearnerVariant]) -> list[str]:
    """Label each by its name, and the settings that not all of that name share."""
    n_with_name = Counter(variant.name for variant in variants)
    n_with_setting: Counter[tuple[str, str, Any]] = Counter()
    for name, _, settings in variants:
        for setting, value in settings.items():
            n_with_setting[name, setting, value] += 1

    labels = []
    for name, _, settings in variants:
        words = [name]
        for setting, value in settings.items():
            if n_with_setting[name, setting, value] < n_with_name[name]:
                words.append(f"{setting}={value}")
        labels.append(" ".join(words))
    return labels


def _number_repeats(labels: Sequence[str]) -> list[str]:
    """Add #1, #2 and so on to equal labels. Two agents or rules may differ only in their code."""
    totals = Counter(labels)
    counts_so_far: Counter[str] = Counter()
    numbered = []
    for label in labels:
        counts_so_far[label] += 1
        if totals[label] > 1:
            numbered.append(f"{label} #{counts_so_far[label]}")
        else:
            numbered.append(label)
    return numbered
