"""The maximum-likelihood model of some steps.

    P(outcome | s, a) = the number of steps with that outcome / n(s, a)

A state that was entered but never acted in has no such estimate. An *average step* stands in
there: it pays the mean reward of all steps, ends at their mean rate, and otherwise stays in place.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Transitions, concatenate_transitions
from bellmap.model.start import Start
from bellmap.offline.steps import Steps

# The action of an average step.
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


def fit_model(
    steps: Steps,
    objective: Objective,
    start: Start = None,
    terminal_rewards: TerminalRewards = None,
    stand_in_actions: Ints | None = None,
) -> Fit:
    """Count the outcomes of each pair, and build the model that they give.

    Args:
        steps: What was seen.
        objective: The model's objective.
        start: The model's start. By default it is where the histories began.
        terminal_rewards: What to do with rewards in terminal states, as for `build`.
        stand_in_actions: The positions of the actions that an average step is offered under. By
            default it has the one new action "unknown".
    """
    counted = _merge_equal_steps(steps.rows)
    n_actions = len(counted.actions)
    row_keys = _pair_keys(counted.state, counted.action, n_actions)
    tried_keys, pair_of_row = np.unique(row_keys, return_inverse=True)
    tries_by_key = np.bincount(pair_of_row, counted.probability)
    rows = dataclasses.replace(counted, probability=counted.probability / tries_by_key[pair_of_row])

    is_acted_in = _is_acted_in(counted)
    is_entered = steps.starts > 0
    is_entered[counted.next_state[~counted.terminated]] = True
    undecided_states = np.flatnonzero(is_entered & ~is_acted_in & ~steps.terminal)
    if len(undecided_states) > 0:
        average_steps = _average_steps(counted, undecided_states, stand_in_actions)
        rows = concatenate_transitions([rows, average_steps])
        rows = dataclasses.replace(rows, actions=average_steps.actions)

    mdp = build(
        rows,
        objective,
        start=steps.starts / steps.starts.sum() if start is None else start,
        terminal=steps.terminal | ~(is_entered | is_acted_in),
        terminal_rewards=terminal_rewards,
    )

    # The builder may drop and renumber actions, so the tries are looked up anew for its pairs.
    space = mdp.space
    action_in_rows = np.array([rows.actions.index(action) for action in space.actions])
    model_keys = _pair_keys(space.pair_state, action_in_rows[space.pair_action], n_actions)
    positions = np.minimum(np.searchsorted(tried_keys, model_keys), len(tried_keys) - 1)
    tries = np.where(is_acted_in[space.pair_state], tries_by_key[positions], 0.0)

    mdp = mdp.displayed(known_variable_names=steps.variables)
    mdp = mdp.as_fitted(in_part=not tries.all())
    return Fit(mdp=mdp, tries=tries, starts=steps.starts, is_start_given=start is not None)


def _pair_keys(state: Ints, action: Ints, n_actions: int) -> Ints:
    """Give each pair one number, which sorts by state and then by action."""
    return np.asarray(state * np.int64(n_actions) + action)


def _is_acted_in(rows: Transitions) -> Flags:
    """Flag the states that have a row."""
    return np.bincount(rows.state, minlength=len(rows.states)) > 0


def _merge_equal_steps(rows: Transitions) -> Transitions:
    """Merge equal steps, and sort them, so that the order of the rows makes no difference.

    In the rows and in the result, `probability` holds how often each was seen.
    """
    # One number stands for the state, the action, the next state and the ending, in that order.
    move_keys = _pair_keys(rows.state, rows.action, len(rows.actions))
    move_keys = move_keys * len(rows.states) + rows.next_state
    move_keys *= 2
    move_keys[rows.terminated] += 1

    # The last column is the first to sort by.
    columns = [*rows.payments.parts.values(), rows.payments.amounts, move_keys]
    order = np.lexsort(columns)
    differs_from_previous = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    group_starts = np.flatnonzero(np.append(True, differs_from_previous))
    counts = np.add.reduceat(rows.probability[order], group_starts)
    return dataclasses.replace(rows.select(order[group_starts]), probability=counts)


def _average_steps(counted: Transitions, states: Ints, actions: Ints | None) -> Transitions:
    """Return rows by which `states` stay, for the mean reward, until they end at the mean rate.

    The means are those of the `counted` steps. Without `actions`, a new action is added.
    """
    action_labels = counted.actions
    if actions is None:
        name = f"({UNKNOWN})" if UNKNOWN in action_labels else UNKNOWN
        actions = np.array([len(action_labels)])
        action_labels = Labels([*action_labels, name])

    counts = counted.probability
    has_actions = _is_acted_in(counted)
    has_actions[states] = True
    is_ending = counted.terminated | ~has_actions[counted.next_state]
    ending_rate = np.average(is_ending, weights=counts)

    # Each state and action gets two rows: one that goes on, and one that ends.
    grids = np.meshgrid(states, actions, [False, True])
    state, action, terminated = (grid.ravel() for grid in grids)
    n_rows = len(state)

    def mean_in_every_row(amounts: Floats) -> Floats:
        return np.full(n_rows, np.average(amounts, weights=counts))

    return Transitions(
        states=counted.states,
        actions=action_labels,
        state=state,
        action=action,
        next_state=state,
        probability=np.where(terminated, ending_rate, 1 - ending_rate),
        payments=counted.payments.changed(mean_in_every_row),
        terminated=terminated,
        line=None if counted.line is None else np.zeros(n_rows, np.int32),
    )
