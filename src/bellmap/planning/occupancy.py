"""Where a policy spends its time, from the start (Puterman, section 6.9 and appendix A)."""

import contextlib
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen
from bellmap.model.mdp import MDP
from bellmap.planning.graph.reachability import maximal_end_components, reachable_from
from bellmap.planning.kernels.forward import follow_stages
from bellmap.planning.numerics.visits import FEW_STATES, VisitEquations
from bellmap.planning.objectives.gain import busiest
from bellmap.planning.problem import Problem
from bellmap.results.occupancy import Occupancy
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.policy import Policy, policy_of

# A larger result is printed and saved without its shares, unless `explain` is asked for them.
MOST_STATES_UNASKED = 500_000
_STEPS_TO_FIND_HOMES, _STEPS_TO_SPREAD, _SETTLING, _SETTLED = 4, 10, 0.7, 1e-11


class Flow:
    """The Markov chain of a policy that does not change over time, followed from `start`."""

    def __init__(self, problem: Problem, weights: Floats, start: Floats) -> None:
        self._chain, self._start = problem.mixed_chain(weights).with_gamma(1.0), start
        self.reached = reachable_from(self._chain, start > 0) & problem.acting
        """Per state: whether the policy can come to act in it."""

    def discounted(self, gamma: float) -> Floats:
        """Return d = start + gamma x d P, for a gamma below 1."""
        return self._visits(self._chain.with_gamma(gamma), self.reached, self._start)

    @cached_property
    def _classes(self) -> Ints:
        chain = self._chain
        return maximal_end_components(chain, self.reached[chain.pair_state])[0]

    @cached_property
    def passing(self) -> Floats:
        """Per state outside every closed class: its expected visits."""
        return self._visits(self._chain, self.reached & (self._classes < 0), self._start)

    @cached_property
    def long_run(self) -> Floats:
        """Per state: the limit of the mean chance of being there, over ever more steps.

        Within a class, that is in proportion to the visits on one round trip from any home state.
        """
        is_large = np.count_nonzero(self.reached) > FEW_STATES
        if is_large and not self._chain.can_end and (limit := self._mixed()) is not None:
            return limit
        classes, found = self._classes, np.zeros(len(self._start))
        if not (is_closed := classes >= 0).any():
            return found
        try:
            trips = self._round_trips(_STEPS_TO_FIND_HOMES)
        except ArithmeticError:
            trips = self._round_trips(len(found))
        entering = np.ones(1)
        if classes.max() > 0 or self._chain.can_end or self._start[~self._chain.acting].any():
            arriving = self._start + self._onward(self.passing)
            entering = np.bincount(classes[is_closed], arriving[is_closed]).astype(np.float64)
        lengths = np.bincount(classes[is_closed], trips[is_closed])
        found[is_closed] = trips[is_closed] * (entering / lengths)[classes[is_closed]]
        return found

    def _mixed(self) -> Floats | None:
        """Follow the chain step by step, as long as it is measured to settle fast."""
        mass, allowed = self._start * self._chain.acting, 2 / _SETTLING**_STEPS_TO_SPREAD
        while True:
            mass, before = self._onward(mass), mass
            change, allowed = np.abs(mass - before).sum(), allowed * _SETTLING
            if change > allowed:
                return None
            if change < _SETTLED:
                return mass

    def _round_trips(self, search: int) -> Floats:
        at_home = np.zeros(len(self._start))
        at_home[busiest(self._chain, self._classes, search)] = 1
        away = (self._classes >= 0) & (at_home == 0)
        return at_home + self._visits(self._chain, away, self._onward(at_home))

    def _onward(self, mass: Floats) -> Floats:
        chain, moved = self._chain, np.stack([mass, np.zeros(len(mass))])
        _follow(chain, Policy(np.ones(chain.n_pairs)), moved)
        return np.asarray(moved[1])

    @staticmethod
    def _visits(chain: Problem, inside: Flags, inflow: Floats) -> Floats:
        if not inside.any():
            return np.zeros(len(inflow))
        return VisitEquations(chain, np.where(inside, chain.pair_offsets[:-1], -1)).visits(inflow)


def _follow(problem: Problem, policy: Policy, mass: Floats, discount: float = 1.0) -> Floats:
    if policy.mixes:
        stages = range(len(mass) - 1)
        each = (_follow(problem, Policy(policy.at(t)), mass[t : t + 2], discount) for t in stages)
        return sum(each, np.zeros(problem.n_pairs))
    chosen = np.zeros((0, 0)) if policy.stages is None else policy.stages
    plays, plan = np.zeros(problem.n_pairs), frozen(np.asarray(chosen, np.int32).view())
    follow_stages(problem.rows, plan, frozen(policy.weights.view()), discount, mass, plays)
    return plays


def by_stage(
    problem: Problem, policy: Policy, start: Floats, discount: float = 1.0
) -> tuple[Floats, Floats]:
    """Return the chance of each state at each stage and after the last, and each pair's plays."""
    mass = np.zeros(((problem.horizon or 0) + 1, problem.n_states))
    mass[0] = start * problem.acting
    return mass, _follow(problem, policy, mass, float(discount))


def occupancy_of(mdp: MDP, policy: Policy) -> Occupancy:
    """Follow a policy from the start. Neither a discount nor a step limit makes a difference."""
    problem, space, stages = Problem.of(mdp), mdp.space, None
    if mdp.horizon:
        mass, plays = by_stage(problem, policy, mdp.start)
        stages, unfinished, steps = frozen(mass[:-1]), float(mass[-1].sum()), float(plays.sum())
        passing = plays
    else:
        flow = Flow(problem, policy.weights, mdp.start)
        unfinished, counts = float(flow.long_run.sum()), np.diff(space.pair_offsets)
        passing = np.zeros(space.n_pairs)
        if problem.can_end:
            passing = np.repeat(flow.passing, counts) * policy.weights
        plays = np.repeat(flow.long_run, counts) * policy.weights if unfinished else passing
        steps = np.inf if unfinished else float(plays.sum())
    dynamics, last = mdp.dynamics, np.flatnonzero(mdp.dynamics.terminated)
    chances = dynamics.last_chances * passing[np.searchsorted(dynamics.offsets, last, "right") - 1]
    endings = (
        np.bincount(dynamics.next_state[last], chances, mdp.n_states) + mdp.start * space.terminal
    )
    shares = frozen(plays / (plays.sum() or 1))
    return Occupancy(shares, frozen(endings), steps, min(unfinished, 1.0), stages)


def occupancy_if_cheap(table: ValueTable) -> Occupancy | None:
    """Return that of a table's policy, if its model is at hand and not too large."""
    if table.model is None or table.model.n_states > MOST_STATES_UNASKED:
        return None
    with contextlib.suppress(ArithmeticError):
        return occupancy_of(table.model, policy_of(table.model, table))
    return None
