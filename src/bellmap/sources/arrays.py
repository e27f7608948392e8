"""Models from arrays, in the layouts of other libraries. Sparse input stays sparse."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, offsets_of, owners
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts, aimed, aimed_by_title
from bellmap.model.alignment import aligned, refuse_unclear_order
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.direction import direction_of
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs, Payments
from bellmap.model.start import Start, States, flags_of
from bellmap.model.weights import Reward
from bellmap.sources.collector import payments_of
from bellmap.sources.reward_layout import RewardLayout, with_states_first

Layout = Literal["SAS", "ASS", "SSA"]
LAYOUTS = {
    "SAS": "P[state, action, next]",
    "ASS": "P[action, state, next]",
    "SSA": "P[state, next, action]",
}
# The rows of a matrix: where each starts, then the column and the value of all that is not 0.
_Rows = tuple[Ints, Ints, Floats]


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
    """Make a model from arrays, which are copied. States and actions count from 0 by default.

    DataFrames and Series are matched by their labels, which then name the states and actions.

    Args:
        P: Probabilities: a dense array, or a list or dictionary of sparse matrices or DataFrames.
        R: Rewards: states x actions, one for each state, or shaped like P. As in QuantEcon, a
            reward of -inf (a cost of +inf) for a pair means that the state lacks that action.
        layout: "SAS" for P[state, action, next] (QuantEcon), "ASS" for P[action, state, next]
            (pymdptoolbox), or "SSA" for P[state, next, action] (MATLAB). It must be given: with as
            many actions as states, all fit.
        reward_layout: "SA" for R[state, action], or "AS" for R[action, state]. By default it is
            "SA", but a square R beside the layout "ASS" could be either, and is refused.
        states: A label for each state.
        actions: A label for each action.
        reward: If R maps names to several rewards: the sum to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        terminal_rewards: If a terminal state has rewards: "once" pays them as the last step, and
            "drop" leaves them out.
    """
    Objective.of(**objective)
    if layout not in LAYOUTS:
        orders = ", ".join(f'"{name}" for {order}' for name, order in LAYOUTS.items())
        raise ModelError(f"give layout= {orders}")
    title = _title_of(R)
    named = {
        name: with_states_first(rewards, layout, reward_layout)
        for name, rewards in _named(R, reward).items()
    }
    if (asked := layout) == "SSA":
        P, layout = _actions_first(P), "ASS"
        named = {name: _actions_first(each) for name, each in named.items()}
    given = {"state": states, "action": actions}
    known = {noun: _labels(noun, labels) for noun, labels in given.items() if labels is not None}
    nouns, labelled = ["state" if axis == "S" else "action" for axis in layout], P
    for name, each in named.items():
        P, named[name], known = _by_label(labelled, each, nouns, known)
    P = _stack("P", P)
    shape = _shape(P)
    if len(shape) != 3 or shape[layout.index("S")] != shape[2] or 0 in shape:
        shape = (*shape[1:], shape[0]) if asked == "SSA" and len(shape) == 3 else shape
        raise ModelError(f"P has shape {shape}, which does not fit the layout {asked}")
    n_states, n_actions = shape[2], shape[layout.index("A")]
    check_size(states=n_states, outcomes=n_states * n_actions)
    labels = (
        known.get("state", Labels(range(n_states))),
        known.get("action", Labels(range(n_actions))),
    )
    if (counts := tuple(map(len, labels))) != (n_states, n_actions):
        raise ModelError(
            f"P has {n_states:,} states and {n_actions:,} actions, but there are labels for "
            f"{counts[0]:,} and {counts[1]:,}"
        )
    offsets, next_state, _ = rows = _rows_by_state(P, layout)
    state, action = np.divmod(np.arange(n_states * n_actions, dtype=np.int32), n_actions)
    parts = {name: _paid(each, shape, layout, rows) for name, each in named.items()}
    per = "pair" if all(each.per == "pair" for each in parts.values()) else "outcome"
    amounts = {
        name: each.amounts if per == "pair" else each.per_outcome(offsets, next_state)
        for name, each in parts.items()
    }
    payments, goal = _aimed(payments_of(amounts, reward, per), title, objective, negative_costs)
    offered = payments.amounts != -goal.sign * np.inf if per == "pair" else None
    ends = flags_of(labels[0], terminal)
    pairs = _pairs(labels, state, action, rows, payments, ends)
    if offered is not None and not offered.all():
        pairs = pairs.select(np.flatnonzero(offered))
    return build(
        pairs, goal, start=start, terminal=ends, terminal_rewards=terminal_rewards, name="arrays"
    )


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
        states: The number of each pair's state.
        actions: The label of each pair's action. By default, a state's pairs count from 0.
        labels: A label for each state, instead of its number. A DataFrame's columns are matched
            to them, or else taken for them.
        reward: As for `from_arrays`, and so are `negative_costs` and `terminal_rewards`.
    """
    Objective.of(**objective)
    title = _title_of(R)
    known, named = {} if labels is None else {"state": Labels(labels)}, _named(R, reward)
    given = [P, states, actions, *named.values()]
    per_pair = [each for each in given if is_labelled(each)]
    if all(each.index.equals(per_pair[0].index) for each in per_pair):
        # Rows that agree need no matching, and their index may repeat.
        given = [each.reset_index(drop=True) if is_labelled(each) else each for each in given]
    (P, states, actions, *paid), known = aligned(given, ["pair", "state"], known)
    labels = known.get("state")
    if labels is not None and np.asarray(states).dtype.kind not in "iuf":
        states = [labels.locate(state, "state") for state in states]
    P = P if sparse.issparse(P) else as_floats("P", P)
    is_whole = isinstance(states, np.ndarray) and states.dtype.kind in "iu"
    parts = {name: as_floats("R", each).copy() for name, each in zip(named, paid, strict=True)}
    owner = states if is_whole else as_floats("states", states)
    R = max(parts.values(), key=lambda each: each.shape != owner.shape)
    if P.ndim != 2 or not R.shape == owner.shape == P.shape[:1] or 0 in P.shape:
        raise ModelError(
            f"P must be pairs x states, with one entry of R and of states for each row; "
            f"the shapes are {P.shape}, {R.shape} and {owner.shape}"
        )
    n_states = P.shape[1]
    check_size(states=n_states)
    if not (0 <= owner.min() <= owner.max() < n_states and (is_whole or not (owner % 1).any())):
        raise ModelError(f"states must be whole numbers from 0 to {n_states - 1}, as P has columns")
    state = owner.astype(np.int32)
    state_labels = Labels(range(n_states) if labels is None else labels)
    if labels is not None and not len(labels) == len(set(labels)) == n_states:
        raise ModelError(f"labels must be {n_states:,} distinct labels, one for each state")
    action, action_labels = _numbered_actions(state, actions)
    ends = flags_of(state_labels, terminal)
    payments, goal = _aimed(payments_of(parts, reward, "pair"), title, objective, negative_costs)
    rows = _pairs((state_labels, action_labels), state, action, _rows_of(P), payments, ends)
    return build(
        rows, goal, start=start, terminal=ends, terminal_rewards=terminal_rewards, name="arrays"
    )


def _title_of(R: Any) -> str | None:
    """Return the heading of rewards that were a column of a DataFrame."""
    is_column = is_labelled(R) and R.ndim == 1 and isinstance(R.name, str)
    return str(R.name) if is_column else None


def _aimed(
    payments: Payments, title: str | None, options: ObjectiveOptions, negative_costs: NegativeCosts
) -> tuple[Payments, Objective]:
    if title is None or payments.parts:
        payments, options = aimed(payments, options, negative_costs)
    else:
        payments, options = aimed_by_title(payments, title, options, negative_costs)
    return payments, Objective.of(**options)


def _named(R: Any, reward: Reward | None) -> dict[Any, Any]:
    if reward is not None and not hasattr(R, "items"):
        raise ModelError("with reward=, R must map names to rewards")
    # Without `reward`, a mapping holds a matrix for each action, unless its keys name amounts.
    is_named = isinstance(R, Mapping) and all(direction_of(str(key)) for key in R)
    return dict(R.items()) if reward is not None or is_named else {None: R}


def _labels(noun: str, given: Sequence[Label]) -> Labels:
    labels = given.tolist() if hasattr(given, "tolist") else given
    if isinstance(labels, str) or len(set(labels)) < len(labels):
        raise ModelError(f"{noun}s must be a list of distinct labels")
    return Labels(labels)


def _actions_first(given: Any) -> Any:
    """Turn [state, next, action] into [action, state, next]. Matrices by action are so already."""
    if isinstance(given, Mapping) or any(
        hasattr(each, "toarray") or is_labelled(each) for each in _parts(given)
    ):
        return given
    stack = _stack("an array", given)
    return (
        np.moveaxis(stack, 2, 0)
        if len(_shape(stack)) == 3 and not isinstance(stack, list)
        else stack
    )


def _paid(R: Any, shape: tuple[int, ...], layout: str, rows: _Rows) -> Payments:
    """Return rewards that are given by state, by pair, or for each entry of P."""
    n_states, n_actions = shape[2], shape[layout.index("A")]
    by_pairs = hasattr(R, "toarray") and R.shape == (n_states, n_actions)
    R = _stack("R", R.toarray() if by_pairs else R)
    if _shape(R) == shape:
        state, action = np.divmod(owners(rows[0]), n_actions)
        return Payments(
            _picked(R, *((state, action) if layout == "SAS" else (action, state)), rows[1])
        )
    if _shape(R) not in ((n_states, n_actions), (n_states,)):
        raise ModelError(
            f"R has shape {_shape(R)}; it must be {(n_states, n_actions)} (states x actions), "
            f"{(n_states,)}, or {shape} like P"
        )
    by_pair = np.broadcast_to(as_floats("R", R).reshape(n_states, -1), (n_states, n_actions))
    return Payments(by_pair.flatten(), "pair")


def _by_label(
    P: Any, R: Any, nouns: list[str], known: dict[str, Labels]
) -> tuple[Any, Any, dict[str, Labels]]:
    """Put whatever has labels into one order; `nouns` are the three axes of P."""

    def matrices(given: Any) -> Any:
        nonlocal known
        if isinstance(given, Mapping):
            import pandas

            places = pandas.Series(range(len(given)), pandas.Index(given, tupleize_cols=False))
            (order,), known = aligned([places], nouns, known)
            listed = list(given.values())
            given = [listed[place] for place in order]
        if isinstance(given, list | tuple) and any(map(is_labelled, given)):
            given, known = aligned(given, nouns[1:], known)
        return given

    if not any(map(is_labelled, _parts(R))):
        refuse_unclear_order(_parts(P), "R")
    P = matrices(P)
    if isinstance(R, Mapping) and all(np.ndim(each) < 2 for each in R.values()):
        raise ModelError("R is a dictionary of rows or numbers; make it a DataFrame or a Series")
    if isinstance(R, list | tuple) and any(is_labelled(each) and each.ndim == 1 for each in R):
        R, known = aligned(R, ["action"], known)
    (R,), known = aligned([matrices(R)], ["state", "action"], known)
    return P, R, known


def _parts(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given) if isinstance(given, list | tuple) else [given]


def _pairs(
    labels: tuple[Labels, Labels],
    state: Ints,
    action: Ints,
    rows: _Rows,
    payments: Payments,
    terminal: Flags,
) -> Pairs:
    """Give a row of zeros one entry, so that it is refused rather than overlooked.

    In a terminal state it is certain, so that its reward is not overlooked either.
    """
    offsets, next_state, probability = rows
    # SciPy lets a matrix be made from any indices.
    if next_state.view(np.uint32).max(initial=0) >= len(terminal) or (np.diff(offsets) < 0).any():
        raise ModelError("P is a sparse matrix whose indices do not fit its shape")
    if len(empty := np.flatnonzero(offsets[1:] == offsets[:-1])):
        at, offsets = offsets[empty], offsets_of(np.maximum(np.diff(offsets), 1))
        next_state = np.insert(next_state, at, state[empty])
        probability = np.insert(probability, at, terminal[state[empty]])
        if payments.per == "outcome":
            payments = payments.changed(lambda each: np.insert(each, at, 0))
    return Pairs(
        *labels,
        state,
        action,
        offsets,
        next_state,
        probability,
        payments,
        np.zeros(len(next_state), bool),
    )


def _numbered_actions(state: Ints, actions: Any) -> tuple[Ints, Labels]:
    if actions is None:
        counts = np.bincount(state)
        action = np.arange(len(state), dtype=np.int32) - np.repeat(offsets_of(counts)[:-1], counts)
        if (state[1:] < state[:-1]).any():
            action[np.argsort(state, kind="stable")] = action.copy()
        return action, Labels(range(counts.max()))
    if np.shape(actions) != state.shape:
        raise ModelError(f"actions must have one label for each of the {len(state):,} pairs")
    actions = np.asarray(actions)
    if actions.dtype.kind == "i" and 0 <= actions.min() <= actions.max() < len(actions):
        used = np.bincount(actions) > 0
        return (np.cumsum(used, dtype=np.int32) - 1).take(actions), Labels(
            np.flatnonzero(used).tolist()
        )
    labels, positions = np.unique(actions, return_inverse=True)
    return positions, Labels(labels.tolist())


def _stack(name: str, given: Any) -> Any:
    """Return a dense array, or a list of equally shaped sparse matrices."""
    listed = isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object)
    if listed and any(map(sparse.issparse, given)):
        matrices = [sparse.csr_array(matrix) for matrix in given]
        if len({matrix.shape for matrix in matrices}) > 1:
            raise ModelError(f"the matrices of {name} differ in shape")
        return matrices
    if sparse.issparse(given):
        raise ModelError(f"{name} is one sparse matrix; give a list of them, or use from_pairs")
    is_real = isinstance(given, np.ndarray) and given.dtype.kind in "fiub"
    return np.asarray(given) if is_real else as_floats(name, list(given) if listed else given)


def _shape(stack: Any) -> tuple[int, ...]:
    return (len(stack), *stack[0].shape) if isinstance(stack, list) else tuple(stack.shape)


def _rows_of(matrix: Any) -> _Rows:
    """Copy out the rows of a matrix, or of a dense stack of them, with entries in their order."""
    if isinstance(matrix, np.ndarray):
        check_size(outcomes=int(np.count_nonzero(filled := matrix != 0)))
        columns = np.broadcast_to(np.arange(matrix.shape[-1], dtype=np.int32), matrix.shape)
        sizes = np.count_nonzero(filled, axis=-1).ravel()
        return offsets_of(sizes), columns[filled], matrix[filled].astype(np.float64, copy=False)
    check_size(outcomes=matrix.nnz)
    if matrix.format == "csr":
        offsets = matrix.indptr
        columns = matrix.indices[: matrix.nnz]
        data = matrix.data[: matrix.nnz]
    else:
        # Converting would add up repeated entries, and saved results know their model by those.
        listed = sparse.coo_array(matrix)
        order = np.argsort(listed.row, kind="stable")
        offsets = offsets_of(np.bincount(listed.row, minlength=matrix.shape[0]))
        columns = listed.col[order]
        data = listed.data[order]
    return offsets.astype(np.int32), columns.astype(np.int32), as_floats("P", data).copy()


def _rows_by_state(stack: Any, layout: str) -> _Rows:
    """Return a row for each action of each state, in that order."""
    if isinstance(stack, np.ndarray):
        return _rows_of(stack if layout == "SAS" else stack.swapaxes(0, 1))
    check_size(outcomes=sum(each.nnz for each in stack))
    joined = sparse.vstack(stack, format="csr")
    if layout == "ASS":
        joined = joined[np.arange(joined.shape[0]).reshape(len(stack), -1).T.ravel()]
    return (
        joined.indptr.astype(np.int32),
        joined.indices.astype(np.int32, copy=False),
        as_floats("P", joined.data),
    )


def _picked(stack: Any, outer: Ints, inner: Ints, last: Ints) -> Floats:
    """Return `stack[outer, inner, last]`."""
    if isinstance(stack, np.ndarray):
        return as_floats("R", stack[outer, inner, last])
    rows = sparse.vstack(stack, format="csr")
    return as_floats("R", rows[outer.astype(np.int64) * stack[0].shape[0] + inner, last])
