"""A policy's totals, which are its expected total of each named reward from the start.

If the policy is expected to play the pair (s, a) a discounted x(s, a) times, then the total of a
reward r is the sum of x(s, a) r(s, a) over all pairs (Puterman, section 6.9). So the policy is
followed only once, however many rewards the model has.
"""

import math
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.mdp import MDP
from bellmap.planning.by_stage import plays_by_stage
from bellmap.planning.occupancy import StateVisits, spread_over_pairs, visits_by_stage
from bellmap.planning.problem import Problem
from bellmap.sources.policies.policy import Policy
from bellmap.sources.timed import translate

# A loop's gains and losses are taken to cancel if their mean is within this share of their mean
# size. The visits behind that mean are solved to about the same accuracy.
_CANCELLING_SHARE = 1e-9


class Plays(NamedTuple):
    """How often a policy is expected to play each pair, discounted as the problem's rewards are.

    Attributes:
        counts: For each pair, its expected discounted plays. At gamma 1, pairs that are played for
            ever have 0 here, and appear in `long_run_shares`.
        visits: The same for each state. Under a horizon it is stages x states, with one more row
            for where the policy is when the horizon runs out.
        long_run_shares: For each pair, its expected share of the steps in the long run. It is None
            unless gamma is 1 and an episode may go on for ever.
    """

    counts: Floats
    visits: Floats
    long_run_shares: Floats | None = None

    @classmethod
    def of(cls, problem: Problem, policy: Policy, start: Floats) -> "Plays":
        """Follow a policy from the distribution `start`."""
        if problem.horizon:
            visits, counts = visits_by_stage(problem, policy, start, problem.gamma)
            return cls(counts, visits)

        flow = StateVisits(problem, policy.weights, start)
        if problem.gamma < 1:
            visits = flow.discounted(problem.gamma)
            return cls(spread_over_pairs(problem, policy, visits), visits)

        counts = spread_over_pairs(problem, policy, flow.passing)
        if not flow.long_run.any():
            return cls(counts, flow.passing)
        return cls(counts, flow.passing, spread_over_pairs(problem, policy, flow.long_run))

    def expected_sum(self, rewards: Floats) -> float:
        """Return the expected sum of a reward that is given for each pair.

        If the reward goes on being paid for ever, the sum is infinite, or NaN if its gains and
        losses cancel in the long run.
        """
        if self.long_run_shares is not None:
            size_per_step = self.long_run_shares @ np.abs(rewards)
            if size_per_step != 0:
                mean_per_step = self.long_run_shares @ rewards
                if abs(mean_per_step) > _CANCELLING_SHARE * size_per_step:
                    return math.copysign(math.inf, mean_per_step)
                return math.nan
        return float(self.counts @ rewards)


def long_run_shares(problem: Problem, policy: Policy, start: Floats) -> Floats:
    """Return each pair's expected share of the steps in the long run. An ended episode has none."""
    return spread_over_pairs(problem, policy, StateVisits(problem, policy.weights, start).long_run)


def totals_of(mdp: MDP, policy: Policy) -> dict[str, float]:
    """Return a policy's totals by name. They are discounted or averaged as the objective is."""
    if not mdp.rewards:
        return {}
    if mdp.timing is not None:
        translation = translate(mdp)
        return totals_of(translation.model, Policy(translation.weights_for(policy.weights)))

    parts = mdp.stored_dynamics.expected_parts
    # Adding 0 turns a negative zero into a plain one.
    if mdp.objective.average:
        shares = long_run_shares(Problem.of(mdp), policy, mdp.start)
        return {name: float(shares @ parts[name]) + 0.0 for name in mdp.rewards}
    if mdp.staging is None:
        plays = Plays.of(Problem.of(mdp), policy, mdp.start)
    else:
        visits, row_plays = plays_by_stage(mdp, policy, mdp.gamma)
        plays = Plays(row_plays, visits)
    return {name: plays.expected_sum(parts[name]) + 0.0 for name in mdp.rewards}
