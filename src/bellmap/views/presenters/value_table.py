"""Describing values over states: the part that solutions, runs and agents share."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.spelling import printed, visible
from bellmap.analysis import replay
from bellmap.analysis.audit import audit
from bellmap.model.mdp import MDP
from bellmap.planning.occupancy import occupancy_if_cheap
from bellmap.results.audit import Audit
from bellmap.results.columns import Columns, table_columns
from bellmap.results.occupancy import Occupancy
from bellmap.results.replay import Replay
from bellmap.results.result import Result
from bellmap.results.value_table import Agent, ValueTable
from bellmap.sources.policies.negated import table_of_agent
from bellmap.views.presenters.base import Presenter, present, presents
from bellmap.views.presenters.parts import Curves, Dims, Series, TextTable, ViewData, later_range
from bellmap.views.presenters.wording import LABEL_WIDTH, number, shortened

ResultT = TypeVar("ResultT")


@presents(ValueTable)
class TablePresenter(Presenter[ResultT]):
    """Values that somebody believes, on which there is no verdict."""

    def __init__(self, result: ResultT, world: MDP | None = None) -> None:
        self.result, self.table = result, self._table_of(result, world)
        self._take_scope(self.table)

    def _table_of(self, result: Any, world: MDP | None) -> ValueTable:
        table: ValueTable = getattr(result, "table", result)
        return table

    def verdict(self) -> str | None:
        return None

    def states(self, dims: Dims = None) -> ViewData:
        title = f"Learned {values_noun(self.table)}"
        return ViewData(self.table, title, learned=True, occupancy=self.occupancy)

    def totals(self) -> dict[str, float]:
        """Return the policy's total of each named reward."""
        result: Any = self.result
        return result.totals if isinstance(result, Result) else {}

    def tables(self) -> list[TextTable]:
        return totals_tables(self.table, {"total": self.totals()})

    def about(self) -> dict[str, Any]:
        return super().about() | {f"total {name}": each for name, each in self.totals().items()}

    def occupancy(self) -> Occupancy | None:
        """Return where the policy spends its time, if that can be known."""
        result: Any = self.result
        return result.occupancy if isinstance(result, Result) else occupancy_if_cheap(self.table)

    def replay(self, animated: bool = True, grade: Audit | None = None) -> Replay:
        return replay.still(self.table, grade)

    def curves(self, replay: Replay | None) -> list[Curves]:
        if replay is None or len(replay.frames) < 2 or replay.optimal is None:
            return []
        positions, worths = zip(
            *((each.position, each.worth) for each in replay.frames), strict=True
        )
        if None in worths:  # A saved run has no model to grade its snapshots by.
            return []
        best = replay.optimal.table.start_value
        series = [
            Series("greedy policy", positions, worths),
            Series("optimum", [positions[0], positions[-1]], [best, best]),
        ]
        title = "What the greedy policy " + (
            "really costs" if self.objective.minimize else "is really worth"
        )
        noun = f"{self.objective.noun} a step" if self.objective.average else "from the start"
        return [Curves(title, replay.unit, noun, series, has_key=True, y_range=later_range(series))]

    def graded(self) -> Presenter[Any]:
        model = self.table.model
        given: Any = self.result
        return self if model is None else present(given, audit(model, given))

    def columns(self) -> Columns:
        return table_columns(self.table, self.occupancy())

    def document(self) -> dict[str, Any]:
        table = self.table
        actions = [each if isinstance(each, int) else printed(each) for each in table.space.actions]
        played = map([*actions, None].__getitem__, table.chosen_action.tolist())
        values = self._by_state(table.V)
        found = {"values": values, "policy": dict(zip(values, played, strict=True))}
        if totals := self.totals():
            found["totals"] = totals
        if table.is_random:
            mixes = map(table.probabilities, table.space.states)
            spelled = ({printed(action): share for action, share in mix.items()} for mix in mixes)
            found["probabilities"] = dict(zip(values, spelled, strict=True))
        changes = _changes_by_stage(table, actions, list(values))
        if changes:
            found["plan"] = {"horizon": table.objective.horizon, "changes": changes}
        return Presenter.about(self) | found

    def _by_state(self, numbers: Floats) -> dict[str, Any]:
        return dict(zip(map(printed, self.table.space.states), numbers.tolist(), strict=True))


@presents(Agent)
class AgentPresenter(TablePresenter[Agent]):
    """An agent that is driven by hand, whose Q-table is the point."""

    def _table_of(self, result: Any, world: MDP | None) -> ValueTable:
        return table_of_agent(result, world)

    def states(self, dims: Dims = None) -> ViewData:
        return dataclasses.replace(super().states(), lists_q=True)


def _changes_by_stage(
    table: ValueTable, actions: Sequence[int | str], states: Sequence[str]
) -> dict[str, Any]:
    """List, for each stage of a plan, the states that choose otherwise than at the stage before.

    A plan has stages x states choices, but most plans change in few of them.
    """
    if table.stages is None or table.weights is not None:
        return {}
    space = table.space

    def choice(state: int, weights: Floats) -> Any:
        pairs = [pair for pair in space.pairs_of(state) if weights[pair] > 0]
        chances = {actions[space.pair_action[pair]]: float(weights[pair]) for pair in pairs}
        if len(chances) == 1:
            return next(iter(chances))
        return {str(action): chance for action, chance in chances.items()}

    changes = {}
    before = table.weights_at(0)
    for stage in range(1, len(table.stages.chosen)):
        weights = table.weights_at(stage)
        changed = np.unique(space.pair_state[weights != before]).tolist()
        if changed:
            changes[str(stage)] = {states[state]: choice(state, weights) for state in changed}
        before = weights
    return changes


def totals_tables(table: ValueTable, columns: Mapping[str, Mapping[str, float]]) -> list[TextTable]:
    """Return a table of each named reward's totals, if there are any."""
    if not (names := list(next(iter(columns.values())))):
        return []
    cells: dict[str, Sequence[str]] = {"": [shortened(name, LABEL_WIDTH) for name in names]}
    cells |= {title: [number(each[name], 6) for name in names] for title, each in columns.items()}
    objective = table.objective
    title = "Expected totals from the start" + ", discounted" * (objective.gamma < 1)
    is_named = table.reward and table.reward != objective.noun
    optimised = f"The {objective.noun} is {visible(table.reward or '')}." if is_named else ""
    return [TextTable("Averages a step" if objective.average else title, cells, [""], optimised)]


def values_noun(table: ValueTable) -> str:
    """Say what a table's V holds."""
    noun = "bias" if table.gain is not None else f"{table.objective.value_noun}s"
    return noun + " at the first stage" * (table.objective.horizon is not None)
