"""Total reward at gamma 1: reason about cycles first, then solve what is left.

The proof in `shortest_path.py` assumes that some policy finishes from every state, and that any
policy that does not finish is worth -infinity from some state. `Reduction` brings that about (de
Alfaro, 1999). An *end component* is a set of states, with some of their pairs, that can all reach
each other by those pairs, none of which can leave the set or end the episode. An episode that never
ends settles in an end component, so there are three things to deal with.

1. In an end component whose pairs all pay 0, each state can reach the others for nothing, so all
   have one value. It is merged into one state. That state keeps the members' other pairs, and is
   given one that ends the episode for 0, which stands for staying for ever.
2. If some other end component has a policy with a positive reward per step (its gain), the total is
   unbounded. If the best gain is 0, so that its rewards only cancel, the total swings for ever and
   has no limit. Either way the model is refused.
3. Every end component that remains loses. So a state from which no policy finishes for certain is
   worth -infinity. The pairs that risk such a state are removed.

Before these steps, `worthless.py` may set aside the states that can reach no reward.

These steps keep the optimal values, so the inequality of `shortest_path.py` holds for the original
states: each has the value and the error of the state that stands for it.

Rounding. The steps depend on which probabilities are above 0, and not on their sizes. They make two
judgements. A reward in step 1 counts as 0 if it is within its own rounding of 0, and the answer
then has a note. A gain in step 2 counts as 0 if it is within its proved error of 0.
"""

import math

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.answer import Aim, Answer, Method, NoTotalError, flag_tied_pairs
from bellmap.planning.graph import reachability
from bellmap.planning.graph.quotient import Quotient, merge_end_components
from bellmap.planning.objectives.average import solve_average
from bellmap.planning.objectives.shortest_path import solve_shortest_path
from bellmap.planning.objectives.worthless import WorthwhilePart
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import NOISE
from bellmap.planning.tracker import Tracker


class Reduction:
    """A problem without its free cycles, and without the states that must lose for ever.

    Attributes:
        problem: The reduced problem. States that must lose are terminal in it.
        origin: Per reduced pair: the original pair, or -1 for staying in a free cycle.
        quotient: The problem after merging alone, and where each original state is in it.
        component: Per original state: the number of its free end component, or -1.
        circling: Per original pair: whether it is free and stays in such a component.

    Raises:
        NoTotalError: If some cycle gains or swings for ever.
    """

    def __init__(self, problem: Problem, tracker: Tracker) -> None:
        # Step 1: merge the free end components.
        is_free = _free_pairs(problem)
        is_paying = problem.reward > 0
        may_gain = bool((is_paying & (problem.ending == 0)).any())
        if may_gain:
            _, inside = reachability.maximal_end_components(problem, np.ones(problem.n_pairs, bool))
            is_free &= inside
            may_gain = bool((is_paying & inside).any())
        self.component, self.circling = reachability.maximal_end_components(problem, is_free)
        stay_reward = np.zeros(self.component.max() + 1)
        self.quotient = merge_end_components(problem, self.component, self.circling, stay_reward)

        # Step 2: only a pair that pays inside an end component can keep a cycle from losing.
        if may_gain:
            _refuse_cycles_without_total(self.quotient, problem.n_states, tracker)

        # Step 3: remove the pairs after which no policy finishes for certain.
        self.problem = self.quotient.problem
        self.origin = self.quotient.origin
        self._losing_states = np.zeros(0, int)
        is_safe = reachability.almost_sure_pairs(self.problem)
        if not is_safe.all():
            self.problem = self.problem.restrict(np.flatnonzero(is_safe))
            self.origin = self.origin[is_safe]
            has_lost_all_pairs = self.quotient.problem.acting & ~self.problem.acting
            self._losing_states = np.flatnonzero(has_lost_all_pairs)

    def original_values(self, values: Floats) -> Floats:
        """Turn the reduced problem's `values` into those of the original states."""
        values = values.copy()
        values[self._losing_states] = -np.inf
        return values[self.quotient.state_of]


def solve_total(problem: Problem, method: Method, aim: Aim, tracker: Tracker) -> Answer:
    """Maximise the expected sum of rewards, by running `method` on the `Reduction`."""
    part = WorthwhilePart.of(problem)
    if part is None:
        return _solve_by_reduction(problem, method, aim, tracker)
    try:
        answer = _solve_by_reduction(part.problem, method, aim, tracker)
    except NoTotalError as error:
        raise NoTotalError(int(part.states[error.state]), error.unbounded) from None
    return part.whole_answer(answer)


def _solve_by_reduction(problem: Problem, method: Method, aim: Aim, tracker: Tracker) -> Answer:
    reduction = Reduction(problem, tracker)
    proved, correction = solve_shortest_path(reduction.problem, method, aim, tracker)
    values = reduction.original_values(proved.values)
    pair_values = problem.bellman_q_with_losses(values)
    chosen = original_policy(problem, reduction, proved.chosen, values, pair_values)

    bound = None
    errors = None
    note = None
    if math.isinf(proved.bound):
        note = "episodes can last too long for floating point to prove a bound"
    else:
        bound = proved.bound
        errors = proved.errors[reduction.quotient.state_of]
        if problem.reward[reduction.circling].any():
            note = "a cycle's expected reward is 0 to within rounding, and is taken as exactly 0"

    # One bound for all states is quicker to judge ties by, and will do if it is small.
    tie_errors = bound if proved.bound <= aim.error else errors
    is_best = flag_tied_pairs(problem, values, pair_values, tie_errors)
    # Standing still ties with going on, yet whoever always does it earns nothing.
    surely_positive = values > (0 if errors is None else errors)
    should_leave = (reduction.component >= 0) & surely_positive
    if should_leave.any():
        delaying = reduction.circling & should_leave[problem.pair_state]
        is_best &= ~reachability.self_loop_pairs(problem, delaying)
    is_best |= problem.played_pairs(chosen)
    return Answer(values, pair_values, chosen, is_best, bound, correction, note, errors=errors)


def _free_pairs(problem: Problem) -> Flags:
    """Flag the pairs whose expected reward is 0 to within its rounding."""
    # One rate for all pairs is quicker, and gives the same answer if it finds only exact zeros.
    is_free = np.abs(problem.reward) <= problem.worst_rounding_rate * problem.reward_size
    n_zeros = problem.n_pairs - np.count_nonzero(problem.reward)
    if np.count_nonzero(is_free) > n_zeros:
        return np.abs(problem.reward) <= problem.rounding_rates * problem.reward_size
    return is_free


def original_policy(
    problem: Problem,
    reduction: Reduction,
    reduced: Ints,
    values: Floats,
    pair_values: Floats | None = None,
) -> Ints:
    """Turn the policy `reduced` of the reduced problem into one for the original states.

    `values` are those of the original states. If they are optimal, their `pair_values` let a state
    take a nearer way out of a free cycle.
    """
    chosen = reduced
    if reduction.problem is not problem:
        # The added entry takes the -1 of a terminal state to -1.
        chosen = np.append(reduction.origin, -1)[reduced]

    if reduction.circling.any():
        were_states_merged = len(chosen) < problem.n_states
        if were_states_merged:
            # A merged state's pair belongs to one of its members. The others walk there for free,
            # or to a pair that can end the episode and is as good.
            exits = problem.played_pairs(chosen)
            if pair_values is not None:
                in_component = (reduction.component >= 0)[problem.pair_state]
                is_tied = flag_tied_pairs(problem, values, pair_values, None)
                exits |= in_component & (problem.ending > 0) & is_tied
            chosen = reachability.attractor_policy(problem, reduction.circling, exits)
        # Where staying for ever is best, any circling pair will do.
        chosen = np.where(chosen >= 0, chosen, problem.first(reduction.circling))

    is_losing = np.isinf(values)
    if is_losing.any():
        # All actions are worth -infinity there. Head for an ending if one is possible at all.
        towards_end = reachability.ending_attractor_policy(problem)
        fallback = np.where(towards_end >= 0, towards_end, problem.greedy(problem.reward))
        chosen = np.where(is_losing, fallback, chosen)
    return chosen


def _refuse_cycles_without_total(quotient: Quotient, n_states: int, tracker: Tracker) -> None:
    """Raise `NoTotalError` unless every end component loses. `n_states` is the original count."""
    problem = quotient.problem

    def refuse_if_any(pairs: Flags, unbounded: bool) -> None:
        """Name the first original state that belongs with the first of the flagged `pairs`."""
        if pairs.any():
            merged_state = problem.pair_state[np.argmax(pairs)]
            state_of = np.arange(n_states)[quotient.state_of]
            raise NoTotalError(int(np.argmax(state_of == merged_state)), unbounded=unbounded)

    # A cycle that pays somewhere and costs nowhere gains, and the graph alone shows that.
    _, circles_without_cost = reachability.maximal_end_components(problem, problem.reward >= 0)
    refuse_if_any(circles_without_cost & (problem.reward > 0), unbounded=True)

    # Where a component both pays and costs, the sign of its best average reward decides.
    component, inside = reachability.maximal_end_components(problem, np.ones(problem.n_pairs, bool))
    paying = inside & (problem.reward > 0)
    if not paying.any():
        return
    in_paying_component = np.isin(component, component[problem.pair_state[paying]])
    pairs = np.flatnonzero(inside & in_paying_component[problem.pair_state])
    cycles = _scaled_components(problem, component, pairs)
    best = solve_average(cycles, "auto", Aim(0), tracker.aside())
    assert best.gain is not None
    gain = best.gain[problem.pair_state]
    gain_error: Floats | float = NOISE
    if best.errors is not None:
        gain_error = NOISE + best.errors[problem.pair_state]
    refuse_if_any(paying & (gain > gain_error), unbounded=True)
    refuse_if_any(paying & (gain >= -gain_error), unbounded=False)


def _scaled_components(problem: Problem, component: Ints, pairs: Ints) -> Problem:
    """Return the problem of `pairs` alone, with each end component's rewards scaled to size 1.

    That keeps the sign of each gain, and lets each component be judged on its own scale.
    """
    cycles = problem.restrict(pairs)
    owner = component[problem.pair_state[pairs]]
    scale = np.zeros(component.max() + 1)
    np.maximum.at(scale, owner, cycles.reward_size)
    return cycles.with_rewards(cycles.reward / scale[owner], cycles.reward_size / scale[owner])
