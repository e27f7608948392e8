"""Turns the argument R of `from_arrays` and `from_pairs` into `Payments`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import as_floats, owners
from bellmap._util.errors import ModelError
from bellmap.model.aim import NegativeCosts, settle_direction, settle_direction_by_title
from bellmap.model.direction import direction_of
from bellmap.model.labels import is_labelled
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.payments import Payments
from bellmap.model.weights import Reward
from bellmap.sources.matrices import ProbabilityRows, as_stack, entries_at, shape_of
from bellmap.sources.named_rewards import payments_of


def reward_arrays_by_name(R: Any, reward: Reward | None) -> dict[Any, Any]:
    """Return the arrays in R by name. If R is one array of rewards, its name is None."""
    if reward is not None:
        if not hasattr(R, "items"):
            raise ModelError("with reward=, R must map names to rewards")
        return dict(R.items())
    # Without `reward`, a mapping holds a matrix for each action, unless its keys name amounts.
    if isinstance(R, Mapping) and all(direction_of(str(key)) for key in R):
        return dict(R.items())
    return {None: R}


def title_of(R: Any) -> str | None:
    """Return the heading of rewards that were a column of a DataFrame, or else None."""
    is_column = is_labelled(R) and R.ndim == 1 and isinstance(R.name, str)
    return str(R.name) if is_column else None


def settle_array_direction(
    payments: Payments, title: str | None, options: ObjectiveOptions, negative_costs: NegativeCosts
) -> tuple[Payments, Objective]:
    """Decide whether to maximise or minimise, by the options, the rewards' names or their title.

    Returns:
        The payments with any spending positive, and the objective.
    """
    if title is None or payments.parts:
        payments, options = settle_direction(payments, options, negative_costs)
    else:
        payments, options = settle_direction_by_title(payments, title, options, negative_costs)
    return payments, Objective.of(**options)


def payments_from_arrays(
    reward_arrays: Mapping[Any, Any],
    reward: Reward | None,
    shape: tuple[int, ...],
    layout: str,
    rows: ProbabilityRows,
) -> Payments:
    """Combine arrays of rewards. They are kept per pair, unless one depends on the next state.

    Args:
        reward_arrays: The arrays by name.
        reward: The sum of them to optimise.
        shape: The shape of P.
        layout: The layout of P, "SAS" or "ASS".
        rows: The entries of P.
    """
    parts = {name: _read_rewards(R, shape, layout, rows) for name, R in reward_arrays.items()}
    if all(part.per == "pair" for part in parts.values()):
        amounts = {name: part.amounts for name, part in parts.items()}
        return payments_of(amounts, reward, "pair")
    amounts = {
        name: part.per_outcome(rows.offsets, rows.next_state) for name, part in parts.items()
    }
    return payments_of(amounts, reward, "outcome")


def _read_rewards(R: Any, shape: tuple[int, ...], layout: str, rows: ProbabilityRows) -> Payments:
    """Read one array, which has a reward for each state, each pair, or each entry of P."""
    n_states = shape[2]
    n_actions = shape[layout.index("A")]
    pair_shape = (n_states, n_actions)
    if hasattr(R, "toarray") and R.shape == pair_shape:
        R = R.toarray()
    R = as_stack("R", R)

    if shape_of(R) == shape:
        state = owners(rows.offsets[::n_actions])
        pair_action = np.tile(np.arange(n_actions, dtype=np.int32), n_states)
        action = np.repeat(pair_action, np.diff(rows.offsets))
        if layout == "SAS":
            amounts = entries_at(R, state, action, rows.next_state)
        else:
            amounts = entries_at(R, action, state, rows.next_state)
        return Payments(as_floats("R", amounts), "outcome")

    if shape_of(R) not in (pair_shape, (n_states,)):
        raise ModelError(
            f"R has shape {shape_of(R)}; it must be {pair_shape} (states x actions), "
            f"{(n_states,)}, or {shape} like P"
        )
    row_per_state = as_floats("R", R).reshape(n_states, -1)
    return Payments(np.broadcast_to(row_per_state, pair_shape).flatten(), "pair")
