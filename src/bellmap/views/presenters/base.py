"""The one description of a result, from which the terminal, figures, pages and files draw.

`present` looks up the `Presenter` that is registered for a result's type. A view then asks that
presenter for the parts that it can draw.
"""

import importlib
import importlib.util
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import singledispatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from bellmap._util.errors import BellmapError
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.value_table import Agent
from bellmap.views.presenters.parts import (
    Bars,
    ChartSlice,
    Curves,
    Dims,
    Heatmap,
    Plot,
    Ranges,
    StatesView,
    TextTable,
)
from bellmap.views.presenters.wording import sentence, sentences

if TYPE_CHECKING:
    from bellmap.results.replay import Replay

ResultT = TypeVar("ResultT")
FactoryT = TypeVar("FactoryT", bound=Callable[..., Any])

# The presenters of these classes are in modules that are not named like the classes' own.
_PRESENTER_MODULES = {
    "MDP": "model",
    "MethodComparison": "method_comparison",
    "ContinuousRun": "run",
    "Run": "estimate",
}

GRID_ONLY = "for this grid, and not for the continuous problem"
_FITTED_WARNING = "all this holds in the fitted model only, which can be far from the truth"
_FITTED_IN_PART_WARNING = (
    f"{_FITTED_WARNING}, and is a guess past the states that its data acted in"
)


class Presenter(ABC, Generic[ResultT]):
    """The description of one result.

    A subclass must give the verdict, and may override any other part. A part is made only when a
    view asks for it.
    """

    name: str
    """The name of the model."""
    objective: Objective
    paths: Sequence[Path]
    """The files that the model was read from, which no output may replace."""

    def __init__(self, result: ResultT, world: MDP | None = None) -> None:
        """Describe `result`. Only an agent, which knows no model, needs the `world` it acts in."""
        self.result = result
        self._identify_model(result)

    def _identify_model(self, source: Any) -> None:
        """Copy the model's name, objective and files from a result, a value table or a model."""
        self.name = source.name
        self.objective = source.objective
        main_paths = [source.path] if source.path else []
        self.paths = [*main_paths, *getattr(source, "side_paths", ())]

    def heading(self) -> str:
        """Name the model and the objective."""
        objective = self.objective
        is_qualified = objective.fitted or objective.on_grid
        if objective.kind == "discounted" and objective.gamma == 0 and not is_qualified:
            verb = "minimise" if objective.minimize else "maximise"
            return f"{self.name}: {verb} the {objective.noun} of one step"
        return f"{self.name}: {objective}"

    def summary(self) -> list[str]:
        """Say what was run, in the lines that follow the heading."""
        return []

    @abstractmethod
    def verdict(self) -> str | None:
        """Say what to do, then what it is worth and over what period, and then how firm that is.

        These are a few short sentences, less the first capital and the last full stop.
        """

    def full_verdict(self) -> str | None:
        """Return the verdict as every view gives it, with what qualifies its claims."""
        verdict = self.verdict()
        if not verdict:
            return None
        if self.objective.on_grid:
            verdict = sentences(verdict, self.grid_clause())
        if self.objective.fitted:
            in_part = self.objective.fitted_in_part
            verdict = sentences(verdict, _FITTED_IN_PART_WARNING if in_part else _FITTED_WARNING)
        return verdict

    def grid_clause(self) -> str:
        """Say how far the verdict holds, for a model that has a continuous variable."""
        return f"results are {GRID_ONLY}"

    def headline(self) -> str | None:
        """Return the full verdict with its first capital and its last full stop."""
        verdict = self.full_verdict()
        return sentence(verdict) if verdict else None

    def notes(self) -> list[str]:
        """Say what else the reader should know, in clauses without a capital or a full stop."""
        return []

    def key_figures(self) -> list[tuple[str, str]]:
        """Return the few numbers that sum the result up, as pairs of a name and a text."""
        return []

    def states(self, dims: Dims = None) -> StatesView | None:
        """Return what to draw over the states, if anything. `dims` picks two coordinates."""
        return None

    def states_in(self, section: ChartSlice) -> StatesView | None:
        """Return states of which a figure can draw `section`."""
        return self.states(section.dims)

    def at_stage(self, stage: int) -> "Presenter[Any]":
        """Return the description of one stage, for a result that has no `states` to take there."""
        raise BellmapError("stage applies only to a result with values over a horizon")

    def replay_in(self, section: ChartSlice, animated: bool = True) -> "Replay | None":
        """Return a replay of the states that `states_in` gives."""
        view = self.states_in(section) if section.dims or section.at else None
        if view is None:
            return self.replay(animated)
        if view.is_slice:
            from bellmap.analysis.replay import still_replay

            return still_replay(view.table)
        stage, _ = section.split_stage(view.table.space)
        return self.replay(animated and stage is None)

    def tables(self) -> list[TextTable]:
        """Return the tables to print and to put on a page."""
        return []

    def plots(self, kind: str) -> Sequence[Plot]:
        """Return what a figure shows beside any states. `kind` is that of `bellmap.plot`."""
        return []

    def replay(self, animated: bool = True) -> "Replay | None":
        """Return how the states' values came about, or only the last frame if not `animated`."""
        return None

    def curves(self, replay: "Replay | None") -> list[Curves]:
        """Return the curves of a page, which follow its timeline."""
        return [plot for plot in self.plots("learning") if isinstance(plot, Curves)]

    def graphics(self) -> list[Plot]:
        """Return what else a page draws: the plots that are not curves and repeat no table."""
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

    def text_columns(self) -> Columns:
        """Return the table of a text file, which has no other sheet to say what qualifies it."""
        columns = self.columns()
        caveats = []
        if self.objective.fitted:
            caveats.append("in the fitted model")
        if self.objective.on_grid:
            caveats.append("for this grid")
        if not caveats or "value" not in columns:
            return columns
        return columns | {"holds_only": [", ".join(caveats)] * len(columns["value"])}

    def sheets(self) -> dict[str, Columns]:
        """Return the tables of an exported workbook, by title."""
        return {"result": self.columns()}

    def about(self) -> dict[str, Any]:
        """Return the facts that go with an export, by name."""
        return self._model_facts()

    def document(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return self.about()

    def _model_facts(self) -> dict[str, Any]:
        """Return the two facts with which every export and JSON document begins."""
        return {"model": self.name, "objective": str(self.objective)}

    def _result_facts(self, *names: str) -> dict[str, Any]:
        """Return the result's attributes of these names, in this order."""
        return {name: getattr(self.result, name) for name in names}


@singledispatch
def _present_result(result: object, world: MDP | None) -> Presenter[Any]:
    """Dispatch on the type of the result. This body runs if no presenter is registered for it."""
    raise BellmapError(f"expected a result, a model or an agent, not a {type(result).__name__}")


@singledispatch
def _present_in_context(context: object, result: object) -> Presenter[Any]:
    """Dispatch on the type of the context. This body runs unless `presents_beside` names it."""
    if isinstance(context, str | os.PathLike):
        raise BellmapError(
            "the second argument is an audit or a model; to write a file, give "
            f"path={os.fspath(context)!r}, or use save"
        )
    world = context if isinstance(context, MDP) else None
    return _present_result(result, world)


def presents(kind: type) -> Callable[[FactoryT], FactoryT]:
    """Return a decorator that registers a presenter class for the results of the type `kind`."""
    return _present_result.register(kind)  # type: ignore[return-value]


def presents_beside(kind: type) -> Callable[[FactoryT], FactoryT]:
    """Return a decorator that registers a function for the contexts of the type `kind`.

    The function takes a context and a result, and returns one presenter for the two together.
    """
    return _present_in_context.register(kind)  # type: ignore[return-value]


def present(result: object, context: object = None) -> Presenter[Any]:
    """Return the description of a result. `context` is its audit, or an agent's world."""
    _import_presenters(type(result))
    _import_presenters(type(context))
    return _present_in_context(context, result)


def _import_presenters(kind: type) -> None:
    """Import the modules that register the presenters of a type and of its base classes."""
    if issubclass(kind, Agent):
        # An agent is known by its methods, so its class may be from anywhere.
        importlib.import_module(f"{__package__}.value_table")
    for base in kind.__mro__:
        package, _, own_module = base.__module__.rpartition(".")
        if package not in ("bellmap.model", "bellmap.results"):
            continue
        module = f"{__package__}.{_PRESENTER_MODULES.get(base.__name__, own_module)}"
        if importlib.util.find_spec(module) is not None:
            importlib.import_module(module)
