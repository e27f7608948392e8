"""Proposing the plays that are worth trying in a rule.

A good choice is one that costs nothing. Each good choice votes for the plays that would make it:
for its fixed action, and for one level of each way in which an amount can follow a feature.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.analysis.rule_lists.decisions import NO_FEATURE, Decisions, Play
from bellmap.analysis.rule_lists.features import AMOUNT_DECIMALS, Feature
from bellmap.analysis.rule_lists.work import WorkCounter

# These are chosen by judgement. Each play that is proposed costs a search for its box, so only this
# many are...
_MAX_PROPOSALS = 4
# ...of which fixed actions take no more than this, to leave room for an amount.
_MAX_FIXED_PROPOSALS = 3
# Up to this many levels are cheap enough to try them all.
_FEW_LEVELS = 8


class _PlayFamily(NamedTuple):
    """The plays that have one feature and sign, and differ only in their level."""

    feature: int
    sign: int
    levels: Floats
    """These rise. An infinite one is for the decisions in which the feature has no value."""
    votes: Ints
    """Per good choice: the position of the level that makes it."""


class PlayProposer:
    """Proposes plays for some decisions."""

    def __init__(self, decisions: Decisions, good_choices: Ints, work: WorkCounter) -> None:
        self._decisions = decisions
        self._good_choices = good_choices
        self._work = work

    def propose(self, weights: Floats) -> list[Play]:
        """Return the plays that are good in the decisions of most weight, the best first.

        They always include a fixed action, if any is good in a decision that has weight.
        """
        vote_weights = weights[self._decisions.choice_decision[self._good_choices]]
        support: dict[Play, float] = {}
        for family in self._families:
            self._work.add(len(family.votes))
            totals = np.bincount(family.votes, vote_weights, len(family.levels))
            totals[~np.isfinite(family.levels)] = 0
            count = _MAX_FIXED_PROPOSALS if family.sign == 0 else 1
            for position in np.argsort(-totals, kind="stable")[:count].tolist():
                if totals[position] != 0:
                    play = Play(float(family.levels[position]), family.feature, family.sign)
                    support[play] = totals[position]

        # Among equals, a fixed action comes first, since it is simpler.
        ranked = sorted(support, key=lambda play: (-support[play], play.follows_feature))
        proposals = ranked[:_MAX_PROPOSALS]
        best_fixed = next((play for play in ranked if not play.follows_feature), None)
        if best_fixed is not None and best_fixed not in proposals:
            proposals.append(best_fixed)
        return proposals

    def neighbours(self, play: Play) -> list[Play]:
        """Return the plays of the same family at nearby levels, or at all levels if they are few.

        The best play for a whole box may be a compromise, for which no decision votes.
        """
        levels = next(
            family.levels
            for family in self._families
            if family.feature == play.feature and family.sign == play.sign
        )
        if len(levels) > _FEW_LEVELS:
            position = int(np.searchsorted(levels, play.level))
            levels = levels[max(position - 1, 0) : position + 2]
        return [play._replace(level=level) for level in levels[np.isfinite(levels)].tolist()]

    @cached_property
    def _families(self) -> list[_PlayFamily]:
        """The family of fixed actions, and two for each feature that an amount can follow."""
        decisions = self._decisions
        good_actions = decisions.choice_action[self._good_choices]
        all_actions = np.arange(len(decisions.space.actions), dtype=np.float64)
        families = [_PlayFamily(NO_FEATURE, 0, all_actions, good_actions)]
        action_amounts = decisions.action_amounts
        if action_amounts is None:
            return families

        for index, feature in enumerate(decisions.features):
            if feature.amounts is None or not _reads_well_in_amount(feature):
                continue
            codes = feature.codes[decisions.choice_decision[self._good_choices]]
            x = np.append(feature.amounts, np.inf)[codes]
            for sign in (-1, 1):
                # A play's amount is level + sign * x, which is solved here for the level.
                wanted_levels = (action_amounts[good_actions] - sign * x).round(AMOUNT_DECIMALS)
                levels, votes = np.unique(wanted_levels, return_inverse=True)
                families.append(_PlayFamily(index, sign, levels, votes))
        return families


def _reads_well_in_amount(feature: Feature) -> bool:
    """Whether "order up to 25" makes sense of a feature, unlike of the stage or of a difference."""
    return feature.name != "stage" and " - " not in feature.name
