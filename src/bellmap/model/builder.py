"""The one place where outcomes are validated and packed into a model.

A model may have 100 million outcomes. So the source's arrays are changed in place and kept, not
copied, and each check is first a quick pass that only asks whether anything is wrong. If so,
`faults.py` finds out what and where.
"""

import dataclasses
from pathlib import Path
from typing import Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, offsets_of, owners, sizes_of_sorted
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError
from bellmap._util.files import PathLike, expand_user
from bellmap._util.spelling import in_prose
from bellmap.model.duration_faults import check_durations
from bellmap.model.dynamics import Dynamics, PairChunk, chunks, summarize_rewards
from bellmap.model.faults import MAX_SUM_ERROR, pair_name, refuse_faults
from bellmap.model.labels import Labels
from bellmap.model.layout import Layout
from bellmap.model.limits import MAX_REWARD, check_horizon, check_size
from bellmap.model.lookalikes import check_distinct
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.outcomes import Pairs, Transitions, sort_keys
from bellmap.model.space import Space
from bellmap.model.staging import distinct_pairs, require_horizon, staging_of
from bellmap.model.start import Start, start_distribution

TerminalRewards = Literal["once", "drop"] | None

# A message names this many states, which shows the pattern and still fits in a few lines.
_MAX_STATES_NAMED = 10


class _PlaceholderLabel(str):
    """A label that the user did not write. It is told from the user's equal text by identity."""


# The action of a table's row that only says that its state is terminal.
END_ACTION = _PlaceholderLabel("end")


def build(
    transitions: Transitions | Pairs,
    objective: Objective,
    *,
    start: Start = None,
    terminal: Flags | None = None,
    terminal_rewards: TerminalRewards = None,
    layout: Layout | None = None,
    name: str = "model",
    path: PathLike | None = None,
) -> MDP:
    """Validate `transitions` and pack them into a model.

    Args:
        transitions: The outcomes. Their arrays are changed and kept, so pass copies.
        objective: What is to be optimised.
        start: Where episodes start. By default, that is any state that is not terminal.
        terminal: Per state, whether it is declared terminal. A state is terminal too if it has no
            actions and is entered only by terminated outcomes.
        terminal_rewards: If the outcomes of a terminal state pay something, this must say whether
            to pay that "once", as the last step, or to "drop" it.
        layout: The map of the states, if they have one.
        name: What to call the model.
        path: The file that the model was read from. Its name replaces `name`.

    Raises:
        ModelError: If the model is too large or malformed.
    """
    n_states = len(transitions.states)
    check_size(states=n_states, outcomes=len(transitions.next_state))
    if terminal is None:
        terminal = np.zeros(n_states, bool)

    # Each step rebinds `rows`, so that the arrays which it replaces are freed.
    if isinstance(transitions, Transitions):
        rows = transitions.grouped()
    else:
        rows = _sort_pairs(transitions)
    pays_once = _find_paying_terminal_states(rows, terminal, terminal_rewards)
    rows = _end_at_terminal_states(rows, terminal, pays_once)
    if len(rows.state) == 0:
        raise ModelError("the model has no transitions from a state that is not terminal")
    rows = _drop_unused_end_action(rows)

    if rows.stage is None:
        mdp = _ordinary_model(rows, objective, start, terminal, pays_once, layout)
    else:
        mdp = _model_by_stage(rows, objective, start, terminal, layout)
    mdp = dataclasses.replace(mdp, name=name)
    if path is None:
        return mdp
    return dataclasses.replace(mdp, name=Path(path).name, path=expand_user(path).resolve())


def _ordinary_model(
    rows: Pairs,
    objective: Objective,
    start: Start,
    terminal: Flags,
    pays_once: Flags,
    layout: Layout | None,
) -> MDP:
    """Check and pack sorted rows that hold at every stage."""
    space = make_space(rows.states, rows.actions, rows.state, rows.action, layout)
    rows = _check_and_normalize(rows, dead_ends=space.terminal & ~terminal)
    if rows.timing is not None:
        objective = objective.in_time()
        check_durations(rows, space.terminal)
    dynamics = make_dynamics(rows, space.terminal)

    if start is None:
        is_default_start = ~space.terminal & ~pays_once
        if is_default_start.any():
            start = is_default_start / is_default_start.sum()
    return MDP(space, dynamics, start_distribution(space, start), objective, timing=rows.timing)


def _model_by_stage(
    rows: Pairs, objective: Objective, start: Start, terminal: Flags, layout: Layout | None
) -> MDP:
    """Check and pack sorted rows that each hold at one stage."""
    horizon = require_horizon(objective, is_timed=rows.timing is not None)
    assert rows.stage is not None
    check_horizon(max(horizon, int(rows.stage[-1]) + 1), len(rows.states))
    pair_state, pair_action, row_pair = distinct_pairs(rows)
    space = make_space(rows.states, rows.actions, pair_state, pair_action, layout)
    # Dead ends are looked for stage by stage, in `staging_of`.
    rows = _check_and_normalize(rows, dead_ends=np.zeros_like(terminal))
    staging = staging_of(rows, row_pair, space, terminal, horizon)
    dynamics = make_dynamics(rows, staging.terminal)
    start = staging.start_distribution(space, start)
    return MDP(space, dynamics, start, objective, staging=staging)


def _sort_pairs(rows: Pairs) -> Pairs:
    """Put the pairs in order of stage, state and action, refusing one that is given twice."""
    if rows.stage is None and _is_strictly_sorted(rows.state, rows.action):
        return rows
    keys = sort_keys(rows)
    if (keys[1:] > keys[:-1]).all():
        return rows
    order = np.argsort(keys, kind="stable")
    repeated_pairs = order[1:][np.diff(keys[order]) == 0]
    if len(repeated_pairs) > 0:
        raise ModelError(f"{pair_name(rows, repeated_pairs[0])} is given twice")
    return rows.select(order)


def _is_strictly_sorted(state: Ints, action: Ints) -> bool:
    """Whether each pair has a later state than the one before, or the same and a later action."""
    is_in_order = state[1:] == state[:-1]
    is_in_order &= action[1:] > action[:-1]
    is_in_order |= state[1:] > state[:-1]
    return bool(is_in_order.all())


def _find_paying_terminal_states(
    rows: Pairs, terminal: Flags, terminal_rewards: TerminalRewards
) -> Flags:
    """Flag the terminal states whose rewards are to be paid once, as an episode's last step.

    Raises:
        ModelError: If a terminal state has rewards, and the user has not said what they mean.
    """
    if terminal_rewards not in (None, "once", "drop"):
        raise ModelError(f'terminal_rewards must be "once" or "drop", not {terminal_rewards!r}')
    has_rewards = np.zeros(len(terminal), bool)
    if terminal_rewards == "drop" or not terminal.any():
        return has_rewards
    terminal_pairs = np.flatnonzero(terminal[rows.state])
    if len(terminal_pairs) == 0:
        return has_rewards

    terminal_rows = rows.select(terminal_pairs)
    magnitudes = terminal_rows.payments.magnitudes()
    pays = magnitudes.per_outcome(terminal_rows.offsets, terminal_rows.next_state) != 0
    paying_pairs = owners(terminal_rows.offsets)[pays]
    has_rewards[terminal_rows.state[paying_pairs]] = True

    if terminal_rewards is None and has_rewards.any():
        examples = rows.states.at(np.flatnonzero(has_rewards)[:_MAX_STATES_NAMED])
        names = ", ".join(in_prose(state) for state in examples)
        raise ModelError(
            f"terminal states have rewards of their own: {names}. Choose "
            "--terminal-rewards once to pay them as the last step, or --terminal-rewards drop "
            'if arriving has paid already (in Python, terminal_rewards="once" or "drop")'
        )
    return has_rewards


def _end_at_terminal_states(rows: Pairs, terminal: Flags, pays_once: Flags) -> Pairs:
    """Drop the pairs of terminal states, except for the states that pay once.

    Such a state keeps its actions, and the episode ends one step later: on leaving the state
    instead of on entering it.
    """
    if not terminal.any():
        return rows
    is_terminal_pair = terminal[rows.state]
    if not is_terminal_pair.any():
        return rows
    if not pays_once.any():
        return rows.where(~is_terminal_pair)

    # Entering a state that pays once does not end the episode, and leaving it does.
    terminated = rows.terminated & ~pays_once[rows.next_state]
    terminated |= np.repeat(is_terminal_pair, np.diff(rows.offsets))
    rows = dataclasses.replace(rows, terminated=terminated)
    return rows.where(~is_terminal_pair | pays_once[rows.state])


def _drop_unused_end_action(rows: Pairs) -> Pairs:
    """Remove `END_ACTION` from the actions, if no pair that has it is left."""
    end = rows.actions.find(END_ACTION)
    if end is None or rows.actions[end] is not END_ACTION:
        return rows
    if (rows.action == end).any():
        return rows
    labels = Labels(action for action in rows.actions if action != END_ACTION)
    renumbered = rows.action.copy()
    renumbered[renumbered > end] -= 1
    return dataclasses.replace(rows, actions=labels, action=renumbered)


def make_space(
    states: Labels, actions: Labels, state: Ints, action: Ints, layout: Layout | None = None
) -> Space:
    """Return the space of some sorted pairs, refusing labels that look alike."""
    check_distinct(states, "states")
    check_distinct(actions, "actions")
    pair_offsets = offsets_of(sizes_of_sorted(state, len(states)))
    return Space(
        states=states,
        actions=actions,
        pair_offsets=freeze(pair_offsets),
        pair_action=freeze(np.ascontiguousarray(action, np.int32)),
        layout=layout,
    )


@np.errstate(invalid="ignore", over="ignore")
def _check_and_normalize(rows: Pairs, dead_ends: Flags) -> Pairs:
    """Refuse what is wrong, make each pair's probabilities sum to 1, and drop those that are 0.

    `dead_ends` flags the states that have no actions although nobody declared them terminal.
    The comparisons are written so that a NaN fails them.
    """
    probability = rows.probability
    smallest_probability = probability.min()
    if smallest_probability < 0:
        probability[(probability < 0) & (probability >= -PROBABILITY_ROUNDING)] = 0

    amounts = rows.payments.amounts
    largest_reward = max(amounts.max(), -amounts.min())
    numbers_are_valid = smallest_probability >= 0 and largest_reward <= MAX_REWARD
    if not numbers_are_valid or dead_ends.any():
        # This returns if the closer look shows that nothing is wrong after all.
        refuse_faults(rows, dead_ends)

    for chunk in chunks(rows.offsets):
        sums = _sum_by_pair(probability, chunk)
        largest_error = np.maximum(sums.max() - 1, 1 - sums.min())
        if not largest_error <= MAX_SUM_ERROR:
            refuse_faults(rows, dead_ends)
        if largest_error != 0:
            probability[chunk.outcomes] /= np.repeat(sums, np.diff(chunk.offsets))

    if smallest_probability > 0:
        return rows
    return rows.without_impossible()


def _sum_by_pair(probability: Floats, chunk: PairChunk) -> Floats:
    """Return the sum of the probabilities of each of a chunk's pairs."""
    terms = probability[chunk.outcomes]
    is_deterministic = len(terms) == len(chunk.starts)
    if is_deterministic:
        return terms
    return np.add.reduceat(terms, chunk.starts)


def make_dynamics(rows: Pairs, terminal: Flags) -> Dynamics:
    """Pack valid rows. Their array of probabilities becomes `Dynamics.continuing`."""
    next_state = rows.next_state.astype(np.int32, copy=False)
    rewards = summarize_rewards(rows.payments, rows.offsets, next_state, rows.probability)

    terminated = rows.terminated
    if terminal.any():
        terminated = _flag_ending_outcomes(rows, next_state, terminal)
    ending_outcomes = np.flatnonzero(terminated).astype(np.int32)
    pair_of_ending = np.searchsorted(rows.offsets, ending_outcomes, "right") - 1
    terminated_probability = rows.probability[ending_outcomes]
    ending = np.zeros(len(rows.state))
    np.add.at(ending, pair_of_ending, terminated_probability)

    continuing = rows.probability
    continuing[ending_outcomes] = 0
    return Dynamics(
        offsets=freeze(rows.offsets),
        next_state=freeze(next_state),
        terminated=freeze(terminated),
        continuing=freeze(continuing),
        terminated_probability=freeze(terminated_probability),
        payments=rows.payments,
        ending=freeze(ending),
        expected_reward=rewards.expected,
        reward_size=rewards.expected_size,
        largest_reward=rewards.largest,
    )


def _flag_ending_outcomes(rows: Pairs, next_state: Ints, terminal: Flags) -> Flags:
    """Flag the outcomes that the source marks as terminated, or that enter a terminal state."""
    # Only the set flags are written, since pages of zeros that are never written take no memory.
    terminated = np.zeros(len(next_state), bool)
    for chunk in chunks(rows.offsets):
        enters_terminal_state = terminal.take(next_state[chunk.outcomes])
        ends_episode = rows.terminated[chunk.outcomes] | enters_terminal_state
        terminated[chunk.outcomes][ends_episode] = True
    return terminated
