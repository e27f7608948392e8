"""Finding the best deterministic policy for a weighted sum of the criteria.

This is the pricing step of column generation, and is one ordinary solve. It is harder only at
gamma 1, where the best policy may stay in a loop that makes some score infinite. If that loop adds
to the weighted sum, the loop itself is the column. If it only breaks even, the weights are
perturbed until it loses a little, which brings out the best policy with finite scores.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.planning.answer import NoTotalError
from bellmap.planning.budgets.constrained import ConstrainedProblem
from bellmap.planning.budgets.endless import escapable_pairs
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.totals import Plays, long_run_shares
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values
from bellmap.sources.policies.policy import Policy

# A loop breaks even if its weighted scores cancel to within this share of their size. The weights
# come from the master program, and this is the tolerance to which that is solved.
_BREAK_EVEN_SHARE = 1e-10
# A perturbation moves the weights by this share of the largest. It is a round figure, well above
# the share that counts as breaking even, and small enough to cost the policy next to nothing.
_PERTURBATION_SHARE = 1e-8
# Each perturbation costs a solve, and can reveal another loop. This round figure limits the effort.
_MOST_PERTURBATIONS = 6
# Pairs tie if their Q-values are within this share of the rewards, which allows for inexact prices.
_TIED_SHARE = 1e-9


@dataclass(frozen=True, eq=False)
class PolicyColumn:
    """A column of the master program: a policy, or the loop that it stays in.

    Attributes:
        scores: The policy's expected sum of each criterion. For a loop, its mean of each per step.
        make_policy: A function that returns the policy, which would take more memory.
        weights: The weights of the criteria for which `upper_bound` was proved.
        upper_bound: No policy has a larger `weights @ scores` than this. It may be infinite.
        loop_shares: For a loop, each pair's share of its steps. For a policy it is None.
    """

    scores: Floats
    make_policy: Callable[[], Policy]
    weights: Floats
    upper_bound: float = np.inf
    loop_shares: Floats | None = None

    @property
    def is_loop(self) -> bool:
        """Whether this is a loop, which can be repeated at will, and not a whole policy."""
        return self.loop_shares is not None


class Pricing:
    """A solver of one model for any weighted sum of its objective and its budgets' rewards.

    Attributes:
        constrained: The problem with its criteria.
        problem: The problem of the objective alone, with what the solves found out about it.
        criterion_sizes: For each criterion, the size of its largest reward, or 1 if all are 0.
        tol: The tolerance of each solve.
        usable: The pairs after which some policy avoids an endless loss in every criterion.
        n_solves: How many weighted sums have been solved for.
        unbounded_error: The error from the latest weighted sum that had no optimum, if any.
    """

    def __init__(self, constrained: ConstrainedProblem, tol: Tolerance) -> None:
        self.constrained = constrained
        self.problem = constrained.problem
        self.criterion_sizes = constrained.criterion_sizes
        self.tol = tol
        self._criteria = constrained.criteria
        self._reward_sizes = abs(constrained.criteria)
        if constrained.mdp.objective.kind == "total":
            self.usable = escapable_pairs(self.problem, self._criteria.toarray())
        else:
            self.usable = np.ones(self.problem.n_pairs, bool)
        self.n_solves = 0
        self.unbounded_error: NoTotalError | None = None
        # Each solve starts from the values of the one before.
        self._latest_values: Floats | None = None
        # These are the scores per step of every loop that has come up.
        self._loop_scores: list[Floats] = []

    def best_column(self, weights: Floats) -> PolicyColumn:
        """Return the best policy for the reward `weights @ criteria`, or a loop that gains in it.

        Raises:
            NoTotalError: If only the objective has a weight, and it has no optimum.
            ModelError: If loops keep any other weighted sum from being solved.
        """
        unperturbed_column = self._solve(weights)
        column = unperturbed_column
        perturbed_weights = weights
        for _ in range(_MOST_PERTURBATIONS):
            if column is not None and (not column.is_loop or _gains(column.scores, weights)):
                return _with_valid_bound(column, unperturbed_column)
            direction = self._direction_favouring_loops(perturbed_weights)
            if direction is None:
                break
            largest_term = (weights * self.criterion_sizes).max()
            if largest_term == 0:
                largest_term = 1.0
            perturbed_weights = perturbed_weights - _PERTURBATION_SHARE * largest_term * direction
            column = self._solve(perturbed_weights)

        if self.unbounded_error is not None and not weights[1:].any():
            raise self.unbounded_error
        raise ModelError(
            "these budgets cannot be weighed at gamma 1, since a loop can add to a total without "
            "end. Use a gamma below 1, or a horizon"
        )

    def _direction_favouring_loops(self, weights: Floats) -> Floats | None:
        """Return a change of weights that favours the known loops which do not lose at `weights`.

        Moving the opposite way makes those loops lose. The result is None if all lose already.
        """
        directions = []
        for scores in self._loop_scores:
            if not _loses(scores, weights):
                relative_scores = scores / self.criterion_sizes
                directions.append(relative_scores / np.abs(relative_scores).max())
        if not directions:
            return None
        return np.asarray(sum(directions) / self.criterion_sizes)

    def _solve(self, weights: Floats) -> PolicyColumn | None:
        """Solve once for the reward `weights @ criteria`, and return the column of the policy.

        If that reward has no optimum, return the loop that is to blame, or None if the policy
        that seeks it out does not come to it from the start.
        """
        problem = self._weighted_problem(weights)
        aim = self.tol.aim_for(problem)
        kind = self.constrained.kind
        self.n_solves += 1
        try:
            answer = solve_from_values(problem, kind, self._latest_values, aim, Tracker())
        except NoTotalError as error:
            self.unbounded_error = error
            # The best policy for average reward finds any loop that gains without end.
            chosen = DRIVERS["average"].solve(problem, "auto", aim, Tracker()).chosen
            column = self._column_of_chosen(chosen, weights, np.inf)
            return column if column.is_loop else None

        if self.usable.all():
            # Later solves can reuse what this one cached about the graph of the dynamics.
            self.problem = self.problem.with_caches_of(problem)
        self._latest_values = answer.values

        # Other states may be worth -infinity, which times a probability of 0 would give NaN.
        start = self.constrained.start
        worth = answer.values if answer.gain is None else answer.gain
        start_value = start[start > 0] @ worth[start > 0]
        error_bound = np.inf if answer.bound is None else answer.bound
        upper_bound = float(start_value + error_bound)
        chosen = answer.chosen if answer.stages is None else answer.stages.chosen
        return self._column_of_chosen(chosen, weights, upper_bound)

    def tied_pairs(self, weights: Floats) -> Flags:
        """Flag the pairs that are best in their states, under average reward with `weights`."""
        problem = self._weighted_problem(weights)
        answer = DRIVERS["average"].solve(problem, "auto", self.tol.aim_for(problem), Tracker())
        margin = _TIED_SHARE * problem.reward_unit
        return answer.is_best | (problem.shortfall(answer.pair_values) <= margin)

    def _weighted_problem(self, weights: Floats) -> Problem:
        """Return the problem of maximising `weights @ criteria` with the usable pairs."""
        reward_size = np.abs(weights) @ self._reward_sizes
        problem = self.problem.with_rewards(weights @ self._criteria, reward_size)
        # Final values count towards the objective only.
        problem = problem.with_final(weights[0] * self.problem.final)
        if self.usable.all():
            return problem
        return problem.restrict(np.flatnonzero(self.usable))

    def _to_original_pairs(self, chosen: Ints) -> Ints:
        """Turn a policy whose pairs are numbered among the usable ones into one of `problem`."""
        if self.usable.all():
            return chosen
        # The added last entry maps -1 to itself.
        pairs = np.append(np.flatnonzero(self.usable), -1)[chosen]
        # A state without usable pairs is never reached, so any of its pairs will do.
        return np.where(pairs < 0, self.problem.greedy(self.problem.reward), pairs)

    def _column_of_chosen(self, chosen: Ints, weights: Floats, upper_bound: float) -> PolicyColumn:
        """Return the column of a solve's policy, whose pairs are numbered among the usable ones."""
        column = self.column_of(partial(self._policy_of, self._to_original_pairs(chosen)))
        if column.is_loop:
            self._loop_scores.append(column.scores)
        return dataclasses.replace(column, weights=weights, upper_bound=upper_bound)

    def column_of(self, make_policy: Callable[[], Policy]) -> PolicyColumn:
        """Return a policy's column, or that of its loop if some score is not finite."""
        policy = make_policy()
        no_weights = np.zeros(len(self.criterion_sizes))
        scores = self.scores_of(policy)
        if np.isfinite(scores).all():
            return PolicyColumn(scores, make_policy, no_weights)
        shares = long_run_shares(self.problem, policy, self.constrained.start)
        return PolicyColumn(self._criteria @ shares, make_policy, no_weights, loop_shares=shares)

    def _policy_of(self, chosen: Ints) -> Policy:
        """Return the policy that plays the pairs `chosen`, by state or by stage and state."""
        if chosen.ndim == 1:
            return Policy(self.problem.played_pairs(chosen).astype(np.float64))
        first_stage_weights = self.problem.played_pairs(chosen[0]).astype(np.float64)
        return Policy(first_stage_weights, stages=chosen)

    def plays_of(self, policy: Policy) -> Plays:
        """Return how often a policy plays each pair, from the start."""
        return Plays.of(self.problem, policy, self.constrained.start)

    def scores_of(self, policy: Policy) -> Floats:
        """Return a policy's score in each criterion. The objective's includes any final values."""
        if self.constrained.kind == "average":
            shares = long_run_shares(self.problem, policy, self.constrained.start)
            return np.asarray(self._criteria @ shares)
        plays = self.plays_of(policy)
        if plays.long_run_shares is not None:
            return np.array([plays.expected_sum(rewards) for rewards in self._criteria.toarray()])
        scores: Floats = self._criteria @ plays.counts
        if self.problem.horizon:
            visits_after_last_stage = plays.visits[-1]
            scores[0] += (visits_after_last_stage * self.problem.final).sum()
        return scores


def _gains(loop_scores: Floats, weights: Floats) -> bool:
    """Whether a loop does better than break even, at weights that are not negative."""
    return bool(weights @ loop_scores > _BREAK_EVEN_SHARE * (weights @ np.abs(loop_scores)))


def _loses(loop_scores: Floats, weights: Floats) -> bool:
    """Whether a loop does worse than break even, at weights of any sign."""
    size = np.abs(weights) @ np.abs(loop_scores)
    return bool(weights @ loop_scores < -_BREAK_EVEN_SHARE * size)


def _with_valid_bound(column: PolicyColumn, unperturbed: PolicyColumn | None) -> PolicyColumn:
    """Return `column` with an upper bound that says something about the budgets.

    A bound does so only if none of its weights is negative, and a perturbation can break that. The
    bound from the `unperturbed` weights is then used, or else there is none.
    """
    source = column
    if unperturbed is not None and not (column.weights >= 0).all():
        source = unperturbed
    upper_bound = source.upper_bound if (source.weights >= 0).all() else np.inf
    return dataclasses.replace(column, weights=source.weights, upper_bound=upper_bound)
