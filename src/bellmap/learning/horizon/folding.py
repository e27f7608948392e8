"""Put what was learned over (state, stage) back over the user's states, with a row for each stage.

Where the learner knows nothing of a state at a stage, the value is 0, the state plays its first
action, and it is marked as not visited. What a model lacks at a stage is marked as in a solution.
"""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from bellmap._util.arrays import Floats, Ints, freeze, group_argmax, group_first
from bellmap.model.mdp import MDP
from bellmap.model.plain import pairs_by_stage
from bellmap.model.space import Space
from bellmap.results.run import Run, Snapshots
from bellmap.results.scope import Domain
from bellmap.results.staged_table import table_of_stages
from bellmap.results.stages import Stages
from bellmap.results.value_table import ValueTable
from bellmap.sources.unrolled import Origins

# Folded snapshots also hold the states that cannot be reached, so they are thinned out again, to
# about this many Q-values, or 32 MB. Those are mostly zeros, which take little room in a file.
_MAX_SNAPSHOT_VALUES = 1 << 22


class Folding:
    """Moves arrays over an unrolled space into arrays of stages x the user's states or pairs.

    Args:
        domain: The user's model or scope, which has the horizon.
        unrolled: The space that was learned over.
        origins: What the states and pairs of `unrolled` stand for in `domain`.
    """

    def __init__(self, domain: Domain, unrolled: Space, origins: Origins) -> None:
        assert domain.objective.horizon is not None
        self._domain = domain
        self._unrolled = unrolled
        self._origins = origins
        self._horizon = domain.objective.horizon
        self._has_decision = origins.stage < self._horizon
        self._has_decision &= ~unrolled.terminal
        self._has_origin = self._has_decision[unrolled.pair_state] & (origins.pair >= 0)

        space = domain.space
        self._has_pair = np.ones((1, space.n_pairs), bool)
        terminal = space.terminal
        if isinstance(domain, MDP) and domain.staging is not None:
            self._has_pair = pairs_by_stage(domain)
            terminal = domain.staging.terminal
        # These two have a single row, unless the model varies by stage.
        self._first_pairs = np.array(
            [group_first(has_pair, space.pair_offsets) for has_pair in self._has_pair], np.int32
        )
        self._is_absent = (self._first_pairs < 0) & ~terminal

    def run(self, run: Run) -> Run:
        """Return an unrolled run in the user's terms."""
        table, visits = self.table_and_visits(run.table, run.visits)
        snapshots = None
        if run.snapshots is not None:
            snapshots = self._snapshots(run.snapshots, run.table.objective.sign)
        return dataclasses.replace(run, table=table, visits=visits, snapshots=snapshots)

    def table_and_visits(self, table: ValueTable, visits: Ints) -> tuple[ValueTable, Ints]:
        """Return an unrolled table with stages, and each pair's visits at all stages together."""
        domain = self._domain
        values = np.zeros((self._horizon + 1, domain.n_states))
        values[:-1] = np.where(self._is_absent, np.nan, self._by_state(table.V))
        if isinstance(domain, MDP) and domain.final_values is not None:
            values[-1] = domain.final_values
        pair_values = self._pair_values(table.pair_values)
        chosen = self._chosen(table.chosen)
        visited = self._by_state(table.visited) | domain.space.terminal
        stage_visits = self._by_pair(visits)
        stages = Stages(
            values=freeze(values),
            chosen=freeze(chosen),
            pair_values=freeze(pair_values),
            visited=freeze(visited),
            visits=freeze(stage_visits),
        )
        return table_of_stages(domain, stages), freeze(stage_visits.sum(axis=0))

    def _snapshots(self, snapshots: Snapshots, sign: float) -> Snapshots | None:
        """Return the snapshots with an axis for the stage, after that for the moment."""
        n_moments = len(snapshots.steps)
        n_values = n_moments * self._horizon * self._domain.space.n_pairs
        spacing = math.ceil(n_values / _MAX_SNAPSHOT_VALUES)
        moments = np.arange(spacing - 1, n_moments, spacing)
        if len(moments) == 0:
            return None

        def chosen_at(moment: int) -> Ints:
            if snapshots.chosen is not None:
                return self._chosen(snapshots.chosen[moment])
            q = sign * snapshots.pair_values[moment]
            return self._chosen(group_argmax(q, self._unrolled.pair_offsets))

        return Snapshots(
            steps=snapshots.steps[moments],
            episodes=snapshots.episodes[moments],
            pair_values=np.array([self._pair_values(q) for q in snapshots.pair_values[moments]]),
            visits=np.array([self._by_state(visits) for visits in snapshots.visits[moments]]),
            chosen=np.array([chosen_at(moment) for moment in moments.tolist()]),
        )

    def _by_state(self, per_state: np.ndarray) -> np.ndarray:
        """Return stages x states, with zeros where no decision is made."""
        origins = self._origins
        kept = self._has_decision
        folded = np.zeros((self._horizon, self._domain.n_states), per_state.dtype)
        folded[origins.stage[kept], origins.state[kept]] = per_state[kept]
        return folded

    def _by_pair(self, per_pair: np.ndarray) -> np.ndarray:
        """Return stages x pairs, with zeros for the pairs that were not unrolled."""
        origins = self._origins
        kept = self._has_origin
        stage = origins.stage[self._unrolled.pair_state[kept]]
        folded = np.zeros((self._horizon, self._domain.space.n_pairs), per_pair.dtype)
        folded[stage, origins.pair[kept]] = per_pair[kept]
        return folded

    def _pair_values(self, per_pair: Floats) -> Floats:
        """Return Q as stages x pairs. An action that is masked at a stage is infinitely bad."""
        pair_values = self._by_pair(per_pair)
        is_unrolled_state = self._by_state(self._has_decision)
        is_unrolled_pair = self._by_pair(self._has_origin)
        is_masked = is_unrolled_state[:, self._domain.space.pair_state] & ~is_unrolled_pair
        pair_values[is_masked | ~self._has_pair] = -self._domain.objective.sign * np.inf
        return pair_values

    def _chosen(self, unrolled_chosen: Ints) -> Ints:
        """Return the pair to play, as stages x states."""
        origins = self._origins
        chosen = np.empty((self._horizon, self._domain.n_states), np.int32)
        chosen[:] = self._first_pairs
        pairs = origins.pair[unrolled_chosen]
        kept = self._has_decision & (pairs >= 0)
        chosen[origins.stage[kept], origins.state[kept]] = pairs[kept]
        return chosen


# Given an unrolled table and its visits, this says how to fold them. Live, the states are known
# only from that table.
FoldingOf = Callable[[ValueTable, Ints], Folding]
