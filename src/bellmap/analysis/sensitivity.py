"""`sensitivity`: where the optimal policy changes, as one parameter does."""

import bisect
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError, ModelError, require_count, require_number
from bellmap._util.progress import Progress
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of
from bellmap.analysis.loss_parts import gaps_by_stage
from bellmap.analysis.parameters import Family, family_of
from bellmap.model.mdp import MDP
from bellmap.planning.evaluate import evaluate
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.occupancy import Flow, by_stage
from bellmap.planning.problem import Problem
from bellmap.planning.solve import solve, solve_from
from bellmap.results.sensitivity import Change, Sensitivity, Switch
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of

# Shares of the range: how closely a breakpoint is found, and within what two count as one.
_PRECISION, _SAME = 1e-7, 1e-6
# The solves that may be made, times the outcomes of one; and the least and most of them.
_WORK, _FEWEST_SOLVES, _MOST_SOLVES = 100_000_000, 40, 3000
_MOST_SWITCHES = 100
# A user's function takes about as long as this many solves.
_COST_OF_BUILDING = 20


def sensitivity(
    source: MDP | Callable[..., MDP],
    *,
    between: Sequence[float] | None = None,
    policy: PolicyLike = None,
    today: float | None = None,
    points: int | None = None,
    **ranges: Sequence[float],
) -> Sensitivity:
    """Find where the optimal policy changes over a range, and what keeping today's would be worth.

    The model is solved at evenly spaced points, and by bisection between two whose policies differ.

    Args:
        source: A model, or a function from a number to models with the same states and actions.
        between: The two ends of the function's range. A `range` or a longer list gives the only
            values to try, as for a whole number.
        policy: Today's policy; by default the optimum at `today`.
        today: By default the model's own value, the function's default, or else the low end.
        points: How many even points to start from: 65, or fewer for a large model.
        ranges: Instead of `between`: `gamma=(0.5, 0.99)`, a map's option such as `slip=(0, 0.5)`,
            or a parameter of the function by name.
    """
    family = family_of(source, between, ranges)
    if today is not None:
        require_number("today", today)
    elif (today := family.today) is None and policy is None and isinstance(source, MDP):
        policy = solve(source)  # Average reward has no gamma, but has a policy of its own.
    today = family.values[0] if today is None else today
    with Progress("Varying") as progress:
        scan = _Scan(family, today, policy, progress)
        count = (
            min(65, scan.budget // 2 + 1)
            if points is None
            else require_count("points", points, 2, 100_000)
        )
        grid = (
            family.values
            if family.is_discrete
            else np.linspace(family.values[0], family.values[-1], count).tolist()
        )
        grid = sorted({*grid, today}) if grid[0] < today < grid[-1] else grid
        values = np.array([scan.add(value, keep=True) for value in grid])
        changes, even = scan.refined(), max(b - a for a, b in itertools.pairwise(grid))
        # A narrow stretch between two changes may be where today's policy does worst.
        narrow = [
            (a.at + b.at) / 2 for a, b in itertools.pairwise(changes) if b.at - a.at < 2 * even
        ]
        if not family.is_discrete and 0 < len(narrow := sorted({*narrow} - {*grid})) <= count // 3:
            values = np.vstack([values, [scan.add(value, keep=True) for value in narrow]])
            values, grid = values[np.argsort([*grid, *narrow])], sorted([*grid, *narrow])
    return Sensitivity(
        scan.model.name,
        scan.model.objective,
        family.parameter,
        changes,
        0.0 if family.is_discrete else even,
        np.array(grid, np.float64),
        values[:, 0].copy(),
        values[:, 1].copy(),
        today=today if policy is None else None,
        holds=scan.holding(today if policy is None else None),
        path=scan.model.path,
    )


@dataclass(frozen=True, eq=False)
class _Sample:
    at: float
    packed: Ints
    """Stages x pairs, eight to a byte: which are among the best, or in a state out of reach."""


class _Scan:
    """Solves at any values of the parameter, and tells where no one policy fits them all."""

    def __init__(self, family: Family, today: float, given: PolicyLike, progress: Progress) -> None:
        self._family, self._progress, self._samples = family, progress, list[_Sample]()
        self._latest: Solution | None = None
        self.model = mdp = self._made(today)
        self._policy = policy_of(mdp, self._lasting(today) if given is None else given)
        self._span = family.values[-1] - family.values[0]
        size = len(mdp.dynamics.next_state) * max(1, (mdp.horizon or 1) / 30)
        size *= _COST_OF_BUILDING if family.is_function else 1
        self.budget = int(min(max(_WORK / (size + 20_000), _FEWEST_SOLVES), _MOST_SOLVES))
        self._time = self._time_spent(self._policy)
        stages = range(mdp.horizon or 1)
        played = np.array([self._policy.at(stage) > 0 for stage in stages])
        self._needed = played & (self._time > 0)[:, mdp.space.pair_state]

    def _lasting(self, today: float) -> Solution:
        """Solve at `today`, and among policies that tie there, take one that stays optimal."""
        optimal, values = self._solved(self.model, today), self._family.values
        has_ties = np.count_nonzero(optimal.table.is_best) > np.count_nonzero(
            optimal.table.chosen >= 0
        )
        if self._family.is_discrete or not has_ties:
            return optimal
        further = max(values[0], values[-1], key=lambda end: abs(end - today))
        nearby = today + 1e-3 * (further - today)
        with contextlib.suppress(ModelError):
            other = self._solved(self._made(nearby), nearby)
            played = evaluate(self.model, other, AUDIT_TOLERANCE)
            return optimal if loss_of(optimal, played.worth, played.errors) else other
        return optimal

    def _time_spent(self, policy: Policy) -> Floats:
        """Return stages x states: more than 0 where today's policy goes, and more if more often."""
        problem, start = Problem.of(self.model), self.model.start
        if problem.horizon:
            return by_stage(problem, policy, start)[0][:-1]
        flow = Flow(problem, policy.weights, start)
        return (flow.discounted(min(problem.gamma, 0.999)) + 1e-300 * flow.reached)[None]

    def _made(self, value: float) -> MDP:
        name = self._family.parameter
        try:
            mdp = self._family.make(value)
        except TypeError as error:
            if "integer" not in str(error) and "indices" not in str(error):
                raise
            raise BellmapError(
                f"{name} cannot be {value:g} ({error}); give between=range(...)"
            ) from error
        except BellmapError as error:
            raise type(error)(f"at {name} {value:.10g}: {error}") from None
        if not isinstance(mdp, MDP):
            raise BellmapError(f"the function must return a model, not a {type(mdp).__name__}")
        if hasattr(self, "model") and (fault := _difference(self.model, mdp)):
            raise BellmapError(
                f"at {name} {value:.10g} the model has other {fault}, so its policies cannot be "
                "compared; keep them the same for every value"
            )
        return mdp

    def _solved(self, mdp: MDP, value: float) -> Solution:
        try:
            self._latest = solve_from(mdp, self._latest, AUDIT_TOLERANCE)
        except ModelError as error:
            raise ModelError(f"at {self._family.parameter} {value:.10g}: {error}") from None
        return self._latest

    def add(self, value: float, keep: bool = False) -> tuple[float, float]:
        """Solve at `value`. Return the optimum, and with `keep` what today's policy is worth."""
        mdp = self._made(value)
        optimal, problem = self._solved(mdp, value), Problem.of(mdp)
        is_best = gaps_by_stage(problem, optimal) == 0
        is_best |= ~reachable_from(problem, mdp.start > 0)[problem.pair_state]
        bisect.insort(self._samples, _Sample(value, np.packbits(is_best)), key=lambda each: each.at)
        self._progress.update(None, f"{len(self._samples):,} solves")
        try:
            return optimal.start_value, evaluate(
                mdp, self._policy
            ).start_value if keep else math.nan
        except ModelError:
            return optimal.start_value, math.nan

    def _best(self, sample: _Sample) -> Flags:
        shape = self._needed.shape
        return np.unpackbits(sample.packed, count=math.prod(shape)).reshape(shape).view(bool)

    def _breaks(self) -> Iterator[tuple[int, Flags, Flags]]:
        """Yield each sample at which some state has none of the actions that were best until then.

        With it come those actions, and the stages x states that have lost them.
        """
        space = self.model.space
        firsts, kept = space.pair_offsets[:-1][~space.terminal], self._best(self._samples[0])
        for at, sample in enumerate(self._samples[1:], 1):
            if np.array_equal(sample.packed, self._samples[at - 1].packed):
                continue
            best = self._best(sample)
            lost = np.zeros(self._time.shape, bool)
            lost[:, ~space.terminal] = ~np.logical_or.reduceat(kept & best, firsts, axis=1)
            if lost.any():
                yield at, kept, lost
            kept = np.where(lost[:, space.pair_state], best, kept & best)

    def refined(self) -> list[Change]:
        """Halve every interval that holds a change, as long as the budget lasts."""
        samples, left = self._samples, 0 if self._family.is_discrete else self.budget
        while left > 0:
            ends = ((samples[at - 1].at, samples[at].at) for at, _, _ in self._breaks())
            wide = [(low + high) / 2 for low, high in ends if high - low > _PRECISION * self._span]
            if not wide or len(wide) > left:
                break
            for value in wide:
                self.add(value)
            left -= len(wide)
        changes: list[Change] = []
        for at, kept, lost in self._breaks():
            switches = self._switches(kept, self._best(samples[at]), lost)
            change = Change(
                samples[at - 1].at, samples[at].at, int(lost.any(axis=0).sum()), switches
            )
            if changes and change.high - changes[-1].low < _SAME * self._span:
                earlier = changes.pop()
                both = [*earlier.switches, *switches][:_MOST_SWITCHES]
                change = Change(earlier.low, change.high, earlier.n_states + change.n_states, both)
            changes.append(change)
        return changes

    def _switches(self, before: Flags, after: Flags, lost: Flags) -> list[Switch]:
        space, found = self.model.space, []
        places = np.argwhere(lost)[np.argsort(-self._time[lost], kind="stable")[:_MOST_SWITCHES]]
        for stage, state in places.tolist():
            pairs = space.pairs_of(state)
            old, new = (
                int(space.pair_action[pairs[flags[stage, pairs.start : pairs.stop].argmax()]])
                for flags in (before, after)
            )
            when = stage if self.model.horizon else None
            where = space.state_names(np.array([state]))[0] + f" at stage {stage}" * (
                when is not None
            )
            text = f"{where}: {space.action_name(old)} to {space.action_name(new)}"
            found.append(
                Switch(space.states[state], space.actions[old], space.actions[new], when, text)
            )
        return found

    def holding(self, today: float | None) -> tuple[float, float] | None:
        """Return the stretch around `today`, or else the widest, in which its policy is optimal."""

        def is_kept(sample: _Sample) -> Any:
            return self._best(sample)[self._needed].all()

        groups = (
            list(group) for holds, group in itertools.groupby(self._samples, is_kept) if holds
        )
        spans = [(group[0].at, group[-1].at) for group in groups]
        return max(
            spans,
            key=lambda span: (today is not None and span[0] <= today <= span[1], span[1] - span[0]),
            default=None,
        )


def _difference(one: MDP, other: MDP) -> str | None:
    ours, theirs = one.space, other.space
    if ours is not theirs and ours.states != theirs.states:
        return f"states ({other.n_states:,} against {one.n_states:,})"
    if ours is not theirs and not (
        ours.actions == theirs.actions
        and np.array_equal(ours.pair_offsets, theirs.pair_offsets)
        and np.array_equal(ours.pair_action, theirs.pair_action)
    ):
        return "actions"
    return "stages" if one.horizon != other.horizon else None
