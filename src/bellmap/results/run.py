"""What `learn` and `estimate` return."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bellmap._util.arrays import Floats, Ints, cumulative
from bellmap.results.intervals import Estimate
from bellmap.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Snapshots:
    """A run's table at some moments of training, fewer for a larger table."""

    steps: Ints
    episodes: Ints
    pair_values: Floats
    """Moments x pairs."""
    visits: Ints
    """Moments x states."""
    chosen: Ints | None = None
    """Moments x states: the pair to play, if that is not always the first of the highest value."""


@dataclass(frozen=True, eq=False, repr=False)
class Run(Result):
    """What a learner found, and how it got there.

    The three histories have one entry per finished episode. Past about a million episodes,
    each entry is instead the mean of `episodes_per_entry` consecutive ones.
    """

    learner: str
    settings: Mapping[str, str | float | int | None]
    """Every setting as the run really had it, defaults included. Schedules are printed."""
    seed: int
    steps: int
    episodes: int
    episode_returns: Floats
    """The undiscounted sum of each episode's rewards, exploration included."""
    episode_lengths: Floats
    epsilons: Floats
    episodes_per_entry: int
    visits: Ints
    """Per pair: how often it was tried, in this run and in those that it continues."""
    interrupted: bool
    """Whether Ctrl-C ended the run before its budget."""
    snapshots: Snapshots | None = None
    greedy_returns: Floats | None = None
    """After learning live: the undiscounted returns of fresh episodes without exploration."""
    note: str | None = None
    """Anything that the reader of the values should know about how they were found."""
    given: tuple[str, ...] = ()
    """The names of the settings that the learner itself holds, and did not leave at None."""

    @property
    def greedy_return(self) -> Estimate | None:
        """The mean of `greedy_returns`, with a confidence interval."""
        return None if self.greedy_returns is None else Estimate.of(self.greedy_returns)

    def means_between(self, history: Floats, edges: Ints) -> Floats:
        """Return a history's mean between each two `edges`, in episodes; NaN if none passed."""
        ends = np.minimum(np.arange(len(history) + 1) * self.episodes_per_entry, self.episodes)
        totals = np.diff(np.interp(edges, ends, cumulative(history * np.diff(ends))))
        counts = np.diff(edges)
        return np.asarray(totals / np.where(counts > 0, counts, np.nan))

    def __repr__(self) -> str:
        return (
            f"<Run of {self.learner} on {self.table.name} ({self.objective}): "
            f"{self.steps:,} steps, {self.episodes:,} episodes, seed {self.seed}>"
        )
