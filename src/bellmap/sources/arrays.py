"""Makes models from arrays, in the layouts of other libraries. Sparse input stays sparse.

Both functions here put whatever has labels into one order (`array_labels.py`), copy the entries of
P into one row for each pair (`matrices.py`), read R (`array_rewards.py`), and call the builder.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Unpack

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, offsets_of
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Label, Labels
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.start import Start, States, terminal_flags
from bellmap.model.weights import Reward
from bellmap.sources.array_labels import (
    align_by_label,
    align_by_pair,
    labels_of_size,
    number_actions,
    stated_labels,
)
from bellmap.sources.array_rewards import (
    payments_from_arrays,
    reward_arrays_by_name,
    settle_array_direction,
    title_of,
)
from bellmap.sources.matrices import (
    ProbabilityRows,
    as_stack,
    rows_of_matrix,
    rows_of_stack,
    shape_of,
    with_actions_first,
)
from bellmap.sources.named_rewards import payments_of
from bellmap.sources.reward_layout import RewardLayout, with_states_first

Layout = Literal["SAS", "ASS", "SSA"]
LAYOUTS = {
    "SAS": "P[state, action, next]",
    "ASS": "P[action, state, next]",
    "SSA": "P[state, next, action]",
}


def from_arrays(
    P: Any,
    R: Any,
    *,
    layout: Layout | None = None,
    reward_layout: RewardLayout = None,
    states: Sequence[Label] | None = None,
    actions: Sequence[Label] | None = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from arrays of probabilities and rewards, which are copied.

    DataFrames and Series are matched by their labels, which then name the states and actions.

    Args:
        P: Probabilities: a dense array, or a list or dictionary of sparse matrices or DataFrames.
        R: Rewards: states x actions, one for each state, or shaped like P. As in QuantEcon, a
            reward of -inf (a cost of +inf) for a pair means that the state lacks that action.
        layout: "SAS" for P[state, action, next] (QuantEcon), "ASS" for P[action, state, next]
            (pymdptoolbox), or "SSA" for P[state, next, action] (MATLAB). It must be given, since
            with as many actions as states, all three fit.
        reward_layout: "SA" for R[state, action], or "AS" for R[action, state]. By default it is
            "SA", but a square R beside the layout "ASS" could be either, and is refused.
        states: A label for each state. By default, states count from 0.
        actions: A label for each action. By default, actions count from 0.
        reward: If R maps names to several rewards: the sum to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        start: A state, a list of equally likely states, or the probability of each state. By
            default, an episode starts in any state that is not terminal.
        terminal: The states in which nothing more happens.
        terminal_rewards: If a terminal state has rewards: "once" pays them as the last step, and
            "drop" leaves them out.
        **objective: One of `gamma` (the discount factor), `horizon` (the number of decisions,
            which may have a `gamma` too) and `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the layout or the objective is missing, the shapes or labels do not fit
            each other, or a pair's probabilities are not a distribution.

    Example:
        >>> import bellmap as bm
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
        >>> R = [[0, 0], [1, 0]]
        >>> mdp = bm.from_arrays(P, R, layout="SAS", actions=["stay", "move"], gamma=0.5)
        >>> bm.solve(mdp).V.round(3).tolist()
        [1.0, 2.0]
    """
    # A faulty objective is refused before any work is done.
    Objective.of(**objective)
    if layout not in LAYOUTS:
        choices = ", ".join(f'"{name}" for {order}' for name, order in LAYOUTS.items())
        raise ModelError(f"give layout= {choices}")
    stated_layout = layout
    reward_arrays = reward_arrays_by_name(R, reward)
    for name, array in reward_arrays.items():
        reward_arrays[name] = with_states_first(array, layout, reward_layout)
    if layout == "SSA":
        layout = "ASS"
        P = with_actions_first(P)
        reward_arrays = {name: with_actions_first(array) for name, array in reward_arrays.items()}

    labels_by_noun = stated_labels(states, actions)
    stack = P
    for name, array in reward_arrays.items():
        stack, array, labels_by_noun = align_by_label(P, array, layout, labels_by_noun)
        reward_arrays[name] = array
    stack = as_stack("P", stack)
    shape = shape_of(stack)
    n_states, n_actions = _count_states_and_actions(shape, layout, stated_layout)
    state_labels, action_labels = labels_of_size(labels_by_noun, n_states, n_actions)

    rows = rows_of_stack(stack, layout)
    state = np.repeat(np.arange(n_states, dtype=np.int32), n_actions)
    action = np.tile(np.arange(n_actions, dtype=np.int32), n_states)
    payments = payments_from_arrays(reward_arrays, reward, shape, layout, rows)
    payments, settled_objective = settle_array_direction(
        payments, title_of(R), objective, negative_costs
    )
    is_terminal = terminal_flags(state_labels, terminal)
    pairs = _make_pairs(state_labels, action_labels, state, action, rows, payments, is_terminal)
    pairs = _drop_unavailable_pairs(pairs, settled_objective)
    return build(
        pairs,
        settled_objective,
        start=start,
        terminal=is_terminal,
        terminal_rewards=terminal_rewards,
        name="arrays",
    )


def _count_states_and_actions(
    shape: tuple[int, ...], layout: str, stated_layout: str
) -> tuple[int, int]:
    """Return the numbers of states and actions, refusing a shape of P that has no such reading.

    P is in `layout`, which differs from the user's `stated_layout` if that is "SSA".
    """
    if len(shape) != 3 or shape[layout.index("S")] != shape[2] or 0 in shape:
        if stated_layout == "SSA" and len(shape) == 3:
            # The message gives the axes in the user's order.
            shape = (shape[1], shape[2], shape[0])
        raise ModelError(f"P has shape {shape}, which does not fit the layout {stated_layout}")
    n_states = shape[2]
    n_actions = shape[layout.index("A")]
    check_size(states=n_states, outcomes=n_states * n_actions)
    return n_states, n_actions


def _drop_unavailable_pairs(pairs: Pairs, objective: Objective) -> Pairs:
    """Drop the pairs whose reward is -inf, or whose cost is +inf."""
    if pairs.payments.per != "pair":
        return pairs
    worst_amount = np.inf if objective.minimize else -np.inf
    is_available = pairs.payments.amounts != worst_amount
    if is_available.all():
        return pairs
    return pairs.where(is_available)


def from_pairs(
    P: Any,
    R: Any,
    states: Any,
    actions: Any = None,
    *,
    labels: Sequence[Label] | None = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model from one row for each (state, action) pair, in any order. Inputs are copied.

    Args:
        P: Pairs x states: the probability of each next state, sparse or dense.
        R: The reward of each pair.
        states: The number of each pair's state, or its label if the states have labels that are
            not numbers.
        actions: The label of each pair's action. By default, a state's pairs count from 0.
        labels: A label for each state, instead of its number. A DataFrame's columns are matched
            to them, or else taken for them.
        reward: If R maps names to several rewards: the sum to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        start: A state, a list of equally likely states, or the probability of each state. By
            default, an episode starts in any state that is not terminal.
        terminal: The states in which nothing more happens.
        terminal_rewards: If a terminal state has rewards: "once" pays them as the last step, and
            "drop" leaves them out.
        **objective: One of `gamma` (the discount factor), `horizon` (the number of decisions,
            which may have a `gamma` too) and `average=True`; and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the objective is missing, the shapes or labels do not fit each other, a
            pair is given twice, or a pair's probabilities are not a distribution.

    Example:
        State 0 has two actions, and state 1 has one.

        >>> import bellmap as bm
        >>> P = [[1, 0], [0, 1], [0, 1]]
        >>> mdp = bm.from_pairs(P, [0, 0, 1], [0, 0, 1], ["stay", "move", "stay"], gamma=0.5)
        >>> bm.solve(mdp).V.round(3).tolist()
        [1.0, 2.0]
    """
    # A faulty objective is refused before any work is done.
    Objective.of(**objective)
    labels_by_noun = {} if labels is None else {"state": Labels(labels)}
    reward_arrays = reward_arrays_by_name(R, reward)
    arrays = [P, states, actions, *reward_arrays.values()]
    arrays, labels_by_noun = align_by_pair(arrays, labels_by_noun)
    P, states, actions, *aligned_rewards = arrays
    known_labels = labels_by_noun.get("state")
    if known_labels is not None and np.asarray(states).dtype.kind not in "iuf":
        states = [known_labels.locate(label, "state") for label in states]

    if not sparse.issparse(P):
        P = as_floats("P", P)
    for name, array in zip(list(reward_arrays), aligned_rewards, strict=True):
        reward_arrays[name] = as_floats("R", array).copy()
    state = _state_numbers(states, P.shape, reward_arrays.values())
    state_labels = _labels_of_columns(known_labels, P.shape[1])
    action, action_labels = number_actions(state, actions)

    is_terminal = terminal_flags(state_labels, terminal)
    payments = payments_of(reward_arrays, reward, "pair")
    payments, settled_objective = settle_array_direction(
        payments, title_of(R), objective, negative_costs
    )
    pairs = _make_pairs(
        state_labels, action_labels, state, action, rows_of_matrix(P), payments, is_terminal
    )
    return build(
        pairs,
        settled_objective,
        start=start,
        terminal=is_terminal,
        terminal_rewards=terminal_rewards,
        name="arrays",
    )


def _state_numbers(states: Any, shape: tuple[int, ...], reward_arrays: Iterable[Floats]) -> Ints:
    """Return the number of each pair's state, checking that all fits a P of this `shape`."""
    has_integer_type = isinstance(states, np.ndarray) and states.dtype.kind in "iu"
    numbers = states if has_integer_type else as_floats("states", states)

    # The message shows the shape of the first array of rewards that does not fit, if any.
    misfits = [array.shape for array in reward_arrays if array.shape != numbers.shape]
    reward_shape = misfits[0] if misfits else numbers.shape
    if len(shape) != 2 or 0 in shape or misfits or numbers.shape != shape[:1]:
        raise ModelError(
            f"P must be pairs x states, with one entry of R and of states for each row; "
            f"the shapes are {shape}, {reward_shape} and {numbers.shape}"
        )

    n_states = shape[1]
    check_size(states=n_states)
    is_in_range = 0 <= numbers.min() <= numbers.max() < n_states
    if not is_in_range or (not has_integer_type and (numbers % 1).any()):
        raise ModelError(f"states must be whole numbers from 0 to {n_states - 1}, as P has columns")
    state: Ints = numbers.astype(np.int32)
    return state


def _labels_of_columns(labels: Labels | None, n_states: int) -> Labels:
    """Return a label for each column of P, which is its number if there are no `labels`."""
    if labels is None:
        return Labels(range(n_states))
    if len(labels) != n_states or len(set(labels)) != n_states:
        raise ModelError(f"labels must be {n_states:,} distinct labels, one for each state")
    return Labels(labels)


def _make_pairs(
    states: Labels,
    actions: Labels,
    state: Ints,
    action: Ints,
    rows: ProbabilityRows,
    payments: Payments,
    is_terminal: Flags,
) -> Pairs:
    """Return the builder's input, in which every pair has at least one outcome.

    `state` and `action` give the position of each row's state and action among the labels.
    """
    offsets, next_state, probability = rows
    # SciPy lets a matrix be made from any indices. Read as unsigned, a negative one is too large.
    largest_index = next_state.view(np.uint32).max(initial=0)
    empty_pairs = np.flatnonzero(offsets[1:] <= offsets[:-1])
    has_falling_offsets = (offsets[empty_pairs + 1] < offsets[empty_pairs]).any()
    if largest_index >= len(states) or has_falling_offsets:
        raise ModelError("P is a sparse matrix whose indices do not fit its shape")

    if len(empty_pairs) > 0:
        # A row of zeros gets one outcome, which stays in place. Its probability is 0, so that the
        # builder refuses the row. In a terminal state it is 1, so that the reward is not missed.
        insert_at = offsets[empty_pairs]
        offsets = offsets_of(np.maximum(np.diff(offsets), 1))
        next_state = np.insert(next_state, insert_at, state[empty_pairs])
        inserted_probability = np.where(is_terminal[state[empty_pairs]], 1.0, 0.0)
        probability = np.insert(probability, insert_at, inserted_probability)
        if payments.per == "outcome":
            payments = payments.changed(lambda amounts: np.insert(amounts, insert_at, 0))
    return Pairs(
        states=states,
        actions=actions,
        state=state,
        action=action,
        offsets=offsets,
        next_state=next_state,
        probability=probability,
        payments=payments,
        terminated=np.zeros(len(next_state), bool),
    )
