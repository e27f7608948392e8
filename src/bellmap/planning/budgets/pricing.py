"""Finding the best deterministic policy for a weighted sum of the criteria.

This is the pricing step of column generation, and is one ordinary solve. It is harder only at
gamma 1, where the best policy may stay in a loop that makes some score infinite. If that loop adds
to the weighted sum, the loop itself is the column. If it only breaks even, the weights are
perturbed until it loses a little, which brings out the best policy with finite scores.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.mdp import MDP
from bellmap.planning.answer import NoTotalError
from bellmap.planning.budgets.endless import escapable_pairs
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.problem import Problem
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.totals import Plays
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values
from bellmap.results.budgets import Budget
from bellmap.sources.policies.policy import Policy

# A loop breaks even if its weighted scores cancel to within this share of their size. The weights
# come from the master program, and this is the tolerance to which that is solved.
_BREAK_EVEN_SHARE = 1e-10
# A perturbation moves the weights by this share of the largest. It is a round figure, well above
# the share that counts as breaking even, and small enough to cost the policy next to nothing.
_PERTURBATION_SHARE = 1e-8
# Each perturbation costs a solve, and can reveal another loop. This round figure limits the effort.
_MOST_PERTURBATIONS = 6


@dataclass(frozen=True, eq=False)
class PolicyColumn:
    """A column of the master program: a deterministic policy, or the loop that it stays in.

    Attributes:
        scores: The policy's expected sum of each criterion. For a loop, its mean of each per step.
        chosen: The pair that the policy plays in each state, or in each stage and state.
        weights: The weights of the criteria for which `upper_bound` was proved.
        upper_bound: No policy has a larger `weights @ scores` than this. It may be infinite.
        loop_shares: For a loop, each pair's share of its steps. For a policy it is None.
    """

    scores: Floats
    chosen: Ints
    weights: Floats
    upper_bound: float
    loop_shares: Floats | None = None

    @property
    def is_loop(self) -> bool:
        """Whether this is a loop, which can be repeated at will, and not a whole policy."""
        return self.loop_shares is not None


class Pricing:
    """A solver of one model for any weighted sum of its objective and its budgets' rewards.

    Attributes:
        problem: The model's problem, without budgets.
        criteria: The rewards, as criteria x pairs. Row 0 is the objective.
        criterion_sizes: For each criterion, the size of its largest reward, or 1 if all are 0.
        usable: The pairs after which some policy avoids an endless loss in every criterion.
        n_solves: How many weighted sums have been solved for.
        unbounded_error: The error from the latest weighted sum that had no optimum, if any.
    """

    def __init__(self, mdp: MDP, budgets: Sequence[Budget], tol: Tolerance) -> None:
        self._mdp = mdp
        self._tol = tol
        self.problem = Problem.of(mdp)
        self.criteria = _stack_criteria(mdp, self.problem, budgets)
        largest_rewards = np.array([np.abs(rewards).max() for rewards in self.criteria])
        self.criterion_sizes = np.where(largest_rewards == 0, 1.0, largest_rewards)
        if mdp.objective.kind == "total":
            self.usable = escapable_pairs(self.problem, self.criteria)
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
        aim = self._tol.aim_for(problem)
        kind = self._mdp.objective.kind
        self.n_solves += 1
        try:
            answer = solve_from_values(problem, kind, self._latest_values, aim, Tracker())
        except NoTotalError as error:
            self.unbounded_error = error
            # The best policy for average reward finds any loop that gains without end.
            chosen = DRIVERS["average"].solve(problem, "auto", aim, Tracker()).chosen
            column = self._column_of(self._to_original_pairs(chosen), weights, np.inf)
            return column if column.is_loop else None

        if self.usable.all():
            # Later solves can reuse what this one cached about the graph of the dynamics.
            self.problem = self.problem.with_caches_of(problem)
        self._latest_values = answer.values

        # Other states may be worth -infinity, which times a probability of 0 would give NaN.
        is_start = self._mdp.start > 0
        start_value = self._mdp.start[is_start] @ answer.values[is_start]
        error_bound = np.inf if answer.bound is None else answer.bound
        upper_bound = float(start_value + error_bound)
        chosen = answer.chosen if answer.stages is None else answer.stages.chosen
        return self._column_of(self._to_original_pairs(chosen), weights, upper_bound)

    def _weighted_problem(self, weights: Floats) -> Problem:
        """Return the problem of maximising `weights @ criteria` with the usable pairs."""
        reward_size = np.abs(weights) @ np.abs(self.criteria)
        problem = self.problem.with_rewards(weights @ self.criteria, reward_size)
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

    def _column_of(self, chosen: Ints, weights: Floats, upper_bound: float) -> PolicyColumn:
        """Return a policy's column, or that of its loop if some score is not finite."""
        plays = self.plays_of(self.deterministic_policy(chosen))
        scores = self.scores_of(plays)
        if plays.long_run_shares is None or np.isfinite(scores).all():
            return PolicyColumn(scores, chosen, weights, upper_bound)
        scores_per_step = self.criteria @ plays.long_run_shares
        self._loop_scores.append(scores_per_step)
        return PolicyColumn(scores_per_step, chosen, weights, upper_bound, plays.long_run_shares)

    def deterministic_policy(self, chosen: Ints) -> Policy:
        """Return the policy that plays the pairs `chosen`, by state or by stage and state."""
        if chosen.ndim == 1:
            return Policy(self.problem.played_pairs(chosen).astype(np.float64))
        first_stage_weights = self.problem.played_pairs(chosen[0]).astype(np.float64)
        return Policy(first_stage_weights, stages=chosen)

    def plays_of(self, policy: Policy) -> Plays:
        """Return how often a policy plays each pair, from the model's start."""
        return Plays.of(self.problem, policy, self._mdp.start)

    def scores_of(self, plays: Plays) -> Floats:
        """Return the expected sum of each criterion. The objective's includes any final values."""
        scores = np.array([plays.expected_sum(rewards) for rewards in self.criteria])
        if self.problem.horizon:
            visits_after_last_stage = plays.visits[-1]
            scores[0] += (visits_after_last_stage * self.problem.final).sum()
        return scores


def _stack_criteria(mdp: MDP, problem: Problem, budgets: Sequence[Budget]) -> Floats:
    """Return the objective's rewards and then each budget's, signed so that more is better."""
    criteria = [problem.reward]
    for budget in budgets:
        criteria.append(budget.sign * mdp.dynamics.expected_parts[budget.name])
    return np.stack(criteria)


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
