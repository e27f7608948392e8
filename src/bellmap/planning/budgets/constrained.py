"""A model and its budgets as one problem, whose criteria are rewards of its pairs.

If outcomes or limits vary over a horizon, the model is *unrolled*: each (stage, state) becomes a
state, and each (stage, pair) a pair. A limit on one stage is then an ordinary budget, on a reward
that only that stage's pairs pay.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, offsets_of, ranges
from bellmap._util.errors import ModelError
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.mdp import MDP
from bellmap.model.objective import Kind
from bellmap.model.plain import pairs_at_stage
from bellmap.planning.problem import Problem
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
    def of(cls, mdp: MDP, budgets: Sequence[Budget], unroll: bool = False) -> "ConstrainedProblem":
        """Pose the problem. With `unroll`, a horizon is unrolled even if nothing varies over it."""
        varies = mdp.staging is not None or budgets[0].stage is not None
        if mdp.horizon and (varies or unroll):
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


def unrolled_entries(mdp: MDP) -> int:
    """Return the number of outcomes that a model has over all the stages of any horizon."""
    offsets = mdp.stored_dynamics.offsets
    if mdp.staging is None:
        return int(offsets[-1]) * (mdp.horizon or 1)
    return int(offsets[mdp.staging.row_offsets[mdp.horizon]])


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
    dynamics = mdp.stored_dynamics
    pairs_by_stage = [pairs_at_stage(mdp, stage) for stage in range(mdp.horizon)]
    stage_sizes = np.array([len(pairs) for pairs in pairs_by_stage])
    pairs = np.concatenate(pairs_by_stage)
    stages = np.repeat(np.arange(mdp.horizon), stage_sizes)
    rows = pairs if mdp.staging is None else np.arange(len(pairs))
    outcomes = ranges(dynamics.offsets[rows], dynamics.offsets[rows + 1])
    row_lengths = np.diff(dynamics.offsets)[rows]
    outcome_stages = np.repeat(stages, row_lengths)

    # The last stage ends the episode, and pays the final values.
    is_last = stages == mdp.horizon - 1
    reward = dynamics.expected_reward[rows]
    reward_size = dynamics.reward_size[rows]
    if mdp.final_values is not None:
        final_terms = mdp.gamma * dynamics.continuing * mdp.final_values[dynamics.next_state]
        reward[is_last] += dynamics.per_pair(final_terms)[rows[is_last]]
        reward_size[is_last] += dynamics.per_pair(np.abs(final_terms))[rows[is_last]]

    gamma = mdp.gamma
    if budgets[0].stage is not None:
        # A stage's amount is not discounted, so the discount goes into the objective's rewards.
        reward *= gamma**stages
        reward_size *= gamma**stages
        gamma = 1.0

    states = stages * mdp.n_states + mdp.space.pair_state[pairs]
    next_states = (outcome_stages + 1) * mdp.n_states + dynamics.next_state[outcomes]
    problem = Problem(
        pair_offsets=offsets_of(np.bincount(states, minlength=n_states)),
        offsets=offsets_of(row_lengths),
        next_state=next_states.astype(np.int32),
        probability=np.where(outcome_stages == mdp.horizon - 1, 0.0, dynamics.continuing[outcomes]),
        ending=np.where(is_last, 1.0, dynamics.ending[rows]),
        reward=freeze(mdp.objective.sign * reward),
        reward_size=freeze(reward_size),
        gamma=gamma,
    )
    start = np.append(mdp.start, np.zeros(n_states - mdp.n_states))
    stage_offsets = offsets_of(stage_sizes)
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
