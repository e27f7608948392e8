"""The maximum-likelihood model of some steps: each outcome's chance is its share of the tries."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Transitions, concatenated
from bellmap.model.start import Start
from bellmap.offline.steps import Steps

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, and how much was seen of it."""

    mdp: MDP
    tries: Floats
    """Per pair: how often it was played. It is 0 in a state that was entered but never acted in."""
    starts: Floats
    """Per state: how often a history began there."""
    is_start_given: bool
    """Whether the model's start is the user's, and not a sample from the log."""


def fitted(
    steps: Steps,
    objective: Objective,
    start: Start = None,
    terminal_rewards: TerminalRewards = None,
    unknown: Ints | None = None,
) -> Fit:
    """Count the outcomes of each pair.

    A state that was entered but never acted in goes on like the average step, under the action
    "unknown", or under each of the actions at the positions `unknown`.
    """
    rows = _counted(steps.rows)
    acting = np.bincount(rows.state, minlength=len(rows.states)) > 0
    entered = steps.starts > 0
    entered[rows.next_state[~rows.terminated]] = True
    pair = rows.state * np.int64(len(rows.actions)) + rows.action
    keys, first, at = np.unique(pair, return_index=True, return_inverse=True)
    tries = np.bincount(at, rows.probability)
    shares = dataclasses.replace(rows, probability=rows.probability / tries[at])
    if len(states := np.flatnonzero(entered & ~acting & ~steps.terminal)):
        shares = _with_average_steps(shares, rows.probability, states, unknown)
    mdp = build(
        shares,
        objective,
        start=steps.starts / steps.starts.sum() if start is None else start,
        terminal=steps.terminal | ~(entered | acting),
        terminal_rewards=terminal_rewards,
    )
    space = mdp.space
    position = np.array([shares.actions.index(each) for each in space.actions])
    action = position[space.pair_action]
    wanted = space.pair_state * np.int64(len(rows.actions)) + action
    found = np.minimum(np.searchsorted(keys, wanted), len(first) - 1)
    counts = np.where(acting[space.pair_state], tries[found], 0.0)
    mdp = mdp.displayed(known_variable_names=steps.variables).as_fitted(in_part=not counts.all())
    return Fit(mdp, counts, steps.starts, is_start_given=start is not None)


def _counted(rows: Transitions) -> Transitions:
    """Merge equal steps, and sort them, so that the order of the rows makes no difference."""
    place = (rows.state * np.int64(len(rows.actions)) + rows.action) * len(rows.states)
    keys = [
        *rows.payments.parts.values(),
        rows.payments.amounts,
        2 * (place + rows.next_state) + rows.terminated,
    ]
    order = np.lexsort(keys)
    is_new = np.append(True, np.any([np.diff(each[order]) != 0 for each in keys], axis=0))
    first = np.flatnonzero(is_new)
    counts = np.add.reduceat(rows.probability[order], first)
    return dataclasses.replace(rows.select(order[first]), probability=counts)


def _with_average_steps(
    rows: Transitions, counts: Floats, states: Ints, actions: Ints | None
) -> Transitions:
    """Let `states` stay, for the mean reward, until they end at the mean rate."""
    labels = rows.actions
    if actions is None:
        name = UNKNOWN if UNKNOWN not in labels else f"({UNKNOWN})"
        labels, actions = Labels([*labels, name]), np.array([len(labels)])
    state, action, ends = (each.ravel() for each in np.meshgrid(states, actions, [False, True]))
    is_acting = np.bincount(rows.state, minlength=len(rows.states)) > 0
    is_acting[states] = True
    rate = np.average(rows.terminated | ~is_acting[rows.next_state], weights=counts)
    paid = rows.payments.changed(lambda each: np.full(len(state), np.average(each, weights=counts)))
    chances = np.where(ends, rate, 1 - rate)
    line = None if rows.line is None else np.zeros(len(state), np.int32)
    added = Transitions(rows.states, labels, state, action, state, chances, paid, ends, line)
    return dataclasses.replace(concatenated([rows, added]), actions=labels)
