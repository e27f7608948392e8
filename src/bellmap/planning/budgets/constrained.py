"""A model and its budgets as one problem, whose criteria are rewards of its pairs.

If outcomes or limits vary over a horizon, the model is *unrolled*: each (stage, state) becomes a
state, and each (stage, pair) a pair. A limit on one stage is then an ordinary budget, on a reward
that only that stage's pairs pay.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, offsets_of
from bellmap._util.errors import ModelError
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.mdp import MDP
from bellmap.model.objective import Kind
from bellmap.planning.problem import Problem
from bellmap.planning.unrolling import unroll, unrolled_entries
from bellmap.results.budgets import Budget
from bellmap.sources.policies.by_stage import over_all_pairs
from bellmap.sources.policies.policy import Policy


@dataclass(frozen=True, eq=False)
class ConstrainedProblem:
    """Maximise the score of criterion 0 from the start, with a floor under each of the others.

    Attributes:
        mdp: The model.
        budgets: The budgets, one for each criterion after the first.
        problem: The problem of criterion 0 alone.
        kind: The objective under which `problem` is solved.
        start: For each state of `problem`, the chance of starting there.
        criteria: The rewards, as a sparse array of criteria x pairs.
        stage_offsets: If it is unrolled, stage t has the pairs from entry t up to entry t + 1.
    """

    mdp: MDP
    budgets: Sequence[Budget]
    problem: Problem
    kind: Kind
    start: Floats
    criteria: Any
    stage_offsets: Ints | None = None

    @classmethod
    def of(cls, mdp: MDP, budgets: Sequence[Budget], at_once: bool = False) -> "ConstrainedProblem":
        """Pose the problem. With `at_once`, any horizon is unrolled, even if nothing varies."""
        varies = mdp.staging is not None or budgets[0].stage is not None
        if mdp.horizon and (varies or at_once):
            return _unrolled(mdp, budgets)
        problem = Problem.of(mdp)
        criteria = _stack_criteria(mdp, budgets, problem, np.arange(problem.n_pairs), None)
        return cls(mdp, budgets, problem, mdp.objective.kind, mdp.start, criteria)

    @cached_property
    def floors(self) -> Floats:
        """For each budget, the least score that meets it."""
        return np.array([budget.sign * budget.limit for budget in self.budgets])

    @cached_property
    def criterion_sizes(self) -> Floats:
        """For each criterion, the size of its largest reward, or 1 if all are 0."""
        largest_rewards = abs(self.criteria).max(axis=1).toarray()
        return np.where(largest_rewards == 0, 1.0, largest_rewards)

    def in_model(self, policy: Policy) -> Policy:
        """Return a policy of `problem` as a policy of the model."""
        offsets = self.stage_offsets
        if offsets is None:
            return policy

        def weights_at(stage: int) -> Floats:
            stage_weights = policy.weights[offsets[stage] : offsets[stage + 1]]
            return over_all_pairs(self.mdp, stage, stage_weights)

        return Policy.by_stage(self.mdp.space, weights_at, len(offsets) - 1)


def _unrolled(mdp: MDP, budgets: Sequence[Budget]) -> ConstrainedProblem:
    """Return the problem in which state s at stage t has the number t x n_states + s."""
    assert mdp.horizon is not None
    n_states = (mdp.horizon + 1) * mdp.n_states
    size = max(n_states, unrolled_entries(mdp))
    if size > MAX_OUTCOMES:
        raise ModelError(
            f"these budgets need all stages at once, and {size:,} outcomes or states are too many; "
            "shorten the horizon, or make the model smaller"
        )
    problem, stages, _, rows = unroll(mdp)
    reward = problem.reward
    reward_size = problem.reward_size
    if mdp.final_values is not None:
        final_values = np.append(np.zeros(n_states - mdp.n_states), mdp.final_values)
        reward = reward + mdp.gamma * problem.expected(mdp.objective.sign * final_values)
        reward_size = reward_size + mdp.gamma * problem.expected(np.abs(final_values))

    gamma = mdp.gamma
    if budgets[0].stage is not None:
        # A stage's amount is not discounted, so the discount goes into the objective's rewards.
        reward = reward * gamma**stages
        reward_size = reward_size * gamma**stages
        gamma = 1.0

    # The last stage has paid the final values, so it ends the episode.
    is_last = stages == mdp.horizon - 1
    problem = dataclasses.replace(
        problem,
        probability=np.where(np.repeat(is_last, np.diff(problem.offsets)), 0, problem.probability),
        ending=np.where(is_last, 1.0, problem.ending),
        reward=freeze(reward),
        reward_size=freeze(reward_size),
        gamma=gamma,
    )
    start = np.append(mdp.start, np.zeros(n_states - mdp.n_states))
    stage_offsets = offsets_of(np.bincount(stages, minlength=mdp.horizon))
    criteria = _stack_criteria(mdp, budgets, problem, rows, stage_offsets)
    kind: Kind = "total" if gamma == 1 else "discounted"
    return ConstrainedProblem(mdp, budgets, problem, kind, start, criteria, stage_offsets)


def _stack_criteria(
    mdp: MDP, budgets: Sequence[Budget], problem: Problem, rows: Ints, stage_offsets: Ints | None
) -> Any:
    """Return the objective's rewards and then each budget's, signed so that more is better.

    `rows` has, for each pair of `problem`, its row in the model's dynamics.
    """
    from scipy.sparse import csr_array

    all_pairs = np.arange(problem.n_pairs, dtype=np.int32)
    paying_pairs = [all_pairs]
    rewards = [problem.reward]
    for budget in budgets:
        pairs = all_pairs
        if stage_offsets is not None and budget.stage is not None:
            pairs = all_pairs[stage_offsets[budget.stage] : stage_offsets[budget.stage + 1]]
        paying_pairs.append(pairs)
        rewards.append(budget.sign * mdp.stored_dynamics.expected_parts[budget.name][rows[pairs]])
    offsets = offsets_of(np.array([len(pairs) for pairs in paying_pairs]))
    entries = np.concatenate(rewards), np.concatenate(paying_pairs), offsets
    criteria = csr_array(entries, shape=(len(rewards), problem.n_pairs))
    criteria.eliminate_zeros()
    return criteria
