"""What `learn` and `estimate` return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bellmap._util.arrays import Floats, Ints, cumulative
from bellmap._util.errors import BellmapError, require_count
from bellmap.results.intervals import Estimate
from bellmap.results.result import Result
from bellmap.results.scope import Scope
from bellmap.results.staged_table import table_of_stages
from bellmap.results.stages import Stages
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.results.columns import Columns


@dataclass(frozen=True, eq=False, repr=False)
class Snapshots:
    """A run's table at some moments of training. A larger table is kept at fewer moments.

    Attributes:
        steps: For each moment, the steps taken so far.
        episodes: For each moment, the episodes finished so far.
        pair_values: The Q-values, as an array of moments x pairs.
        visits: How often the learner had acted in each state, as an array of moments x states.
        chosen: The pair to play, as an array of moments x states. It is None if that is always the
            first pair with the best Q-value.
    """

    steps: Ints
    episodes: Ints
    pair_values: Floats
    visits: Ints
    chosen: Ints | None = None

    def table_at(self, index: int, final: ValueTable) -> ValueTable:
        """Return the table of one moment of the run that ended with `final`."""
        if final.stages is not None:
            return self._staged_table_at(index, final)
        # A state that the run reached but never acted in, such as a live environment's ending, has
        # no visits at any moment. It counts as visited from the beginning.
        is_only_reached = final.visited & (final.V == 0) & (self.visits[-1] == 0)
        visited = (self.visits[index] > 0) | is_only_reached | final.space.terminal
        table = ValueTable.greedy(scope_of(final), self.pair_values[index].copy(), visited)
        if self.chosen is None:
            return table
        return table.preferring(np.isin(np.arange(len(table.pair_values)), self.chosen[index]))

    def _staged_table_at(self, index: int, final: ValueTable) -> ValueTable:
        """Return a moment's table under a horizon, where the arrays have a row for each stage."""
        assert final.stages is not None
        assert self.chosen is not None
        chosen = self.chosen[index]
        pair_values = self.pair_values[index]
        values = final.stages.values.copy()
        played_values = np.take_along_axis(pair_values, chosen, axis=1)
        values[:-1] = np.where(chosen < 0, values[:-1], played_values)
        visited = (self.visits[index] > 0) | final.space.terminal
        stages = Stages(values, chosen, pair_values=pair_values, visited=visited)
        return table_of_stages(scope_of(final), stages)


def scope_of(table: ValueTable) -> Scope:
    """Return what a table is about, without its model."""
    return Scope(table.space, table.objective, table.start, table.name)


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """The values and the policy that a learner arrived at, with the history of its training.

    `learn` and `estimate` return one. It has `V`, `Q`, `policy` and the look-ups of a `Solution`,
    but its values are the learner's estimates. `audit` says what the policy really earns.

    The three histories, `episode_returns`, `episode_lengths` and `epsilons`, have an entry for each
    finished episode. Past about a million episodes, an entry is the mean of several in a row.

    Attributes:
        learner: The learner's name.
        settings: Every setting as the run had it, defaults included. Schedules are given as text.
        seed: The seed of the random draws.
        steps: How many steps were taken.
        episodes: How many episodes were finished.
        episode_returns: The undiscounted sum of each episode's rewards, exploration included.
        episode_lengths: The number of steps in each episode.
        epsilons: The exploration rate of each episode.
        episodes_per_entry: How many episodes each entry of the histories stands for.
        visits: For each pair, how often it was tried, in this run and in those that it continues.
        interrupted: Whether Ctrl-C ended the run before its budget was spent.
        snapshots: The table at some moments of training, for replays.
        greedy_returns: After learning live, the undiscounted returns of fresh episodes without
            exploration.
        note: Anything that a reader of the values should know about how they were learned.
        given: The names of the settings that the learner itself holds, and did not leave at None.
        weights: With features, the weights of Q as an array of features x actions. An estimate of
            state values has one column.
        actor_weights: With features and an actor, the weights of its preferences, in that form.
        is_estimate: Whether it comes from `estimate`, and so has values but no policy of its own.
        find_true_values: A function that computes `true_values` from the table. It is not saved.

    Example:
        >>> import bellmap as bm
        >>> run = bm.learn(bm.lineworld(3, gamma=0.9), episodes=200, seed=0)
        >>> run.learner, run.episodes, len(run.episode_returns)
        ('q-learning', 200, 200)
        >>> run.policy
        {0: 1, 1: 1, 2: None}
    """

    learner: str
    settings: Mapping[str, str | float | int | None]
    seed: int
    steps: int
    episodes: int
    episode_returns: Floats
    episode_lengths: Floats
    epsilons: Floats
    episodes_per_entry: int
    visits: Ints
    interrupted: bool
    snapshots: Snapshots | None = None
    greedy_returns: Floats | None = None
    note: str | None = None
    given: tuple[str, ...] = ()
    weights: Floats | None = None
    actor_weights: Floats | None = None
    is_estimate: bool = False
    find_true_values: Callable[[ValueTable], Floats | None] | None = None

    @cached_property
    def true_values(self) -> Floats | None:
        """For an estimate whose model is at hand, the exact values that `V` stands for."""
        if self.find_true_values is None:
            return None
        return self.find_true_values(self.table)

    def as_of(self, steps: int) -> ValueTable:
        """Look up the values and the policy at an earlier moment, as a report's slider shows them.

        A shorter run does not give these, because its schedules fit its own budget.

        Args:
            steps: The steps taken by then. It must be one of `snapshots.steps`, or all of them.

        Returns:
            The table as it stood, which `show`, `plot` and `audit` take.

        Raises:
            BellmapError: If the run kept no table then. The message names the nearest moment.

        Example:
            >>> import bellmap as bm
            >>> run = bm.learn(bm.lineworld(3, gamma=0.9), steps=1000)
            >>> last_kept = run.snapshots.steps[-2]
            >>> round(run.as_of(last_kept).value(0), 2)
            0.9
        """
        steps = require_count("steps", steps, 0)
        if steps == self.steps:
            return self.table
        moments = [] if self.snapshots is None else self.snapshots.steps.tolist()
        if self.snapshots is not None and steps in moments:
            return self.snapshots.table_at(moments.index(steps), self.table)
        nearest = min([*moments, self.steps], key=lambda moment: abs(moment - steps))
        raise BellmapError(
            f"the run kept no table after {steps:,} steps; the nearest is after {nearest:,}"
        )

    def columns(self) -> "Columns":
        """Give the table that `save` exports.

        Returns:
            The columns of `Result.columns`. An estimate has none about actions, and has
            `true_value` if that is known.

        Example:
            >>> import bellmap as bm
            >>> list(bm.estimate(bm.load("random-walk"), "uniform", episodes=100).columns())[:3]
            ['state', 'value', 'true_value']
        """
        from bellmap.results.columns import estimate_columns

        if self.is_estimate:
            return estimate_columns(self.table, self.true_values, self.occupancy)
        return super().columns()

    @property
    def greedy_return(self) -> Estimate | None:
        """The `mean` of `greedy_returns`, with the `low` and `high` ends of its 95% interval."""
        if self.greedy_returns is None:
            return None
        return Estimate.of(self.greedy_returns)

    def means_between(self, history: Floats, edges: Ints) -> Floats:
        """Average a history over consecutive ranges of episodes, as for a learning curve.

        Args:
            history: One of `episode_returns`, `episode_lengths` and `epsilons`.
            edges: Rising counts of episodes. Each range runs from one of them up to the next.

        Returns:
            The mean over each range, or NaN for a range that has no episode.

        Example:
            >>> import bellmap as bm
            >>> run = bm.learn(bm.lineworld(3, gamma=0.9), episodes=200, seed=0)
            >>> run.means_between(run.episode_returns, [0, 100, 200]).round(2).tolist()
            [1.0, 1.0]
        """
        range_sums = np.diff(self.sums_until(history, edges))
        range_sizes = np.diff(edges)
        return np.asarray(range_sums / np.where(range_sizes > 0, range_sizes, np.nan))

    def sums_until(self, history: Floats, episodes: Ints) -> Floats:
        """Add up a history from the first episode on, as for a curve of cumulative reward.

        Args:
            history: One of `episode_returns`, `episode_lengths` and `epsilons`.
            episodes: Counts of episodes.

        Returns:
            For each count, the sum over that many episodes.

        Example:
            >>> import bellmap as bm
            >>> run = bm.learn(bm.lineworld(3, gamma=0.9), episodes=200, seed=0)
            >>> run.sums_until(run.episode_returns, [0, 100, 200]).tolist()
            [0.0, 100.0, 200.0]
        """
        # The last entry may stand for fewer episodes than the others.
        entry_edges = np.arange(len(history) + 1) * self.episodes_per_entry
        entry_edges = np.minimum(entry_edges, self.episodes)
        running_sums = cumulative(history * np.diff(entry_edges))
        # Interpolation splits an entry's sum evenly among its episodes.
        return np.asarray(np.interp(episodes, entry_edges, running_sums))

    def __repr__(self) -> str:
        return (
            f"<Run of {self.learner} on {self.table.name} ({self.objective}): "
            f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}>"
        )
