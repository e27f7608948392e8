"""The base classes of results: `Reportable` for all, and `Result` for those with a value table.

The code that makes columns is imported on first use, since a script that reads `V` needs none.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bellmap._util.arrays import Floats
from bellmap._util.notebook import in_notebook
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    import pandas

    from bellmap.results.columns import Columns
    from bellmap.results.occupancy import Occupancy


class Reportable(ABC):
    """Anything that has a presenter in `bellmap.views`, and so can be shown and saved."""

    @abstractmethod
    def columns(self) -> "Columns":
        """Return the table that `save` exports, as a dictionary from headings to lists."""

    def to_frame(self) -> "pandas.DataFrame":
        """Give the table that `save` exports as a pandas DataFrame.

        Returns:
            A new DataFrame, with the columns that `columns` describes.

        Example:
            >>> import bellmap as bm
            >>> frame = bm.solve(bm.lineworld(3, gamma=0.9)).to_frame()
            >>> frame[["state", "action", "value"]].round(2)
               state action  value
            0      0      1    0.9
            1      1      1    1.0
            2      2   None    0.0
        """
        from bellmap.results.columns import as_frame

        return as_frame(self.columns())

    def _repr_html_(self) -> Any:
        return in_notebook(self)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Reportable):
    """A result that holds values and a policy: a solution, a run, an explanation or rules.

    It offers the most used parts of its value table under the same names.

    Attributes:
        table: The values and the policy.
        known_occupancy: The `occupancy`, or a function that computes it from the table.
        known_totals: The `totals`, or a function that computes them from the table.
    """

    table: ValueTable
    known_occupancy: "Occupancy | Callable[[ValueTable], Occupancy | None] | None" = field(
        default=None, kw_only=True
    )
    known_totals: Mapping[str, float] | Callable[[ValueTable], dict[str, float]] | None = field(
        default=None, kw_only=True
    )

    @cached_property
    def totals(self) -> dict[str, float]:
        """The policy's expected total of each named reward from the start, discounted as V is."""
        if self.known_totals is None:
            return {}
        if callable(self.known_totals):
            return self.known_totals(self.table)
        return dict(self.known_totals)

    @cached_property
    def occupancy(self) -> "Occupancy | None":
        """Where the policy spends its time. It is None without a model, or past 500,000 states."""
        if callable(self.known_occupancy):
            return self.known_occupancy(self.table)
        return self.known_occupancy

    @property
    def states(self) -> Labels:
        """Every state, in the order of all arrays."""
        return self.table.space.states

    @property
    def actions(self) -> Labels:
        """Every action that some state has, in the order of the columns of `Q`."""
        return self.table.space.actions

    @property
    def objective(self) -> Objective:
        """What the values measure, and whether more or less is better."""
        return self.table.objective

    @property
    def V(self) -> Floats:
        """Each state's value, in the order of `states`."""
        return self.table.V

    @property
    def Q(self) -> Floats:
        """The action values, as an array of states x actions.

        An action that a state lacks is infinitely bad, and the rows of terminal states are 0.
        """
        return self.table.Q

    @property
    def policy(self) -> dict[Label, Label]:
        """A dictionary from each state to its action, with None for terminal states."""
        return self.table.policy

    @property
    def start_value(self) -> float:
        """The mean value, or under average reward the mean gain, over the start distribution."""
        return self.table.start_value

    def value(self, state: Label, stage: int = 0) -> float:
        """Look up the value of a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far, up to the horizon.

        Returns:
            V(state) at that stage.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            With one decision to go, the goal is out of reach of state 0.

            >>> import bellmap as bm
            >>> best = bm.solve(bm.lineworld(3, gamma=1, horizon=2))
            >>> best.value(0), best.value(0, stage=1)
            (1.0, 0.0)
        """
        return self.table.value(state, stage)

    def q_value(self, state: Label, action: Label, stage: int = 0) -> float:
        """Look up the value of playing an action in a state.

        Args:
            state: The state's label.
            action: The action's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            Q(state, action).

        Raises:
            BellmapError: If there is no such state or stage, or the state lacks the action.

        Example:
            >>> import bellmap as bm
            >>> best = bm.solve(bm.load("forest"))
            >>> round(best.q_value(0, "wait"), 1), round(best.q_value(0, "cut"), 1)
            (26.2, 23.6)
        """
        return self.table.q_value(state, action, stage)

    def action(self, state: Label, stage: int = 0) -> Label:
        """Look up the action that the policy plays in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            The action, or the likeliest one if the policy is random, or None in a terminal state.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> bm.solve(bm.load("forest")).action(0)
            'wait'
        """
        return self.table.action(state, stage)

    def probabilities(self, state: Label, stage: int = 0) -> dict[Label, float]:
        """Look up the probability of each action that the policy can play in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            A dictionary from actions to probabilities above 0. It is empty in a terminal state.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> bm.evaluate(bm.load("forest"), "uniform").probabilities(0)
            {'wait': 0.5, 'cut': 0.5}
        """
        return self.table.probabilities(state, stage)

    def best_actions(self, state: Label, stage: int = 0) -> list[Label]:
        """List the actions that tie for best in a state.

        Args:
            state: The state's label.
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            The actions, in the model's order. A terminal state has none.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> room = bm.gridworld(["S.", ".G"], gamma=0.9)
            >>> sorted(bm.solve(room).best_actions((0, 0)))
            ['down', 'right']
        """
        return self.table.best_actions(state, stage)

    def columns(self) -> "Columns":
        """Give the policy and the values as the table that `save` exports.

        There is a row for each state, for each stage of a horizon, and for each action that a
        random policy mixes.

        Returns:
            A dictionary from headings to lists. It always has `state`, `action` and `value`. Where
            they apply, it also has `stage`, `probability`, `best_actions`, `gain`, `visited`,
            `Q(action)` for each action, `time_share`, and `[name]` for each named variable of the
            states.

        Example:
            >>> import bellmap as bm
            >>> list(bm.solve(bm.load("forest")).columns())[:7]
            ['state', 'action', 'value', 'best_actions', 'Q(wait)', 'Q(cut)', 'time_share']
        """
        from bellmap.results.columns import table_columns

        return table_columns(self.table, self.occupancy)
