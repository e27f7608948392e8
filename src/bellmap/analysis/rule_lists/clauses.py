"""A rule as the search holds it, and what it means to follow a list of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap.analysis.rule_lists.decisions import Decisions, Play

# A box maps the position of each feature that it tests to a condition. That has a flag for each of
# the feature's codes, which says whether it passes. So the last flag is for having no value.
Box = dict[int, Flags]


class Clause(NamedTuple):
    """A rule: if a decision is in `box` and `play` is available there, then play it."""

    box: Box
    play: Play


def in_box(decisions: Decisions, box: Box) -> Flags:
    """Flag the decisions that pass every condition of a box."""
    flags = np.ones(len(decisions), bool)
    for feature_index, passes in box.items():
        flags &= passes[decisions.features[feature_index].codes]
    return flags


def follow_clauses(decisions: Decisions, clauses: Sequence[Clause]) -> tuple[Ints, Ints]:
    """Return each decision's choice, and the position of the clause that makes it.

    Where no clause applies, they are the decision's first choice and -1.
    """
    choices = decisions.offsets[:-1].copy()
    deciding_clause = np.full(len(decisions), -1)
    # Going backwards lets each clause overwrite those that come after it.
    for position in reversed(range(len(clauses))):
        box, play = clauses[position]
        play_choices = decisions.choices_of_play(play)
        applies = in_box(decisions, box) & (play_choices >= 0)
        choices[applies] = play_choices[applies]
        deciding_clause[applies] = position
    return choices, deciding_clause


def without_clause(clauses: list[Clause], position: int) -> list[Clause]:
    """Return a copy of a list that lacks one clause."""
    return [*clauses[:position], *clauses[position + 1 :]]
