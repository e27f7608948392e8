"""Solving a family of models at many values of its parameter, to find where the policy changes.

Each solve leaves a sample, which records the best actions. Since actions can tie, two samples may
differ although one policy is optimal in both. So the samples are read in rising order, keeping for
each state the actions that have been best throughout. The policy must change where some state has
none of those left. Such an interval is then halved, until it is narrow or the budget is spent.

Where the parameter is a reward or a reward's weight, every policy's values are linear in it. So a
policy that is optimal at two values is optimal between them, and the lead of its action over the
next best is linear too. Two samples on one side of a change then show where that lead runs out. A
sample just below and one just above that point take the place of all further halvings.

A model whose steps take time is translated anew at each value, and solved as an ordinary one.
"""

import bisect
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError, ModelError
from bellmap._util.progress import Progress
from bellmap.analysis.loss import AUDIT_TOLERANCE, loss_of, optimum_of
from bellmap.analysis.loss_parts import chances_by_stage, gaps_by_stage
from bellmap.analysis.parameters import Family, ModelParameter
from bellmap.analysis.value_predictor import ValuePredictor
from bellmap.model.mdp import MDP, refuse_unlisted
from bellmap.model.plain import pairs_by_stage
from bellmap.planning.evaluate import evaluate
from bellmap.planning.graph.reachability import reachable_from
from bellmap.planning.occupancy import StateVisits
from bellmap.planning.policy_values import ReachedChain
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values, solve_warm_started
from bellmap.results.sensitivity import Change, Switch
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.timed import Translation, translate
from bellmap.sources.unrolled import reach_by_stage

# A breakpoint is bracketed to this share of the range. Each further digit takes over three solves.
_BRACKET_SHARE = 1e-7
# A predicted breakpoint is tested this share of the range to either side, which makes a bracket.
_TEST_OFFSET_SHARE = 0.45 * _BRACKET_SHARE
# That test takes two solves and may fail, so it is made only if this many halvings are affordable.
_MIN_ROUNDS_TO_PREDICT = 8
# Changes within this share of the range count as one, since rounding can split a breakpoint in two.
_MERGING_SHARE = 1e-6
# Ties at today's value are broken this share of the way to the range's further end. That is far
# enough for tied actions to differ, and near enough that no other change is likely to intervene.
_TIE_BREAKING_SHARE = 1e-3
# A change names at most this many of its states, so that a large model's result stays small.
_MAX_SWITCHES = 100

# The budget for bisection is counted in outcomes solved, not in time, so it is the same anywhere.
# These round figures balance the precision of the breakpoints against the wait.
_WORK_BUDGET = 100_000_000
# Even the smallest solve has an overhead, which is counted as this many outcomes.
_WORK_PER_SOLVE = 20_000
# Backward induction over this many stages counts as one solve.
_STAGES_PER_SOLVE = 30
# A stage that has outcomes of its own has an overhead too.
_WORK_PER_STAGE = 10_000
# A call of a user's function takes about as long as this many solves.
_SOLVES_PER_CALL = 20
# However large the model is, there are solves enough to bracket one or two breakpoints in full.
_MIN_SOLVES = 40
# However small it is, a policy that changes all the time is not followed for ever.
_MAX_SOLVES = 3000

# Visits only rank the states, so at gamma 1 this discount is used to keep them finite.
_RANKING_DISCOUNT = 0.999
# This is added to the visits of every state that is reached, in case they have underflowed to 0.
_TINY_VISITS = 1e-300


class CurvePoint(NamedTuple):
    """What the start is worth at one value of the parameter."""

    parameter_value: float
    optimal_value: float
    kept_value: float
    """The value of today's policy, or NaN if it has none."""


class _Lead(NamedTuple):
    """By how much the best actions of one state beat its others, at one stage."""

    stage: int
    state: int
    size: float


@dataclass(frozen=True, eq=False)
class _Sample:
    """The best actions at one value of the parameter."""

    parameter_value: float
    packed_best: Ints
    """Stages x pairs, eight to a byte: which are among the best, or in a state out of reach."""
    lead: _Lead | None
    """If the sample was taken to locate a change, the lead in a state that changes."""


class _PolicyBreak(NamedTuple):
    """Two neighbouring samples between which the optimal policy must change."""

    below: _Sample
    above: _Sample
    best_before: Flags
    """Stages x pairs: which have been among the best ever since their state last had to change."""
    must_change: Flags
    """Stages x states: in which of them none of those pairs is among the best in `above`."""


class ParameterScan:
    """The solves of one call of `sensitivity`. Without a horizon, "stages" are a single row.

    Attributes:
        model: The model at today's value of the parameter.
        budget: How many solves bisection may take.
        switch_names: For the wording of each switch that was found, its place and its two actions.
    """

    def __init__(
        self, family: Family, today: float, policy: PolicyLike, progress: Progress
    ) -> None:
        """Start a scan. `policy` is today's, or None for the optimum at the value `today`."""
        self._family = family
        self._progress = progress
        self._range_width = family.values[-1] - family.values[0]
        self._samples: list[_Sample] = []  # These are kept in rising order.
        self._optimal_values = ValuePredictor()
        self._kept_values = ValuePredictor()
        self.model = _make_model(family.parameter, today)
        # This is the problem of the latest solve, with what is known about its dynamics.
        self._problem: Problem | None = None
        # This is by state, or in a model that varies by stage, by stage and state.
        self._is_reachable = np.ones(self.model.n_states, bool)
        self._start = self.model.start
        self.budget = _solve_budget(self.model, family)
        self.switch_names: dict[str, tuple[str, str, str]] = {}

        if policy is None:
            policy = self._lasting_optimum(today)
        self._todays_policy = policy_of(self.model, policy)
        self._todays_visits = _visits_by_stage(self.model, self._todays_policy)
        stages = range(self.model.horizon or 1)
        is_played = np.array([self._todays_policy.at(stage) > 0 for stage in stages])
        is_visited = (self._todays_visits > 0)[:, self.model.space.pair_state]
        self._is_used_today = is_played & is_visited

    def curve_point_at(self, value: float) -> CurvePoint:
        """Take a sample at a value of the parameter, and also evaluate today's policy there."""
        translation, optimal = self._add_sample(value)
        try:
            kept_value = self._kept_value(translation, value)
        except (ModelError, ArithmeticError):
            kept_value = math.nan
        return CurvePoint(value, optimal.start_value, kept_value)

    def find_changes(self) -> list[Change]:
        """Return the changes of the optimal policy over the samples' range, in rising order."""
        if not self._family.is_discrete:
            self._bisect()
        changes: list[Change] = []
        for policy_break in self._policy_breaks():
            change = Change(
                low=policy_break.below.parameter_value,
                high=policy_break.above.parameter_value,
                n_states=int(policy_break.must_change.any(axis=0).sum()),
                switches=self._switches(policy_break),
            )
            if changes and change.high - changes[-1].low < _MERGING_SHARE * self._range_width:
                changes[-1] = _merge_changes(changes[-1], change)
            else:
                changes.append(change)
        return changes

    def range_where_optimal(self, around: float | None) -> tuple[float, float] | None:
        """Return the ends of a stretch of samples in which today's policy is optimal, if any.

        It is the stretch that holds the value `around`, or else the widest.
        """
        stretches = []
        for is_optimal, group in itertools.groupby(self._samples, self._is_todays_policy_optimal):
            if is_optimal:
                samples = list(group)
                stretches.append((samples[0].parameter_value, samples[-1].parameter_value))

        def preference(stretch: tuple[float, float]) -> tuple[bool, float]:
            low, high = stretch
            return around is not None and low <= around <= high, high - low

        return max(stretches, key=preference, default=None)

    def _kept_value(self, translation: Translation, value: float) -> float:
        """Return what today's policy earns from the start of the model at `value`."""
        mdp = translation.model
        policy = self._todays_policy
        is_deterministic = np.isin(policy.weights, (0, 1)).all()
        if mdp.horizon or not is_deterministic:
            return evaluate(translation.original, policy).start_value

        problem = Problem.of(mdp)
        states, chain = ReachedChain.of(problem, policy.weights, mdp.start)
        worth = np.zeros(mdp.n_states)
        if chain.reward.any():
            guess = self._kept_values.predict(value)
            first = None if guess is None else guess[states]
            aim = Tolerance().aim_for(problem)
            answer = solve_from_values(chain, mdp.objective.kind, first, aim, Tracker())
            worth[states] = answer.values if answer.gain is None else answer.gain
        self._kept_values.add(value, worth)
        is_start = mdp.start > 0
        # Adding 0 turns a negative zero into a plain one.
        return mdp.objective.sign * float(mdp.start[is_start] @ worth[is_start]) + 0.0

    def _is_todays_policy_optimal(self, sample: _Sample) -> bool:
        return bool(self._best_pairs(sample)[self._is_used_today].all())

    def _lasting_optimum(self, today: float) -> Solution:
        """Solve at `today`, and among policies that tie there, take one that stays optimal."""
        optimal = self._solve(translate(self.model).model, today)
        table = optimal.table
        chosen = table.chosen if table.stages is None else table.stages.chosen
        n_best_pairs = np.count_nonzero(gaps_by_stage(self._problem, optimal) == 0)
        if self._family.is_discrete or n_best_pairs <= np.count_nonzero(chosen >= 0):
            return optimal
        values = self._family.values
        further_end = max(values[0], values[-1], key=lambda end: abs(end - today))
        nearby = today + _TIE_BREAKING_SHARE * (further_end - today)
        try:
            nearby_optimal = self._solve(self._translation_at(nearby).model, nearby)
            played = evaluate(self.model, nearby_optimal, AUDIT_TOLERANCE)
            loss_today = loss_of(optimal, played.worth, played.errors)
        except ModelError:
            return optimal
        return nearby_optimal if loss_today == 0 else optimal

    def _translation_at(self, value: float) -> Translation:
        """Translate the model at `value`, or refuse it if today's policies do not fit it."""
        parameter = self._family.parameter
        mdp = _make_model(parameter, value)
        difference = _difference_in_shape(self.model, mdp)
        if difference is not None:
            raise BellmapError(
                f"at {parameter.name} {value:.10g} the model has other {difference}, so its "
                "policies cannot be compared; keep them the same for every value"
            )
        return translate(mdp)

    def _solve(self, mdp: MDP, value: float) -> Solution:
        """Solve the model at `value`, starting from a guess that the nearest solves give."""
        if mdp.staging is not None:
            self._is_reachable = reach_by_stage(mdp).acting[:-1]
            return optimum_of(mdp)
        problem = self._move_to(mdp)
        first = self._optimal_values.predict(value)
        try:
            optimal = solve_warm_started(mdp, problem, first, AUDIT_TOLERANCE, Tracker())
        except ModelError as error:
            raise ModelError(f"at {self._family.parameter.name} {value:.10g}: {error}") from None
        self._optimal_values.add(value, mdp.objective.sign * optimal.V)
        return optimal

    def _move_to(self, mdp: MDP) -> Problem:
        """Take the problem of `mdp`, and keep what still holds of the one before."""
        problem = Problem.of(mdp)
        has_same_reach = False
        if self._problem is not None and _have_same_dynamics(problem, self._problem):
            problem = problem.with_caches_of(self._problem)
            has_same_reach = np.array_equal(mdp.start, self._start)
        if not has_same_reach:
            self._is_reachable = reachable_from(problem, mdp.start > 0)
        self._problem = problem
        self._start = mdp.start
        return problem

    def _add_sample(
        self, value: float, policy_break: _PolicyBreak | None = None
    ) -> tuple[Translation, Solution]:
        """Record the best actions at `value`, and return the model there with its solution.

        `policy_break` is the one that the sample is to locate, if any.
        """
        translation = self._translation_at(value)
        mdp = translation.model
        optimal = self._solve(mdp, value)
        gaps = gaps_by_stage(self._problem, optimal)
        lead = None
        if policy_break is not None:
            stage, state = np.argwhere(policy_break.must_change)[0].tolist()
            state_gaps = gaps[stage, mdp.space.pairs_of(state)]
            lead = _Lead(stage, state, float(state_gaps[state_gaps > 0].min(initial=np.inf)))
        is_best = gaps == 0
        # In a state that no episode can reach, any action will do.
        is_best |= ~self._is_reachable[..., mdp.space.pair_state]
        new_sample = _Sample(value, np.packbits(is_best), lead)
        bisect.insort(self._samples, new_sample, key=lambda sample: sample.parameter_value)
        self._progress.update(None, f"{len(self._samples):,} solves")
        return translation, optimal

    def _best_pairs(self, sample: _Sample) -> Flags:
        """Unpack a sample's flags, as stages x pairs."""
        shape = self._is_used_today.shape
        bits = np.unpackbits(sample.packed_best, count=math.prod(shape))
        return bits.reshape(shape).view(bool)

    def _policy_breaks(self) -> Iterator[_PolicyBreak]:
        """Yield each interval in which some state loses all the actions that were best so far."""
        space = self.model.space
        is_acting = ~space.terminal
        first_pairs = space.pair_offsets[:-1][is_acting]
        best_so_far = self._best_pairs(self._samples[0])
        for below, above in itertools.pairwise(self._samples):
            if np.array_equal(below.packed_best, above.packed_best):
                continue
            best_above = self._best_pairs(above)
            still_best = best_so_far & best_above
            must_change = np.zeros(self._todays_visits.shape, bool)
            must_change[:, is_acting] = ~np.logical_or.reduceat(still_best, first_pairs, axis=1)
            if must_change.any():
                yield _PolicyBreak(below, above, best_so_far, must_change)
            best_so_far = np.where(must_change[:, space.pair_state], best_above, still_best)

    def _bisect(self) -> None:
        """Narrow every interval that holds a change, round after round, while the budget lasts."""
        solves_left = self.budget
        while solves_left > 0:
            wide_breaks = []
            for policy_break in self._policy_breaks():
                width = policy_break.above.parameter_value - policy_break.below.parameter_value
                if width > _BRACKET_SHARE * self._range_width:
                    wide_breaks.append(policy_break)
            if not wide_breaks or len(wide_breaks) > solves_left:
                return
            has_rounds_to_spare = solves_left >= _MIN_ROUNDS_TO_PREDICT * len(wide_breaks)
            may_predict = self._family.parameter.is_linear and has_rounds_to_spare
            for policy_break in wide_breaks:
                for value in self._values_to_try(policy_break, may_predict):
                    self._add_sample(value, policy_break)
                    solves_left -= 1

    def _values_to_try(self, policy_break: _PolicyBreak, may_predict: bool) -> list[float]:
        """Return the values to either side of a predicted breakpoint, or else the middle."""
        low = policy_break.below.parameter_value
        high = policy_break.above.parameter_value
        prediction = self._predict_breakpoint(policy_break) if may_predict else None
        if prediction is not None:
            offset = _TEST_OFFSET_SHARE * self._range_width
            sides = (prediction - offset, prediction + offset)
            values = [value for value in sides if low < value < high]
            if values:
                return values
        return [(low + high) / 2]

    def _predict_breakpoint(self, policy_break: _PolicyBreak) -> float | None:
        """Return where a lead runs out, by the two nearest samples on either side, if they tell."""
        position = bisect.bisect_left(
            self._samples,
            policy_break.above.parameter_value,
            key=lambda sample: sample.parameter_value,
        )
        two_below = self._samples[max(position - 2, 0) : position]
        two_above = self._samples[position : position + 2]
        for neighbours in (two_below, two_above):
            prediction = _end_of_lead(*neighbours) if len(neighbours) == 2 else None
            if prediction is not None:
                return prediction
        return None

    def _switches(self, policy_break: _PolicyBreak) -> list[Switch]:
        """Describe the states that must change, first those that today's policy visits most."""
        space = self.model.space
        best_after = self._best_pairs(policy_break.above)
        visits = self._todays_visits[policy_break.must_change]
        most_visited = np.argsort(-visits, kind="stable")[:_MAX_SWITCHES]

        def first_action(is_best: Flags, state: int) -> int:
            pairs = space.pairs_of(state)
            first_best = pairs[is_best[pairs.start : pairs.stop].argmax()]
            return int(space.pair_action[first_best])

        switches = []
        for stage, state in np.argwhere(policy_break.must_change)[most_visited].tolist():
            before = first_action(policy_break.best_before[stage], state)
            after = first_action(best_after[stage], state)
            place = space.state_names(np.array([state]))[0]
            if self.model.horizon:
                place += f" at stage {stage}"
            before_name = space.action_name(before)
            after_name = space.action_name(after)
            switch = Switch(
                state=space.states[state],
                before=space.actions[before],
                after=space.actions[after],
                stage=stage if self.model.horizon else None,
                wording=f"{place}: {before_name} to {after_name}",
            )
            self.switch_names[switch.wording] = (place, before_name, after_name)
            switches.append(switch)
        return switches


def _end_of_lead(first: _Sample, second: _Sample) -> float | None:
    """Return where the line through two samples' leads reaches 0, if they are of one policy."""
    if first.lead is None or second.lead is None:
        return None
    is_same_place = (first.lead.stage, first.lead.state) == (second.lead.stage, second.lead.state)
    if not is_same_place or not np.array_equal(first.packed_best, second.packed_best):
        return None
    rise = second.lead.size - first.lead.size
    if rise == 0 or not math.isfinite(rise):
        return None
    distance = second.parameter_value - first.parameter_value
    return first.parameter_value - first.lead.size * distance / rise


def _make_model(parameter: ModelParameter, value: float) -> MDP:
    """Return the model at a value of the parameter, and name that value in any refusal."""
    try:
        mdp = parameter.make_model(value)
    except TypeError as error:
        # These words are in Python's complaints about a float used as a count or an index.
        if "integer" not in str(error) and "indices" not in str(error):
            raise
        raise BellmapError(
            f"{parameter.name} cannot be {value:g} ({error}); give between=range(...)"
        ) from error
    except BellmapError as error:
        raise type(error)(f"at {parameter.name} {value:.10g}: {error}") from None
    if not isinstance(mdp, MDP):
        raise BellmapError(f"the function must return a model, not a {type(mdp).__name__}")
    refuse_unlisted(mdp, "sensitivity")
    return mdp


def _difference_in_shape(mdp: MDP, other: MDP) -> str | None:
    """Say whether two models differ in their states, actions or stages. Return None if in none."""
    space = mdp.space
    if space is not other.space:
        if space.states != other.space.states:
            return f"states ({other.n_states:,} against {mdp.n_states:,})"
        has_same_pairs = (
            space.actions == other.space.actions
            and np.array_equal(space.pair_offsets, other.space.pair_offsets)
            and np.array_equal(space.pair_action, other.space.pair_action)
        )
        if not has_same_pairs:
            return "actions"
    if mdp.horizon != other.horizon or (mdp.staging is None) != (other.staging is None):
        return "stages"
    if mdp.staging is not other.staging and (pairs_by_stage(mdp) != pairs_by_stage(other)).any():
        return "states or actions at some stage"
    return None


def _have_same_dynamics(problem: Problem, other: Problem) -> bool:
    """Whether two problems with the same pairs differ at most in their rewards and discounts."""
    array_pairs = [
        (problem.offsets, other.offsets),
        (problem.ending, other.ending),
        (problem.probability, other.probability),
        (problem.next_state, other.next_state),
    ]
    return all(first is second or np.array_equal(first, second) for first, second in array_pairs)


def _solve_budget(mdp: MDP, family: Family) -> int:
    """Return how many solves of a model of this size can be afforded."""
    work: float = len(mdp.stored_dynamics.next_state)
    if mdp.staging is not None:
        work += mdp.staging.n_stages * _WORK_PER_STAGE
    elif mdp.horizon:
        work *= max(1, mdp.horizon / _STAGES_PER_SOLVE)
    if family.is_function:
        work *= _SOLVES_PER_CALL
    affordable = _WORK_BUDGET / (work + _WORK_PER_SOLVE)
    return int(min(max(affordable, _MIN_SOLVES), _MAX_SOLVES))


def _visits_by_stage(mdp: MDP, policy: Policy) -> Floats:
    """Return stages x states: a number above 0 where a policy goes, and larger if it goes often."""
    if mdp.horizon:
        return chances_by_stage(mdp, policy)
    translation = translate(mdp)
    problem = Problem.of(translation.model)
    flow = StateVisits(problem, translation.weights_for(policy.weights), mdp.start)
    visits = flow.discounted(min(problem.gamma, _RANKING_DISCOUNT))
    visits = np.where(flow.reached, visits + _TINY_VISITS, visits)
    return visits[np.newaxis]


def _merge_changes(earlier: Change, later: Change) -> Change:
    switches = [*earlier.switches, *later.switches][:_MAX_SWITCHES]
    return Change(earlier.low, later.high, earlier.n_states + later.n_states, switches)
