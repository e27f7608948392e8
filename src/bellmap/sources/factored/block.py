"""All that one box of states needs: its Q-values for any V, and the chain of any policy.

A block takes V *arranged*, which is with its variables in the order of the eliminations.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bellmap._util.arrays import Flags, Floats, Ints, owners
from bellmap.sources.factored.calls import allowed_table, result_tables
from bellmap.sources.factored.matrices import (
    COST_PER_ENTRY,
    Matrix,
    bytes_of,
    combined,
    compacted,
    elimination_matrix,
    entries_if_combined,
    longest_row,
    multiply_through,
    product_cost,
)
from bellmap.sources.factored.plan import BlockPlan
from bellmap.sources.factored.structure import Structure
from bellmap.sources.factored.tables import (
    Box,
    Shape,
    Table,
    add_tables,
    halves_of,
    multiply_tables,
    shape_of,
    size_over,
)
from bellmap.sources.factored.validation import (
    BoxValidator,
    OutcomeTables,
    RewardLimits,
    joined_ranges,
)
from bellmap.sources.named_rewards import RewardName
from bellmap.sources.variable_step import VectorisedStep

# What each of the rewards that `step` names is multiplied by. One that is missing counts for 0.
Coefficients = Mapping[RewardName, float]

# Combining two matrices takes about 10 ns for each entry, and the chain serves about ten sweeps.
_COST_PER_COMBINED_ENTRY = COST_PER_ENTRY + 1.0


class BlockFacts(NamedTuple):
    """What a proof must know about some blocks."""

    can_end: bool = False
    """Whether `step` ends any episode."""
    n_terms: int = 0
    """The most roundings between the user's numbers and any one Q-value."""
    reward_ranges: dict[RewardName, RewardLimits] = {}  # noqa: RUF012  It is never changed.

    def including(self, other: "BlockFacts") -> "BlockFacts":
        """Return the facts of both sets of blocks together."""
        return BlockFacts(
            can_end=self.can_end or other.can_end,
            n_terms=max(self.n_terms, other.n_terms),
            reward_ranges=joined_ranges(self.reward_ranges, other.reward_ranges),
        )


@dataclass(frozen=True, eq=False)
class Block:
    """The expectations of one box's pairs. Its tables have no random axes."""

    shape: Shape
    """The number of values of each variable, and then the number of actions."""
    matrices: list[Matrix]
    """The matrix of each elimination."""
    first_sum: Table
    """Where each pair's row starts in the sums that the last matrix gives."""
    offset: Table
    """Each pair's place in that row, which the next variables that are certain decide."""
    n_sums: int
    """How many sums the last matrix gives."""
    mean_rewards: dict[RewardName, Table]
    allowed: Table
    facts: BlockFacts

    @property
    def n_bytes(self) -> int:
        """The memory that the block takes."""
        tables = [self.first_sum, self.offset, self.allowed, *self.mean_rewards.values()]
        return int(sum(table.nbytes for table in tables)) + sum(map(bytes_of, self.matrices))

    def q_values(self, arranged: Floats, coefficients: Coefficients) -> Floats:
        """Return r + E V as an array of states x actions, with -infinity where no pair exists."""
        q, common = self.q_in_parts(arranged, coefficients)
        q += common[:, np.newaxis]
        return q

    def q_in_parts(self, arranged: Floats, coefficients: Coefficients) -> tuple[Floats, Floats]:
        """Return Q without the rewards that no action changes, and those for each state.

        Keeping them apart saves a pass over the pairs.
        """
        q = self._read_sums(multiply_through(self.matrices, arranged))
        common = np.zeros((*self.shape[:-1], 1))
        for name, means in self.mean_rewards.items():
            total = common if means.shape[-1] == 1 else q
            _add_multiple(total, coefficients.get(name, 0.0), means)
        if self.allowed.size > 1:
            np.copyto(q, -np.inf, where=~self.allowed)
        return q.reshape(-1, self.shape[-1]), common.ravel()

    def _read_sums(self, sums: Floats) -> Table:
        """Return a new array with the sum that each pair reads."""
        n_actions = self.shape[-1]
        if self._actions_read_in_turn:
            runs = (self.first_sum + self.offset[..., :1])[..., 0] // n_actions
            runs = np.broadcast_to(runs, self.shape[:-1])
            return sums.reshape(-1, n_actions).take(runs, axis=0)
        positions = np.add(self.first_sum, self.offset, dtype=np.intp)
        return sums.take(np.broadcast_to(positions, self.shape))

    @cached_property
    def _actions_read_in_turn(self) -> bool:
        """Whether each state's actions read one run of sums, as when an order becomes a variable.

        Copying runs is several times as quick as reading each sum by itself.
        """
        n_actions = self.shape[-1]
        if self.first_sum.shape[-1] > 1 or self.offset.shape[-1] == 1 or self.n_sums % n_actions:
            return False
        starts = self.offset[..., :1]
        is_aligned = not (starts % n_actions).any() and not (self.first_sum % n_actions).any()
        return is_aligned and bool((self.offset == starts + np.arange(n_actions)).all())

    def rewards_of(self, policy: Matrix, coefficients: Coefficients) -> Floats:
        """Return the mean reward of each entry of a policy's matrix of states x actions."""
        state = owners(policy.indptr)
        rewards = np.zeros(policy.nnz)
        for name, means in self.mean_rewards.items():
            rewards += coefficients.get(name, 0.0) * self._at_pairs(means, state, policy.indices)
        return rewards

    def allows(self, policy: Matrix) -> Flags:
        """Return whether the pair exists, for each entry of a policy's matrix."""
        return self._at_pairs(self.allowed, owners(policy.indptr), policy.indices)  # type: ignore[no-any-return]

    def chain(self, policy: Matrix) -> list[Matrix]:
        """Return matrices that give each state's E V, for a policy's matrix of states x actions.

        The block's own matrices serve every action. The last of them are narrowed to what this
        policy reads, for as long as that saves work.
        """
        state = owners(policy.indptr)
        sum_read = self._at_pairs(self.first_sum, state, policy.indices)
        sum_read += self._at_pairs(self.offset, state, policy.indices)
        shape = (policy.shape[0], self.n_sums)
        last = sparse.csr_array((policy.data, sum_read, policy.indptr), shape)

        earlier = list(self.matrices)
        while earlier:
            width = last.shape[1] // earlier[-1].shape[0]
            cost_apart = product_cost(earlier[-1], width) + product_cost(last, 1)
            if _COST_PER_COMBINED_ENTRY * entries_if_combined(earlier[-1], last) > cost_apart:
                break
            last = combined(earlier.pop(), last)
        return [*earlier, last]

    def _at_pairs(self, table: Table, state: Ints, action: Ints) -> Any:
        """Look up a table at some pairs, whose states are numbered within the box."""
        n_actions = table.shape[-1]
        row_starts = np.arange(0, table.size, n_actions).reshape(table.shape[:-1])
        positions = np.broadcast_to(row_starts, self.shape[:-1]).ravel().take(state)
        if n_actions > 1:
            positions += action
        return table.ravel().take(positions)


def _add_multiple(total: Table, factor: float, table: Table) -> None:
    """Add a multiple of a table in place. The usual factors need no copy of it."""
    if factor == 1:
        total += table
    elif factor == -1:
        total -= table
    elif factor != 0:
        total += factor * table


def build_block(step: VectorisedStep, structure: Structure, plan: BlockPlan, box: Box) -> Block:
    """Call the user's functions for a box that is not all terminal, and sum out its events."""
    allowed = allowed_table(step, box)
    tables = _outcome_tables(step, structure, plan, box, allowed)
    lengths = plan.graph.next_lengths
    n_pair_axes = len(box) + 1
    no_axes = (1,) * allowed.ndim

    matrices = []
    row: Table = np.zeros(no_axes, np.int32)
    n_rows = 1
    # Besides the sums over events, a Q-value adds up rewards and multiplies chances.
    n_terms = len(tables.mean_rewards) + 2 * len(tables.chances)
    n_terms += _most_events_in_a_reward(structure, plan)
    for elimination in plan.eliminations:
        terms = _digits(tables, elimination.variables, lengths)
        column = add_tables([row * elimination.n_next_values, *terms])
        chances = [tables.chances[axis - n_pair_axes] for axis in elimination.summed]
        chance = multiply_tables(chances) if chances else np.ones(no_axes)
        n_columns = n_rows * elimination.n_next_values
        matrix, row_shape = elimination_matrix(column, chance, elimination.summed, n_columns)
        # A stage's block is used once, and one product with a vector is less work than merging.
        if step.stage is None or elimination.width > 1:
            matrix, row = compacted(matrix)
        else:
            row = np.arange(matrix.shape[0], dtype=np.int32)
        row = row.reshape(row_shape)
        matrices.append(matrix)
        n_rows = matrix.shape[0]
        n_terms += size_over(elimination.summed, plan.graph.shape) + longest_row(matrix)

    def over_pairs(table: Table) -> Table:
        return table.reshape(table.shape[:n_pair_axes])

    width = size_over(plan.looked_up, lengths)
    offset = add_tables([np.zeros(no_axes, np.int32), *_digits(tables, plan.looked_up, lengths)])
    return Block(
        shape=(*shape_of(box), len(step.actions.labels)),
        matrices=matrices,
        first_sum=over_pairs(row * width),
        offset=over_pairs(offset),
        n_sums=n_rows * width,
        mean_rewards={name: over_pairs(means) for name, means in tables.mean_rewards.items()},
        allowed=over_pairs(allowed),
        facts=BlockFacts(tables.can_end, n_terms, tables.reward_ranges),
    )


def _outcome_tables(
    step: VectorisedStep, structure: Structure, plan: BlockPlan, box: Box, allowed: Table
) -> OutcomeTables:
    """Return a box's outcomes, from several calls if one reward's table would be too large."""
    axis = plan.axis_to_halve(shape_of(box))
    if axis is None:
        results = result_tables(step, structure, box, allowed)
        return BoxValidator(step, box, allowed, results).outcome_tables()

    first, second = halves_of(box, axis)
    lengths = (len(first[axis]), len(second[axis]))
    allowed_halves = [allowed, allowed]
    if allowed.shape[axis] > 1:
        allowed_halves = np.split(allowed, lengths[:1], axis)
    first_tables = _outcome_tables(step, structure, plan, first, allowed_halves[0])
    second_tables = _outcome_tables(step, structure, plan, second, allowed_halves[1])
    return first_tables.joined(second_tables, axis, lengths)


def _digits(tables: OutcomeTables, variables: tuple[int, ...], lengths: Shape) -> list[Table]:
    """Return tables whose sum numbers the combinations of some next variables, the last fastest."""
    terms = []
    for index, variable in enumerate(variables):
        stride = math.prod(lengths[later] for later in variables[index + 1 :])
        terms.append(np.multiply(tables.next_positions[variable], stride, dtype=np.int32))
    return terms


def _most_events_in_a_reward(structure: Structure, plan: BlockPlan) -> int:
    """Return the most terms in the mean of any one reward."""
    most_events = 0
    for name, axes in structure.dependencies.items():
        if name.kind == "reward":
            random_axes = [axis for axis in axes if axis > plan.graph.n_variables]
            most_events = max(most_events, size_over(random_axes, plan.graph.shape))
    return most_events
