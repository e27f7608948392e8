"""What `improve` returns.

*Today's practice* is the behaviour policy of the log: in each state, it plays each action as often
as the log did.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bellmap._util.arrays import Floats, group_argmax
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns, ExportRows
from bellmap.results.intervals import Interval
from bellmap.results.result import Reportable
from bellmap.results.value_table import ValueTable

# The cells of an exported row whose state has no change.
_NO_ADVANTAGE = Interval(estimate=np.nan, low=np.nan, high=np.nan)


@dataclass(frozen=True)
class Advice:
    """An action to change to, or to try more often, with what the log shows of it.

    Attributes:
        state: The state.
        action: The action.
        tries: How often the log has the action in that state.
        advantage: The estimated gain over today's practice from playing it there once.
        worth: For a change, its part of the whole gain. For a trial, what knowing its true
            advantage would add.
    """

    state: Label
    action: Label
    tries: int
    advantage: Interval
    worth: float


@dataclass(frozen=True)
class RareLoss:
    """A loss that would cancel a gain, and is rare enough to be missing from the log.

    Attributes:
        state: The state in which it would happen.
        action: The action that it would follow.
        tries: How often the log has the action in that state.
        chance: The probability, at each play, of an event that so many tries miss one time in
            twenty. It is about 3 / tries.
        size: What the event would have to lose each time, with all that follows from it.
    """

    state: Label
    action: Label
    tries: int
    chance: float
    size: float


@dataclass(frozen=True, eq=False, repr=False)
class Improvement(Reportable):
    """A policy chosen from a log, with 95% intervals for its true value and that of the log's own.

    `improve` returns one. *Today's practice* is the policy that plays each action in each state as
    often as the log did. Each interval has an `estimate`, a `low` end and a `high` end.

    Attributes:
        table: The policy, with its estimated values. Unlike `value`, these are not corrected for
            the policy's having been chosen on the same log.
        tries: For each pair of the table, how often the log has it.
        value: The policy's value from the start. With costs, it is the cost.
        current: The value of today's practice from the start.
        gain: How much better the policy is. With costs, it is the saving.
        changes: The `Advice` on where to leave today's practice, the largest gain first.
        trials: The `Advice` on where more data would help most.
        is_proposed: Whether the policy was given by the user, and so was only graded.
        remarks: Notes on how the log was read, and on how far the intervals can be trusted.
        rare_loss: The unseen loss that would cancel the gain. It is None if there is no gain, or if
            the result was read from a file of format version 2.
        path: The log's file, which no output may replace. It is not saved.

    Example:
        >>> import bellmap as bm
        >>> log = {"state": ["new"] * 40, "action": ["wait", "call"] * 20,
        ...        "reward": [0, 1] * 20, "next_state": ["done"] * 40}
        >>> better = bm.improve(log, terminal=["done"], gamma=0.9)
        >>> [(change.state, change.action, change.tries) for change in better.changes]
        [('new', 'call', 20)]
        >>> round(better.current.estimate, 1), round(better.value.estimate, 1), better.gain.low > 0
        (0.5, 1.0, True)
    """

    table: ValueTable
    tries: Floats
    value: Interval
    current: Interval
    gain: Interval
    changes: Sequence[Advice]
    trials: Sequence[Advice]
    is_proposed: bool = False
    remarks: Sequence[str] = ()
    rare_loss: RareLoss | None = None
    path: Path | None = None

    @property
    def name(self) -> str:
        """The log's name."""
        return self.table.name

    @property
    def objective(self) -> Objective:
        """What the values measure, and whether more or less is better."""
        return self.table.objective

    @property
    def states(self) -> Labels:
        """Every state that the log names."""
        return self.table.space.states

    @property
    def policy(self) -> dict[Label, Label]:
        """Each state's likeliest action, or None where the log has no decision."""
        return {state: self.action(state) for state in self.states}

    @property
    def n_changed_states(self) -> int:
        """How many states have a change. One has several if actions have the same evidence."""
        return len({change.state for change in self.changes})

    def probabilities(self, state: Label) -> dict[Label, float]:
        """Look up the probability of each action that the policy can play in a state.

        Args:
            state: The state's label. It need not be in the log.

        Returns:
            A dictionary from actions to probabilities above 0. Where nothing is changed, these are
            the logged shares. It is empty if the log has no decision in the state.

        Example:
            >>> import bellmap as bm
            >>> log = {"state": ["new"] * 40, "action": ["wait", "call"] * 20,
            ...        "reward": [0, 1] * 20, "next_state": ["done"] * 40}
            >>> better = bm.improve(log, terminal=["done"], gamma=0.9)
            >>> better.probabilities("new"), better.probabilities("never seen")
            ({'call': 1.0}, {})
        """
        position = self.states.match(state)
        if position is None:
            return {}
        pairs = self.table.space.pairs_of(position)
        if not self.tries[pairs.start : pairs.stop].any():
            return {}
        return self.table.probabilities(state)

    def action(self, state: Label) -> Label:
        """Look up the policy's likeliest action in a state.

        Args:
            state: The state's label. It need not be in the log.

        Returns:
            The action, or None if the log has no decision in the state.

        Example:
            >>> import bellmap as bm
            >>> log = {"state": ["new"] * 40, "action": ["wait", "call"] * 20,
            ...        "reward": [0, 1] * 20, "next_state": ["done"] * 40}
            >>> bm.improve(log, terminal=["done"], gamma=0.9).action("new")
            'call'
        """
        if not self.probabilities(state):
            return None
        return self.table.action(state)

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Give the policy over the states of a model, which is how `evaluate` and `audit` play it.

        Args:
            world: The model. Its states and actions are matched with the log's by their labels.

        Returns:
            Without `world`, the policy's own `table`. With it, a table of the policy alone, whose
            values are 0. Where the log has no decision, a state's actions are equally likely.

        Raises:
            BellmapError: If the policy plays a state and action that `world` lacks.

        Example:
            >>> import bellmap as bm
            >>> log = {"state": [1] * 40, "action": [-1, 1] * 20,
            ...        "reward": [0, 1] * 20, "next_state": [2] * 40}
            >>> better = bm.improve(log, terminal=[2], gamma=0.9)
            >>> table = better.to_table(bm.lineworld(3, gamma=0.9))
            >>> table.probabilities(1), table.probabilities(0)
            ({1: 1.0}, {-1: 0.5, 1: 0.5})
        """
        if world is None or world.space is self.table.space:
            return self.table
        space = world.space
        weights = self._weights_in(world)

        is_undecided = np.bincount(space.pair_state, weights, world.n_states) == 0
        # A terminal state has no actions, and must not cause a division by 0.
        n_actions = np.maximum(np.diff(space.pair_offsets), 1)
        uniform_weight = np.where(is_undecided, 1 / n_actions, 0.0)
        weights += uniform_weight[space.pair_state]

        table = ValueTable.over(
            world,
            values=np.zeros(world.n_states),
            pair_values=np.zeros(space.n_pairs),
            chosen=group_argmax(weights, space.pair_offsets),
            is_best=weights > 0,
        )
        return dataclasses.replace(table, weights=weights)

    def _weights_in(self, world: MDP) -> Floats:
        """Return the probability of each pair of `world`, with 0 where the log has no decision."""
        log_space = self.table.space
        log_weights = self.table.weights_at()
        world_pairs = log_space.pairs_in(world.space)
        is_played = (log_weights > 0) & (self.tries > 0)

        missing_pairs = np.flatnonzero(is_played & (world_pairs < 0))
        if len(missing_pairs) > 0:
            pair = missing_pairs[0]
            state = log_space.states[log_space.pair_state[pair]]
            action = log_space.action_name(log_space.pair_action[pair])
            raise BellmapError(
                f"{world.name} has no state {in_prose(state)} with the action {action}"
            )

        weights = np.zeros(world.space.n_pairs)
        weights[world_pairs[is_played]] = log_weights[is_played]
        return weights

    def columns(self) -> Columns:
        """Give the policy with the evidence for each change, as the table that `save` exports.

        There is a row for each action that the policy plays, and one with the action None for each
        state in which the log has no decision.

        Returns:
            A dictionary from headings to lists, with `state`, `action`, `probability`, `changed`,
            `tries`, `share_today`, `advantage`, `advantage_low`, `advantage_high`, `rare_loss`, and
            `[name]` for each named variable of the states. A number that does not apply is NaN.

        Example:
            >>> import bellmap as bm
            >>> log = {"state": ["new"] * 40, "action": ["wait", "call"] * 20,
            ...        "reward": [0, 1] * 20, "next_state": ["done"] * 40}
            >>> columns = bm.improve(log, terminal=["done"], gamma=0.9).columns()
            >>> columns["state"], columns["action"], columns["changed"]
            (['done', 'new'], [None, 'call'], [False, True])
        """
        rows = ExportRows.of(self.table)
        columns = rows.policy_columns()
        # The pair -1 of a terminal state reads the 0 that is appended.
        tries = np.append(self.tries, 0)[rows.pair]
        visits = self.table.space.visits_by_state(self.tries)[rows.state]
        change_by_state = {change.state: change for change in self.changes}
        changes = [change_by_state.get(state) for state in columns["state"]]
        advantages = [change.advantage if change else _NO_ADVANTAGE for change in changes]

        for row in np.flatnonzero(tries == 0).tolist():
            columns["action"][row] = None
        columns["changed"] = [change is not None for change in changes]
        columns["tries"] = np.rint(tries).astype(int).tolist()
        columns["share_today"] = np.where(tries > 0, tries / np.maximum(visits, 1), np.nan).tolist()
        columns["advantage"] = [advantage.estimate for advantage in advantages]
        columns["advantage_low"] = [advantage.low for advantage in advantages]
        columns["advantage_high"] = [advantage.high for advantage in advantages]
        columns["rare_loss"] = self._rare_loss_by_pair()[rows.pair].tolist()
        columns |= rows.variable_columns()
        return columns

    def _rare_loss_by_pair(self) -> Floats:
        """Return the rare loss at its pair and NaN elsewhere, with one more NaN for the pair -1."""
        space = self.table.space
        sizes = np.full(space.n_pairs + 1, np.nan)
        if self.rare_loss is not None:
            state = space.states.index(self.rare_loss.state)
            pair = space.locate_pair(state, self.rare_loss.action)
            sizes[pair] = self.rare_loss.size
        return sizes

    def __repr__(self) -> str:
        return f"<Improvement on {self.name}: {self.n_changed_states:,} changes, gain {self.gain}>"
