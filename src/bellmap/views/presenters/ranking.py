"""What the descriptions of a comparison of learners and of one of solver methods share."""

import dataclasses
from collections.abc import Collection
from typing import Any, TypeVar

from bellmap.results.comparison import Comparison, MethodComparison
from bellmap.views.presenters.base import Presenter

ComparisonT = TypeVar("ComparisonT", Comparison, MethodComparison)


class RankingPresenter(Presenter[ComparisonT]):
    """Describes several runs on one model, which may each have had a gamma of their own."""

    def heading(self) -> str:
        heading = super().heading()
        gammas = set(self.columns()["gamma"])
        if len(gammas) == 1:
            return heading
        before_gamma, _, _ = heading.rpartition(", gamma")
        return f"{before_gamma or heading}, at several gammas"


def fields_except(record: Any, left_out: Collection[str]) -> dict[str, Any]:
    """Return a dataclass's fields by name, but for those that are `left_out`."""
    names = [field.name for field in dataclasses.fields(record)]
    return {name: getattr(record, name) for name in names if name not in left_out}
