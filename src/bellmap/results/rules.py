"""What `rules` returns."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bellmap._util.arrays import Flags
from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.results.columns import Columns, table_columns
from bellmap.results.result import Result
from bellmap.results.value_table import ValueTable


class Rule(NamedTuple):
    """One line of a decision list.

    Attributes:
        condition: The states that the rule fits, as text, such as "row = 2 and col >= 1".
        action: What to do there, as text.
        share: The share of the policy's steps that this rule decides. If steps take time, it is
            the share of the time.
    """

    condition: str
    action: str
    share: float

    def __str__(self) -> str:
        return f"{self.condition}: {self.action}"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Result):
    """A policy as a decision list, in which the first rule that fits a state is played.

    `rules` returns one. It prints as a line for each rule, and has a length and can be looped over
    as a list of them can. It also has the policy of the rules and its exact values, under the same
    names as a `Solution` has them.

    Attributes:
        rules: The rules in order, each with its `condition`, `action` and `share` of the steps.
        loss: The value that the rules give up against the optimum, from the start.
        optimal_value: The optimal value of the start.
        is_proved: Whether the two values are both proved closely enough to compare.
        remarks: How to read the rules where an action is not available, and where they fall short.
        optimal_pairs: For each pair, whether it is optimal; under a horizon, at the first stage.
            In a model that varies by stage, it has a row for each stage.
        poor_unreached: In how many states the rules make a mistake that never comes up from the
            start.
        is_given: Whether the user gave the policy. It is None in older files.

    Example:
        >>> import bellmap as bm
        >>> rules = bm.rules(bm.load("forest"))
        >>> print(rules)
        always: wait
        >>> len(rules), round(rules.loss, 6)
        (1, 0.0)
    """

    rules: Sequence[Rule]
    loss: float
    optimal_value: float
    is_proved: bool
    remarks: Sequence[str] = ()
    optimal_pairs: Flags | None = None
    poor_unreached: int = 0
    is_given: bool | None = None

    @property
    def _table_with_optimal_ties(self) -> ValueTable:
        """The table, with the optimal pairs marked as best in place of those that are played."""
        if self.optimal_pairs is None:
            return self.table
        if not self._has_later_optimal_pairs:
            return dataclasses.replace(self.table, is_best=self.optimal_pairs)
        assert self.table.stages is not None
        stages = dataclasses.replace(self.table.stages, is_best=self.optimal_pairs)
        return dataclasses.replace(self.table, is_best=self.optimal_pairs[0], stages=stages)

    @property
    def _has_later_optimal_pairs(self) -> bool:
        return self.optimal_pairs is not None and self.optimal_pairs.ndim == 2

    def best_actions(self, state: Label, stage: int = 0) -> list[Label]:
        """List the optimal actions in a state, whether or not the rules play one of them.

        Args:
            state: The state's label.
            stage: The number of decisions made so far. It must be 0, unless the model varies by
                stage.

        Returns:
            The actions, in the model's order.

        Raises:
            BellmapError: If there is no such state, or the stage is not kept.

        Example:
            >>> import bellmap as bm
            >>> rules = bm.rules(bm.load("forest"), policy=lambda age: "cut")
            >>> rules.action(0), rules.best_actions(0)
            ('cut', ['wait'])
        """
        if stage != 0 and not self._has_later_optimal_pairs:
            raise BellmapError("rules keep the optimal actions of only stage 0; ask the solution")
        return self._table_with_optimal_ties.best_actions(state, stage)

    def columns(self) -> Columns:
        """Give what the rules play and earn in each state, as the table that `save` exports.

        Returns:
            The columns of a solution. `action` is what the rules play, and `best_actions` is what
            an optimal policy could play. It is None after stage 0, unless the model varies by
            stage.

        Example:
            >>> import bellmap as bm
            >>> columns = bm.rules(bm.load("forest"), policy=lambda age: "cut").columns()
            >>> columns["action"], columns["best_actions"]
            (['cut', 'cut', 'cut'], ['wait', 'wait', 'wait'])
        """
        columns = table_columns(self._table_with_optimal_ties, self.occupancy)
        if self.table.stages is not None and not self._has_later_optimal_pairs:
            # At the later stages the table knows only what the rules play, which may not be best.
            rows = zip(columns["stage"], columns["best_actions"], strict=True)
            columns["best_actions"] = [best if stage == 0 else None for stage, best in rows]
        return columns

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __str__(self) -> str:
        return "\n".join(str(rule) for rule in self.rules)

    def __repr__(self) -> str:
        summary = f"{len(self):,}, losing {self.loss:.3g}"
        return f"<Rules for {self.table.name} ({self.objective}): {summary}>"
