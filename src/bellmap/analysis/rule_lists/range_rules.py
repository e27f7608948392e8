"""Rules for a policy that has no simple shape: one for each range of a single feature.

Such a rule fixes the value of every other variable, as in "row = 3 and col 2-7: left". They are
found by sorting and not by searching, so they can cover whatever the search leaves wrong.
"""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.analysis.rule_lists.decisions import Decisions


@dataclass(frozen=True, eq=False)
class RangeRules:
    """Rules that do not overlap. Rule i plays `action[i]` from decision `first[i]` to `last[i]`.

    The decisions of a rule differ only in the feature `along`, and are consecutive in the order of
    `_sort_keys`. The rules are in that order too.
    """

    along: int
    first: Ints
    last: Ints
    action: Ints

    @classmethod
    def covering(
        cls, decisions: Decisions, matters: Flags, actions: Ints, needs_rule: Flags
    ) -> "RangeRules":
        """Return the fewest rules, along any one feature, that cover the decisions that need one.

        Every decision that `matters` and that they cover gets its entry of `actions`. The others
        may get any action.
        """
        members = np.flatnonzero(matters)
        candidates = []
        for along in _plain_features(decisions):
            feature = decisions.features[along]
            keys = _sort_keys(decisions, along)
            order = members[np.argsort(keys[members], kind="stable")]

            # A range ends where another feature changes, or the action does.
            other_features = keys[order] // feature.n_codes
            is_boundary = (np.diff(other_features) != 0) | (np.diff(actions[order]) != 0)
            # Only numbers form ranges, so any other value has a rule to itself.
            if feature.amounts is None:
                is_boundary[:] = True
            else:
                is_boundary |= feature.codes[order][1:] == feature.missing_code
            starts = np.flatnonzero(np.append(True, is_boundary))
            stops = np.append(starts[1:], len(order))

            is_needed = np.logical_or.reduceat(needs_rule[order], starts)
            first = order[starts[is_needed]]
            last = order[stops[is_needed] - 1]
            candidates.append(cls(along, first, last, actions[first]))
        return min(candidates, key=len)

    def __len__(self) -> int:
        return len(self.action)

    def follow(self, decisions: Decisions) -> tuple[Ints, Ints]:
        """Return each decision's choice and the position of its rule, or -1 for both if none."""
        keys = _sort_keys(decisions, self.along)
        first_keys = keys[self.first]
        last_keys = keys[self.last]
        # The only rule that can apply is the last to start at or before the decision.
        rules = np.maximum(np.searchsorted(first_keys, keys, "right") - 1, 0)
        choices = decisions.choices_of_actions(self.action[rules])
        applies = (first_keys[rules] <= keys) & (keys <= last_keys[rules]) & (choices >= 0)
        return np.where(applies, choices, -1), np.where(applies, rules, -1)


def _plain_features(decisions: Decisions) -> list[int]:
    """Return the positions of the features that are not sums or differences."""
    return [index for index, feature in enumerate(decisions.features) if not feature.is_derived]


def _sort_keys(decisions: Decisions, along: int) -> Ints:
    """Return a key for each decision, which sorts by the other plain features and then `along`."""
    keys = np.zeros(len(decisions), np.int64)
    for index in _plain_features(decisions):
        if index != along:
            feature = decisions.features[index]
            # Replacing the keys by their ranks keeps them from overflowing.
            _, keys = np.unique(keys * feature.n_codes + feature.codes, return_inverse=True)
    feature = decisions.features[along]
    return np.asarray(keys * feature.n_codes + feature.codes)
