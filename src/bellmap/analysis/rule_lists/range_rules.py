"""Rules for a policy that has no simple shape: one for each stretch of a single variable."""

from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.analysis.rule_lists.decisions import Decisions


@dataclass(frozen=True, eq=False)
class RangeRules:
    """Run i plays `action[i]` from `first[i]` to `last[i]`, in the order of `_keys`.

    Its decisions differ only in the feature `along`.
    """

    along: int
    first: Ints
    last: Ints
    action: Ints

    @classmethod
    def covering(
        cls, decisions: Decisions, among: Flags, action: Ints, needed: Flags
    ) -> "RangeRules":
        """Return the fewest runs that give the `needed` decisions their action, and harm none."""
        found = []
        members = np.flatnonzero(among)
        for along in _plain(decisions):
            order = members[np.argsort(_keys(decisions, along)[members], kind="stable")]
            feature = decisions.features[along]
            line = _keys(decisions, along)[order] // (len(feature.values) + 1)
            is_alone = feature.amounts is None or feature.codes[order][1:] == len(feature.values)
            changes = (np.diff(line) != 0) | (np.diff(action[order]) != 0) | is_alone
            starts = np.flatnonzero(np.append(True, changes))
            kept = np.logical_or.reduceat(needed[order], starts)
            first, last = order[starts[kept]], order[np.append(starts[1:], len(order))[kept] - 1]
            found.append(cls(along, first, last, action[first]))
        return min(found, key=len)

    def __len__(self) -> int:
        return len(self.action)

    def followed(self, decisions: Decisions) -> tuple[Ints, Ints]:
        """Return each decision's choice and its run; -1 for both where no run applies."""
        keys = _keys(decisions, self.along)
        run = np.maximum(np.searchsorted(keys[self.first], keys, "right") - 1, 0)
        choice = decisions.with_actions(self.action[run])
        fits = (keys[self.first][run] <= keys) & (keys <= keys[self.last][run]) & (choice >= 0)
        return np.where(fits, choice, -1), np.where(fits, run, -1)


def _plain(decisions: Decisions) -> list[int]:
    return [at for at, each in enumerate(decisions.features) if not each.is_derived]


def _keys(decisions: Decisions, along: int) -> Ints:
    keys = np.zeros(len(decisions), np.int64)
    for at in (at for at in _plain(decisions) if at != along):
        feature = decisions.features[at]
        keys = np.unique(keys * (len(feature.values) + 1) + feature.codes, return_inverse=True)[1]
    feature = decisions.features[along]
    return np.asarray(keys * (len(feature.values) + 1) + feature.codes)
