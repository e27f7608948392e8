"""Evaluates a policy that has been read for an unlisted model."""

import dataclasses
from functools import lru_cache

from scipy import sparse

from bellmap.model.mdp import MDP
from bellmap.planning.factored.induction import PolicyByStage
from bellmap.planning.factored.solve import evaluate_unlisted
from bellmap.planning.factored.tables import with_plan
from bellmap.planning.tolerance import Tolerance
from bellmap.results.solution import Solution
from bellmap.sources.factored.worker import SparsePolicy
from bellmap.sources.policies.policy import Policy


def sparse_by_stage(policy: Policy) -> PolicyByStage:
    """Return a function that gives a stage's matrix. A stationary policy has just one."""
    space = policy.space
    assert space is not None

    @lru_cache(maxsize=1)
    def matrix_at(stage: int) -> SparsePolicy:
        arrays = (policy.at(stage), space.pair_action, space.pair_offsets)
        matrix = sparse.csr_array(arrays, (len(space.states), len(space.actions)), copy=True)
        matrix.eliminate_zeros()
        return SparsePolicy(matrix)

    return lambda stage: matrix_at(0 if policy.stages is None else stage)


def evaluate_policy(mdp: MDP, policy: Policy, tol: Tolerance) -> Solution:
    """Find a policy's values, in a table over the policy's own pairs."""
    solution = evaluate_unlisted(mdp, sparse_by_stage(policy), tol)
    if mdp.horizon is None:
        return solution
    assert policy.space is not None
    table = with_plan(solution.table, policy.space, policy.weights, policy.stages, policy.mixes)
    return dataclasses.replace(solution, table=table)
