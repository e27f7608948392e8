"""Setting aside the states from which no reward can be reached.

Such a state is *worthless*: every policy earns exactly 0 from it. In a model whose only reward is
for reaching a goal, most states can be of this kind, and they hold most of the loops that are slow
to reason about at gamma 1. So they are all replaced by one state that ends the episode for 0 (Baier
and Katoen, Principles of Model Checking, section 10.6.1). The other states keep their values.

The benchmarks `echoring` and `exploding-blocksworld` of `benchmarks/qvbs.py` need this.
"""

import dataclasses

import numpy as np

from bellmap._util.arrays import Flags, Floats, offsets_of, ranges
from bellmap.planning.answer import Answer
from bellmap.planning.graph.reachability import attractor_policy, steps_to
from bellmap.planning.methods.auto import FEW_ENTRIES
from bellmap.planning.problem import Problem

# The search is made only if at most one pair in this many has a reward.
_RARE_ONE_IN = 8


class WorthwhilePart:
    """The states of a problem that are not worthless, as a problem of their own.

    Attributes:
        states: Per state of the part, apart from its last: the original state.
        problem: The part. Its last state stands for all the worthless ones.
    """

    def __init__(self, whole: Problem, is_worthwhile: Flags) -> None:
        self._whole = whole
        self.states = np.flatnonzero(is_worthwhile)
        first_pairs = whole.pair_offsets[self.states]
        stop_pairs = whole.pair_offsets[self.states + 1]
        self._pairs = ranges(first_pairs, stop_pairs)

        new_numbers = np.full(whole.n_states, len(self.states), np.int32)
        new_numbers[self.states] = np.arange(len(self.states))
        pair_offsets = offsets_of(np.append(stop_pairs - first_pairs, 1))
        self.problem = whole.copy_pairs(pair_offsets, np.append(self._pairs, -1), new_numbers)

    @classmethod
    def of(cls, whole: Problem) -> "WorthwhilePart | None":
        """Return the part, or None unless most states are worthless, which repays making it."""
        if whole.n_entries <= FEW_ENTRIES:
            return None
        has_reward = whole.reward_size > 0
        if _RARE_ONE_IN * np.count_nonzero(has_reward) > whole.n_pairs:
            return None
        all_pairs = np.ones(whole.n_pairs, bool)
        is_worthwhile = steps_to(whole, all_pairs, whole.states_with(has_reward)) >= 0
        if 2 * np.count_nonzero(is_worthwhile) > np.count_nonzero(whole.acting):
            return None
        return cls(whole, is_worthwhile)

    def whole_answer(self, answer: Answer) -> Answer:
        """Extend an answer for the part. In a worthless state the policy heads for an ending."""
        whole = self._whole
        in_worthless_state = np.ones(whole.n_pairs, bool)
        in_worthless_state[self._pairs] = False
        chosen = attractor_policy(
            whole, in_worthless_state, in_worthless_state & (whole.ending > 0)
        )
        first_pairs = np.where(whole.acting, whole.pair_offsets[:-1], -1)
        chosen = np.where(chosen >= 0, chosen, first_pairs)
        chosen[self.states] = self._pairs[answer.chosen[:-1]]

        pair_values = np.zeros(whole.n_pairs)
        pair_values[self._pairs] = answer.pair_values[:-1]
        is_best = np.ones(whole.n_pairs, bool)
        is_best[self._pairs] = answer.is_best[:-1]
        return dataclasses.replace(
            answer,
            values=self._for_all_states(answer.values),
            pair_values=pair_values,
            chosen=chosen,
            is_best=is_best,
            errors=None if answer.errors is None else self._for_all_states(answer.errors),
        )

    def _for_all_states(self, per_state: Floats) -> Floats:
        numbers = np.zeros(self._whole.n_states)
        numbers[self.states] = per_state[:-1]
        return numbers
