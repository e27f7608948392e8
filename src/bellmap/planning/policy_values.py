"""What the start is worth under many policies, fast enough to grade every checkpoint of a run.

The values at the start depend only on the states that a policy can reach from there. Those are
often a small part of the model, so only their equations are solved.
"""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints, offsets_of
from bellmap.model.mdp import MDP
from bellmap.planning.answer import Aim
from bellmap.planning.graph.reachability import can_always_end, reachable_from
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values


class ReachedChain(NamedTuple):
    """A stationary policy's Markov chain, on the states that it can reach from the start."""

    states: Ints
    """Per state of the chain: its number in the whole problem."""
    chain: Problem

    @classmethod
    def of(cls, problem: Problem, weights: Floats, start: Floats) -> "ReachedChain":
        """Follow the policy that plays each pair with the probability `weights`."""
        whole_chain = problem.mixed_chain(weights)
        states = np.flatnonzero(reachable_from(whole_chain, start > 0))
        if len(states) == problem.n_states:
            return cls(states, whole_chain)
        # Only an entry of probability 0 can name a state that is not reached, so any number serves.
        new_numbers = np.zeros(problem.n_states, np.int32)
        new_numbers[states] = np.arange(len(states))
        is_acting = whole_chain.acting[states]
        pairs = whole_chain.pair_offsets[states[is_acting]]
        return cls(states, whole_chain.copy_pairs(offsets_of(is_acting), pairs, new_numbers))


class PolicyEvaluator:
    """Evaluates a series of deterministic policies of one model, in the states that they reach.

    It solves a policy's equations by elimination while that is quick, and otherwise iterates from
    the values of the policies before. So the last digits of a result depend on those policies, and
    on nothing else.

    Args:
        mdp: The model, which has no horizon.
        first: The values to start from, in the model's own terms.
        max_error: The error to allow in any value.
    """

    def __init__(self, mdp: MDP, first: Floats, max_error: float) -> None:
        self._mdp = mdp
        self._problem = Problem.of(mdp)
        self._aim = Aim(max_error)
        self._worth = mdp.objective.sign * first
        self._latest_states = np.zeros(0, int)
        self._latest_pairs: Ints | None = None
        self._max_entries_to_eliminate = self._problem.n_entries

    def of(self, chosen: Ints) -> Floats:
        """Return the values, or the gains, of playing pair `chosen[s]` in each state `s`.

        They have a meaning only in the states that this policy can reach from the start.
        """
        if not self._plays_as_latest(chosen):
            weights = self._problem.played_pairs(chosen).astype(float)
            states, chain = ReachedChain.of(self._problem, weights, self._mdp.start)
            self._worth[states] = self._solve(chain, self._worth[states])
            self._latest_states = states
            self._latest_pairs = chosen[states]
        return self._mdp.objective.sign * self._worth

    def _plays_as_latest(self, chosen: Ints) -> bool:
        """Whether a policy agrees with the latest wherever that goes, and so earns the same."""
        if self._latest_pairs is None:
            return False
        return np.array_equal(chosen[self._latest_states], self._latest_pairs)

    def _solve(self, chain: Problem, first: Floats) -> Floats:
        """Return a chain's values, or under average reward its gains."""
        if not chain.reward.any():
            # Iterating from other values would come near to 0, but not reach it.
            return np.zeros(chain.n_states)
        if self._may_eliminate(chain):
            only_pairs = np.where(chain.acting, chain.pair_offsets[:-1], -1)
            values = PolicyEquations(chain, only_pairs).values_if_cheap(chain.reward)
            if values is not None:
                return values
            # That was too much work, as it would be for other chains of about this size.
            self._max_entries_to_eliminate = chain.n_entries // 2
        with explaining_failures(self._mdp):
            answer = solve_from_values(chain, self._mdp.objective.kind, first, self._aim, Tracker())
        return answer.values if answer.gain is None else answer.gain

    def _may_eliminate(self, chain: Problem) -> bool:
        """Whether a chain's equations have one solution, which elimination may find quickly."""
        if self._mdp.objective.average or chain.n_entries > self._max_entries_to_eliminate:
            return False
        return chain.gamma < 1 or can_always_end(chain)
