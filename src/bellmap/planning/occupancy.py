"""Where a policy spends its time, from the start (Puterman, section 6.9 and appendix A).

Under a horizon, `visits_by_stage` moves the start distribution forwards one stage at a time.
Otherwise the policy is a Markov chain, and `StateVisits` solves for its visits. A *closed class* of
that chain is a set of states that all lead to each other, and in which the episode stays for ever.
Any other state is *transient*, and its expected number of visits is finite.
"""

import dataclasses
from functools import cached_property

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap.model.mdp import MDP
from bellmap.planning.by_stage import plays_by_stage
from bellmap.planning.graph.reachability import maximal_end_components, reachable_from
from bellmap.planning.kernels.forward import follow_stages
from bellmap.planning.numerics.visits import MAX_SMALL_CHAIN_STATES, VisitEquations
from bellmap.planning.objectives.gain import most_visited_states
from bellmap.planning.problem import Problem
from bellmap.planning.vectorised import rows as vectorised
from bellmap.results.occupancy import Occupancy
from bellmap.sources.policies.policy import Policy
from bellmap.sources.timed import in_ticks

# The chain is first followed for this many steps to find a much-visited state in each closed class.
# So few steps cost little, and a longer search follows if the states they find are too rare.
_QUICK_SEARCH_STEPS = 4

# The next three steer power iteration, and are round figures. It goes on only while its change
# shrinks by this factor a step, which caps it at about 80 steps. A slower chain is solved instead.
_REQUIRED_CONTRACTION = 0.7
# The change need not shrink during these first steps, while the start spreads over the states.
_WARM_UP_STEPS = 10
# Power iteration has converged when a step changes the probabilities by less than this in all.
# What is then left is well below the error that is allowed when visits are solved for.
_CONVERGED_CHANGE = 1e-11
# Two distributions cannot differ by more than this, summed over the states.
_LARGEST_CHANGE = 2


class StateVisits:
    """The visits that a stationary policy pays to each state.

    Args:
        problem: The problem in which the policy acts. Its gamma is ignored.
        weights: For each pair, the probability that the policy plays it in its state.
        start: For each state, the probability of starting there.

    Attributes:
        reached: For each state, whether the policy can come to act in it.
    """

    def __init__(self, problem: Problem, weights: Floats, start: Floats) -> None:
        self._chain = problem.mixed_chain(weights).with_gamma(1.0)
        self._start = start
        self.reached = reachable_from(self._chain, start > 0) & problem.acting

    def discounted(self, gamma: float) -> Floats:
        """Return the discounted visits d, which solve d = start + gamma x d P, for gamma < 1."""
        return self._visits(self._chain.with_gamma(gamma), self.reached, self._start)

    def before_entering(self, states: Flags) -> Floats:
        """Return the expected visits until the episode ends, or enters one of the flagged `states`.

        Raises:
            ArithmeticError: If the visits are infinite, or too many to be computed accurately.
        """
        return self._visits(self._chain, self.reached & ~states, self._start)

    @cached_property
    def passing(self) -> Floats:
        """For each transient state, its expected number of visits. Any other state has 0."""
        is_transient = self.reached & (self.closed_class < 0)
        return self._visits(self._chain, is_transient, self._start)

    @cached_property
    def long_run(self) -> Floats:
        """For each state, its expected share of the steps, in the limit of ever more steps.

        These sum to the probability that the episode never ends.
        """
        is_large = np.count_nonzero(self.reached) > MAX_SMALL_CHAIN_STATES
        if is_large and not self._chain.can_end:
            shares = self._long_run_by_power_iteration()
            if shares is not None:
                return shares
        return self._long_run_by_round_trips()

    @cached_property
    def closed_class(self) -> Ints:
        """For each state that is reached, the number of its closed class. All others have -1."""
        chain = self._chain
        closed_class, _ = maximal_end_components(chain, self.reached[chain.pair_state])
        return closed_class

    def _long_run_by_power_iteration(self) -> Floats | None:
        """Step the start distribution until it settles. Return None if it settles too slowly."""
        distribution = np.where(self._chain.acting, self._start, 0.0)
        allowed_change = _LARGEST_CHANGE / _REQUIRED_CONTRACTION**_WARM_UP_STEPS
        while True:
            previous = distribution
            distribution = self._step(previous)
            change = np.abs(distribution - previous).sum()
            allowed_change *= _REQUIRED_CONTRACTION
            if change > allowed_change:
                return None
            if change < _CONVERGED_CHANGE:
                return distribution

    def _long_run_by_round_trips(self) -> Floats:
        """Return the long-run shares of any chain, even a periodic one or one with many classes.

        Take one state of a closed class as its home. A state's share of the steps in that class is
        its expected visits on a round trip from home, divided by the expected length of the trip.
        That is then weighted by the probability of entering the class.
        """
        n_states = len(self._start)
        shares = np.zeros(n_states)
        is_recurrent = self.closed_class >= 0
        if not is_recurrent.any():
            return shares
        try:
            trip_visits = self._round_trip_visits(_QUICK_SEARCH_STEPS)
        except ArithmeticError:
            # Some home is visited so rarely that its round trips are too long to sum.
            trip_visits = self._round_trip_visits(n_states)
        entry_probabilities = self._entry_probabilities(is_recurrent)
        classes = self.closed_class[is_recurrent]
        trip_visits = trip_visits[is_recurrent]
        trip_lengths = np.bincount(classes, weights=trip_visits)
        shares[is_recurrent] = trip_visits * (entry_probabilities / trip_lengths)[classes]
        return shares

    def _round_trip_visits(self, search_steps: int) -> Floats:
        """Return each state's expected visits on one round trip from the home of its class.

        The homes are the states that are visited most in `search_steps` steps.
        """
        home_visits = np.zeros(len(self._start))
        home_visits[most_visited_states(self._chain, self.closed_class, search_steps)] = 1
        is_away = (self.closed_class >= 0) & (home_visits == 0)
        return home_visits + self._visits(self._chain, is_away, self._step(home_visits))

    def _entry_probabilities(self, is_recurrent: Flags) -> Floats:
        """Return, for each closed class, the probability that the episode comes into it."""
        chain = self._chain
        has_one_class = self.closed_class.max() == 0
        if has_one_class and not chain.can_end and not self._start[~chain.acting].any():
            return np.ones(1)
        # An episode either starts in a class, or steps into it from a transient state.
        arrivals = self._start + self._step(self.passing)
        classes = self.closed_class[is_recurrent]
        return np.bincount(classes, weights=arrivals[is_recurrent]).astype(np.float64)

    def _step(self, mass: Floats) -> Floats:
        """Return mass x P, which is where the mass on each state is one step later."""
        chain = self._chain
        before_and_after = np.stack([mass, np.zeros(len(mass))])
        # A chain has only one pair in each state.
        only_policy = Policy(np.ones(chain.n_pairs))
        _propagate(chain, only_policy, before_and_after)
        return np.asarray(before_and_after[1])

    @staticmethod
    def _visits(chain: Problem, inside: Flags, inflow: Floats) -> Floats:
        """Return the expected visits to the states `inside`, from `inflow` until they are left."""
        if not inside.any():
            return np.zeros(len(inflow))
        return VisitEquations(chain, np.where(inside, chain.pair_offsets[:-1], -1)).visits(inflow)


def spread_over_pairs(problem: Problem, policy: Policy, visits: Floats) -> Floats:
    """Return each pair's plays, which are the visits to its state x the chance of playing it."""
    return np.repeat(visits, np.diff(problem.pair_offsets)) * policy.weights


def visits_by_stage(
    problem: Problem, policy: Policy, start: Floats, discount: float = 1.0
) -> tuple[Floats, Floats]:
    """Follow a policy from `start` through the stages of the problem's horizon.

    Returns:
        The probability of being in each state, with a row for each stage and one for after the
        last; and each pair's expected plays over all stages. In both, stage t is weighted by
        `discount`**t.
    """
    n_stages = problem.horizon or 0
    mass = np.zeros((n_stages + 1, problem.n_states))
    mass[0] = np.where(problem.acting, start, 0.0)
    plays = _propagate(problem, policy, mass, float(discount))
    return mass, plays


def _propagate(problem: Problem, policy: Policy, mass: Floats, discount: float = 1.0) -> Floats:
    """Fill in mass[t + 1] = discount x mass[t] P(t), and return each pair's plays over all t.

    `mass` is stages x states. Its first row is given, and the others must be 0.
    """
    plays = np.zeros(problem.n_pairs)
    if policy.mixes:
        # The kernel takes only one set of probabilities, so it is called for each stage in turn.
        for stage in range(len(mass) - 1):
            stage_policy = Policy(policy.at(stage))
            plays += _propagate(problem, stage_policy, mass[stage : stage + 2], discount)
        return plays

    # Given no pairs by stage, the kernel plays by `weights` at every stage.
    chosen = np.zeros((0, 0)) if policy.stages is None else policy.stages
    if problem.uses_arrays:
        vectorised.follow_stages(
            problem.matrix, problem.pair_state, chosen, policy.weights, discount, mass, plays
        )
        return plays
    # It always gets read-only views, so that it is compiled only once.
    chosen_view = freeze(np.asarray(chosen, np.int32).view())
    weights_view = freeze(policy.weights.view())
    follow_stages(problem.rows, chosen_view, weights_view, discount, mass, plays)
    return plays


def occupancy_of(mdp: MDP, policy: Policy) -> Occupancy:
    """Follow a policy from the start. Neither a discount nor a step limit makes a difference."""
    if mdp.timing is not None:
        return _occupancy_in_time(mdp, policy)
    if mdp.horizon:
        return _occupancy_within_horizon(mdp, policy)

    problem = Problem.of(mdp)
    flow = StateVisits(problem, policy.weights, mdp.start)
    chance_of_never_ending = float(flow.long_run.sum())
    if problem.can_end:
        transient_plays = spread_over_pairs(problem, policy, flow.passing)
    else:
        # These plays would serve only to find the endings, so their equations are not solved.
        transient_plays = np.zeros(problem.n_pairs)

    if chance_of_never_ending:
        plays = spread_over_pairs(problem, policy, flow.long_run)
        steps = np.inf
    else:
        plays = transient_plays
        steps = float(plays.sum())
    return Occupancy(
        plays=shares_of(plays),
        endings=_ending_probabilities(mdp, transient_plays),
        steps=steps,
        unfinished=min(chance_of_never_ending, 1.0),
    )


def _occupancy_within_horizon(mdp: MDP, policy: Policy) -> Occupancy:
    """Follow a policy from the start until the model's horizon runs out."""
    if mdp.staging is None:
        mass, row_plays = visits_by_stage(Problem.of(mdp), policy, mdp.start)
        plays = row_plays
    else:
        mass, row_plays = plays_by_stage(mdp, policy)
        plays = np.bincount(mdp.staging.row_pair, row_plays, mdp.space.n_pairs).astype(np.float64)
    chance_of_lasting = float(mass[-1].sum())
    return Occupancy(
        plays=shares_of(plays),
        endings=_ending_probabilities(mdp, row_plays),
        steps=float(plays.sum()),
        unfinished=min(chance_of_lasting, 1.0),
        stages=freeze(mass[:-1]),
        at_horizon=freeze(mass[-1]),
    )


def _occupancy_in_time(mdp: MDP, policy: Policy) -> Occupancy:
    """Return a policy's shares of the time, from its shares of ticks of equal length."""
    ticks = in_ticks(mdp)
    by_tick = occupancy_of(ticks.model, Policy(ticks.weights_for(policy.weights)))
    steps_per_tick = by_tick.plays * ticks.tick / ticks.shifted_duration
    time_per_tick = steps_per_tick * ticks.duration
    return dataclasses.replace(
        by_tick,
        plays=shares_of(time_per_tick),
        steps=by_tick.steps * float(steps_per_tick.sum()),
        duration=by_tick.steps * float(time_per_tick.sum()),
    )


def shares_of(plays: Floats) -> Floats:
    """Return each pair's share of all plays, or zeros if nothing is played."""
    n_plays = plays.sum()
    if n_plays == 0:
        return freeze(np.zeros(len(plays)))
    return freeze(plays / n_plays)


def _ending_probabilities(mdp: MDP, plays: Floats) -> Floats:
    """Return the probability that the episode ends in each state, given each row's plays."""
    dynamics = mdp.stored_dynamics
    ending_outcomes = np.flatnonzero(dynamics.terminated)
    their_pairs = np.searchsorted(dynamics.offsets, ending_outcomes, "right") - 1
    probabilities = dynamics.terminated_probability * plays[their_pairs]
    final_states = dynamics.next_state[ending_outcomes]
    by_a_step = np.bincount(final_states, weights=probabilities, minlength=mdp.n_states)
    by_starting_there = np.where(mdp.space.terminal, mdp.start, 0.0)
    return freeze(np.asarray(by_a_step + by_starting_there, np.float64))
