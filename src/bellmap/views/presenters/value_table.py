"""The description of values over states, which solutions, runs and agents share.

Grading and replaying need the readers of policies and much else that printing a solution does not,
so they are imported on first use.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from bellmap._util.arrays import Floats
from bellmap._util.spelling import escape_controls, label_text
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.planning.on_demand import occupancy_on_demand
from bellmap.results.columns import Columns, table_columns
from bellmap.results.occupancy import Occupancy
from bellmap.results.result import Result
from bellmap.results.staged_table import (
    at_earliest_visits,
    present_states,
    table_at_stage,
    varies_by_stage,
)
from bellmap.results.value_table import Agent, ValueTable
from bellmap.views.presenters.base import Presenter, present, presents
from bellmap.views.presenters.parts import Curves, Dims, Series, StatesView, TextTable, later_range
from bellmap.views.presenters.stages import changes_document
from bellmap.views.presenters.wording import LABEL_WIDTH, number, per_period, shortened, values_noun

if TYPE_CHECKING:
    from bellmap.results.audit import Audit
    from bellmap.results.replay import Replay

ResultT = TypeVar("ResultT")


@presents(ValueTable)
class TablePresenter(Presenter[ResultT]):
    """Describes a value table, and is the base of the presenter of every result that holds one.

    A bare table holds only what somebody believes, so it has no verdict until it is audited.
    """

    def __init__(self, result: ResultT, world: MDP | None = None) -> None:
        self.result = result
        self.table = self._table_of(result, world)
        self._identify_model(self.table)

    def _table_of(self, result: Any, world: MDP | None) -> ValueTable:
        table: ValueTable = getattr(result, "table", result)
        return table

    def verdict(self) -> str | None:
        return None

    def states(self, dims: Dims = None) -> StatesView:
        # A bare table need not come from learning.
        origin = "Estimated" if isinstance(self.result, ValueTable) else "Learned"
        title = f"{origin} {values_noun(self.table)}"
        return StatesView(
            at_earliest_visits(self.table), title, learned=True, occupancy=self.occupancy
        )

    def totals(self) -> dict[str, float]:
        """Return the policy's expected total of each named reward."""
        result: Any = self.result
        return result.totals if isinstance(result, Result) else {}

    def occupancy(self) -> Occupancy | None:
        """Return where the policy spends its time, if that can be known."""
        result: Any = self.result
        if isinstance(result, Result):
            return result.occupancy
        return occupancy_on_demand(self.table)

    def tables(self) -> list[TextTable]:
        return totals_tables(self.table, self.total_columns())

    def total_columns(self) -> dict[str, Mapping[str, float]]:
        """Return the totals to tabulate, under the header of each column."""
        return {"total": self.totals()}

    def replay(self, animated: bool = True, grade: "Audit | None" = None) -> "Replay":
        """Return a replay of one frame, which shows the mistakes if `grade` is its audit."""
        from bellmap.analysis.replay import still_replay

        return still_replay(self.table, grade)

    def curves(self, replay: "Replay | None") -> list[Curves]:
        """Plot the exact value of each frame's greedy policy beside the optimum, if it is known."""
        if replay is None or len(replay.frames) < 2 or replay.optimal is None:
            return []
        positions = [frame.position for frame in replay.frames]
        start_values = [frame.worth for frame in replay.frames]
        if None in start_values:  # A saved run has no model to grade its snapshots by.
            return []
        optimum = replay.optimal.table.start_value
        series = [
            Series("greedy policy", positions, start_values),
            Series("optimum", [positions[0], positions[-1]], [optimum, optimum]),
        ]
        verb = "really costs" if self.objective.minimize else "is really worth"
        title = f"What the greedy policy {verb}"
        y_label = "from the start"
        if self.objective.average:
            y_label = f"{self.objective.noun} {per_period(self.objective)}"
        y_range = later_range(series)
        return [Curves(title, replay.unit, y_label, series, has_legend=True, y_range=y_range)]

    def graded(self) -> Presenter[Any]:
        model = self.table.model
        if model is None:
            return self
        from bellmap.analysis.audit import audit

        result: Any = self.result
        return present(result, audit(model, result))

    def columns(self) -> Columns:
        return table_columns(self.table, self.occupancy())

    def about(self) -> dict[str, Any]:
        facts = super().about()
        for name, total in self.totals().items():
            facts[f"total {name}"] = total
        return facts

    def document(self) -> dict[str, Any]:
        """Return each state's value and action, and any totals, probabilities or later stages."""
        table = self.table
        state_keys = [label_text(state) for state in table.space.states]
        action_keys = [_action_key(action) for action in table.space.actions]
        document = self._model_facts() | _decision_document(table, state_keys, action_keys)
        totals = self.totals()
        if totals:
            document["totals"] = totals
        changes = changes_document(table, state_keys, action_keys)
        if changes:
            document["plan"] = {"horizon": table.objective.horizon, "changes": changes}
        if varies_by_stage(table):
            assert table.stages is not None
            document["stages"] = [
                _decision_document(table_at_stage(table, stage), state_keys, action_keys)
                for stage in range(len(table.stages.chosen))
            ]
        return document

    def _by_state(self, values: Floats) -> dict[str, Any]:
        """Return an array with a number for each state as a JSON object."""
        state_keys = map(label_text, self.table.space.states)
        return dict(zip(state_keys, values.tolist(), strict=True))


@presents(Agent)
class AgentPresenter(TablePresenter[Agent]):
    """Describes an agent that a user drives by hand. Its Q-table is printed unasked."""

    def _table_of(self, result: Any, world: MDP | None) -> ValueTable:
        from bellmap.sources.policies.negated import table_of_agent

        return table_of_agent(result, world)

    def states(self, dims: Dims = None) -> StatesView:
        return dataclasses.replace(super().states(), lists_q=True)


def _decision_document(
    table: ValueTable, state_keys: Sequence[str], action_keys: Sequence[int | str]
) -> dict[str, Any]:
    """Return the values, the policy and any probabilities of the states that are not absent."""
    states = present_states(table)
    keys = [state_keys[state] for state in states.tolist()]
    # A terminal state's action is -1, which picks the None.
    keys_or_none = [*action_keys, None]
    played = (keys_or_none[action] for action in table.chosen_action[states].tolist())
    document: dict[str, Any] = {
        "values": dict(zip(keys, table.V[states].tolist(), strict=True)),
        "policy": dict(zip(keys, played, strict=True)),
    }
    if table.is_random:
        document["probabilities"] = {
            key: with_printed_keys(table.probabilities(state))
            for key, state in zip(keys, table.space.states.at(states), strict=True)
        }
    return document


def _action_key(action: Label) -> int | str:
    """Return an action as a JSON value: an integer as it is, and anything else as text."""
    return action if isinstance(action, int) else label_text(action)


def with_printed_keys(chances: Mapping[Label, float]) -> dict[str, float]:
    """Return a mapping with its labels as text, which is all that JSON allows as a key."""
    return {label_text(label): chance for label, chance in chances.items()}


def totals_tables(table: ValueTable, columns: Mapping[str, Mapping[str, float]]) -> list[TextTable]:
    """Return a table with a row for each named reward, or nothing if the model has none.

    `columns` holds, under each column's header, one policy's total of each named reward.
    """
    first_column = next(iter(columns.values()))
    names = list(first_column)
    if not names:
        return []
    cells: dict[str, Sequence[str]] = {"": [shortened(name, LABEL_WIDTH) for name in names]}
    for header, totals in columns.items():
        cells[header] = [number(totals[name], 6) for name in names]

    objective = table.objective
    if objective.average:
        title = f"Averages {per_period(objective)}"
    elif objective.gamma < 1:
        title = "Expected totals from the start, discounted"
    else:
        title = "Expected totals from the start"
    footer = ""
    if table.reward and table.reward != objective.noun:
        footer = f"The {objective.noun} is {escape_controls(table.reward)}."
    return [TextTable(title, cells, text_columns=[""], footer=footer)]
