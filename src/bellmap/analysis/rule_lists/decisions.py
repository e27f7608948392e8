"""The decisions that rules are about, and the choice that a rule's play makes in each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, offsets_of, owners
from bellmap.analysis.rule_lists.features import Feature, state_features
from bellmap.model.mdp import MDP
from bellmap.model.plain import pairs_by_stage
from bellmap.model.space import Space

# The cache of plays' choices is emptied past this many entries, which take up to 160 MB.
_MAX_CACHED_CHOICES = 20_000_000
# The `feature` of a play that is a fixed action.
NO_FEATURE = -1


class Play(NamedTuple):
    """What a rule says to do.

    If `sign` is 0, it is the fixed action whose position is `level`. Otherwise it is the available
    action whose amount is nearest to level + sign * x, where x is the value of `feature`. For
    example, "order up to 25" has the level 25, the feature stock and the sign -1.
    """

    level: float
    feature: int = NO_FEATURE
    sign: int = 0

    @property
    def follows_feature(self) -> bool:
        """Whether it is an amount that depends on a feature, and not a fixed action."""
        return self.sign != 0


class _AmountIndex(NamedTuple):
    """All choices in the order of decision and then of amount, so that one search finds many."""

    sorted_amounts: Floats
    """The amounts of the model's actions, rising."""
    keys: Ints
    """For each choice in that order: its decision x the number of actions + its amount's rank."""
    choices: Ints


@dataclass(frozen=True, eq=False)
class Decisions:
    """Some states, each at some stage. Decision i has the choices `offsets[i]:offsets[i + 1]`."""

    space: Space
    stage: Ints
    state: Ints
    offsets: Ints
    """Where each decision's choices start, followed by the number of choices."""
    choice_pair: Ints
    """Per choice: the model's pair."""
    features: Sequence[Feature]
    _choices_by_play: dict[Play, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, mdp: MDP) -> "Decisions":
        """Return each state at every stage at which it has actions."""
        space = mdp.space
        n_stages = mdp.horizon or 1
        has_pair = pairs_by_stage(mdp)
        acting_states = np.flatnonzero(~space.terminal)
        first_pairs = space.pair_offsets[acting_states]
        n_choices = np.add.reduceat(has_pair, first_pairs, axis=1, dtype=np.int32)
        stage, column = np.nonzero(n_choices)
        state = acting_states[column]
        offsets = offsets_of(n_choices[stage, column])
        every_pair = np.broadcast_to(np.arange(space.n_pairs, dtype=np.int32), has_pair.shape)
        features = [feature.select(state) for feature in state_features(space)]
        if n_stages > 1:
            is_name_taken = any(feature.name.casefold() == "stage" for feature in features)
            name = "steps so far" if is_name_taken else "stage"
            amounts = np.arange(n_stages, dtype=np.float64)
            features.append(Feature(name, range(n_stages), amounts, stage))
        return cls(space, stage, state, offsets, every_pair[has_pair], features)

    def subset(self, is_kept: Flags) -> "Decisions":
        """Return the flagged decisions. They keep the same features and codes."""
        return Decisions(
            space=self.space,
            stage=self.stage[is_kept],
            state=self.state[is_kept],
            offsets=offsets_of(np.diff(self.offsets)[is_kept]),
            choice_pair=self.choice_pair[is_kept[self.choice_decision]],
            features=[feature.select(is_kept) for feature in self.features],
        )

    def __len__(self) -> int:
        return len(self.state)

    @cached_property
    def choice_decision(self) -> Ints:
        """Per choice: its decision."""
        return owners(self.offsets)

    @cached_property
    def choice_action(self) -> Ints:
        """Per choice: the position of its action."""
        return np.asarray(self.space.pair_action[self.choice_pair])

    @property
    def action_amounts(self) -> Floats | None:
        """Each action as a number, if all are like 5 or "order 5". Two are only an either-or."""
        if len(self.space.actions) <= 2 or self.space.action_amounts is None:
            return None
        amounts, _, _ = self.space.action_amounts
        return amounts

    def choices_of_play(self, play: Play) -> Ints:
        """Return the choice that `play` makes in each decision, or -1 where it is not available."""
        cache = self._choices_by_play
        if play not in cache:
            if len(cache) * len(self) > _MAX_CACHED_CHOICES:
                cache.clear()
            if play.follows_feature:
                cache[play] = self._nearest_choices(play)
            else:
                cache[play] = self.choices_of_actions(int(play.level))
        return cache[play]

    def choices_of_actions(self, actions: Ints | int) -> Ints:
        """Return each decision's choice of an action, or -1 where that is not available.

        `actions` is the position of one action for all decisions, or of one for each.
        """
        n_actions = len(self.space.actions)
        positions = np.asarray(actions, np.int64)
        if len(self.choice_pair) < len(self) * n_actions:
            wanted_keys = np.arange(len(self)) * n_actions + positions
            choices = np.searchsorted(self._action_keys, wanted_keys)
        else:
            # Every decision has every action, so there is no need to search.
            choices = self.offsets[:-1] + positions
        choices = np.minimum(choices, self.offsets[1:] - 1)
        return np.where(self.choice_action[choices] == actions, choices, -1)

    @cached_property
    def _action_keys(self) -> Ints:
        """Per choice: its decision x the number of actions + its action. These rise."""
        n_actions = len(self.space.actions)
        return np.asarray(self.choice_decision.astype(np.int64) * n_actions + self.choice_action)

    @cached_property
    def _amount_index(self) -> _AmountIndex:
        amounts = self.action_amounts
        assert amounts is not None
        by_amount = np.argsort(amounts, kind="stable")
        ranks = np.argsort(by_amount)
        keys = self.choice_decision.astype(np.int64) * len(amounts) + ranks[self.choice_action]
        order = np.argsort(keys, kind="stable")
        return _AmountIndex(amounts[by_amount], keys[order], order)

    def _nearest_choices(self, play: Play) -> Ints:
        """Return each decision's choice whose amount is nearest to that which `play` asks for.

        Of two that are equally near, it is the lower. It is -1 where the feature has no value.
        """
        feature = self.features[play.feature]
        amounts = self.action_amounts
        assert feature.amounts is not None
        assert amounts is not None
        index = self._amount_index
        wanted_by_code = np.append(play.level + play.sign * feature.amounts, math.nan)
        wanted_ranks = np.searchsorted(index.sorted_amounts, wanted_by_code)[feature.codes]
        places = np.searchsorted(index.keys, np.arange(len(self)) * len(amounts) + wanted_ranks)

        # The nearest is on one side of that place or the other, among the decision's own choices.
        first = self.offsets[:-1]
        last = self.offsets[1:] - 1
        lower = index.choices[np.clip(places - 1, first, last)]
        upper = index.choices[np.clip(places, first, last)]
        wanted = wanted_by_code[feature.codes]
        lower_distance = np.abs(amounts[self.choice_action[lower]] - wanted)
        upper_distance = np.abs(amounts[self.choice_action[upper]] - wanted)
        nearest = np.where(lower_distance <= upper_distance, lower, upper)
        return np.where(np.isnan(lower_distance), -1, nearest)
