"""Finding a short decision list of low cost: add the best rule, then adjust each of the others.

A rule's conditions form a box. Each side of it is set in turn to the best range or set, as in
patient rule induction (Friedman and Fisher, 1999).
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.analysis.rule_lists.decisions import Decisions, Play

# For each feature that is tested: which of its codes pass.
Box = dict[int, Flags]
# What a pass over no decisions at all costs, counted in decisions.
_OVERHEAD = 4000
_PROPOSALS, _PASSES, _FEW_ACTIONS = 4, 3, 8
# A sum of variables is harder to follow, so it must gain this many times as much.
_DERIVED = 1.15


class Clause(NamedTuple):
    """A rule, as the search holds it."""

    box: Box
    play: Play


def inside(decisions: Decisions, box: Box) -> Flags:
    """Flag the decisions that pass every condition."""
    flags = np.ones(len(decisions), bool)
    for feature, passes in box.items():
        flags &= passes[decisions.features[feature].codes]
    return flags


def followed(decisions: Decisions, clauses: Sequence[Clause]) -> tuple[Ints, Ints]:
    """Return each decision's choice, and the clause that makes it; or else its first and -1."""
    choice, clause = decisions.offsets[:-1].copy(), np.full(len(decisions), -1)
    for at, (box, play) in reversed(list(enumerate(clauses))):
        fits = inside(decisions, box) & ((picks := decisions.picks(play)) >= 0)
        choice[fits], clause[fits] = picks[fits], at
    return choice, clause


class Search:
    """Lists for some decisions, given what each choice costs. `work` counts the effort so far."""

    def __init__(self, decisions: Decisions, cost: Floats, is_strict: bool = False) -> None:
        """If `is_strict`, it costs 1 to pass a rule over, or to have none for a lone action."""
        self.decisions, self._cost, self.work = decisions, np.append(cost, 1.0), 0
        self._is_strict = is_strict
        # A decision that no rule makes counts as made badly.
        self._unmade = np.maximum(np.maximum.reduceat(cost, decisions.offsets[:-1]), is_strict)
        self._good = np.flatnonzero(cost == 0)
        self._negligible = 1e-12 * float(self._unmade.sum())

    def costs(self, clauses: Sequence[Clause]) -> Floats:
        """Return what each decision costs under a list."""
        found = self._unmade
        for clause in reversed(clauses):
            found = np.where(self._fits(clause), self._cost_of(clause.play), found)
        return found

    def defaults(self) -> list[list[Clause]]:
        """Return some lists of one rule without conditions, the cheapest first."""
        plays = dict.fromkeys([*self._proposals(self._unmade + 1e-300), *self._neighbours(Play(0))])
        return sorted(
            ([Clause({}, play)] for play in plays), key=lambda each: self.costs(each).sum()
        )

    def grown(self, clauses: list[Clause]) -> list[Clause] | None:
        """Return the list with the best rule added, first or just before the default."""
        best, found = self._negligible, None
        for at in sorted({0, len(clauses) - 1}, reverse=True):
            is_open, below = self._open(clauses[:at]), self.costs(clauses[at:])
            for play in self._proposals(below * is_open):
                gains = self._gains(play, is_open, below)
                for box in self._first_boxes(gains):
                    score, box = self._climbed(gains, box)
                    if (score := score / (1 + 1e-9 * bool(play.sign))) > best * (1 + 1e-12):
                        best, found = score, [*clauses[:at], Clause(box, play), *clauses[at:]]
        return found

    def adjusted(self, clauses: list[Clause]) -> list[Clause]:
        """Give each rule the best box and play, given the others; drop those that gain nothing."""
        clauses = clauses.copy()
        for at in range(len(clauses) - 1, -1, -1):
            is_open, below = self._open(clauses[:at]), self.costs(clauses[at + 1 :])
            box, own = clauses[at]
            is_default, fits = at == len(clauses) - 1, is_open & inside(self.decisions, box)
            plays = [own, *self._proposals(self._unmade * fits)[:2], *self._neighbours(own)]
            totals = {play: self._gains(play, fits, below).sum() for play in dict.fromkeys(plays)}
            most = max(totals.values()) - self._negligible
            play = min(
                (each for each in totals if totals[each] >= most), key=lambda each: abs(each.sign)
            )
            gain = totals[play]
            if not is_default:
                gains = self._gains(play, is_open, below)
                wider = self._climbed(gains, box)[1]
                if gains[inside(self.decisions, wider)].sum() >= gain - self._negligible:
                    box = self._simplified(gains, wider)
                gain = gains[inside(self.decisions, box)].sum()
            clauses[at : at + 1] = [Clause(box, play)] * bool(is_default or gain > self._negligible)
        return clauses

    def _fits(self, clause: Clause) -> Flags:
        self.work += len(self.decisions) + _OVERHEAD
        return inside(self.decisions, clause.box) & self._applies(clause.play)

    def _applies(self, play: Play) -> Flags | bool:
        return self._is_strict or self.decisions.picks(play) >= 0

    def _cost_of(self, play: Play) -> Floats:
        return self._cost[self.decisions.picks(play)]

    def _open(self, clauses: Iterable[Clause]) -> Flags:
        flags = np.ones(len(self.decisions), bool)
        for clause in clauses:
            flags &= ~self._fits(clause)
        return flags

    def _gains(self, play: Play, is_open: Flags, below: Floats) -> Floats:
        self.work += 2 * (len(self.decisions) + _OVERHEAD)
        return np.where(is_open & self._applies(play), below - self._cost_of(play), 0)

    @cached_property
    def _families(self) -> list[tuple[int, int, Floats, Ints]]:
        """For each way to name an action: its feature and sign, and each good choice's level."""
        decisions, action = self.decisions, self.decisions.action[self._good]
        found = [(-1, 0, np.arange(len(decisions.space.actions), dtype=np.float64), action)]
        for at, feature in enumerate(decisions.features if decisions.amounts else ()):
            if (
                decisions.amounts
                and feature.amounts is not None
                and feature.name != "stage"
                and " - " not in feature.name
            ):
                x = np.append(feature.amounts, np.inf)[feature.codes[decisions.owner[self._good]]]
                for sign in -1, 1:
                    levels = (decisions.amounts[0][action] - sign * x).round(9)
                    found.append((at, sign, *np.unique(levels, return_inverse=True)))
        return found

    def _proposals(self, weights: Floats) -> list[Play]:
        """Return the plays that are good in the most decisions, by weight."""
        weights, scored = weights[self.decisions.owner[self._good]], []
        for feature, sign, levels, codes in self._families:
            self.work += len(codes) + _OVERHEAD
            totals = np.bincount(codes, weights, len(levels)) * np.isfinite(levels)
            for at in np.argsort(-totals, kind="stable")[: 1 if sign else _PROPOSALS - 1].tolist():
                scored += [(-totals[at], Play(float(levels[at]), feature, sign))] * bool(totals[at])
        ranked = [play for _, play in sorted(scored, key=lambda each: (each[0], abs(each[1].sign)))]
        return list(
            dict.fromkeys([*ranked[:_PROPOSALS], *[play for play in ranked if not play.sign][:1]])
        )

    def _neighbours(self, play: Play) -> list[Play]:
        """The best play for a whole box may be a compromise that is best nowhere."""
        levels = next(each[2] for each in self._families if each[:2] == play[1:])
        at = int(np.searchsorted(levels, play.level))
        near = levels if len(levels) <= _FEW_ACTIONS else levels[max(at - 1, 0) : at + 2]
        return [play._replace(level=level) for level in near[np.isfinite(near)].tolist()]

    def _first_boxes(self, gains: Floats) -> Iterator[Box]:
        """Start from the best single conditions, and from the one decision that gains most."""
        features = self.decisions.features
        self.work += len(features) * (len(gains) + _OVERHEAD)
        sides = [self._side(at, each.codes, gains) for at, each in enumerate(features)]
        ranked = sorted(
            range(len(sides)), key=lambda at: -sides[at][0] / _DERIVED ** features[at].is_derived
        )
        yield from ({at: sides[at][1]} for at in ranked[:2])
        best = np.flatnonzero(gains == gains.max())
        yield {
            at: np.arange(len(each.values) + 1) == each.codes[best[len(best) // 2]]
            for at, each in enumerate(features)
            if not each.is_derived
        }

    def _climbed(self, gains: Floats, box: Box) -> tuple[float, Box]:
        """Set one side at a time, and return the box with its score."""
        features, box, matters = self.decisions.features, box.copy(), np.flatnonzero(gains)
        gains, codes = gains[matters], [each.codes[matters] for each in features]
        failed = sum((~box[at][codes[at]] for at in box), np.zeros(len(gains), np.int64))
        total = float(gains[failed == 0].sum())
        for _ in range(_PASSES):
            before = total
            for at, feature in enumerate(features):
                self.work += len(gains) + _OVERHEAD
                own = ~box[at][codes[at]] if at in box else 0
                near = np.flatnonzero(failed == own)
                gain, passes = self._side(at, codes[at][near], gains[near])
                if gain >= (
                    total * _DERIVED
                    if feature.is_derived and at not in box
                    else total - self._negligible
                ):
                    total, box[at], failed = gain, passes, failed - own + ~passes[codes[at]]
                    box = {key: each for key, each in box.items() if not each.all()}
            if total <= before + self._negligible:
                break
        is_derived = any(features[at].is_derived for at in box)
        return total / (1 + 1e-6 * len(box)) / _DERIVED**is_derived, box

    def _side(self, at: int, codes: Ints, gains: Floats) -> tuple[float, Flags]:
        """Return the widest of the best conditions on one feature, with its gain."""
        feature = self.decisions.features[at]
        totals = np.bincount(codes, gains, len(feature.values) + 1)
        passes = totals >= 0
        if feature.amounts is not None:
            sums = np.cumulative_sum(totals[:-1], include_initial=True)
            rises = sums - np.minimum.accumulate(sums)
            stop = len(sums) - 1 - int(rises[::-1].argmax())
            passes[:] = False
            passes[int(sums[: stop + 1].argmin()) : stop] = True
            passes[-1] = passes[:-1].all() and totals[-1] >= 0
        return float(totals[passes].sum()), passes

    def _simplified(self, gains: Floats, box: Box) -> Box:
        """Drop the conditions that change nothing, the hardest to follow first."""
        total = gains[inside(self.decisions, box)].sum() - self._negligible
        for at in sorted(box, reverse=True):
            fewer = {key: each for key, each in box.items() if key != at}
            box = fewer if fewer and gains[inside(self.decisions, fewer)].sum() >= total else box
        return box
