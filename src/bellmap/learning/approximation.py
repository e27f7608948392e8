"""The features of a run, as Python sees them: their first weights, and the values that they give.

`rules/linear.py` has the compiled side. For finite states, every state's features are worked out
before the run, and `engine/continuous.py` works out an observation's as it arrives.
"""

import contextlib
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, owners
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import in_prose
from bellmap.learning.feature_defaults import UpdateDefaults
from bellmap.learning.features import FeatureSet, Tiles
from bellmap.learning.rules.linear import Features, RewardRange
from bellmap.learning.tilings import lay_out
from bellmap.model.labels import Label
from bellmap.model.limits import MAX_DENSE_ENTRIES
from bellmap.model.space import Space
from bellmap.results.features import FunctionFeatures, point_of

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Fitting weights to given values stops at this relative error, which is near that of rounding.
_FIT_TOLERANCE = 1e-14
# For more than about this share of the pairs, one sparse product for all of them is quicker.
_FEW_PAIRS_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Approximation:
    """The features and the weights of one run."""

    feature_set: FeatureSet
    features: Features
    weights: Floats
    """The weights of Q. The loop changes them in place."""
    squared_norm: float
    """The largest x . x of a state's features x."""
    defaults: UpdateDefaults = field(default_factory=UpdateDefaults)

    @property
    def n_features(self) -> int:
        """How many features there is room for."""
        return len(self.weights) // self.features.n_columns

    def by_feature(self, weights: Floats) -> Floats:
        """View one row of weights as an array of features x columns."""
        return weights.reshape(self.n_features, self.features.n_columns)

    def given_weights(self, initial_weights: Any) -> Floats:
        """Return a learner's `initial_weights` as one row, refusing those that do not fit."""
        weights = np.array(initial_weights)
        n_columns = self.features.n_columns
        if len(weights) != self.n_features or weights.shape[1] not in (1, n_columns):
            raise BellmapError(
                f"initial_weights must be {self.n_features:,} numbers, one for each feature, "
                f"or {self.n_features:,} rows of {n_columns:,}"
            )
        return np.broadcast_to(weights, (self.n_features, n_columns)).flatten()

    def step_scale(self, is_default: bool) -> float:
        """Return the factor for a step size, which the user gave unless it `is_default`.

        A step of alpha / (x . x) corrects the share alpha of an error (Sutton and Barto, section
        9.6). With a function's features, a step size that is given is the textbook's.
        """
        if is_default or isinstance(self.feature_set, Tiles):
            return 1 / self.squared_norm
        return 1.0


class _StateFeatures(NamedTuple):
    """The features of every state, which no run changes. `Features` describes the first two."""

    number: Ints
    value: Floats
    n_features: int
    is_binary: bool
    squared_norm: float


# Many runs often share a model and its tiles, so each space keeps the latest that it was given.
# A user's function is called afresh for each run, since what it reads may have changed.
_LATEST_TILES: weakref.WeakKeyDictionary[Space, tuple[Tiles, _StateFeatures]] = (
    weakref.WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class FiniteApproximation(Approximation):
    """The features of every state of a model, or of an environment whose states are listed."""

    @staticmethod
    def of(
        feature_set: FeatureSet, space: Space, offsets: Ints, pairs: Ints, values_states: bool
    ) -> "FiniteApproximation":
        """Work out the features, with weights of 0. A terminal state's features are all 0.

        Args:
            feature_set: The tiles or the function.
            space: The states, with their actions.
            offsets: Where each state's pairs begin, in the loop's numbering.
            pairs: The loop's number for each pair of `space`.
            values_states: Whether all the actions of a state share their weights.
        """
        by_state = _features_of(feature_set, space)
        n_features = by_state.n_features
        n_columns = 1 if values_states else len(space.actions)
        pair_column = np.zeros(offsets[-1], np.int32)
        if not values_states:
            pair_column[pairs] = space.pair_action
        check_entries("features x actions", n_features * n_columns)
        features = Features(
            number=by_state.number,
            value=by_state.value,
            pair_state=owners(offsets),
            pair_column=pair_column,
            n_columns=n_columns,
            is_binary=by_state.is_binary,
            rewards=RewardRange.zeros(),
        )
        weights = np.zeros(n_features * n_columns)
        return FiniteApproximation(feature_set, features, weights, by_state.squared_norm)

    def pair_values(self, weights: Floats) -> Floats:
        """Return x(s) . w(a) for every pair of the loop."""
        by_state = self._matrix @ self.by_feature(weights)
        return np.asarray(by_state.take(self._pair_cells))

    def values_of(self, pairs: Ints) -> Floats:
        """Return x(s) . w(a) for some pairs, at a cost that grows only with their number."""
        features = self.features
        if len(pairs) > _FEW_PAIRS_SHARE * len(features.pair_state):
            return np.asarray(self.pair_values(self.weights)[pairs])
        states = features.pair_state[pairs]
        columns = features.pair_column[pairs, np.newaxis]
        weights = self.by_feature(self.weights)[features.number[states], columns]
        return np.asarray(np.einsum("ij,ij->i", features.value[states], weights))

    @cached_property
    def _pair_cells(self) -> Ints:
        """Per pair: its position in a flattened array of states x columns."""
        features = self.features
        return features.pair_state.astype(np.int64) * features.n_columns + features.pair_column

    def fit(self, pair_values: Floats) -> None:
        """Set the weights to those whose values are nearest to `pair_values`, by least squares."""
        from scipy.sparse.linalg import lsqr

        features = self.features
        weights = self.by_feature(self.weights)
        for column in range(features.n_columns):
            pairs = np.flatnonzero(features.pair_column == column)
            rows = self._matrix[features.pair_state[pairs]]
            solution = lsqr(rows, pair_values[pairs], atol=_FIT_TOLERANCE, btol=_FIT_TOLERANCE)
            weights[:, column] = solution[0]

    @cached_property
    def _matrix(self) -> "csr_array":
        """The features, as a sparse array of states x features."""
        from scipy.sparse import csr_array

        n_states, n_active = self.features.number.shape
        row_starts = np.arange(n_states + 1) * n_active
        entries = (self.features.value.ravel(), self.features.number.ravel(), row_starts)
        return csr_array(entries, shape=(n_states, self.n_features))


def check_entries(meaning: str, n_entries: int) -> None:
    """Refuse an array that would take too much memory."""
    if n_entries > MAX_DENSE_ENTRIES:
        raise BellmapError(
            f"there would be {n_entries:,} {meaning}; the limit is {MAX_DENSE_ENTRIES:,}"
        )


def are_binary(values: Floats) -> bool:
    """Return whether all of some features are 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())


def largest_squared_norm(values: Floats) -> float:
    """Return the largest x . x over the rows x, refusing features that are all 0."""
    squared_norm = float(np.square(values).sum(axis=1).max(initial=0))
    if squared_norm == 0:
        raise BellmapError("the features are 0 in every state, so nothing can be learned")
    return squared_norm


def _features_of(feature_set: FeatureSet, space: Space) -> _StateFeatures:
    """Return the features of every state, which for tiles may be those of an earlier run."""
    latest = _LATEST_TILES.get(space)
    if latest is not None and latest[0] == feature_set:
        return latest[1]

    acting_states = np.flatnonzero(~space.terminal)
    labels = space.states.at(acting_states)
    if isinstance(feature_set, Tiles):
        active, values, n_features = _tile_rows(feature_set, labels)
    else:
        active, values, n_features = _function_rows(feature_set, labels)
    number = np.zeros((len(space.states), active.shape[1]), np.int64)
    number[acting_states] = active
    value = np.zeros(number.shape)
    value[acting_states] = values
    by_state = _StateFeatures(
        number, value, n_features, are_binary(values), largest_squared_norm(values)
    )
    if isinstance(feature_set, Tiles):
        _LATEST_TILES[space] = (feature_set, by_state)
    return by_state


def _tile_rows(tiles: Tiles, labels: Sequence[Label]) -> tuple[Ints, Floats, int]:
    """Return the numbers of each state's tiles, their features of 1, and the count of tiles."""
    points = _points_of(labels)
    tilings = lay_out(tiles, points.min(axis=0), points.max(axis=0))
    check_entries("states x tilings x dimensions", len(points) * tilings.offsets.size)
    keys = tilings.keys_of(points)
    distinct_keys, numbers = np.unique(keys, return_inverse=True)
    return numbers.reshape(keys.shape), np.ones(keys.shape), len(distinct_keys)


def _points_of(labels: Sequence[Label]) -> Floats:
    """Return a row of numbers for each state, refusing any state that is not made of numbers."""
    # Most states are plain numbers or flat tuples of them, which NumPy converts all at once.
    with contextlib.suppress(ValueError):
        array = np.array(labels)
        if array.dtype.kind in "biuf" and array.size > 0 and np.isfinite(array).all():
            return array.reshape(len(labels), -1).astype(np.float64)

    points: list[Floats] = []
    for label in labels:
        try:
            point = point_of(label)
        except BellmapError:
            point = np.array([np.nan])
        is_like_first = not points or len(point) == len(points[0])
        if not (is_like_first and np.isfinite(point).all()):
            raise BellmapError(
                "tiles need states that are numbers, or tuples of equally many numbers, unlike "
                f"{in_prose(label)}; give features, a function from a state to a vector"
            )
        points.append(point)
    return np.array(points)


def _function_rows(function: FunctionFeatures, labels: Sequence[Label]) -> tuple[Ints, Floats, int]:
    """Return which of each state's features are not 0, their values, and the count of features."""
    n_features = None
    rows = []
    n_active = 1
    for label in labels:
        vector = function.vector(label, n_features)
        n_features = len(vector)
        active = np.flatnonzero(vector)
        n_active = max(n_active, len(active))
        check_entries("states x features that are not 0", len(labels) * n_active)
        rows.append((active, vector[active]))

    numbers = np.zeros((len(labels), n_active), np.int64)
    value = np.zeros(numbers.shape)
    for state, (active, values) in enumerate(rows):
        numbers[state, : len(active)] = active
        value[state, : len(active)] = values
    return numbers, value, n_features or 0
