"""A policy's total of each named reward: the sum over pairs of expected plays x that reward."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.planning.occupancy import Flow, by_stage
from bellmap.planning.problem import Problem
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import Policy, policy_of


class Plays(NamedTuple):
    """How often a policy plays each pair, counted as the objective counts rewards."""

    counts: Floats
    visits: Floats
    """The same by state; under a horizon, by stage and state, with a last row for afterwards."""
    endless: Floats | None = None
    """At gamma 1, if an episode may never end: each pair's share of the steps in the long run."""

    @classmethod
    def of(cls, problem: Problem, policy: Policy, start: Floats) -> "Plays":
        """Follow a policy from the start."""
        if problem.horizon:
            mass, plays = by_stage(problem, policy, start, problem.gamma)
            return cls(plays, mass)
        flow, sizes = Flow(problem, policy.weights, start), np.diff(problem.pair_offsets)
        visits = flow.discounted(problem.gamma) if problem.gamma < 1 else flow.passing
        counts = np.repeat(visits, sizes) * policy.weights
        if problem.gamma < 1 or not flow.long_run.any():
            return cls(counts, visits)
        return cls(counts, visits, np.repeat(flow.long_run, sizes) * policy.weights)

    def total(self, rewards: Floats) -> float:
        """Return the expected sum of `rewards`: infinite, or NaN, if they are paid without end."""
        if self.endless is None or not self.endless @ np.abs(rewards):
            return float(self.counts @ rewards)
        gain, size = self.endless @ rewards, self.endless @ np.abs(rewards)
        return math.copysign(math.inf, gain) if abs(gain) > 1e-9 * size else math.nan


def totals_of(mdp: MDP, policy: Policy) -> dict[str, float]:
    """Return the totals from the start, which are discounted or per step as the objective is."""
    if not mdp.rewards:
        return {}
    plays, parts = Plays.of(Problem.of(mdp), policy, mdp.start), mdp.dynamics.expected_parts
    if mdp.objective.average:
        plays = Plays(0 * plays.counts if plays.endless is None else plays.endless, plays.visits)
    return {name: plays.total(parts[name]) + 0.0 for name in mdp.rewards}


def totals_if_known(table: ValueTable) -> dict[str, float]:
    """Return those of a table's policy, if its model is at hand."""
    with contextlib.suppress(ArithmeticError):
        if table.model is not None and table.model.rewards:
            return totals_of(table.model, policy_of(table.model, table))
    return {}
