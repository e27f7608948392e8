"""Howard's policy iteration, for discounted problems and for those that must finish."""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.planning.graph.reachability import (
    attractor_policy,
    ending_attractor_policy,
    make_proper,
)
from bellmap.planning.methods.first_policy import (
    SLOW,
    longest_episode,
    proper_greedy,
)
from bellmap.planning.numerics.advantage import advantages
from bellmap.planning.numerics.linear import PolicyEquations
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker

# Looking ahead saves iterations, but only plain steps are sure to end.
_ITERATIONS_LOOKING_AHEAD, _SWEEPS_AHEAD = 10_000, 30
_CREEPING = 12


def policy_iteration(problem: Problem, target: float, tracker: Tracker) -> Floats:
    """Solve a policy's equations, make it greedy, and repeat until nothing changes."""
    return improve(problem, first_policy(problem, problem.reward), tracker)[0]


def finish_from(problem: Problem, values: Floats, tracker: Tracker) -> Floats:
    """Run policy iteration from the greedy policy of `values`, looking ahead between steps."""
    start = first_policy(problem, problem.bellman_q(values))
    return improve(problem, start, tracker, sweeps=_SWEEPS_AHEAD)[0]


def first_policy(problem: Problem, pair_values: Floats) -> Ints:
    """Return the greedy policy, or at gamma 1 a quicker one if that would take ages to finish."""
    chosen = proper_greedy(problem, pair_values)
    if problem.gamma < 1 or problem.n_pairs == np.count_nonzero(problem.acting):
        return chosen
    if (steps := longest_episode(problem, chosen)) < SLOW:
        return chosen
    # Under a slight discount, the quickest way to finish is a well-conditioned problem.
    hurried = problem.with_rewards(-np.ones(problem.n_pairs)).with_gamma(1 - 1 / SLOW)
    direct = ending_attractor_policy(problem)
    quick = improve(hurried, direct, Tracker(), sweeps=_SWEEPS_AHEAD)[1]
    quick = make_proper(problem, quick, problem.playing(direct))
    return quick if longest_episode(problem, quick) <= steps / 100 else chosen


def improve(
    problem: Problem,
    chosen: Ints,
    tracker: Tracker,
    *,
    negligible: Floats | float = 0.0,
    sweeps: int = 0,
) -> tuple[Floats, Ints]:
    """Improve a policy until no action gains more than `negligible`; return values and policy.

    An action is changed only if its gain exceeds the error in evaluating it, so every change is
    a true improvement and ties cannot cycle. Each step looks `sweeps` backups ahead.
    """
    while True:
        equations = PolicyEquations(problem, chosen)
        values = equations.values(problem.reward)
        found = advantages(problem, values)
        tracker.record(float(np.abs(problem.best(found.value)).max()), values=values)
        if tracker.remaining <= 0 or problem.n_pairs == np.count_nonzero(chosen >= 0):
            return values, chosen
        doubt = np.abs(equations.values(np.abs(found.value) + found.error))
        margin = found.error + 2 * (problem.matrix @ doubt + doubt[problem.pair_state]) + negligible
        better = _switched(problem, chosen, found.value, margin)
        if np.array_equal(better, chosen):
            return values, chosen
        if sweeps and tracker.iterations < _ITERATIONS_LOOKING_AHEAD:
            for _ in range(sweeps):
                values = problem.best(problem.bellman_q(values))
            better = _switched(problem, better, problem.bellman_q(values), margin)
        if sweeps and problem.gamma < 1 and tracker.iterations % _CREEPING == 0:
            better = _or_heading_for_the_best(problem, better, values)
        chosen = better


def _or_heading_for_the_best(problem: Problem, chosen: Ints, values: Floats) -> Ints:
    """Head straight for the best state wherever that beats `values`, which `chosen` earns.

    Improvement can creep along a chain a few states at a time, and this jumps to its end.
    """
    top = problem.playing(chosen[[np.argmax(np.where(problem.acting, values, -np.inf))]])
    rival = attractor_policy(problem, np.ones(problem.n_pairs, bool), top)
    rival = np.where(rival >= 0, rival, chosen)
    earned = PolicyEquations(problem, rival).values(problem.reward)
    return np.where(earned > values + 1e-6 * np.abs(values), rival, chosen)


def _switched(problem: Problem, chosen: Ints, pair_values: Floats, margin: Floats) -> Ints:
    surely = pair_values - margin
    best = problem.greedy(surely)
    better = np.where(surely[best] > pair_values[chosen], best, chosen)
    if problem.gamma < 1 or np.array_equal(better, chosen):
        return better
    return make_proper(problem, better, problem.playing(chosen))
