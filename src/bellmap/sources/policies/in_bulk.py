"""Reading a policy's plain entries all at once. What they pass over is read, or refused, singly."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.model.space import Space
from bellmap.model.start import SUM_TOLERANCE


def array_weights(
    space: Space, given: object, order: list[int], by_position: bool
) -> Floats | None:
    """Read a sound array of positions in `order`, or of probabilities with columns in `order`."""
    if not isinstance(given, np.ndarray) or (space.layout and space.layout.shape == given.shape):
        return None
    n, acting = len(space.states), ~space.terminal
    if given.shape == (n,) and given.dtype.kind in "iu" and by_position:
        if not 0 <= given[acting].min() <= given[acting].max() < len(order):
            return None
        weights = space.pair_action == np.take(order, given, mode="clip")[space.pair_state]
        return (
            weights.astype(np.float64)
            if np.count_nonzero(weights) == np.count_nonzero(acting)
            else None
        )
    if (
        given.shape != (n, len(space.actions))
        or given.dtype.kind != "f"
        or len(order) != given.shape[1]
    ):
        return None
    chances = np.asarray(given, np.float64)[space.pair_state, np.argsort(order)[space.pair_action]]
    totals = np.bincount(space.pair_state, chances, n)
    is_sound = (
        0 <= chances.min() <= chances.max() <= 1
        and np.abs(totals[acting] - 1).max() <= SUM_TOLERANCE
    )
    if not is_sound or np.count_nonzero(chances) != np.count_nonzero(given[acting]):
        return None
    return chances / totals[space.pair_state]


def pairs_of_plain_choices(space: Space, acting: Ints, choices: list[Label]) -> Ints:
    """Return the pair of each choice that is a word or whole number that its state has, or -1."""
    plain = [each if type(each) in (str, int) else None for each in choices]
    found = {each: space.find_action(each) for each in set(plain) - {None}}
    positions = {each: at for each, at in found.items() if at is not None}
    actions = np.full(len(space.states), -1)
    actions[acting] = [positions.get(each, -1) for each in plain]
    return space.find_pairs(actions)[acting]
