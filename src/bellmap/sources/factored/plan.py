"""Chooses the order in which events are summed out, and how the states are cut into boxes.

Both choices change only the time and the memory, and never a result. Both go by one estimate of
the work of a backup, in nanoseconds, whose constants were measured on NumPy and SciPy.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bellmap.sources.factored.matrices import COST_PER_ENTRY, COST_PER_MULTIPLICATION
from bellmap.sources.factored.structure import (
    PROBABILITY,
    TERMINATED,
    ResultName,
    Structure,
    axis_lengths,
)
from bellmap.sources.factored.tables import Axes, Box, Shape, size_over
from bellmap.sources.grid_axis import GridAxis
from bellmap.sources.variable_step import VectorisedStep

# No array of a block or of a call is meant to have more entries than this, or 16 MB of floats.
# Larger ones leave the cache, and with smaller ones more of the work is Python's or is done twice.
MAX_TABLE_SIZE = 2**21
# The calls for one block return at most this many times as much, so that Ctrl-C is soon heard.
_MAX_CALLS_PER_BLOCK = 32

# An outcome is listed once, in about 15 ns, for some ten backups.
_COST_PER_LISTED_OUTCOME = 1.5
# The smaller results of a call count for nothing if they add only this share to the largest.
_NEGLIGIBLE_SHARE = 0.25
# Each run of consecutive states in a box costs this much in all the passes of a round.
_COST_PER_RUN = 500.0

# The search for an order keeps this many of the best beginnings of each length.
_BEAM_WIDTH = 12


class DependencyGraph(NamedTuple):
    """What a plan is made from.

    Where an episode can end, that counts as one more next variable, with two values.
    """

    shape: Shape
    """The length of each axis."""
    n_variables: int
    next_lengths: Shape
    """For each next variable, its number of values."""
    next_parents: tuple[Axes, ...]
    """For each next variable, the axes that it depends on."""
    chance_parents: tuple[Axes, ...]
    """For each random axis, the axes that its chances depend on, itself among them."""
    result_parents: tuple[Axes, ...]
    """For each result of the user's functions, the axes that it depends on."""

    @classmethod
    def of(cls, step: VectorisedStep, structure: Structure) -> "DependencyGraph":
        """Add to a structure the axes on which continuous variables are rounded."""
        dependencies = structure.dependencies
        n_variables = len(step.variables.axes)
        first_random_axis = n_variables + 1
        chance_parents = []
        for event in range(len(step.events.axes)):
            parents = dependencies.get(PROBABILITY, frozenset())
            chance_parents.append(parents | {first_random_axis + event})

        next_parents = []
        for variable, axis in enumerate(step.variables.axes):
            parents = dependencies[ResultName("next", variable)]
            if isinstance(axis, GridAxis):
                parents |= {first_random_axis + len(chance_parents)}
                chance_parents.append(parents)
            next_parents.append(parents)
        next_lengths = step.variables.states.shape
        if TERMINATED in dependencies:
            next_parents.append(dependencies[TERMINATED])
            next_lengths = (*next_lengths, 2)
        return cls(
            shape=axis_lengths(step),
            n_variables=n_variables,
            next_lengths=next_lengths,
            next_parents=tuple(next_parents),
            chance_parents=tuple(chance_parents),
            result_parents=tuple(dependencies.values()),
        )

    def random_parents(self, variables: Sequence[int] | frozenset[int]) -> Axes:
        """Return the random axes that any of some next variables depends on."""
        parents = frozenset().union(*(self.next_parents[variable] for variable in variables))
        return frozenset(axis for axis in parents if axis > self.n_variables)


class Elimination(NamedTuple):
    """One step, which puts some next variables' values into V and sums over some random axes."""

    variables: tuple[int, ...]
    summed: Axes
    scope: Axes
    """The axes over which outcomes are listed. Those that are not summed are the matrix's rows."""
    n_next_values: int
    """The number of combinations of the values of `variables`."""
    width: int
    """The number of combinations of the next variables that are left."""

    def cost(self, shape: Sequence[int]) -> float:
        """Estimate the work for one box, given the length of each axis in it."""
        n_rows = size_over(self.scope - self.summed, shape)
        n_entries = n_rows * min(size_over(self.summed, shape), self.n_next_values)
        product_cost = n_entries * (COST_PER_ENTRY + COST_PER_MULTIPLICATION * self.width)
        return product_cost + _COST_PER_LISTED_OUTCOME * size_over(self.scope, shape)


class BlockPlan(NamedTuple):
    """How every block of a model is made."""

    graph: DependencyGraph
    eliminations: tuple[Elimination, ...]
    looked_up: tuple[int, ...]
    """The next variables that no elimination takes. They are certain, so V is just read there."""
    box_shape: Shape
    """The most values of each variable that a box has."""

    @property
    def variable_order(self) -> list[int]:
        """The next variables in the order in which they are taken."""
        taken = [variable for step in self.eliminations for variable in step.variables]
        return [*taken, *self.looked_up]

    @property
    def n_boxes(self) -> int:
        """The number of boxes."""
        return _n_boxes(self.graph, self.box_shape)

    @property
    def n_listed(self) -> int:
        """How many numbers are listed to build all the blocks, counting only the larger tables."""
        return self.n_boxes * self.largest_table(self.box_shape)

    def largest_table(self, box_shape: Shape) -> int:
        """Return the size of the largest array that a box of some shape needs, V aside."""
        shape = (*box_shape, *self.graph.shape[len(box_shape) :])
        tables = [range(len(box_shape) + 1), *self.graph.result_parents]
        tables.extend(step.scope for step in self.eliminations)
        return max(size_over(axes, shape) for axes in tables)

    def boxes(self) -> Iterator[Box]:
        """Yield boxes that together hold every state once."""
        spans_by_variable = []
        for length, span_length in zip(self.graph.shape, self.box_shape, strict=False):
            starts = range(0, length, span_length)
            spans_by_variable.append([range(length)[start:][:span_length] for start in starts])
        return itertools.product(*spans_by_variable)

    def axis_to_halve(self, box_shape: Shape) -> int | None:
        """Return where to cut a box for which one call would return too much, or else None."""
        shape = (*box_shape, *self.graph.shape[len(box_shape) :])
        results = self.graph.result_parents
        largest = max(results, key=lambda axes: size_over(axes, shape))
        axes_to_cut = _axes_to_cut(largest, box_shape)
        if size_over(largest, shape) <= MAX_TABLE_SIZE or not axes_to_cut:
            return None
        return max(axes_to_cut, key=lambda axis: box_shape[axis])


@functools.lru_cache(maxsize=16)
def _eliminations_for(graph: DependencyGraph) -> tuple[Elimination, ...]:
    """Search for the cheapest order, by a beam search over the sets of variables that are left."""
    all_variables = frozenset(range(len(graph.next_lengths)))
    # For each number of variables left: the best way to each such set, with its cost.
    beginnings: list[dict[frozenset[int], _Beginning]] = [{} for _ in range(len(all_variables) + 1)]
    beginnings[-1][all_variables] = _Beginning(0.0, (), all_variables)
    complete = []
    for same_length in reversed(beginnings):
        ranked = sorted(same_length.values(), key=lambda beginning: beginning.promise(graph))
        for rank, beginning in enumerate(ranked):
            if not graph.random_parents(beginning.left):
                complete.append(beginning)
            elif rank < _BEAM_WIDTH:
                for longer in beginning.continuations(graph):
                    known = beginnings[len(longer.left)].setdefault(longer.left, longer)
                    if longer.cost < known.cost:
                        beginnings[len(longer.left)][longer.left] = longer
    return min(complete, key=lambda beginning: beginning.cost).eliminations


class _Beginning(NamedTuple):
    """The first eliminations of an order."""

    cost: float
    eliminations: tuple[Elimination, ...]
    left: frozenset[int]
    """The next variables that are still to be taken."""

    @property
    def rows(self) -> Axes:
        """The axes that the sums so far depend on."""
        if not self.eliminations:
            return frozenset()
        return self.eliminations[-1].scope - self.eliminations[-1].summed

    def promise(self, graph: DependencyGraph) -> float:
        """Return the cost so far plus the size of what is left to sum. Less is better."""
        n_sums = size_over(self.rows, graph.shape) * size_over(self.left, graph.next_lengths)
        return self.cost + n_sums * len(self.left)

    def continuations(self, graph: DependencyGraph) -> Iterator["_Beginning"]:
        """Yield each way to go on: take all that depends on one event, or one certain variable."""
        choices = set()
        for axis in graph.random_parents(self.left):
            choices.add(tuple(v for v in sorted(self.left) if axis in graph.next_parents[v]))
        for variable in self.left:
            if not graph.random_parents([variable]):
                choices.add((variable,))

        for variables in sorted(choices):
            left = self.left.difference(variables)
            scope = self.rows.union(*(graph.next_parents[variable] for variable in variables))
            random_axes = frozenset(axis for axis in scope if axis > graph.n_variables)
            summed = random_axes - graph.random_parents(left)
            for axis in summed:
                scope |= graph.chance_parents[axis - graph.n_variables - 1]
            elimination = Elimination(
                variables=variables,
                summed=summed,
                scope=scope,
                n_next_values=size_over(variables, graph.next_lengths),
                width=size_over(left, graph.next_lengths),
            )
            cost = self.cost + elimination.cost(graph.shape)
            yield _Beginning(cost, (*self.eliminations, elimination), left)


def plan_blocks(graph: DependencyGraph) -> BlockPlan:
    """Choose the eliminations, and then halve the box until its arrays are small enough."""
    eliminations = _eliminations_for(graph)
    looked_up = set(range(len(graph.next_lengths)))
    # Each limit is on a table over some axes. A backup holds two over the pairs at once.
    limits = [(frozenset(range(graph.n_variables + 1)), MAX_TABLE_SIZE / 2)]
    for step in eliminations:
        looked_up.difference_update(step.variables)
        limits.append((step.scope, MAX_TABLE_SIZE))
        # Sums that take no more room than V itself are no reason to cut.
        most_sums = max(MAX_TABLE_SIZE, math.prod(graph.next_lengths))
        limits.append((step.scope - step.summed, most_sums / step.width))
    for parents in graph.result_parents:
        limits.append((parents, _MAX_CALLS_PER_BLOCK * MAX_TABLE_SIZE))

    box_shape = graph.shape[: graph.n_variables]
    # Small tables come last, since cutting for the others may do for them too.
    limits.sort(key=lambda limit: limit[1] / size_over(limit[0], graph.shape))
    for axes, limit in limits:
        box_shape = _cut_to_fit(graph, eliminations, box_shape, axes, limit)

    # Those that the action sets come last, so that a state's actions read sums that are neighbours.
    order = sorted(
        looked_up, key=lambda each: (graph.n_variables in graph.next_parents[each], each)
    )
    return BlockPlan(graph, eliminations, tuple(order), box_shape)


def _cut_to_fit(
    graph: DependencyGraph,
    eliminations: Sequence[Elimination],
    box_shape: Shape,
    axes: Axes,
    limit: float,
) -> Shape:
    """Halve a box until a table over `axes` is within `limit`, adding the least work each time."""
    other_lengths = graph.shape[graph.n_variables :]

    def added_work(candidate: Shape) -> tuple[float, float]:
        """Return the eliminations' work for each state, and then the rest that a cut adds."""
        shape = (*candidate, *other_lengths)
        work = sum(step.cost(shape) for step in eliminations) / math.prod(candidate)
        *smaller, largest = sorted(size_over(axes, shape) for axes in graph.result_parents)
        n_repeated = max(sum(smaller), _NEGLIGIBLE_SHARE * largest)
        other_work = _COST_PER_LISTED_OUTCOME * n_repeated / math.prod(candidate)
        other_work += _COST_PER_RUN / _run_length(candidate, graph.shape)
        return float(f"{work:.6g}"), float(f"{other_work:.3g}")

    while size_over(axes, (*box_shape, *other_lengths)) > limit:
        candidates = []
        for axis in _axes_to_cut(axes, box_shape):
            half = (box_shape[axis] + 1) // 2
            candidates.append((*box_shape[:axis], half, *box_shape[axis + 1 :]))
        if not candidates:
            break
        # Among equals the first is taken, whose states lie closest together.
        box_shape = min(candidates, key=added_work)
    return box_shape


def _run_length(box_shape: Shape, all_lengths: Shape) -> int:
    """Return how many of a box's states in a row have consecutive numbers."""
    run_length = 1
    for axis in reversed(range(len(box_shape))):
        run_length *= box_shape[axis]
        if box_shape[axis] < all_lengths[axis]:
            break
    return run_length


def _axes_to_cut(axes: Axes, box_shape: Shape) -> list[int]:
    return [axis for axis, length in enumerate(box_shape) if axis in axes and length > 1]


def _n_boxes(graph: DependencyGraph, box_shape: Shape) -> int:
    lengths = zip(graph.shape, box_shape, strict=False)
    return math.prod(math.ceil(length / span_length) for length, span_length in lengths)
