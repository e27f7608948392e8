"""A remedy for policy iteration that crosses a region slowly, a few states in each round.

In a corridor, say, a state turns towards a distant reward only once its neighbour has. So the
*frontier* of states that change their action moves by one state a round.

The remedy guesses where that is going. It takes the state on the frontier whose value has just
risen most, and evaluates a *candidate* policy in which all states that are worth less head for that
one. Each state then keeps the action of whichever policy is worth more there, which gives a policy
at least as good as both (policy switching; Chang, Givan and Chong, 2004). So a wrong guess costs
only its evaluation, and a right one moves the frontier to where the two are worth the same.

The benchmark `rings` needs this, and each of the figures below.
"""

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.planning.graph.reachability import policy_towards
from bellmap.planning.kernels.backup import Choices
from bellmap.planning.kernels.iteration import (
    ROUGH_RTOL,
    IterationState,
    evaluation_goal,
    switching_margin,
)
from bellmap.planning.kernels.small_components import STATES_PER_SLOW_CHANGE
from bellmap.planning.methods.evaluator import Evaluator
from bellmap.planning.methods.sparse_iteration import COMPARISON_DAMPING
from bellmap.planning.problem import Problem

# Progress is slow if this many rounds do not halve the number of changed choices.
_WINDOW = 4
# Most solves end within this many rounds, and those should pay nothing for a guess.
_FIRST_TRIAL_ROUND = 2 * _WINDOW
# A trial has succeeded if it changes more choices than this many rounds would.
_ROUNDS_PER_TRIAL = 2
# The wait between trials doubles with each failure in a row, but only after this many.
_FREE_FAILURES = 2


class PolicySwitcher:
    """Watches the rounds of one block, and tries a candidate policy when progress is slow."""

    def __init__(self, problem: Problem, evaluator: Evaluator, state: IterationState) -> None:
        self._problem = problem
        self._evaluator = evaluator
        self._state = state
        self._n_changed_by_round: list[int] = []
        self._previous_policy: Ints | None = None
        self._previous_values = np.zeros(0)
        self._has_just_succeeded = False
        self._failures_in_a_row = 0
        self._next_trial_round = _FIRST_TRIAL_ROUND

    def after_round(self, values: Floats, choices: Choices, n_changed: int) -> None:
        """Take in a round that changed `n_changed` choices, and try a candidate if it is time to.

        Where the candidate is better, `values` and `choices` are changed in place.
        """
        self._n_changed_by_round.append(n_changed)
        rounds = len(self._n_changed_by_round)
        previous_policy = self._previous_policy
        few_changed = 0 < n_changed <= len(self._evaluator.chain.x) // STATES_PER_SLOW_CHANGE
        if rounds >= self._next_trial_round and previous_policy is not None and few_changed:
            is_slow = 2 * n_changed > self._n_changed_by_round[-1 - _WINDOW]
            if is_slow or self._has_just_succeeded:
                self._run_trial(values, choices, frontier=choices.chosen != previous_policy)
                wait = 2 ** max(0, self._failures_in_a_row - _FREE_FAILURES)
                self._next_trial_round = rounds + wait
        # The policy and the values are copied only if the next round may need them.
        if rounds + 1 >= self._next_trial_round:
            self._previous_policy = choices.chosen.copy()
            self._previous_values = values.copy()

    def _run_trial(self, values: Floats, choices: Choices, frontier: Flags) -> None:
        """Try heading for the frontier, and if that fails, heading for the best state."""
        rise = np.where(frontier, values - self._previous_values, -np.inf)
        towards_frontier = self._candidate_towards(int(rise.argmax()), values, choices.chosen)
        n_adopted = self._switch(values, choices, towards_frontier)
        self._has_just_succeeded = n_adopted > _ROUNDS_PER_TRIAL * self._n_changed_by_round[-1]
        if self._has_just_succeeded:
            self._failures_in_a_row = 0
            return

        self._failures_in_a_row += 1
        chain = self._evaluator.chain
        best_state = int(chain.states[chain.x.argmax()])
        self._switch(values, choices, self._candidate_towards(best_state, values, choices.chosen))

    def _candidate_towards(self, target: int, values: Floats, chosen: Ints) -> Ints:
        """Return the policy in which all states that are worth no more than `target` head for it.

        The better states keep their actions. Those are the way onwards from the target, and
        turning them back would make a trap.
        """
        is_in_block = self._evaluator.chain.row_of >= 0
        may_turn = is_in_block & (values <= values[target])
        return policy_towards(self._problem, target, chosen, may_turn)

    def _switch(self, values: Floats, choices: Choices, candidate: Ints) -> int:
        """Evaluate the policy `candidate`, and adopt it in the states where it is better.

        Return how many of its new actions were adopted.
        """
        state = self._state
        chosen = choices.chosen
        goal = evaluation_goal(state, self._problem.gamma)._replace(rtol=ROUGH_RTOL**2)
        if goal.is_closed and goal.gamma == 1:
            # Two policies' biases can be compared only at one gain, and under some discount.
            damping = max(goal.damping, COMPARISON_DAMPING / len(values))
            goal = goal._replace(is_closed=False, damping=damping)
        residual = self._evaluator.evaluate(candidate, values, goal)

        chain = self._evaluator.chain
        is_better = chain.x > values[chain.states] + switching_margin(state) + residual
        better_states = chain.states[is_better]
        n_adopted = np.count_nonzero(candidate[better_states] != chosen[better_states])
        if n_adopted:
            values[better_states] = chain.x[is_better]
            chosen[better_states] = candidate[better_states]
            # The values have jumped, so no choice is safe and the residual is unknown.
            choices.safe_until[chain.states] = -np.inf
            state.residual = np.inf
        chain.x[:] = values[chain.states]
        return int(n_adopted)
