"""Makes the model on a grid half as fine from the model itself, without the user's functions.

The coarse grid has every second point and the last. Splitting a value between its fine neighbours,
and each of those between its coarse neighbours, gives the same weights as splitting it between its
coarse neighbours at once: either way, no other points get any, and the mean is kept. So the result
is the model that `from_variables` would build on the coarse points.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze, offsets_of, owners, ranges
from bellmap.model.builder import build
from bellmap.model.factored import UnlistedSpace
from bellmap.model.limits import check_size
from bellmap.model.mdp import MDP
from bellmap.model.outcomes import Pairs
from bellmap.model.points import Points, Split, corners_of, grid_axes, stride_of
from bellmap.model.product import Product
from bellmap.sources.grid import Grid
from bellmap.sources.variable_inputs import StateVariables


class Coarsening(NamedTuple):
    """A model on a coarse grid, and which of the fine model's states it keeps, in their order."""

    model: MDP
    is_kept: Flags


class _Shares(NamedTuple):
    """The coarse states around each fine state, laid out like a sparse matrix with those rows."""

    offsets: Ints
    state: Ints
    weight: Floats


def coarsened(mdp: MDP) -> Coarsening:
    """Return a model that has continuous variables on a grid half as fine.

    Raises:
        BellmapError: If that model is not valid, as when all its states are terminal.
    """
    assert isinstance(mdp.states, Product)
    states, is_kept = _coarse_states(mdp.states)
    shares = _shares_of_states(mdp.states, states)
    terminal = mdp.space.terminal if mdp.staging is None else mdp.staging.terminal

    start_weights = mdp.start[owners(shares.offsets)] * shares.weight
    start = np.bincount(shares.state, start_weights, len(states)).astype(np.float64)
    if mdp.unlisted is not None:
        return Coarsening(_unlisted_on(mdp, states, is_kept, start), is_kept)

    rows = _rows_of(mdp)
    rows = rows.where(is_kept[rows.state])
    # Entering a terminal state that is dropped ends the episode only if its neighbours do.
    terminated = rows.terminated & ~(terminal & ~is_kept)[rows.next_state]
    coarse_number = np.cumsum(is_kept, dtype=np.int32) - 1
    rows = dataclasses.replace(
        rows, states=states, state=coarse_number[rows.state], terminated=terminated
    )
    model = build(
        _split_again(rows, shares),
        mdp.objective,
        start=start,
        terminal=terminal[is_kept],
        name=mdp.name,
    )
    if mdp.final_values is not None:
        model = dataclasses.replace(model, final_values=freeze(mdp.final_values[is_kept]))
    return Coarsening(model.displayed(known_variable_names=mdp.space.variable_names), is_kept)


def _unlisted_on(mdp: MDP, states: Product, is_kept: Flags, start: Floats) -> MDP:
    """Return an unlisted model on coarse states. It has no outcomes, so it needs its functions."""
    from bellmap.sources.factored.dynamics import UnlistedStepDynamics

    dynamics = mdp.stored_dynamics
    assert isinstance(dynamics, UnlistedStepDynamics)
    step = dynamics.source.step
    values: dict[str, Any] = {axis.name: axis.labels for axis in step.variables.axes}
    for variable, points in grid_axes(states).items():
        values[step.variables.axes[variable].name] = Grid(points.values)
    terminal = freeze(step.terminal[is_kept])
    step = dataclasses.replace(step, variables=StateVariables(values), terminal=terminal)
    names = mdp.space.variable_names
    return dataclasses.replace(
        mdp,
        space=UnlistedSpace(states, mdp.actions, known_variable_names=names, is_terminal=terminal),
        stored_dynamics=dynamics.with_step(step),
        start=freeze(start),
        final_values=None if mdp.final_values is None else freeze(mdp.final_values[is_kept]),
    )


def _coarse_states(fine: Product) -> tuple[Product, Flags]:
    """Return the states of the coarse grid, and flag the fine states that are among them."""
    axes = list(fine.axes)
    is_kept = np.ones(fine.shape, bool)
    for variable, points in grid_axes(fine).items():
        dropped = slice(1, len(points) - 1, 2)
        axes[variable] = Points(np.delete(points.values, dropped))
        np.moveaxis(is_kept, variable, 0)[dropped] = False
    return Product(axes), is_kept.ravel()


def _shares_of_states(fine: Product, coarse: Product) -> _Shares:
    positions = list(np.unravel_index(np.arange(len(fine)), fine.shape))
    coarse_axes = grid_axes(coarse)
    splits = []
    for variable, points in grid_axes(fine).items():
        lower, upper_weight, _ = coarse_axes[variable].bracket(points.values[positions[variable]])
        positions[variable] = lower
        splits.append(Split(stride_of(coarse, variable), upper_weight))
    state, weight = corners_of(np.ravel_multi_index(positions, coarse.shape), splits)
    has_weight = weight > 0
    offsets = offsets_of(has_weight.sum(axis=1))
    return _Shares(offsets, state[has_weight].astype(np.int32), weight[has_weight])


def _rows_of(mdp: MDP) -> Pairs:
    """Return a model's outcomes in the form that the builder takes."""
    space = mdp.space
    dynamics = mdp.stored_dynamics
    pairs = np.arange(space.n_pairs) if mdp.staging is None else mdp.staging.row_pair
    return Pairs(
        states=space.states,
        actions=space.actions,
        state=space.pair_state[pairs],
        action=space.pair_action[pairs],
        offsets=dynamics.offsets,
        next_state=dynamics.next_state,
        probability=dynamics.probability,
        payments=dynamics.payments,
        terminated=dynamics.terminated,
        stage=None if mdp.staging is None else owners(mdp.staging.row_offsets),
        timing=mdp.timing,
    )


def _split_again(rows: Pairs, shares: _Shares) -> Pairs:
    """Share each outcome among the coarse states around the fine one that it leads to."""
    first = shares.offsets[rows.next_state]
    stop = shares.offsets[rows.next_state + 1]
    check_size(outcomes=int((stop - first).sum()))
    offsets_by_outcome = offsets_of(stop - first)
    rows = rows.with_outcomes(owners(offsets_by_outcome), offsets_by_outcome[rows.offsets])
    entries = ranges(first, stop)
    probability = rows.probability * shares.weight[entries]
    return dataclasses.replace(rows, next_state=shares.state[entries], probability=probability)
