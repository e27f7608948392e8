"""What `improve` returns."""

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


@dataclass(frozen=True)
class Advice:
    """One action in one state, with what the log shows of it."""

    state: Label
    action: Label
    tries: int
    """How often the log has the action in that state."""
    advantage: Interval
    """What playing it once is believed to gain over today's practice there."""
    worth: float
    """Of a change: its part of the gain. Of a trial: what knowing its true advantage would add."""


@dataclass(frozen=True)
class RareLoss:
    """A loss that would cancel a gain, and is rare enough to be missing from the log."""

    state: Label
    action: Label
    """The action that the loss would follow, in that state."""
    tries: int
    """How often the log has the action in that state."""
    chance: float
    """The chance, at each play, of an event that so many tries miss one time in twenty."""
    size: float
    """What the event would have to lose each time, with all that follows from it."""


@dataclass(frozen=True, eq=False, repr=False)
class Improvement(Reportable):
    """A policy from a log, with 95% intervals for what it and today's practice are truly worth."""

    table: ValueTable
    """The policy, with its estimated values. Unlike `value`, they do not allow for its choice."""
    tries: Floats
    """Per pair of the table: how often the log has it."""
    value: Interval
    """The policy's value from the start; with costs, its cost."""
    current: Interval
    """That of today's practice."""
    gain: Interval
    """How much better the policy is; with costs, the saving."""
    changes: Sequence[Advice]
    """Where it leaves today's practice, the largest gain first."""
    trials: Sequence[Advice]
    """Where more data would help most."""
    is_proposed: bool = False
    """Whether the policy is the user's own."""
    remarks: Sequence[str] = ()
    rare_loss: RareLoss | None = None
    """What would cancel the gain. It is None without a gain, or from a file of format version 2."""
    path: Path | None = None
    """The log's file, which no output may replace. It is not saved."""

    @property
    def name(self) -> str:
        """The log's name."""
        return self.table.name

    @property
    def objective(self) -> Objective:
        """What the values are of."""
        return self.table.objective

    @property
    def states(self) -> Labels:
        """Every state that the log names."""
        return self.table.space.states

    @property
    def policy(self) -> dict[Label, Label]:
        """Each state's likeliest action, or None where the log has no decision."""
        return {state: self.action(state) for state in self.states}

    def probabilities(self, state: Label) -> dict[Label, float]:
        """Return the chance of each action; nothing where the log has no decision."""
        position = self.states.match(state)
        pairs = range(0) if position is None else self.table.space.pairs_of(position)
        return self.table.probabilities(state) if self.tries[pairs.start : pairs.stop].any() else {}

    def action(self, state: Label) -> Label:
        """Return the likeliest action, or None for a state in which the log has no decision."""
        return self.table.action(state) if self.probabilities(state) else None

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Return the policy for a model. Where the log has no decision, any action is as likely."""
        if world is None or world.space is self.table.space:
            return self.table
        space, weights, logged = world.space, self.table.weights_at(), self.table.space
        theirs = logged.pairs_in(space)
        is_played = (weights > 0) & (self.tries > 0)
        for pair in np.flatnonzero(is_played & (theirs < 0))[:1].tolist():
            state, action = (
                logged.states[logged.pair_state[pair]],
                logged.action_name(logged.pair_action[pair]),
            )
            raise BellmapError(
                f"{world.name} has no state {in_prose(state)} with the action {action}"
            )
        found = np.zeros(space.n_pairs)
        found[theirs[is_played]] = weights[is_played]
        is_open = np.bincount(space.pair_state, found, world.n_states) == 0
        found += (is_open / np.maximum(np.diff(space.pair_offsets), 1))[space.pair_state]
        blank = np.zeros(world.n_states), np.zeros(space.n_pairs)
        table = ValueTable.over(world, *blank, group_argmax(found, space.pair_offsets), found > 0)
        return dataclasses.replace(table, weights=found)

    def columns(self) -> Columns:
        """Return a row for each action that the policy plays, with the evidence for a change."""
        rows, space = ExportRows.of(self.table), self.table.space
        tries, visits = (
            np.append(self.tries, 0)[rows.pair],
            space.visits_by_state(self.tries)[rows.state],
        )
        changes = {each.state: each for each in self.changes}
        columns = rows.policy_columns()
        advice = [changes.get(state) for state in columns["state"]]
        columns["action"] = [
            each if count else None for each, count in zip(columns["action"], tries, strict=True)
        ]
        columns |= {
            "changed": [each is not None for each in advice],
            "tries": np.rint(tries).astype(int).tolist(),
        }
        columns["share_today"] = np.where(tries > 0, tries / np.maximum(visits, 1), np.nan).tolist()
        for name, part in {
            "advantage": "estimate",
            "advantage_low": "low",
            "advantage_high": "high",
        }.items():
            columns[name] = [getattr(each.advantage, part) if each else np.nan for each in advice]
        columns["rare_loss"] = self._rare_loss_by_pair()[rows.pair].tolist()
        return columns | rows.further_columns(None)

    def _rare_loss_by_pair(self) -> Floats:
        """Return the rare loss at its pair and NaN elsewhere, with one more NaN for the pair -1."""
        space, loss = self.table.space, self.rare_loss
        sizes = np.full(space.n_pairs + 1, np.nan)
        if loss is not None:
            sizes[space.locate_pair(space.states.index(loss.state), loss.action)] = loss.size
        return sizes

    @property
    def n_changed_states(self) -> int:
        """How many states the changes are in. Actions with the same evidence share a state."""
        return len({change.state for change in self.changes})

    def __repr__(self) -> str:
        return f"<Improvement on {self.name}: {self.n_changed_states:,} changes, gain {self.gain}>"
