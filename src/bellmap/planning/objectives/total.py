"""Total reward at gamma 1: reason about cycles first, then solve what is left."""

import math
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.answer import Aim, Answer, Method, ties
from bellmap.planning.graph import reachability
from bellmap.planning.graph.quotient import Quotient, merged
from bellmap.planning.objectives.average import solve_average
from bellmap.planning.objectives.shortest_path import solve_shortest_path
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker


@dataclass
class NoTotalError(ArithmeticError):
    """A cycle through `state` gains without bound, or else swings up and down for ever."""

    state: int
    unbounded: bool


class Reduction:
    """A problem without its free cycles, and without the states that must lose for ever."""

    def __init__(self, problem: Problem, tracker: Tracker) -> None:
        free = np.abs(problem.reward) <= problem.worst_rounding_rate * problem.reward_size
        if np.count_nonzero(free) > problem.n_pairs - np.count_nonzero(problem.reward):
            free = np.abs(problem.reward) <= problem.rounding_rates * problem.reward_size
        may_gain = bool(((gains := problem.reward > 0) & (problem.ending == 0)).any())
        if may_gain:
            _, inside = reachability.maximal_end_components(problem, np.ones(problem.n_pairs, bool))
            free, may_gain = free & inside, bool((gains & inside).any())
        self.component, self.circling = reachability.maximal_end_components(problem, free)
        stay_reward = np.zeros(self.component.max() + 1)
        self.quotient = merged(problem, self.component, self.circling, stay_reward)
        if may_gain:
            _refuse_cycles_without_total(self.quotient, problem.n_states, tracker)
        self.problem, self.origin = self.quotient.problem, self.quotient.origin
        self._lost = np.zeros(0, int)
        if not (safe := reachability.almost_sure_pairs(self.problem)).all():
            self.problem = self.problem.restrict(np.flatnonzero(safe))
            self.origin = self.origin[safe]
            self._lost = np.flatnonzero(self.quotient.problem.acting & ~self.problem.acting)

    def lift(self, values: Floats) -> Floats:
        """Return the original states' values."""
        values = values.copy()
        values[self._lost] = -np.inf
        return values[self.quotient.state_of]


def solve_total(problem: Problem, method: Method, aim: Aim, tracker: Tracker) -> Answer:
    """Maximise the expected sum of rewards, as a shortest-path problem (de Alfaro, 1999)."""
    reduction = Reduction(problem, tracker)
    found, correction = solve_shortest_path(reduction.problem, method, aim, tracker)
    values = reduction.lift(found.values)
    pair_values = problem.bellman_q_with_losses(values)
    bound = None if math.isinf(found.bound) else float(found.bound)
    errors = None if bound is None else found.errors[reduction.quotient.state_of]
    chosen = _policy(problem, reduction, found.chosen, values, pair_values)
    is_best = ties(problem, values, pair_values, bound if found.bound <= aim.error else errors)
    # Standing still ties with going on, yet whoever always does it earns nothing.
    if (hopeful := (reduction.component >= 0) & (values > (0 if errors is None else errors))).any():
        is_best &= ~reachability.staying_put(
            problem, reduction.circling & hopeful[problem.pair_state]
        )
    note = (
        "episodes can last too long for floating point to prove a bound" if bound is None else None
    )
    if problem.reward[reduction.circling].any():
        note = (
            note or "a cycle's expected reward is 0 to within rounding, and is taken as exactly 0"
        )
    is_best |= problem.playing(chosen)
    return Answer(values, pair_values, chosen, is_best, bound, correction, note, errors=errors)


def _policy(
    problem: Problem, reduction: Reduction, reduced: Ints, values: Floats, pair_values: Floats
) -> Ints:
    """Play the `reduced` policy, and inside a free cycle walk to its exit if it has one."""
    chosen = reduced if reduction.problem is problem else np.append(reduction.origin, -1)[reduced]
    if reduction.circling.any():
        if len(chosen) < problem.n_states:
            arrivals = problem.playing(chosen)
            in_cycle = (reduction.component >= 0)[problem.pair_state]
            arrivals |= in_cycle & (problem.ending > 0) & ties(problem, values, pair_values, None)
            chosen = reachability.attractor_policy(problem, reduction.circling, arrivals)
        chosen = np.where(chosen >= 0, chosen, problem.first(reduction.circling))
    if (lost := np.isinf(values)).any():
        hope = reachability.ending_attractor_policy(problem)
        chosen = np.where(lost, np.where(hope >= 0, hope, problem.greedy(problem.reward)), chosen)
    return chosen


def _refuse_cycles_without_total(quotient: Quotient, n_states: int, tracker: Tracker) -> None:
    problem = quotient.problem

    def original(pairs: Flags) -> int:
        state_of = np.arange(n_states)[quotient.state_of]
        return int(np.argmax(state_of == problem.pair_state[np.argmax(pairs)]))

    _, gaining = reachability.maximal_end_components(problem, problem.reward >= 0)
    if (gaining := gaining & (problem.reward > 0)).any():
        raise NoTotalError(original(gaining), unbounded=True)
    component, inside = reachability.maximal_end_components(problem, np.ones(problem.n_pairs, bool))
    if not (paying := inside & (problem.reward > 0)).any():
        return
    suspect = np.isin(component, component[problem.pair_state[paying]])[problem.pair_state]
    kept = np.flatnonzero(inside & suspect)
    cycles, scale = problem.restrict(kept), np.zeros(component.max() + 1)
    # Only signs matter, so each component is judged on the scale of its own rewards.
    owner = component[problem.pair_state[kept]]
    np.maximum.at(scale, owner, cycles.reward_size)
    cycles = cycles.with_rewards(cycles.reward / scale[owner], cycles.reward_size / scale[owner])
    best = solve_average(cycles, "auto", Aim(0), tracker.aside())
    assert best.gain is not None
    gain = best.gain[problem.pair_state]
    doubt = NOISE + (0 if best.errors is None else best.errors[problem.pair_state])
    if (growing := paying & (gain > doubt)).any():
        raise NoTotalError(original(growing), unbounded=True)
    if (swinging := paying & (gain >= -doubt)).any():
        raise NoTotalError(original(swinging), unbounded=False)
