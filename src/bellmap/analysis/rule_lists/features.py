"""The features that a rule's conditions can test: states' variables, and their sums."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.spelling import in_prose
from bellmap.model.points import Points
from bellmap.model.short_floats import short_floats
from bellmap.model.space import Space
from bellmap.model.variables import Variable

# A number with fewer values than this is more likely a flag or a category than a quantity to add.
_MIN_QUANTITY_VALUES = 4
# The number of pairs grows as the square, so only this many quantities are combined in pairs.
_MAX_PAIRED_QUANTITIES = 3
# Sums of amounts are rounded to this many decimals, so that 0.1 + 0.2 and 0.3 are one value.
AMOUNT_DECIMALS = 9


class Feature(NamedTuple):
    """Something that a condition can test."""

    name: str
    values: Sequence[object]
    amounts: Floats | None
    """The values, if they are numbers. A condition is then a range, and otherwise a set."""
    codes: Ints
    """Per state or decision: the position of its value, or `missing_code` if it has none."""
    is_derived: bool = False
    """Whether it is a sum or a difference of variables."""

    @property
    def missing_code(self) -> int:
        """The code for having no value, which is the last."""
        return len(self.values)

    @property
    def n_codes(self) -> int:
        """The number of codes, with that for having no value."""
        return len(self.values) + 1

    def select(self, rows: Ints) -> "Feature":
        """Return the feature for only some states or decisions, given by position or by flags."""
        return self._replace(codes=self.codes[rows])


def state_features(space: Space) -> list[Feature]:
    """Return the states' variables, and the sums and differences of those that are quantities."""
    features = [_feature_of(variable) for variable in space.variables if len(variable.values) > 1]

    # A state that lacks some variable, such as "closed" among tuples, is tested by its name.
    has_every_variable = np.min([variable.codes for variable in space.variables], axis=0) >= 0
    odd_states = np.flatnonzero(~has_every_variable & ~space.terminal)
    if len(odd_states):
        codes = np.full(len(has_every_variable), -1)
        codes[odd_states] = np.arange(len(odd_states))
        names = [in_prose(state) for state in space.states.at(odd_states)]
        features.append(_feature_of(Variable("state", names, codes)))

    if space.layout or space.has_coded_actions:
        # Cells, and the parts of Gymnasium's states, are no quantities to add up.
        return features
    return features + _derived_features(features)


def _feature_of(variable: Variable) -> Feature:
    codes = np.where(variable.codes < 0, len(variable.values), variable.codes)
    return Feature(variable.name, variable.values, variable.amounts, codes)


def _derived_features(features: list[Feature]) -> list[Feature]:
    """Return the sum and the difference of each two quantities, and the sum of them all."""
    quantities = [
        feature
        for feature in features
        if feature.amounts is not None and len(feature.values) >= _MIN_QUANTITY_VALUES
    ]
    derived = []
    if len(quantities) <= _MAX_PAIRED_QUANTITIES:
        for two in itertools.combinations(quantities, 2):
            derived.append(_combine(two, sign=1))
            derived.append(_combine(two, sign=-1))
    if len(quantities) > 2:
        derived.append(_combine(quantities, sign=1))
    return derived


def _combine(terms: Sequence[Feature], sign: int) -> Feature:
    """Return the first of the `terms` plus `sign` x the others. It has no value if one has none."""
    first, *others = (_amount_by_state(term) for term in terms)
    totals = (first + sign * sum(others)).round(AMOUNT_DECIMALS)
    amounts, codes = np.unique(totals, return_inverse=True)
    # NaN sorts last, so its code is already that for having no value.
    amounts = amounts[~np.isnan(amounts)]
    codes = np.minimum(codes, len(amounts))
    operator = " + " if sign > 0 else " - "
    name = operator.join(term.name for term in terms)
    is_on_grid = any(isinstance(term.values, Points) for term in terms)
    values = short_floats(amounts) if is_on_grid else amounts.tolist()
    return Feature(name, values, amounts, codes, is_derived=True)


def _amount_by_state(feature: Feature) -> Floats:
    assert feature.amounts is not None
    return np.asarray(np.append(feature.amounts, math.nan)[feature.codes])
