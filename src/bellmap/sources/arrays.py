"""Models from arrays, in the layouts of other libraries. Sparse input stays sparse."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, as_floats, offsets_of, owners
from bellmap._util.errors import ModelError
from bellmap.model.alignment import aligned, refuse_unclear_order
from bellmap.model.builder import TerminalRewards, build
from bellmap.model.labels import Label, Labels, is_labelled
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs, Payments
from bellmap.model.start import Start, States, flags_of

# The rows of a matrix: where each starts, then the column and the value of all that is not 0.
_Rows = tuple[Ints, Ints, Floats]


def from_arrays(
    P: Any,
    R: Any,
    *,
    layout: Literal["SAS", "ASS"] | None = None,
    start: Start = None,
    terminal: States = (),
    terminal_rewards: TerminalRewards = None,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model with states and actions numbered from 0. The arrays are copied.

    DataFrames and Series are matched by their labels, which then name the states and actions.

    Args:
        P: Probabilities: a dense array, or a list or dictionary of sparse matrices or DataFrames.
        R: Rewards: states x actions, one for each state, or shaped like P. As in QuantEcon, a
            reward of -inf (a cost of +inf) for a pair means that the state lacks that action.
        layout: "SAS" for P[state, action, next] (QuantEcon), or "ASS" for P[action, state, next]
            (pymdptoolbox). It must be given: with as many actions as states, both fit.
        terminal_rewards: If a terminal state has rewards: "once" pays them as the last step, and
            "drop" leaves them out.
    """
    goal = Objective.of(**objective)
    if layout not in ("SAS", "ASS"):
        raise ModelError(
            'give layout="SAS" for P[state, action, next] or "ASS" for P[action, state, next]'
        )
    P, R, known = _by_label(P, R, ["state" if axis == "S" else "action" for axis in layout])
    P = _stack("P", P)
    shape = _shape(P)
    if len(shape) != 3 or shape[layout.index("S")] != shape[2] or 0 in shape:
        raise ModelError(f"P has shape {shape}, which does not fit the layout {layout}")
    n_states, n_actions = shape[2], shape[layout.index("A")]
    check_size(states=n_states, outcomes=n_states * n_actions)
    offsets, next_state, _ = rows = _rows_by_state(P, layout)
    state, action = np.divmod(np.arange(n_states * n_actions, dtype=np.int32), n_actions)

    by_pairs = hasattr(R, "toarray") and R.shape == (n_states, n_actions)
    R = _stack("R", R.toarray() if by_pairs else R)
    if _shape(R) == shape:
        pair, offered = owners(offsets), None
        axes = (state[pair], action[pair]) if layout == "SAS" else (action[pair], state[pair])
        payments = Payments(_picked(R, *axes, next_state))
    elif _shape(R) in ((n_states, n_actions), (n_states,)):
        by_pair = np.broadcast_to(as_floats("R", R).reshape(n_states, -1), (n_states, n_actions))
        payments = Payments(by_pair.flatten(), "pair")
        offered = payments.amounts != -goal.sign * np.inf
    else:
        raise ModelError(
            f"R has shape {_shape(R)}; it must be {(n_states, n_actions)} (states x actions), "
            f"{(n_states,)}, or {shape} like P"
        )
    labels = (
        known.get("state", Labels(range(n_states))),
        known.get("action", Labels(range(n_actions))),
    )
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
        terminal_rewards: As for `from_arrays`.
    """
    goal = Objective.of(**objective)
    known = {} if labels is None else {"state": Labels(labels)}
    per_pair = [each for each in (P, R, states, actions) if is_labelled(each)]
    if all(each.index.equals(per_pair[0].index) for each in per_pair):
        # Rows that agree need no matching, and their index may repeat.
        P, R, states, actions = (
            each.reset_index(drop=True) if is_labelled(each) else each
            for each in (P, R, states, actions)
        )
    (P, R, states, actions), known = aligned([P, R, states, actions], ["pair", "state"], known)
    labels = known.get("state")
    if labels is not None and np.asarray(states).dtype.kind not in "iuf":
        states = [labels.locate(state, "state") for state in states]
    P = P if sparse.issparse(P) else as_floats("P", P)
    is_whole = isinstance(states, np.ndarray) and states.dtype.kind in "iu"
    R, owner = as_floats("R", R), states if is_whole else as_floats("states", states)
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
    rows = _pairs(
        (state_labels, action_labels), state, action, _rows_of(P), Payments(R.copy(), "pair"), ends
    )
    return build(
        rows, goal, start=start, terminal=ends, terminal_rewards=terminal_rewards, name="arrays"
    )


def _by_label(P: Any, R: Any, nouns: list[str]) -> tuple[Any, Any, dict[str, Labels]]:
    """Put whatever has labels into one order; `nouns` are the three axes of P."""
    known: dict[str, Labels] = {}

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
            payments = Payments(np.insert(payments.amounts, at, 0))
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
