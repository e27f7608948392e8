"""What `explain` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, frozen
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.labels import Label
from bellmap.results.columns import Columns
from bellmap.results.occupancy import Occupancy
from bellmap.results.result import Result
from bellmap.results.rules import Rules
from bellmap.results.sensitivity import Sensitivity
from bellmap.results.transitions import transition_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What happens under a policy, from the start. Nothing here is discounted but the values."""

    is_optimal: bool
    """Whether the policy is proved to be the optimum."""
    step_limit: int | None
    """The model's, which is left out here as it is from values."""
    last_rewards: dict[float, float]
    """The chance of each reward that an episode can end with, if they are few."""
    rules: Rules | None = None
    sensitivity: Sensitivity | None = None

    @property
    def _occupancy(self) -> Occupancy:
        assert self.occupancy is not None
        return self.occupancy

    @cached_property
    def shares(self) -> Floats:
        """Each state's share of the expected steps; of the long run, if episodes may never end."""
        return frozen(self._occupancy.by_state(self.table.space))

    @property
    def stage_shares(self) -> Floats | None:
        """Under a horizon, stages x states: the chance of deciding there and then."""
        return self._occupancy.stages

    def share(self, states: Label | Callable[[Label], bool], stage: int | None = None) -> float:
        """Return the share of a state, or of those that a function picks, perhaps at one stage."""
        shares = self.shares
        if stage is not None:
            if self.stage_shares is None:
                raise BellmapError("only a model with a horizon has stages")
            shares = self.stage_shares[require_count("stage", stage, 0, len(self.stage_shares) - 1)]
        if not callable(states):
            return float(shares[self.states.locate(states, "state")])
        met = np.flatnonzero(shares)
        return float(shares[met] @ [bool(states(label)) for label in self.states.at(met)])

    @property
    def action_shares(self) -> dict[Label, float]:
        """Each action's share of the plays."""
        shares = self._occupancy.by_action(self.table.space).tolist()
        return dict(zip(self.actions, shares, strict=True))

    @property
    def endings(self) -> dict[Label, float]:
        """The chance of each state in which an episode can end, the likeliest first."""
        chances = self._occupancy.endings
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        return dict(zip(self.states.at(order), chances[order].tolist(), strict=True))

    @property
    def unfinished(self) -> float:
        """The chance that an episode never ends, or that it lasts until the horizon runs out."""
        return self._occupancy.unfinished

    @property
    def steps(self) -> float:
        """The expected length of an episode; infinite if it may never end."""
        return self._occupancy.steps

    def transition_matrix(self, stage: int = 0) -> Any:
        """Return the policy's states x states matrix of transitions, as a SciPy sparse array.

        A terminal state leads to itself. An ending in any other state is left out of its row.
        """
        return transition_matrix(self.table, stage)

    def columns(self) -> Columns:
        """Return each state's action, value and share of time; and if it is optimal, its ties."""
        columns = super().columns()
        if not self.is_optimal:
            # The table marks what the policy plays, which need not be best.
            columns.pop("best_actions", None)
        return columns

    def __repr__(self) -> str:
        return f"<Explanation of {self.table.name} ({self.objective}): {self.steps:.6g} steps>"
