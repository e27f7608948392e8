"""What `explain` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, freeze
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.labels import Label
from bellmap.results.columns import Columns
from bellmap.results.endings import likeliest_first
from bellmap.results.occupancy import Occupancy
from bellmap.results.result import Result
from bellmap.results.rules import Rules
from bellmap.results.sensitivity import Sensitivity
from bellmap.results.transitions import transition_matrix


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """Where a policy spends its time from the start, how its episodes end, and how long they last.

    `explain` returns one. It also has the policy and its values, under the same names as a
    `Solution` has them. Only those values are discounted. If the model has durations or rates,
    every share is a share of the time, and not of the steps.

    Attributes:
        is_optimal: Whether the policy is proved to be optimal.
        step_limit: The model's step limit. Like values, the figures here ignore it.
        last_rewards: The probability of each reward that an episode can end with. It is empty if
            there are many, if the last states tell as much, or if some episodes never end.
        rules: The policy as a decision list, if one was given to `explain`.
        sensitivity: How the policy depends on a parameter, if that was given to `explain`.
        is_given: Whether the user gave the policy. It is None in older files.

    Example:
        >>> import bellmap as bm
        >>> story = bm.explain(bm.lineworld(3, start=0, gamma=0.9))
        >>> round(story.steps, 2), story.shares.round(2).tolist()
        (2.0, [0.5, 0.5, 0.0])
        >>> list(story.endings)
        [2]
    """

    is_optimal: bool
    step_limit: int | None
    last_rewards: dict[float, float]
    rules: Rules | None = None
    sensitivity: Sensitivity | None = None
    is_given: bool | None = None

    @property
    def _occupancy(self) -> Occupancy:
        """The occupancy, which other results may lack but an explanation always has."""
        assert self.occupancy is not None
        return self.occupancy

    @cached_property
    def shares(self) -> Floats:
        """Each state's share of the expected steps, or of the long run if episodes may not end."""
        return freeze(self._occupancy.by_state(self.table.space))

    @property
    def stage_shares(self) -> Floats | None:
        """Under a horizon, the probability of acting in each state, as stages x states."""
        return self._occupancy.stages

    def share(self, states: Label | Callable[[Label], bool], stage: int | None = None) -> float:
        """Give the share of the time that the policy spends in a state, or in a set of states.

        Args:
            states: A state's label, or a function that says whether a state is in the set. The
                function is asked only about states with a share above 0.
            stage: Under a horizon, the one stage to look at. By default all stages count.

        Returns:
            The share of the steps. With `stage`, it is the probability of acting there at that
            stage.

        Raises:
            BellmapError: If there is no such state or stage.

        Example:
            >>> import bellmap as bm
            >>> story = bm.explain(bm.load("forest"))
            >>> round(story.share(2), 2), round(story.share(lambda age: age < 2), 2)
            (0.81, 0.19)
        """
        shares = self.shares if stage is None else self._shares_at(stage)
        if not callable(states):
            return float(shares[self.states.locate(states, "state")])
        visited = np.flatnonzero(shares)
        labels = map(self.table.space.with_field_names, self.states.at(visited))
        indicator = [1.0 if states(label) else 0.0 for label in labels]
        return float(shares[visited] @ indicator)

    def _shares_at(self, stage: int) -> Floats:
        if self.stage_shares is None:
            raise BellmapError("only a model with a horizon has stages")
        stage = require_count("stage", stage, 0, len(self.stage_shares) - 1)
        return np.asarray(self.stage_shares[stage])

    @property
    def action_shares(self) -> dict[Label, float]:
        """A dictionary from each action to the share of the steps at which it is played."""
        shares = self._occupancy.by_action(self.table.space).tolist()
        return dict(zip(self.actions, shares, strict=True))

    @cached_property
    def stage_action_shares(self) -> Floats | None:
        """Under a horizon, the probability of playing each action, as stages x actions."""
        if self.stage_shares is None:
            return None
        space = self.table.space
        shares = np.zeros((len(self.stage_shares), len(space.actions)))
        for stage, chances in enumerate(self.stage_shares):
            plays = chances[space.pair_state] * self.table.weights_at(stage)
            shares[stage] = np.bincount(space.pair_action, plays, len(space.actions))
        return freeze(shares)

    @property
    def endings(self) -> dict[Label, float]:
        """The probability of each state in which an episode can end, the likeliest first."""
        return likeliest_first(self.states, self._occupancy.endings)

    @property
    def unfinished(self) -> float:
        """The probability that an episode never ends, or lasts until the horizon runs out."""
        return self._occupancy.unfinished

    @property
    def unfinished_states(self) -> dict[Label, float]:
        """The probability that the horizon runs out in each state, the likeliest first."""
        if self.objective.horizon is None:
            return {}
        if self._occupancy.at_horizon is None:
            raise BellmapError("this explanation was saved without those states; explain it again")
        return likeliest_first(self.states, self._occupancy.at_horizon)

    @property
    def duration(self) -> float | None:
        """The expected time of an episode, or None unless the model has durations or rates."""
        return self._occupancy.duration

    @property
    def steps(self) -> float:
        """The expected length of an episode. It is infinite if an episode may never end."""
        return self._occupancy.steps

    def transition_matrix(self, stage: int = 0) -> Any:
        """Give the Markov chain that the policy makes of the model.

        Args:
            stage: Under a horizon, the number of decisions made so far.

        Returns:
            A SciPy sparse array of states x states, with the probability of each next state. A
            terminal state leads to itself. An outcome that ends the episode in any other state is
            left out, so its row adds up to less than 1. If steps take time, this is the chain of
            the steps, without their durations.

        Raises:
            BellmapError: If there is no such stage, or if the explanation was read from a file,
                which does not hold the model.

        Example:
            >>> import bellmap as bm
            >>> bm.explain(bm.lineworld(3, gamma=0.9)).transition_matrix().toarray().tolist()
            [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, 1.0]]
        """
        return transition_matrix(self.table, stage)

    def columns(self) -> Columns:
        """Give the policy, its values and its shares of time, as the table that `save` exports.

        Returns:
            The columns of a solution, but with `best_actions` only if the policy is optimal.

        Example:
            >>> import bellmap as bm
            >>> columns = bm.explain(bm.load("forest")).columns()
            >>> [round(share, 2) for share in columns["time_share"]]
            [0.1, 0.09, 0.81]
        """
        columns = super().columns()
        if not self.is_optimal:
            # The table marks what the policy plays, which need not be best.
            columns.pop("best_actions", None)
        return columns

    def __repr__(self) -> str:
        return f"<Explanation of {self.table.name} ({self.objective}): {self.steps:.6g} steps>"
