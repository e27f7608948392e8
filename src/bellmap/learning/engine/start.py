"""Where a run starts: from nothing, from an earlier run, or from a solution or a Q-table."""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.engine.task import Task
from bellmap.learning.learner import Setting
from bellmap.model.mdp import MDP
from bellmap.model.observed import ObservedLabels
from bellmap.model.space import Space
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.results.value_table import Agent, Scope, ValueTable
from bellmap.sources.policies.files import q_table_in
from bellmap.sources.policies.positions import ActionPositions, as_observed, is_by_position
from bellmap.sources.policies.q_table import QTable


@dataclass(frozen=True, eq=False)
class Start:
    """The first Q-values, in the learner's numbering and to be maximised."""

    q: Floats
    visits: Ints
    informed: Flags
    """Per pair: whether its value is more than a first guess."""
    is_table: bool = False
    """Whether the values were given without the visits behind them."""
    gain: float = 0.0
    settings: Mapping[str, Setting] = field(default_factory=dict)

    @property
    def earlier_episodes(self) -> int:
        """The episodes of all the runs that this one continues."""
        return int(self.settings.get("earlier_episodes") or 0)


def earlier_steps(given: object) -> int:
    """Return the steps of all the runs that a run from `given` continues."""
    if not isinstance(given, Run):
        return 0
    return given.steps + int(given.settings.get("earlier_steps") or 0)


def start_of(task: Task, given: Any, initial_value: float | None) -> Start:
    """Take what `given` holds for each pair, and `initial_value` for the rest."""
    size = int(task.offsets[-1])
    q, visits, informed = np.zeros(size), np.zeros(size, np.int64), np.zeros(size, bool)
    if initial_value:
        q[:] = task.objective.sign * initial_value
        if isinstance(over := task.scope()[0], MDP):
            q[np.repeat(over.space.terminal, np.diff(task.offsets))] = 0
    if given is None:
        return Start(q, visits, informed)
    table = _table_of(task, given)
    over, pairs = task.scope()
    theirs = _matching_pairs(over, table)
    if not (found := theirs >= 0).any():
        raise BellmapError(f"start_from has none of the states and actions of {over.name}")
    pairs, theirs = pairs[found], theirs[found]
    values = table.objective.sign * table.pair_values[theirs]
    # No update could move an infinite value.
    finite = values[np.isfinite(values)]
    q[pairs] = np.clip(values, finite.min(initial=0), finite.max(initial=0))
    informed[pairs] = table.visited[table.space.pair_state[theirs]]
    gain = 0.0 if table.gain is None else table.objective.sign * table.start_value
    if not isinstance(given, Run):
        what = "a solution" if isinstance(given, Result) else "a Q-table"
        return Start(q, visits, informed, True, gain, {"start_from": what})
    visits[pairs] = given.visits[theirs]
    settings: dict[str, Setting] = {
        "start_from": f"a run of {given.learner}, seed {given.seed}",
        "earlier_steps": earlier_steps(given),
        "earlier_episodes": given.episodes + int(given.settings.get("earlier_episodes") or 0),
    }
    return Start(q, visits, informed, False, gain, settings)


def _matching_pairs(over: MDP | Scope, table: ValueTable) -> Ints:
    """Return for each pair the same one in `table`, or -1.

    Pairs are matched by label, so the positions of a model's environment get its labels first.
    """
    ours = over.space
    theirs = table.space
    if isinstance(over, MDP) and is_by_position(table):
        return as_observed(over, table).space.pairs_in(theirs)
    if isinstance(ours.actions, ActionPositions):
        if isinstance(theirs.actions, ActionPositions):
            if theirs.actions.source is not ours.actions.source:
                return _labelled(ours, ours.actions).pairs_in(_labelled(theirs, theirs.actions))
        elif not is_by_position(table):
            return _labelled(ours, ours.actions).pairs_in(theirs)
    return ours.pairs_in(theirs)


def _labelled(space: Space, actions: ActionPositions) -> Space:
    """Give the positions of a model's environment the labels that they stand for."""
    model = actions.source
    if space.states.span is None or len(space.states) != len(model.states):
        raise BellmapError(
            "start_from cannot be matched, since these states are not the positions of the "
            "model's states; start from a run on the same environment, or learn on the model"
        )
    return dataclasses.replace(space, states=model.states, actions=model.actions)


def _table_of(task: Task, given: Any) -> ValueTable:
    over = task.scope()[0]
    if isinstance(given, Agent):
        given = given.to_table(over if isinstance(over, MDP) else None)
    if isinstance(given, Result | ValueTable):
        table = given.table if isinstance(given, Result) else given
        task.expect(table.space.states)
        return table
    if isinstance(given, Mapping):
        task.expect(key[0] if np.isscalar(row) else key for key, row in given.items())
    elif isinstance(over.states, ObservedLabels):
        raise BellmapError(
            "these states are numbered as they are met, so start from a run, or from a mapping "
            "of states to Q-values"
        )
    scope: MDP | Scope = task.scope()[0]
    is_file = isinstance(given, str | os.PathLike)
    q = q_table_in(scope, given) if is_file else QTable.of(scope, given)
    return q.greedy(tuple(range(scope.n_actions)))
