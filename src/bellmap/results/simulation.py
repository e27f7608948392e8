"""What `simulate` returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.labels import Label
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.endings import LastStates, likeliest_first
from bellmap.results.intervals import Estimate, Interval
from bellmap.results.result import Reportable
from bellmap.results.steps import StepLog, labels_at, start_times, units_of_time

# A round figure that limits memory, since a table of the steps holds seven Python objects for each.
MAX_LOGGED_STEPS = 10_000_000
# The shares for which `Simulation.quantiles` gives the return.
_QUANTILE_SHARES = (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)
# Far more bins than a figure can show. The limit only keeps a mistake from exhausting memory.
_MAX_BINS = 10**6
# A histogram takes returns as equal if they differ by no more than this share of their size. It is
# well above the rounding error of a sum, and leaves room for bins with distinct edges.
_EQUAL_RETURNS_RTOL = 1e-6
# How far a histogram reaches to each side if every return is 0. It is NumPy's own choice.
_MARGIN_AROUND_ZERO = 0.5


@dataclass(frozen=True, eq=False)
class NamedSample:
    """What simulated episodes earned of one named reward, counted as the objective counts.

    Attributes:
        returns: Each episode's discounted sum of it, or under average reward its mean.
        estimate: The mean over the episodes, with a 95% interval for the exact total.
    """

    returns: Floats
    estimate: Interval


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Reportable):
    """What a policy earned in each of many episodes. `simulate` returns one.

    Attributes:
        objective: The model's objective.
        returns: Each episode's return under that objective. It is the discounted sum of the
            rewards, or under average reward their mean per step, or per unit of time.
        undiscounted_returns: The plain sum of each episode's rewards.
        lengths: The number of steps in each episode.
        cut_short: For each episode, whether it ran into `episode_limit` or `time_limit`, so that
            its return leaves something out.
        episode_limit: The most steps that an episode was allowed.
        trajectories: The first few episodes. Each is a sequence of moves, which have a `state`, an
            `action`, a `reward`, a `next_state` and `terminated`. They also have a `stage`, or a
            `time` and a `duration`, if the model has those.
        name: The model's name.
        path: The file that the model was read from, which no output may replace. It is not saved.
        durations: The time that each episode took, if the model has durations or rates.
        time_limit: The time after which the discount left nothing, if episodes were cut there.
        last_states: Where each episode stopped. A file of format 3 or older does not have them.
        last_rewards: The share of the episodes that ended with each reward. It is empty if there
            are many, or if the last states tell as much.
        is_optimal: Whether the policy is the optimum, which the command played for want of another.
        known_named_samples: The `named_samples`, or a function that makes them.
        known_log: The `log`, or a function that makes it by playing the same episodes again.
        known_estimate: The `estimate`, or a function that computes it with the help of the model.

    Example:
        >>> import bellmap as bm
        >>> line = bm.lineworld(3, start=0, gamma=0.9)
        >>> played = bm.simulate(line, bm.solve(line), episodes=5)
        >>> round(played.mean, 2), played.lengths.tolist()
        (0.9, [2, 2, 2, 2, 2])
        >>> played.trajectories[0][-1]
        Move(state=1, action=1, reward=1.0, next_state=2, terminated=True)
    """

    objective: Objective
    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    cut_short: Flags
    episode_limit: int
    trajectories: Sequence[Sequence[Any]]
    name: str = "model"
    path: Path | None = None
    durations: Floats | None = None
    time_limit: float | None = None
    last_states: LastStates | None = None
    last_rewards: dict[float, float] = field(default_factory=dict)
    is_optimal: bool = False
    known_named_samples: Mapping[str, NamedSample] | Callable[[], dict[str, NamedSample]] = dict
    known_log: StepLog | Callable[[], StepLog] | None = None
    known_estimate: Interval | Callable[[], Interval] | None = None

    @cached_property
    def log(self) -> StepLog | None:
        """Every step of every episode, or None if there are over 10 million steps."""
        if self.lengths.sum() > MAX_LOGGED_STEPS:
            return None
        if callable(self.known_log):
            return self.known_log()
        return self.known_log

    @property
    def totals(self) -> Floats:
        """The same as `undiscounted_returns`. Those of named rewards are `named_totals`."""
        return self.undiscounted_returns

    @cached_property
    def named_samples(self) -> dict[str, NamedSample]:
        """For each named reward, each episode's `returns` of it, and their `estimate`."""
        if callable(self.known_named_samples):
            return self.known_named_samples()
        return dict(self.known_named_samples)

    @property
    def named_totals(self) -> dict[str, float]:
        """The mean of each named reward, which estimates a solution's `totals`."""
        return {name: sample.estimate.estimate for name, sample in self.named_samples.items()}

    @property
    def total_intervals(self) -> dict[str, tuple[float, float]]:
        """For each named reward, a 95% confidence interval for its exact total."""
        estimates = {name: sample.estimate for name, sample in self.named_samples.items()}
        return {name: (estimate.low, estimate.high) for name, estimate in estimates.items()}

    @property
    def _last_states(self) -> LastStates:
        if self.last_states is None:
            raise BellmapError("this simulation was saved without its endings; simulate it again")
        return self.last_states

    @property
    def endings(self) -> dict[Label, float]:
        """The share of the episodes that ended in each state, the commonest first."""
        return likeliest_first(self._last_states.space.states, self._last_states.ended_shares)

    @property
    def unfinished(self) -> float:
        """The share of the episodes that lasted until the horizon ran out, or were cut short."""
        return float(np.mean(~self._last_states.has_ended))

    @property
    def unfinished_states(self) -> dict[Label, float]:
        """The share of the episodes that stood unfinished in each state, the commonest first."""
        return likeliest_first(self._last_states.space.states, self._last_states.unfinished_shares)

    @cached_property
    def estimate(self) -> Interval:
        """The `mean` together with its `interval`."""
        if callable(self.known_estimate):
            return self.known_estimate()
        if self.known_estimate is not None:
            return self.known_estimate
        sampled = Estimate.of(self.returns)
        return Interval(estimate=sampled.mean, low=sampled.low, high=sampled.high)

    @property
    def mean(self) -> float:
        """The mean of `returns`. Under average reward, the effect of the start is taken out."""
        if self.objective.average:
            return self.estimate.estimate
        return float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the policy's value, allowing for episodes cut short."""
        return self.estimate.low, self.estimate.high

    @property
    def quantiles(self) -> dict[float, float]:
        """A dictionary from the shares 0, 0.05, 0.25, 0.5, 0.75, 0.95 and 1 to their `quantile`."""
        return {share: self.quantile(share) for share in _QUANTILE_SHARES}

    def quantile(self, share: Any) -> Any:
        """Find the least return that a given share of the episodes do not exceed.

        The answer is always a return that some episode had. Nothing is interpolated.

        Args:
            share: A number from 0 to 1, or a sequence of them.

        Returns:
            A float, or for a sequence an array with a return for each share.

        Raises:
            BellmapError: If a share is not a number from 0 to 1.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> played = bm.simulate(line, bm.solve(line), episodes=100)
            >>> played.quantile([0.1, 0.9]).round(2).tolist()
            [0.9, 1.0]
        """
        shares = as_floats("a quantile's share", share)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise BellmapError(f"a quantile's share is from 0 to 1, not {share}")
        quantiles = np.quantile(self.returns, shares, method="inverted_cdf")
        if shares.ndim == 0:
            return float(quantiles)
        return quantiles

    def histogram(self, bins: int = 40) -> tuple[Ints, Floats]:
        """Count the returns in bins of equal width, from the lowest return to the highest.

        Args:
            bins: The number of bins.

        Returns:
            The count in each bin, and the edges of the bins, as from `numpy.histogram`.

        Raises:
            BellmapError: If `bins` is not a whole number from 1 to a million.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> counts, edges = bm.simulate(line, bm.solve(line), episodes=100).histogram(2)
            >>> int(counts.sum()), edges.round(2).tolist()
            (100, [0.9, 0.95, 1.0])
        """
        low = self.returns.min()
        high = self.returns.max()
        margin = _EQUAL_RETURNS_RTOL * np.abs(self.returns).max()
        if margin == 0:
            margin = _MARGIN_AROUND_ZERO
        if high - low <= margin:
            # Widen the range, so that returns which differ only by rounding are drawn together.
            low -= margin
            high += margin
        bins = require_count("bins", bins, 1, _MAX_BINS)
        return np.histogram(self.returns, bins, range=(low, high))

    def columns(self) -> Columns:
        """Give a row for each step, as the table that `save` exports.

        The table is a log, which `improve` and `from_log` can read.

        Returns:
            A dictionary from headings to lists, with `episode`, `step`, `state`, `action`, `reward`
            or `cost`, `next_state` and `terminated`. Episodes and their steps count from 0. If the
            model has them, `stage`, or `time` and `duration`, follow `step`. Since a fitted model
            has neither stages nor time, such a log is read only if they are ignored by name.

        Raises:
            BellmapError: If there are over 10 million steps.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, start=0, gamma=0.9)
            >>> columns = bm.simulate(line, bm.solve(line), episodes=2).columns()
            >>> columns["episode"], columns["state"], columns["reward"]
            ([0, 0, 1, 1], [0, 1, 0, 1], [0.0, 1.0, 0.0, 1.0])
        """
        if self.log is None:
            raise BellmapError(
                f"a table holds up to {MAX_LOGGED_STEPS:,} steps, not {self.lengths.sum():,}; "
                "play fewer episodes, or give an episode_limit"
            )
        episode = np.repeat(np.arange(len(self.lengths)), self.lengths)
        first_rows = np.cumsum(self.lengths) - self.lengths
        step = np.arange(len(episode)) - first_rows[episode]
        states, actions, rewards, next_states, terminated = self.log.columns()
        columns: Columns = {"episode": episode.tolist(), "step": step.tolist()}
        if self.log.by_stage:
            columns["stage"] = step.tolist()
        if self.log.duration is not None:
            by_episode = np.split(self.log.duration, first_rows[1:])
            columns["time"] = np.concatenate(list(map(start_times, by_episode))).tolist()
            columns["duration"] = self.log.duration.tolist()
        return columns | {
            "state": states,
            "action": actions,
            self.objective.noun: rewards,
            "next_state": next_states,
            "terminated": terminated,
        }

    def episode_columns(self) -> Columns:
        """Give a row for each episode, as the sheet `episodes` of an exported workbook.

        Returns:
            A dictionary from headings to lists, with `episode`, `return`, `steps`, `last_state`,
            `ended`, `cut_short`, any `duration`, and `total NAME` for each named reward.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, start=0, gamma=0.9)
            >>> columns = bm.simulate(line, bm.solve(line), episodes=2).episode_columns()
            >>> columns["return"], columns["last_state"], columns["ended"]
            ([0.9, 0.9], [2, 2], [True, True])
        """
        columns: Columns = {
            "episode": list(range(len(self.returns))),
            "return": self.returns.tolist(),
            "steps": self.lengths.tolist(),
        }
        if self.durations is not None:
            columns["duration"] = self.durations.tolist()
        if self.last_states is not None:
            columns["last_state"] = labels_at(self.last_states.space.states, self.last_states.state)
            columns["ended"] = self.last_states.has_ended.tolist()
        columns["cut_short"] = self.cut_short.tolist()
        for name, sample in self.named_samples.items():
            columns[f"total {name}"] = sample.returns.tolist()
        return columns

    @property
    def limit_text(self) -> str:
        """The limit that cut episodes short, as in "200 steps" or "45 units of time"."""
        if self.time_limit is not None and self.lengths.max() < self.episode_limit:
            return units_of_time(self.time_limit)
        return "1 step" if self.episode_limit == 1 else f"{self.episode_limit:,} steps"

    def __repr__(self) -> str:
        episodes = f"{len(self.returns):,} episodes"
        n_cut_short = np.count_nonzero(self.cut_short)
        if n_cut_short > 0:
            episodes += f", {n_cut_short:,} cut short at {self.limit_text}"
        return f"<Simulation ({self.objective}): mean return {self.estimate} over {episodes}>"
