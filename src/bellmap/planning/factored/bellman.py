"""The Bellman operators of a factored model, over all states, with a limit on their rounding.

As everywhere in the planner, more is better, and a terminal state is worth 0.

Rounding. A Q-value is a sum of products, so its error is at most `rate` times the sum of its terms'
sizes (Higham, Accuracy and Stability, section 4.2). With |V| for the largest absolute value, the
terms of E V add up to at most |V|. Those of the reward r add up to at most |r| + C, where C is
twice the most that gains and losses can cancel. And |r| is at most |Q| + |V|. So

    the error of Q(s, a) <= rate x (|Q(s, a)| + 2 |V| + C).

Q plus that limit rises with Q. So the limit for a state's best action also covers its maximum, and
a huge penalty on another action does not widen it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Floats, Ints, offsets_of, owners
from bellmap.planning.problem import Problem
from bellmap.planning.rounding import UNDERFLOW, backup_relative_error
from bellmap.sources.factored.block import BlockFacts, Coefficients
from bellmap.sources.factored.runner import Runner
from bellmap.sources.factored.worker import BlockWorker, SparsePolicy

ResultT = TypeVar("ResultT")


class FullBackup(NamedTuple):
    """The result of applying a Bellman operator to some values."""

    best: Floats
    """For each state, the largest Q-value, or the mean under a given policy."""
    played: Floats
    """The Q-value of what `policy` plays."""
    policy: SparsePolicy
    error: float
    """A limit on the rounding of each of these, and of its difference from the value before."""


class BellmanOperator:
    """Applies a model's backups by passes over its blocks.

    Args:
        runner: What holds the blocks.
        coefficients: The factor of each reward in what is maximised.
        gamma: The discount factor.
        show_progress: A function that is told the share of each pass that is done.

    Attributes:
        facts: What the passes so far have shown. One pass shows all.
    """

    def __init__(
        self,
        runner: Runner,
        coefficients: Coefficients,
        gamma: float,
        show_progress: Callable[[float], None],
    ) -> None:
        self.gamma = gamma
        self.facts = BlockFacts()
        self._runner = runner
        self._factoring = runner.factoring
        self._coefficients = coefficients
        self._show_progress = show_progress
        self._terminal = runner.factoring.step.terminal
        self._has_terminal_states = bool(self._terminal.any())
        self.n_states = len(self._terminal)
        self._n_actions = len(runner.factoring.step.actions.labels)

    @property
    def can_end(self) -> bool:
        """Whether an episode can end. It is known after the first pass."""
        return self.facts.can_end or self._has_terminal_states

    def backup(self, values: Floats, margin: float) -> FullBackup:
        """Return max over a of r + gamma P V, and each state's first action within `margin`."""
        best = np.zeros(self.n_states)
        played = np.zeros(self.n_states)
        actions = np.full(self.n_states, -1, np.int32)
        arranged = self._factoring.arrange(values, self.gamma)
        for index, greedy in self._pass(BlockWorker.backup, arranged, self._coefficients, margin):
            self._factoring.place(index, greedy.best, best)
            self._factoring.place(index, greedy.played, played)
            self._factoring.place(index, greedy.action, actions)
            self.facts = self.facts.including(greedy.facts)
        error = self._rounding(largest_size(best) + margin, values)
        return FullBackup(best, played, SparsePolicy.playing(actions, self._n_actions), error)

    def following(
        self, policy: SparsePolicy, rewards: Floats | None = None
    ) -> Callable[[Floats], FullBackup]:
        """Return a policy's own operator, r + gamma P V. `rewards` may take the place of its r."""
        mean_rewards = np.zeros(self.n_states)
        reward_size = 0.0
        for index, part in self._pass(BlockWorker.rewards, policy, self._coefficients):
            self._factoring.place(index, part.mean, mean_rewards)
            reward_size = max(reward_size, part.largest_size)
            self.facts = self.facts.including(part.facts)
        if rewards is not None:
            mean_rewards = rewards
            reward_size = largest_size(rewards)

        def apply(values: Floats) -> FullBackup:
            new_values = mean_rewards + self.expect(values, policy)
            return FullBackup(new_values, new_values, policy, self._rounding(reward_size, values))

        return apply

    def expect(self, values: Floats, policy: SparsePolicy) -> Floats:
        """Return gamma P V under a policy."""
        means = np.zeros(self.n_states)
        arranged = self._factoring.arrange(values, self.gamma)
        for index, part in self._pass(BlockWorker.expect, arranged, policy):
            self._factoring.place(index, part, means)
        return means

    def q_table(self, values: Floats) -> Floats:
        """Return Q as an array of states x actions, with -infinity where no pair exists."""
        q = np.full((self.n_states, self._n_actions), -np.inf)
        arranged = self._factoring.arrange(values, self.gamma)
        for index, part in self._pass(BlockWorker.q_values, arranged, self._coefficients):
            self._factoring.place(index, part, q)
        return q

    def listed_chain(self, policy: SparsePolicy, max_entries: int) -> Problem | None:
        """Return a policy's chain as a problem without rewards, or None if it is too large."""
        max_per_block = max_entries / len(self._factoring.boxes)
        matrices = []
        states = []
        for index, matrix in self._pass(BlockWorker.list_chain, policy, max_per_block):
            if matrix is None:
                return None
            matrices.append(matrix)
            states.append(self._factoring.states_of(index))
        row_states = np.concatenate(states)
        rows = np.argsort(row_states)
        acting_rows = rows[~self._terminal[row_states[rows]]]
        chain = sparse.vstack(matrices, format="csr")[acting_rows]

        # Each place in the arranged values is a state that goes on, or else it is -1.
        numbers = np.where(self._terminal, 0.0, np.arange(1, self.n_states + 1))
        state_at: Ints = self._factoring.arrange(numbers).astype(np.int32) - 1
        next_state = state_at[chain.indices]
        ends = next_state < 0
        pair = owners(chain.indptr)
        no_rewards = np.zeros(len(acting_rows))
        return Problem(
            pair_offsets=offsets_of(~self._terminal),
            offsets=chain.indptr.astype(np.int32),
            next_state=np.where(ends, row_states[acting_rows][pair], next_state),
            probability=np.where(ends, 0.0, chain.data),
            ending=np.add.reduceat(chain.data * ends, chain.indptr[:-1]),
            reward=no_rewards,
            reward_size=no_rewards,
            gamma=self.gamma,
        )

    def _pass(self, task: Callable[..., ResultT], *arguments: Any) -> Iterator[tuple[int, ResultT]]:
        n_blocks = len(self._factoring.boxes)
        for n_done, result in enumerate(self._runner.map(task, *arguments), 1):
            self._show_progress(n_done / n_blocks)
            yield result

    def _rounding(self, q_size: float, values: Floats) -> float:
        """Return the limit above. A third |V| covers subtracting a state's value from its Q."""
        gains = 0.0
        losses = 0.0
        for name, limits in self.facts.reward_ranges.items():
            extremes = [self._coefficients.get(name, 0.0) * limit for limit in limits]
            gains += max(extremes)
            losses -= min(extremes)
        term_sizes = q_size + 3 * largest_size(values) + 2 * min(gains, losses)
        return float(backup_relative_error(self.facts.n_terms) * term_sizes + UNDERFLOW)


def largest_size(numbers: Floats) -> float:
    """Return the largest absolute value."""
    return max(float(numbers.max()), -float(numbers.min()))
