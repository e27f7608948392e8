"""A model reduced to what solvers need: rewards to maximise, and where pairs can continue.

A `Problem` never changes. What is found out about it is cached, and a problem that is derived from
it inherits whatever still holds. A deterministic policy is an array `chosen` of one pair for each
state, with -1 for a terminal state. A random one is an array `weights` of each pair's probability.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Flags, Floats, Ints, freeze, offsets_of, owners, ranges
from bellmap.model.mdp import MDP
from bellmap.planning.kernels import backup, graph
from bellmap.planning.kernels import pairs as pair_kernels
from bellmap.planning.kernels.components import Moves, strong_components
from bellmap.planning.kernels.rows import PairRows, in_threads
from bellmap.planning.kernels.sharing import NO_SHARING, find_sharing
from bellmap.planning.reward_unit import ordinary_reward_size
from bellmap.planning.rounding import backup_relative_error
from bellmap.planning.vectorised import rows as vectorised
from bellmap.planning.vectorised import searches

# Even a quick solve on arrays takes this long for each entry, and this long for each state. So a
# very large model need not try arrays first (the maps of `benchmarks/scale.py`).
_SECONDS_PER_ENTRY = 2e-8
_SECONDS_PER_STATE = 2e-6

# With more pairs than this per state, a binary search for each state beats counting the pairs.
_MANY_PAIRS_PER_STATE = 8
# An empty renumbering leaves the states as they are.
_SAME_STATES = np.zeros(0, np.int32)

# These cached attributes still hold if pairs that only stay put are made to end.
_STATE_CACHES = "pair_state", "acting", "acting_states", "components", "regions"
# These depend on the dynamics alone, and so hold under other rewards or another discount.
_DYNAMICS_CACHES = (
    *_STATE_CACHES,
    "can_end",
    "moves",
    "circling",
    "matrix",
    "_sharing",
    "entering",
    "_renumbering",
)


class _Renumbering(NamedTuple):
    """The copy that `Problem.renumbered` made last."""

    order: Ints
    original_pairs: Ints
    problem: "Problem"


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise the sum of gamma**t x reward.

    State `s` owns the pairs `pair_offsets[s]:pair_offsets[s + 1]`, and pair `k` the entries
    `offsets[k]:offsets[k + 1]` of `next_state` and `probability`. Those probabilities and
    `ending[k]` sum to 1. An entry may have probability 0, and every pair has at least one.
    """

    pair_offsets: Ints
    offsets: Ints
    next_state: Ints
    probability: Floats
    ending: Floats
    """Per pair: the chance that it ends the episode."""
    reward: Floats
    """Per pair: its expected reward. Costs have their sign changed."""
    reward_size: Floats
    """Per pair: the size of the terms that `reward` was summed from, which scales its rounding."""
    gamma: float
    horizon: int | None = None
    final: Floats | float = 0.0
    """What each state is worth when the horizon runs out."""
    merged: int = 0
    """The most entries of the model that were added up into one row here, each with a rounding."""

    @classmethod
    def of(cls, mdp: MDP) -> "Problem":
        """Return a model's problem, sharing its arrays. A huge one makes kernels run compiled."""
        dynamics = mdp.dynamics
        entries_seconds = _SECONDS_PER_ENTRY * len(dynamics.next_state)
        lazy_jit.expect_work(entries_seconds + _SECONDS_PER_STATE * mdp.n_states)
        reward = dynamics.expected_reward
        if mdp.objective.minimize:
            reward = freeze(-reward)
        final: Floats | float = 0.0
        if mdp.final_values is not None:
            final = mdp.objective.sign * mdp.final_values
        return cls(
            pair_offsets=mdp.space.pair_offsets,
            offsets=dynamics.offsets,
            next_state=dynamics.next_state,
            probability=dynamics.continuing,
            ending=dynamics.ending,
            reward=reward,
            reward_size=dynamics.reward_size,
            gamma=mdp.gamma,
            horizon=mdp.horizon,
            final=final,
        )

    # Sizes and rounding

    @property
    def n_states(self) -> int:
        """The number of states, terminal ones included."""
        return len(self.pair_offsets) - 1

    @property
    def n_pairs(self) -> int:
        """The number of (state, action) pairs."""
        return len(self.reward)

    @property
    def n_entries(self) -> int:
        """The number of outcomes, by which the work of a sweep is counted."""
        return len(self.probability)

    @property
    def size(self) -> int:
        """The length of the longest array, which decides how the problem is worked on."""
        return max(self.n_entries, self.n_states) + 1

    @property
    def max_entries_per_state(self) -> int:
        """The most outcomes that one state has, over all its pairs."""
        return int((self.moves.stop - self.moves.first).max())

    @property
    def rounding_rates(self) -> Floats:
        """Per pair: the relative error of its backup."""
        return backup_relative_error(np.diff(self.offsets) + self.merged)  # type: ignore[no-any-return]

    @cached_property
    def worst_rounding_rate(self) -> float:
        """The largest of the `rounding_rates`."""
        return float(backup_relative_error(int(np.diff(self.offsets).max()) + self.merged))

    @cached_property
    def reward_unit(self) -> float:
        """The size of the largest reward, leaving out penalties that dwarf the ordinary ones."""
        return ordinary_reward_size(self.reward_size)

    # Structure

    @cached_property
    def rows(self) -> PairRows:
        """The arrays as kernels take them. All are read-only, so that each kernel compiles once."""
        return PairRows(
            pair_offsets=freeze(self.pair_offsets.view(np.uint32)),
            offsets=freeze(self.offsets.view(np.uint32)),
            next_state=freeze(self.next_state.view(np.uint32)),
            probability=freeze(self.probability.view()),
            ending=freeze(self.ending.view()),
            reward=freeze(self.reward.view()),
            reward_size=freeze(self.reward_size.view()),
            gamma=float(self.gamma),
            merged=self.merged,
        )

    @property
    def uses_arrays(self) -> bool:
        """Whether NumPy and SciPy are to work on this problem, since nothing is compiled yet."""
        return lazy_jit.uses_arrays(self.size)

    @cached_property
    def matrix(self) -> Any:
        """P as a SciPy sparse array with a row for each pair. It shares the problem's arrays."""
        return vectorised.sparse_rows(
            self.probability, self.next_state, self.offsets, self.n_states
        )

    def graph_of(self, usable: Flags | None = None) -> Any:
        """Return where the usable pairs, by default all, can lead from each state, for SciPy."""
        weights = np.ones(self.n_pairs) if usable is None else usable.astype(np.float64)
        return vectorised.mix_rows(self.matrix, self.pair_offsets, weights)

    @cached_property
    def pair_state(self) -> Ints:
        """Per pair: its state."""
        return owners(self.pair_offsets)

    @cached_property
    def acting(self) -> Flags:
        """Which states are not terminal."""
        return self.pair_offsets[1:] > self.pair_offsets[:-1]

    @cached_property
    def acting_states(self) -> Ints:
        """The states that are not terminal, as a list that kernels take."""
        return np.arange(self.n_states, dtype=np.uint32)[self.acting]

    @cached_property
    def can_end(self) -> bool:
        """Whether any pair can end the episode."""
        return bool(self.ending.max(initial=0))

    @cached_property
    def leak(self) -> Floats:
        """Per pair: the share of the future that discounting and ending take away."""
        return (1 - self.gamma) + self.gamma * self.ending

    @cached_property
    def moves(self) -> Moves:
        """The graph of where any action can lead."""
        rows = self.rows
        state_offsets = rows.offsets[rows.pair_offsets]
        return Moves(state_offsets[:-1], state_offsets[1:], rows.next_state, rows.probability)

    @cached_property
    def components(self) -> tuple[Ints, Ints]:
        """The states by strongly connected component, successors first, and where each ends."""
        # The search gives up at a component of the size that it is told, and none is this large.
        return strong_components(self.moves, self.n_states + 1)

    @cached_property
    def regions(self) -> Ints:
        """Per state: the number of its strongly connected component."""
        if self.uses_arrays:
            return searches.strong_regions(self.graph_of())
        regions = np.empty(self.n_states, np.int32)
        graph.number_regions(*self.components, regions)
        return regions

    @property
    def n_regions(self) -> int:
        """The number of strongly connected components."""
        if self.uses_arrays:
            return int(self.regions.max()) + 1
        _, ends = self.components
        return len(ends)

    def drop_leaving(self, region: Ints, usable: Flags) -> int:
        """Clear in `usable` the pairs that can leave their state's region, and return how many."""
        if not self.uses_arrays:
            return graph.drop_leaving(self.rows, region, usable)
        is_dropped = usable & searches.can_leave(self.matrix, self.pair_state, region)
        usable[is_dropped] = False
        return int(np.count_nonzero(is_dropped))

    @cached_property
    def circling(self) -> Flags:
        """The pairs that neither end nor leave their strongly connected component."""
        circling: Flags = self.ending == 0
        self.drop_leaving(self.regions, circling)
        return circling

    @cached_property
    def entering(self) -> tuple[Ints, Ints]:
        """The pairs of other states that can enter each state, as offsets and one list."""
        return graph.entering(self.rows, np.ones(self.n_pairs, bool))

    @property
    def sharing(self) -> backup.Sharing:
        """The pairs that have the same outcomes, if those are many. Only kernels make use of it."""
        return NO_SHARING if self.uses_arrays else self._sharing

    @cached_property
    def _sharing(self) -> backup.Sharing:
        return find_sharing(self.rows)

    def share_rows(self) -> None:
        """Find the `sharing` in advance, since many passes are coming."""
        _ = self.sharing

    @property
    def known_sharing(self) -> backup.Sharing:
        """The `sharing` if it has been found already. One pass would not repay the search."""
        sharing: backup.Sharing = vars(self).get("_sharing", NO_SHARING)
        return sharing

    # Backups

    def refresh(self, sharing: backup.Sharing, values: Floats) -> int:
        """Sum each distinct row over `values`. Return the work of a pass over all pairs then."""
        n_rows = len(sharing.expected_values)
        if n_rows == 0:
            return self.n_entries
        in_threads(backup.refresh_shared_rows, n_rows, len(sharing.probability), sharing, values)
        return self.n_pairs

    def bellman_q(self, values: Floats) -> Floats:
        """Return Q(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""
        values = np.array(values, np.float64)
        if self.uses_arrays:
            return vectorised.fill_q(self.matrix, self.reward, self.gamma, values)
        sharing = self.known_sharing
        work = self.refresh(sharing, values)
        q = np.empty(self.n_pairs)
        in_threads(backup.fill_q, self.n_pairs, work, self.rows, sharing, values, q)
        return q

    def expected(self, values: Floats | Flags) -> Floats:
        """Return the sum of P(s' | s, a) V(s'), for every pair."""
        unrewarded = self._derive(reward=freeze(np.zeros(self.n_pairs)), gamma=1.0)
        return unrewarded.bellman_q(values)  # type: ignore[arg-type]

    def bellman_q_with_losses(self, values: Floats) -> Floats:
        """Like `bellman_q`, for values that may be -infinity, where 0 x infinity would give NaN."""
        is_losing = np.isinf(values)
        if not is_losing.any():
            return self.bellman_q(values)
        risks_losing = self.expected(is_losing) > 0
        return np.where(risks_losing, -np.inf, self.bellman_q(np.where(is_losing, 0, values)))

    # Between pairs and states

    def best_and_greedy(self, per_pair: Floats) -> tuple[Floats, Ints]:
        """Return what both `best` and `greedy` do."""
        per_pair = freeze(np.asarray(per_pair, np.float64).view())
        if self.uses_arrays:
            return vectorised.group_best(self.pair_offsets, per_pair)
        largest = np.empty(self.n_states)
        chosen = np.empty(self.n_states, np.int32)
        pair_kernels.group_best(self.rows.pair_offsets, per_pair, largest, chosen)
        return largest, chosen

    def best(self, per_pair: Floats) -> Floats:
        """Return each state's largest entry, and 0 for terminal states."""
        return self.best_and_greedy(per_pair)[0]

    def greedy(self, per_pair: Floats) -> Ints:
        """Return each state's first pair with the largest entry, or -1 for terminal states."""
        return self.best_and_greedy(per_pair)[1]

    def mean(self, weights: Floats, per_pair: Floats) -> Floats:
        """Return each state's mean of `per_pair` under a policy; unplayed pairs may be infinite."""
        if self.uses_arrays:
            return vectorised.policy_means(self.pair_offsets, weights, per_pair)
        weights = freeze(weights.view())
        per_pair = freeze(per_pair.view())
        mean = np.empty(self.n_states)
        arguments = self.rows, weights, per_pair, mean
        in_threads(pair_kernels.policy_means, self.n_states, self.n_pairs, *arguments)
        return mean

    def first(self, flags: Flags) -> Ints:
        """Return each state's first flagged pair, or -1."""
        chosen = np.full(self.n_states, -1, np.int32)
        # The last assignment to a state stands, so the pairs go in reverse.
        pairs = np.flatnonzero(flags)[::-1]
        chosen[self.pair_state[pairs]] = pairs
        return chosen

    def states_with(self, pairs: Flags) -> Flags:
        """Flag the states that have a flagged pair."""
        flags = np.zeros(self.n_states, bool)
        flags[self.pair_state[pairs]] = True
        return flags

    def shortfall(self, per_pair: Floats) -> Floats:
        """Return how far each pair's entry lies below its state's largest."""
        gaps = np.repeat(self.best(per_pair), np.diff(self.pair_offsets))
        with np.errstate(invalid="ignore"):
            gaps -= per_pair
        # Two equal infinities leave NaN, which `fmax` turns into 0.
        return np.fmax(gaps, 0, out=gaps)

    def played_pairs(self, chosen: Ints) -> Flags:
        """Flag the pairs that a policy plays."""
        # The spare flag at the end takes the -1 of terminal states.
        flags = np.zeros(self.n_pairs + 1, bool)
        flags[chosen] = True
        return flags[:-1]

    # Derived problems

    def _derive(self, caches: tuple[str, ...] = _DYNAMICS_CACHES, **changes: Any) -> "Problem":
        """Return a copy with `changes` to its fields, and those `caches` that have been filled."""
        derived = dataclasses.replace(self, **changes)
        known = vars(self)
        vars(derived).update({name: known[name] for name in caches if name in known})
        return derived

    def with_gamma(self, gamma: float) -> "Problem":
        """Return the same dynamics under another discount."""
        return self._derive(gamma=gamma)

    def with_rewards(self, reward: Floats, reward_size: Floats | None = None) -> "Problem":
        """Return the same dynamics with other rewards. The arrays become read-only."""
        size = np.abs(reward) if reward_size is None else reward_size
        return self._derive(reward=freeze(reward), reward_size=freeze(size))

    def with_final(self, final: Floats | float) -> "Problem":
        """Return the same problem with other values for when the horizon runs out."""
        return self._derive(final=final)

    def with_caches_of(self, other: "Problem") -> "Problem":
        """Return this problem with what has been found out about the same dynamics in `other`."""
        return other._derive(
            reward=self.reward, reward_size=self.reward_size, gamma=self.gamma, final=self.final
        )

    def with_loops_ending(self, loops: Ints, paid: Floats) -> "Problem":
        """Return the problem in which the pairs `loops`, which only stay put, end for `paid`."""
        probability = self.probability.copy()
        probability[ranges(self.offsets[loops], self.offsets[loops + 1])] = 0
        ending = self.ending.copy()
        ending[loops] = 1
        reward = self.reward
        size = self.reward_size
        if paid.any() or size[loops].any():
            reward = reward.copy()
            reward[loops] = paid
            size = size.copy()
            size[loops] = np.abs(paid)
        return self._derive(
            _STATE_CACHES, probability=probability, ending=ending, reward=reward, reward_size=size
        )

    def renumbered(self, order: Ints) -> "Problem":
        """Return the problem whose state i is `order[i]`. The same order is copied only once."""
        cached: _Renumbering | None = vars(self).get("_renumbering")
        if cached is not None and cached.order is order:
            # The copy may have been made under other rewards and another discount.
            reward = self.reward[cached.original_pairs]
            return cached.problem.with_gamma(self.gamma).with_rewards(reward)
        first_pairs = self.pair_offsets[order]
        stop_pairs = self.pair_offsets[order + 1]
        state_of = np.empty(self.n_states, np.int32)
        state_of[order] = np.arange(self.n_states, dtype=np.int32)
        pairs = ranges(first_pairs, stop_pairs)
        problem = self.copy_pairs(offsets_of(stop_pairs - first_pairs), pairs, state_of)
        vars(self)["_renumbering"] = _Renumbering(order, pairs, problem)
        return problem

    def restrict(self, pairs: Ints) -> "Problem":
        """Return the problem with only `pairs`, which are in increasing order."""
        if self.n_pairs > _MANY_PAIRS_PER_STATE * self.n_states:
            pair_offsets = np.searchsorted(pairs, self.pair_offsets)
        else:
            pair_offsets = offsets_of(np.bincount(self.pair_state[pairs], minlength=self.n_states))
        return self.copy_pairs(pair_offsets, pairs)

    def copy_pairs(
        self, pair_offsets: Ints, origin: Ints, state_of: Ints = _SAME_STATES
    ) -> "Problem":
        """Return a problem that is made of copies of some pairs, and has no horizon.

        Args:
            pair_offsets: Which of the new pairs each new state owns.
            origin: Per new pair: the pair that it copies, or -1 for one that ends and pays 0.
            state_of: Per old state: its new number. By default the numbers stay.
        """
        origin = origin.astype(np.int32, copy=False)
        state_of = state_of.astype(np.int32, copy=False)
        is_added = origin < 0
        row_lengths = self.offsets[1:].take(origin) - self.offsets.take(origin)
        row_lengths[is_added] = 1
        offsets = offsets_of(row_lengths)
        if self.uses_arrays:
            next_state, probability = vectorised.copy_rows(self.matrix, origin, state_of, offsets)
        else:
            next_state = np.empty(offsets[-1], np.int32)
            probability = np.empty(offsets[-1])
            arguments = self.rows, origin, state_of, offsets, next_state, probability
            in_threads(pair_kernels.copy_rows, len(origin), len(probability), *arguments)

        ending = self.ending.take(origin)
        ending[is_added] = 1
        reward = self.reward.take(origin)
        reward[is_added] = 0
        reward_size = self.reward_size.take(origin)
        reward_size[is_added] = 0
        return Problem(
            pair_offsets=pair_offsets.astype(np.int32),
            offsets=offsets,
            next_state=next_state,
            probability=probability,
            ending=ending,
            reward=reward,
            reward_size=reward_size,
            gamma=self.gamma,
            merged=self.merged,
        )

    def induced_chain(self, chosen: Ints) -> "Problem":
        """Return the Markov chain of playing pair `chosen[s]` in each state; -1 is terminal."""
        return self.copy_pairs(offsets_of(chosen >= 0), chosen[chosen >= 0])

    def mixed_chain(self, weights: Floats) -> "Problem":
        """Return the Markov chain of playing each pair with probability `weights`."""
        acting = self.acting
        is_played = weights > 0
        is_deterministic = np.count_nonzero(is_played) == np.count_nonzero(acting)
        if is_deterministic:
            return self.copy_pairs(offsets_of(acting), np.flatnonzero(is_played))

        if self.uses_arrays:
            entries = vectorised.mixed_entries(self.matrix, self.pair_offsets, weights)
        else:
            entries = pair_kernels.mixed_entries(self.rows, weights)
        row_lengths, next_state, probability = entries
        return Problem(
            pair_offsets=offsets_of(acting),
            offsets=offsets_of(row_lengths[acting]),
            next_state=next_state,
            probability=probability,
            ending=self.mean(weights, self.ending)[acting],
            reward=self.mean(weights, self.reward)[acting],
            reward_size=self.mean(weights, self.reward_size)[acting],
            gamma=self.gamma,
            merged=self.max_entries_per_state,
        )
