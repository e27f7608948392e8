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
from bellmap.results.scope import Scope
from bellmap.results.value_table import Agent, ValueTable
from bellmap.sources.policies.files import read_q_table
from bellmap.sources.policies.positions import ActionPositions, is_by_position, numbered_as_table
from bellmap.sources.policies.q_table import QTable


@dataclass(frozen=True, eq=False)
class StartingPoint:
    """What a run has before its first step, in the loop's numbering and to be maximised."""

    q: Floats
    """Per pair: its first value. The run updates this array in place, and `visits` too."""
    visits: Ints
    informed: Flags
    """Per pair: whether its value is more than a first guess."""
    lacks_visits: bool = False
    """Whether values were given without the visits behind them, as a solution's are."""
    gain: float = 0.0
    """The first estimate of the reward per step, under average reward."""
    earlier_episodes: int = 0
    """The episodes of all the runs that this one continues."""
    reported_settings: Mapping[str, Setting] = field(default_factory=dict)
    """Entries for `run.settings` that say where it started."""


def earlier_steps(start_from: object) -> int:
    """Return the steps of all the runs that a run from `start_from` continues."""
    if not isinstance(start_from, Run):
        return 0
    return start_from.steps + int(start_from.settings.get("earlier_steps") or 0)


def starting_point(task: Task, start_from: Any, initial_value: float | None) -> StartingPoint:
    """Take what `start_from` holds for each pair, and `initial_value` for the rest."""
    q = _initial_q(task, initial_value)
    visits = np.zeros(len(q), np.int64)
    informed = np.zeros(len(q), bool)
    if start_from is None:
        return StartingPoint(q, visits, informed)

    table = _as_table(task, start_from)
    scope, loop_pairs = task.scope()
    table_pairs = _matching_pairs(scope, table)
    is_matched = table_pairs >= 0
    if not is_matched.any():
        raise BellmapError(f"start_from has none of the states and actions of {scope.name}")
    loop_pairs = loop_pairs[is_matched]
    table_pairs = table_pairs[is_matched]

    values = table.objective.sign * table.pair_values[table_pairs]
    # No update could move an infinite value.
    finite_values = values[np.isfinite(values)]
    q[loop_pairs] = np.clip(values, finite_values.min(initial=0), finite_values.max(initial=0))
    informed[loop_pairs] = table.visited[table.space.pair_state[table_pairs]]
    gain = 0.0
    if table.gain is not None:
        gain = table.objective.sign * table.start_value

    start = StartingPoint(q, visits, informed, gain=gain)
    if isinstance(start_from, Run):
        visits[loop_pairs] = start_from.visits[table_pairs]
        return continuing(start, start_from)
    source = "a solution" if isinstance(start_from, Result) else "a Q-table"
    return dataclasses.replace(start, lacks_visits=True, reported_settings={"start_from": source})


def continuing(start: StartingPoint, earlier: Run) -> StartingPoint:
    """Return `start` with the counts of the run that it continues."""
    episodes = earlier.episodes + int(earlier.settings.get("earlier_episodes") or 0)
    reported: dict[str, Setting] = {
        "start_from": f"a run of {earlier.learner}, seed {earlier.seed}",
        "earlier_steps": earlier_steps(earlier),
        "earlier_episodes": episodes,
    }
    return dataclasses.replace(start, earlier_episodes=episodes, reported_settings=reported)


def _initial_q(task: Task, initial_value: float | None) -> Floats:
    """Return `initial_value` for every pair, except 0 for those of a model's terminal states."""
    q = np.zeros(int(task.offsets[-1]))
    if initial_value:
        q[:] = task.objective.sign * initial_value
        scope, _ = task.scope()
        if isinstance(scope, MDP):
            q[np.repeat(scope.space.terminal, np.diff(task.offsets))] = 0
    return q


def _as_table(task: Task, start_from: Any) -> ValueTable:
    """Return the values in an agent, result, mapping, array or file, and number their states."""
    scope, _ = task.scope()
    if isinstance(start_from, Agent):
        start_from = start_from.to_table(scope if isinstance(scope, MDP) else None)
    if isinstance(start_from, Result | ValueTable):
        table = start_from.table if isinstance(start_from, Result) else start_from
        task.reserve_states(table.space.states)
        return table

    if isinstance(start_from, Mapping):
        # It maps either a (state, action) to a number, or a state to a row.
        states = (key[0] if np.isscalar(value) else key for key, value in start_from.items())
        task.reserve_states(states)
    elif isinstance(scope.states, ObservedLabels):
        raise BellmapError(
            "these states are numbered as they are met, so start from a run, or from a mapping "
            "of states to Q-values"
        )
    scope, _ = task.scope()  # It includes the states that were just reserved.
    if isinstance(start_from, str | os.PathLike):
        q_table = read_q_table(scope, start_from)
    else:
        q_table = QTable.of(scope, start_from)
    return q_table.greedy(tuple(range(scope.n_actions)))


def _matching_pairs(scope: MDP | Scope, table: ValueTable) -> Ints:
    """Return for each pair of `scope` the same one in `table`, or -1.

    Pairs are matched by label. An environment made from a model shows positions instead of that
    model's labels, so if only one side has those positions, they are translated first.
    """
    space = scope.space
    if isinstance(scope, MDP) and is_by_position(table):
        return numbered_as_table(scope, table).space.pairs_in(table.space)
    if isinstance(space.actions, ActionPositions):
        table_actions = table.space.actions
        if isinstance(table_actions, ActionPositions):
            if table_actions.source is not space.actions.source:
                labelled = _with_model_labels(space, space.actions)
                return labelled.pairs_in(_with_model_labels(table.space, table_actions))
        elif not is_by_position(table):
            return _with_model_labels(space, space.actions).pairs_in(table.space)
    return space.pairs_in(table.space)


def _with_model_labels(space: Space, actions: ActionPositions) -> Space:
    """Give the positions of a model's environment the labels that they stand for."""
    model = actions.source
    if space.states.span is None or len(space.states) != len(model.states):
        raise BellmapError(
            "start_from cannot be matched, since these states are not the positions of the "
            "model's states; start from a run on the same environment, or learn on the model"
        )
    return dataclasses.replace(space, states=model.states, actions=model.actions)
