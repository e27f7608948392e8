"""The decisions that rules are about: their features, and the ways to name an action in them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners, ranges
from bellmap._util.spelling import in_prose
from bellmap.model.space import Space
from bellmap.model.variables import Variable

_MOST_COMBINED, _FEWEST_VALUES = 3, 4


class Feature(NamedTuple):
    """Something that a condition can test."""

    name: str
    values: Sequence[object]
    amounts: Floats | None
    """The values, if they are numbers. A condition is then a range, and otherwise a set."""
    codes: Ints
    """Per decision: the position of its value, or len(values) if it has none."""
    is_derived: bool = False


class Play(NamedTuple):
    """The action at position `level`; or with a feature x, the amount nearest to level + sign x."""

    level: float
    feature: int = -1
    sign: int = 0


@dataclass(frozen=True, eq=False)
class Decisions:
    """Some states, each at some stage. Decision i has the choices `offsets[i]:offsets[i + 1]`."""

    space: Space
    stage: Ints
    state: Ints
    features: Sequence[Feature]
    _picks: dict[Play, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, space: Space, n_stages: int) -> "Decisions":
        """Return every state that has actions, at every stage."""
        acting = np.flatnonzero(~space.terminal)
        stage, state = np.repeat(np.arange(n_stages), len(acting)), np.tile(acting, n_stages)
        features = [each._replace(codes=each.codes[state]) for each in _features(space)]
        if n_stages > 1:
            stages = np.arange(n_stages, dtype=np.float64)
            is_taken = "stage" in (each.name.casefold() for each in features)
            features.append(
                Feature("steps so far" if is_taken else "stage", range(n_stages), stages, stage)
            )
        return cls(space, stage, state, features)

    def only(self, kept: Flags) -> "Decisions":
        """Return some of them."""
        features = [each._replace(codes=each.codes[kept]) for each in self.features]
        return Decisions(self.space, self.stage[kept], self.state[kept], features)

    def __len__(self) -> int:
        return len(self.state)

    @cached_property
    def offsets(self) -> Ints:
        """Where each decision's choices start, followed by their number."""
        return offsets_of(np.diff(self.space.pair_offsets)[self.state])

    @cached_property
    def owner(self) -> Ints:
        """Per choice: its decision."""
        return owners(self.offsets)

    @cached_property
    def pair(self) -> Ints:
        """Per choice: the model's pair."""
        return ranges(self.space.pair_offsets[self.state], self.space.pair_offsets[self.state + 1])

    @cached_property
    def action(self) -> Ints:
        """Per choice: the position of its action."""
        return np.asarray(self.space.pair_action[self.pair])

    @property
    def amounts(self) -> tuple[Floats, str, str] | None:
        """The actions as amounts, if they are numbers and no mere either-or."""
        return self.space.action_amounts if len(self.space.actions) > 2 else None

    def picks(self, play: Play) -> Ints:
        """Return the choice that `play` makes in each decision, or -1 where it has none."""
        if play not in self._picks:
            if len(self._picks) * len(self) > 20_000_000:
                self._picks.clear()
            self._picks[play] = self._nearest(play) if play.sign else self.with_actions(play.level)
        return self._picks[play]

    def with_actions(self, actions: Ints | float) -> Ints:
        """Return each decision's choice of an action, given by position; -1 if it lacks that."""
        found = np.minimum(self.offsets[:-1] + np.asarray(actions, np.int64), self.offsets[1:] - 1)
        if len(self.pair) < len(self) * len(self.space.actions):
            wanted = np.arange(len(self)) * len(self.space.actions) + np.asarray(actions, np.int64)
            found = np.minimum(np.searchsorted(self._keys, wanted), self.offsets[1:] - 1)
        return np.where(self.action[found] == actions, found, -1)

    @cached_property
    def _keys(self) -> Ints:
        return np.asarray(self.owner.astype(np.int64) * len(self.space.actions) + self.action)

    @cached_property
    def _by_amount(self) -> tuple[Floats, Ints, Ints]:
        assert self.amounts is not None
        rising = np.argsort(self.amounts[0], kind="stable")
        keys = self.owner.astype(np.int64) * len(rising) + np.argsort(rising)[self.action]
        order = np.argsort(keys, kind="stable")
        return self.amounts[0][rising], keys[order], order

    def _nearest(self, play: Play) -> Ints:
        feature, (sizes, keys, order) = self.features[play.feature], self._by_amount
        assert feature.amounts is not None
        assert self.amounts is not None
        wanted = np.append(play.level + play.sign * feature.amounts, math.nan)
        rank = np.searchsorted(sizes, wanted)[feature.codes]
        above = np.searchsorted(keys, np.arange(len(self)) * len(sizes) + rank)
        near = [
            order[np.clip(at, self.offsets[:-1], self.offsets[1:] - 1)] for at in (above - 1, above)
        ]
        below, over = (
            np.abs(self.amounts[0][self.action[each]] - wanted[feature.codes]) for each in near
        )
        return np.where(np.isnan(below), -1, np.where(below <= over, *near))


def _features(space: Space) -> list[Feature]:
    """Return the variables, and the sums and differences of those that are quantities."""
    variables = [each for each in space.variables if len(each.values) > 1]
    found = [_feature(each) for each in variables]
    whole = np.min([each.codes for each in space.variables], axis=0) >= 0
    if len(odd := np.flatnonzero(~whole & ~space.terminal)):
        codes = np.full(len(whole), -1)
        codes[odd] = np.arange(len(odd))
        found.append(_feature(Variable("state", list(map(in_prose, space.states.at(odd))), codes)))
    counts = [
        each for each in found if each.amounts is not None and len(each.values) >= _FEWEST_VALUES
    ]
    if space.layout or space.action_names:
        # Cells, and the parts of Gymnasium's states, are no quantities to add up.
        return found
    groups = [*itertools.combinations(counts, 2)] if len(counts) <= _MOST_COMBINED else []
    sums = [_combined(group, sign) for group in groups for sign in (1, -1)]
    return found + sums + ([_combined(counts, 1)] if len(counts) > 2 else [])


def _feature(variable: Variable) -> Feature:
    codes = np.where(variable.codes < 0, len(variable.values), variable.codes)
    return Feature(variable.name, variable.values, variable.amounts, codes)


def _combined(group: Sequence[Feature], sign: int) -> Feature:
    first, *rest = (np.append(np.asarray(each.amounts), math.nan)[each.codes] for each in group)
    amounts, codes = np.unique((first + sign * sum(rest)).round(9), return_inverse=True)
    amounts = amounts[~np.isnan(amounts)]
    name = (" + " if sign > 0 else " - ").join(each.name for each in group)
    return Feature(name, amounts.tolist(), amounts, np.minimum(codes, len(amounts)), True)
