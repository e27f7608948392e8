"""A model reduced to what solvers need: rewards to maximise, and where pairs can continue."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bellmap._util import lazy_jit
from bellmap._util.arrays import Flags, Floats, Ints, frozen, offsets_of, owners, ranges
from bellmap.model.mdp import MDP
from bellmap.planning.kernels import backup, graph
from bellmap.planning.kernels.components import Moves, strong_components
from bellmap.planning.kernels.rows import PairRows, in_threads
from bellmap.planning.kernels.sharing import NO_SHARING, find_sharing
from bellmap.planning.rounding import roundings

_SAMPLE, _DWARFING = 1000, 1e5
_SAME = np.zeros(0, np.int32)
# What is known of a problem's dynamics, and so holds under other rewards too.
_OF_STATES = "pair_state", "acting", "acting_states", "components", "regions"
_OF_DYNAMICS = *_OF_STATES, "can_end", "moves", "circling", "sharing", "entering", "_renumbered"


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
    reward: Floats
    reward_size: Floats
    """Per pair: the size of the terms that `reward` was summed from, which scales its rounding."""
    gamma: float
    horizon: int | None = None
    final: Floats | float = 0.0
    """What each state is worth when the horizon runs out."""
    merged: int = 0
    """The most entries of the model that were added up into one row here."""

    @classmethod
    def of(cls, mdp: MDP) -> "Problem":
        """Return a model's problem, sharing its arrays."""
        dynamics = mdp.dynamics
        reward = dynamics.expected_reward
        if len(dynamics.next_state) * max(1, (mdp.horizon or 1) // 20) > lazy_jit.MANY_ENTRIES:
            lazy_jit.compile_from_now()
        return cls(
            mdp.space.pair_offsets,
            dynamics.offsets,
            dynamics.next_state,
            dynamics.continuing,
            dynamics.ending,
            frozen(-reward) if mdp.objective.minimize else reward,
            dynamics.reward_size,
            mdp.gamma,
            mdp.horizon,
            0.0 if mdp.final_values is None else mdp.objective.sign * mdp.final_values,
        )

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

    @cached_property
    def rows(self) -> PairRows:
        """The arrays as kernels take them."""
        indices = (
            each.view(np.uint32) for each in (self.pair_offsets, self.offsets, self.next_state)
        )
        numbers = (
            each.view() for each in (self.probability, self.ending, self.reward, self.reward_size)
        )
        arrays: list[Any] = [*indices, *numbers]
        return PairRows._make([*map(frozen, arrays), float(self.gamma), self.merged])

    @property
    def rounding_rates(self) -> Floats:
        """Per pair: the relative error of its backup."""
        return roundings(np.diff(self.offsets) + self.merged)  # type: ignore[no-any-return]

    @cached_property
    def worst_rounding_rate(self) -> float:
        """The largest of those."""
        return float(roundings(int(np.diff(self.offsets).max()) + self.merged))

    @cached_property
    def reward_unit(self) -> float:
        """The size of the largest reward, leaving out penalties that dwarf the ordinary ones."""
        sample = self.reward_size[:: max(1, self.n_pairs // _SAMPLE) | 1]
        sizes = np.sort(sample[sample > 0])
        if len(sizes) < _SAMPLE // 10 and len(sample) < self.n_pairs:
            sizes = np.append(sizes, self.reward_size.max() or 1.0)
        if len(sizes) == 0 or sizes[-1] <= _DWARFING * sizes[len(sizes) // 10]:
            return float(sizes[-1]) if len(sizes) else 1.0
        sizes = sizes[len(sizes) // 10 :]
        gaps = np.flatnonzero(sizes[1:] > _DWARFING * sizes[:-1])
        return float(sizes[gaps[0] if len(gaps) else -1])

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
        """The same, as a list that kernels take."""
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
        bounds = rows.offsets[rows.pair_offsets]
        return Moves(bounds[:-1], bounds[1:], rows.next_state, rows.probability)

    @cached_property
    def components(self) -> tuple[Ints, Ints]:
        """The states by strongly connected component, successors first, and where each ends."""
        return strong_components(self.moves, self.n_states + 1)

    @cached_property
    def regions(self) -> Ints:
        """Per state: the number of its strongly connected component."""
        graph.number_regions(*self.components, found := np.empty(self.n_states, np.int32))
        return found

    @cached_property
    def circling(self) -> Flags:
        """The pairs that neither end nor leave their strongly connected component."""
        found: Flags = self.ending == 0
        graph.drop_leaving(self.rows, self.regions, found)
        return found

    @cached_property
    def entering(self) -> tuple[Ints, Ints]:
        """As offsets and one list: the pairs of other states that can enter each state."""
        return graph.entering(self.rows, np.ones(self.n_pairs, bool))

    @cached_property
    def sharing(self) -> backup.Sharing:
        """The pairs that have the same outcomes, if those are many."""
        return find_sharing(self.rows)

    def share_rows(self) -> None:
        """Find the `sharing` now, since many passes are coming."""
        _ = self.sharing

    @property
    def known_sharing(self) -> backup.Sharing:
        """The same, but only if it has been found already: one pass would not repay the search."""
        found: backup.Sharing = vars(self).get("sharing", NO_SHARING)
        return found

    def refresh(self, sharing: backup.Sharing, values: Floats) -> int:
        """Sum each distinct row over `values`; return the work of a pass over all pairs then."""
        if count := len(sharing.expected_values):
            in_threads(backup.refresh_shared_rows, count, len(sharing.probability), sharing, values)
        return self.n_pairs if count else self.n_entries

    def bellman_q(self, values: Floats) -> Floats:
        """Return Q(s, a) = r(s, a) + gamma x the sum of P(s' | s, a) V(s')."""
        values = np.array(values, np.float64)
        sharing = self.known_sharing
        out = np.empty(self.n_pairs)
        in_threads(
            backup.fill_q,
            self.n_pairs,
            self.refresh(sharing, values),
            self.rows,
            sharing,
            values,
            out,
        )
        return out

    def expected(self, values: Floats | Flags) -> Floats:
        """Return the sum of P(s' | s, a) V(s'), for every pair."""
        nothing = frozen(np.zeros(self.n_pairs))
        return self._replaced(reward=nothing, gamma=1.0).bellman_q(values)  # type: ignore[arg-type]

    def bellman_q_with_losses(self, values: Floats) -> Floats:
        """Like `bellman_q`, for values that may be -infinity."""
        if not (lost := np.isinf(values)).any():
            return self.bellman_q(values)
        return np.where(self.expected(lost) > 0, -np.inf, self.bellman_q(np.where(lost, 0, values)))

    def _best(self, per_pair: Floats) -> tuple[Floats, Ints]:
        best, at = np.empty(self.n_states), np.empty(self.n_states, np.int32)
        graph.group_best(
            self.rows.pair_offsets, frozen(np.asarray(per_pair, np.float64).view()), best, at
        )
        return best, at

    def best(self, per_pair: Floats) -> Floats:
        """Return each state's largest entry, and 0 for terminal states."""
        return self._best(per_pair)[0]

    def greedy(self, per_pair: Floats) -> Ints:
        """Return each state's first pair with the largest entry, or -1 for terminal states."""
        return self._best(per_pair)[1]

    def first(self, flags: Flags) -> Ints:
        """Return each state's first flagged pair, or -1."""
        pairs, chosen = np.flatnonzero(flags)[::-1], np.full(self.n_states, -1, np.int32)
        chosen[self.pair_state[pairs]] = pairs
        return chosen

    def owning(self, pairs: Flags) -> Flags:
        """Flag the states that have a flagged pair."""
        flags = np.zeros(self.n_states, bool)
        flags[self.pair_state[pairs]] = True
        return flags

    def shortfall(self, per_pair: Floats) -> Floats:
        """Return how far each pair's entry lies below its state's largest."""
        gaps = np.repeat(self.best(per_pair), np.diff(self.pair_offsets))
        with np.errstate(invalid="ignore"):
            gaps -= per_pair
        return np.fmax(gaps, 0, out=gaps)

    def playing(self, chosen: Ints) -> Flags:
        """Flag the pairs that a policy plays."""
        flags = np.zeros(self.n_pairs + 1, bool)
        flags[chosen] = True
        return flags[:-1]

    def _replaced(self, kept: tuple[str, ...] = _OF_DYNAMICS, **changes: Any) -> "Problem":
        other = dataclasses.replace(self, **changes)
        vars(other).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return other

    def with_gamma(self, gamma: float) -> "Problem":
        """Return the same dynamics under another discount."""
        return self._replaced(gamma=gamma)

    def with_rewards(self, reward: Floats, reward_size: Floats | None = None) -> "Problem":
        """Return the same dynamics with other rewards."""
        size = np.abs(reward) if reward_size is None else reward_size
        return self._replaced(reward=frozen(reward), reward_size=frozen(size))

    def with_final(self, final: Floats | float) -> "Problem":
        """Return the same problem with other values for when the horizon runs out."""
        return self._replaced(final=final)

    def knowing(self, other: "Problem") -> "Problem":
        """Return this problem with what has been found out about the same dynamics in `other`."""
        kept = "reward", "reward_size", "gamma", "final"
        return other._replaced(**{name: getattr(self, name) for name in kept})

    def with_loops_ending(self, loops: Ints, paid: Floats) -> "Problem":
        """Return the problem in which some pairs that only stay put end instead, for `paid`."""
        probability, ending = self.probability.copy(), self.ending.copy()
        reward, size = self.reward, self.reward_size
        probability[ranges(self.offsets[loops], self.offsets[loops + 1])], ending[loops] = 0, 1
        if paid.any() or size[loops].any():
            reward, size = reward.copy(), size.copy()
            reward[loops], size[loops] = paid, np.abs(paid)
        return self._replaced(
            _OF_STATES, probability=probability, ending=ending, reward=reward, reward_size=size
        )

    def renumbered(self, order: Ints) -> "Problem":
        """Return the problem whose state i is `order[i]`. The same order is copied only once."""
        if (known := vars(self).get("_renumbered")) is None or known[0] is not order:
            first, stop = self.pair_offsets[order], self.pair_offsets[order + 1]
            state_of = np.empty(self.n_states, np.int32)
            state_of[order] = np.arange(self.n_states, dtype=np.int32)
            pairs = ranges(first, stop)
            vars(self)["_renumbered"] = (
                order,
                pairs,
                (other := self.rebuilt(offsets_of(stop - first), pairs, state_of)),
            )
            return other
        reward = self.reward[known[1]]
        return known[2].with_gamma(self.gamma).with_rewards(reward)  # type: ignore[no-any-return]

    def restrict(self, pairs: Ints) -> "Problem":
        """Return the problem with only `pairs`, which are in increasing order."""
        pair_offsets = (
            np.searchsorted(pairs, self.pair_offsets)
            if 8 * self.n_states < self.n_pairs
            else (offsets_of(np.bincount(self.pair_state[pairs], minlength=self.n_states)))
        )
        return self.rebuilt(pair_offsets, pairs)

    def rebuilt(self, pair_offsets: Ints, origin: Ints, state_of: Ints = _SAME) -> "Problem":
        """Return a problem of the pairs `origin`, with -1 for ending unpaid, and states renamed."""
        origin, added = origin.astype(np.int32), origin < 0
        offsets = offsets_of(np.where(added, 1, self.offsets[origin + 1] - self.offsets[origin]))
        column, chance = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        copied = self.rows, origin, state_of.astype(np.int32), offsets, column, chance
        in_threads(graph.copy_rows, len(origin), len(chance), *copied)
        ending, reward, size = (
            each[origin] for each in (self.ending, self.reward, self.reward_size)
        )
        ending[added], reward[added], size[added] = 1, 0, 0
        return Problem(
            pair_offsets.astype(np.int32),
            offsets,
            column,
            chance,
            ending,
            reward,
            size,
            self.gamma,
            merged=self.merged,
        )

    def induced_chain(self, chosen: Ints) -> "Problem":
        """Return the Markov chain of playing pair `chosen[s]` in each state; -1 is terminal."""
        return self.rebuilt(offsets_of(chosen >= 0), chosen[chosen >= 0])

    def mixed_chain(self, weights: Floats) -> "Problem":
        """Return the Markov chain of playing each pair with probability `weights`."""
        n, acting = self.n_states, self.acting
        if np.count_nonzero(used := weights > 0) == np.count_nonzero(acting):
            return self.rebuilt(offsets_of(acting), np.flatnonzero(used))
        sizes, numbers = np.empty(n, np.int32), np.empty((3, n))
        column, chance, count = np.empty(self.n_entries, np.int32), np.empty(self.n_entries), 0
        arguments = self.rows, frozen(weights.view()), sizes, column, chance, numbers
        for start, stop in in_threads(graph.mix_rows, n, self.n_entries, *arguments):
            for each in (column, chance) if start > count else ():
                each[count : count + stop - start] = each[start:stop]
            count += stop - start
        ending, reward, size = (each[acting] for each in numbers)
        chain = offsets_of(acting), offsets_of(sizes[acting]), column[:count], chance[:count]
        merged = int((self.moves.stop - self.moves.first).max())
        return Problem(*chain, ending, reward, size, self.gamma, merged=merged)

    def mean(self, weights: Floats, per_pair: Floats) -> Floats:
        """Return each state's mean of `per_pair` under a policy; unplayed pairs may be infinite."""
        inputs, out = (frozen(weights.view()), frozen(per_pair.view())), np.empty(self.n_states)
        in_threads(graph.mix_pairs, self.n_states, self.n_pairs, self.rows, *inputs, out)
        return out
