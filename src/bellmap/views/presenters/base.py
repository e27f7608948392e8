"""The one description of a result, from which the terminal, figures, pages and files draw."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import singledispatch
from pathlib import Path
from typing import Any, Generic, TypeVar

from bellmap._util.errors import BellmapError
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.replay import Replay
from bellmap.views.presenters.parts import (
    Bars,
    Curves,
    Dims,
    Heatmap,
    Plot,
    Ranges,
    TextTable,
    ViewData,
)
from bellmap.views.presenters.wording import sentence

ResultT = TypeVar("ResultT")
_FITTED = "in the fitted model only, which can be far from the truth"
_FITTED_IN_PART = (
    "in the fitted model only, which can be far from the truth, and is a guess past the states "
    "that its data acted in"
)
KindT = TypeVar("KindT", bound=Callable[..., Any])


class Presenter(ABC, Generic[ResultT]):
    """Describes one result. Only the verdict is required; each part is made when asked for."""

    name: str
    objective: Objective
    paths: Sequence[Path]
    """The files that the model was read from, which no output may replace."""

    def __init__(self, result: ResultT, world: MDP | None = None) -> None:
        self.result = result
        self._take_scope(result)

    def _take_scope(self, scope: Any) -> None:
        self.name, self.objective = scope.name, scope.objective
        self.paths = [*filter(None, [scope.path]), *getattr(scope, "side_paths", ())]

    def heading(self) -> str:
        """Name the model and the objective."""
        return f"{self.name}: {self.objective}"

    def summary(self) -> list[str]:
        """Say what was run."""
        return []

    @abstractmethod
    def verdict(self) -> str | None:
        """Say how good the result is, without a capital or a full stop."""

    def full_verdict(self) -> str | None:
        """Return the verdict as every view gives it, which says so if the model was fitted."""
        verdict = self.verdict()
        if not verdict or not self.objective.fitted:
            return verdict
        scope = _FITTED_IN_PART if self.objective.fitted_in_part else _FITTED
        return f"{scope}: {verdict}"

    def headline(self) -> str | None:
        """Return the verdict as a sentence of its own."""
        return sentence(verdict) if (verdict := self.full_verdict()) else None

    def notes(self) -> list[str]:
        """Say what else the reader should know."""
        return []

    def key_figures(self) -> list[tuple[str, str]]:
        """Return the few numbers that sum the result up, each after its name."""
        return []

    def states(self, dims: Dims = None) -> ViewData | None:
        """Return what to draw over the states, if anything. `dims` picks two coordinates."""
        return None

    def tables(self) -> list[TextTable]:
        """Return the tables to print and to put on a page."""
        return []

    def plots(self, kind: str) -> Sequence[Plot]:
        """Return what a figure of `kind` shows, beside any states."""
        return []

    def replay(self, animated: bool = True) -> Replay | None:
        """Return how the states' values came about, or unless `animated` just the last moment."""
        return None

    def curves(self, replay: Replay | None) -> list[Curves]:
        """Return the curves of a page, which follow its timeline."""
        return [plot for plot in self.plots("learning") if isinstance(plot, Curves)]

    def graphics(self) -> list[Plot]:
        """Return what else a page draws: the plots that are neither curves nor a table again."""
        return [plot for plot in self.plots("auto") if isinstance(plot, Ranges | Heatmap | Bars)]

    def episode(self) -> Sequence[Any] | None:
        """Return the moves of an episode, if that is what a GIF should show."""
        return None

    def checkpoints(self) -> Sequence[float]:
        """Return the stops of a page's timeline, where there is no replay to give them."""
        return ()

    def graded(self) -> "Presenter[Any]":
        """Return this description together with an audit, if one is due and can be made."""
        return self

    def columns(self) -> Columns:
        """Return the table to export."""
        result: Any = self.result
        return dict(result.columns())

    def about(self) -> dict[str, Any]:
        """Return the facts that go with an export, by name."""
        return {"model": self.name, "objective": str(self.objective)}

    def document(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return self.about()

    def _fields(self, names: str) -> dict[str, Any]:
        return {name: getattr(self.result, name) for name in names.split()}


@singledispatch
def _presenter_of(result: object, world: Any) -> Presenter[Any]:
    raise BellmapError(f"expected a result, a model or an agent, not a {type(result).__name__}")


@singledispatch
def _in_context(context: object, result: object) -> Presenter[Any]:
    return _presenter_of(result, context if isinstance(context, MDP) else None)


def presents(kind: type) -> Callable[[KindT], KindT]:
    """Register a presenter for the results of `kind`."""
    return _presenter_of.register(kind)  # type: ignore[return-value]


def presents_beside(kind: type) -> Callable[[KindT], KindT]:
    """Register a function of a context of `kind` and a result, which presents the two together."""
    return _in_context.register(kind)  # type: ignore[return-value]


def present(result: object, context: object = None) -> Presenter[Any]:
    """Return the description of a result. `context` is its audit, or an agent's world."""
    return _in_context(context, result)
