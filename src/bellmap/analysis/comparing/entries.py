"""Spelling out learners and varied settings as the entries of a comparison."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bellmap._util.errors import BellmapError, require_number, suggestion
from bellmap.learning.learner import Learner
from bellmap.results.comparison import Entry

MAX_RUNS = 1_000_000

Vary = Mapping[str, Iterable[Any]]


def listed(vary: Vary | None) -> dict[str, list[Any]]:
    """Return each varied setting's values, refusing a setting that has none."""
    found = {}
    for name, values in (vary or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable) or not (own := list(values)):
            raise BellmapError(f"give a list of values to vary {name} over, not {values!r}")
        found[name] = [value.item() if hasattr(value, "item") else value for value in own]
    if math.prod(map(len, found.values())) > MAX_RUNS:
        raise BellmapError(
            f"the varied settings have too many combinations; the limit is {MAX_RUNS:,}"
        )
    return found


def with_settings(learners: Sequence[Learner], settings: Mapping[str, Any]) -> list[Learner]:
    """Give each learner those of `settings` that it has, refusing one that none has."""
    if "exploration" in settings and len(settings) > 1:
        # A user's way to explore brings settings of its own.
        learners = with_settings(learners, {"exploration": settings["exploration"]})
    known = {name for learner in learners for name in learner.settings}
    for name in settings.keys() - known:
        hint = suggestion(name, [*known, "gamma"])
        raise BellmapError(
            f"no learner here has a setting {name}{hint}; they have "
            f"{', '.join(sorted(known)) or 'none'}"
        )
    return [
        learner.replace(
            **{name: value for name, value in settings.items() if name in learner.settings}
        )
        for learner in learners
    ]


def entries_of(
    learners: Sequence[Learner], varied: Mapping[str, Sequence[Any]]
) -> list[tuple[Entry, Learner]]:
    """Return each distinct combination, labelled by what sets it apart."""
    distinct: dict[tuple[int, str], tuple[Learner, dict[str, Any]]] = {}
    for values in itertools.product(*varied.values()):
        changes = dict(zip(varied, values, strict=True))
        own = (
            {"gamma": require_number("gamma", changes.pop("gamma"), 0, 1)}
            if "gamma" in changes
            else {}
        )
        for position, learner in enumerate(with_settings(learners, changes)):
            settings = {
                name: value for name, value in learner.settings.items() if value is not None
            } | own
            twin = next(at for at, other in enumerate(learners) if other == learners[position])
            distinct.setdefault((twin, str(settings)), (learner, settings))
    chosen = [distinct[key] for key in sorted(distinct, key=lambda key: key[0])]
    sharing = Counter(learner.name for learner, _ in chosen)
    uses = Counter(
        (learner.name, *item) for learner, settings in chosen for item in settings.items()
    )

    def label(name: str, settings: Mapping[str, Any]) -> str:
        telling = (item for item in settings.items() if uses[name, *item] < sharing[name])
        return " ".join([name, *(f"{setting}={value}" for setting, value in telling)])

    labels = [label(each.name, settings) for each, settings in chosen]
    # Two agents or rules of one name may differ only in their code.
    labels = (
        [
            f"{text} #{labels[: at + 1].count(text)}" if labels.count(text) > 1 else text
            for at, text in enumerate(labels)
        ]
        if len(set(labels)) < len(labels)
        else labels
    )
    return [
        (Entry(text, each.name, settings), each)
        for text, (each, settings) in zip(labels, chosen, strict=True)
    ]
