"""What `simulate` returns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, as_floats
from bellmap._util.errors import BellmapError, require_count
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.intervals import Estimate, Interval
from bellmap.results.result import Reportable

MAX_LOGGED_STEPS = 10_000_000


class Move(NamedTuple):
    """One step of an episode."""

    state: Label
    action: Label
    reward: float
    next_state: Label
    terminated: bool


class Trajectory(Sequence[Move]):
    """An episode's moves, held as the positions of the model's outcomes until they are read."""

    def __init__(self, mdp: MDP, outcomes: Ints) -> None:
        self.mdp, self._outcomes = mdp, outcomes

    def _moves(self, outcomes: Ints) -> list[Move]:
        return list(map(Move, *StepLog.of(self.mdp, outcomes).columns()))

    def __len__(self) -> int:
        return len(self._outcomes)

    def __iter__(self) -> Iterator[Move]:
        return iter(self._moves(self._outcomes))

    def __getitem__(self, at: Any) -> Any:
        moves = self._moves(np.atleast_1d(self._outcomes[at]))
        return moves if isinstance(at, slice) else moves[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


@dataclass(frozen=True, eq=False, repr=False)
class StepLog:
    """Every step of some episodes, one episode after the other, by position among the labels."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Flags

    @classmethod
    def of(cls, mdp: MDP, outcomes: Ints) -> "StepLog":
        """Look up the positions of a model's outcomes."""
        space, dynamics = mdp.space, mdp.dynamics
        pairs = np.searchsorted(dynamics.offsets, outcomes, "right") - 1
        following: Any = (
            each[outcomes] for each in (dynamics.reward, dynamics.next_state, dynamics.terminated)
        )
        return cls(
            space.states,
            space.actions,
            space.pair_state[pairs],
            space.pair_action[pairs],
            *following,
        )

    def columns(self) -> list[list[Any]]:
        """Return the fields of `Move`, each as a list."""
        return [
            _labels_at(self.states, self.state),
            _labels_at(self.actions, self.action),
            self.reward.tolist(),
            _labels_at(self.states, self.next_state),
            self.terminated.tolist(),
        ]


def _labels_at(labels: Labels, positions: Ints) -> list[Label]:
    distinct, at = np.unique(positions, return_inverse=True)
    return list(map(labels.at(distinct).__getitem__, at.tolist()))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Reportable):
    """What a policy earned in each of some episodes."""

    objective: Objective
    returns: Floats
    """By the model's objective: discounted sums, or under average reward the mean per step."""
    undiscounted_returns: Floats
    """The plain sum of each episode's rewards."""
    lengths: Ints
    cut_short: Flags
    """Which episodes ran into `episode_limit`, so that their returns leave something out."""
    episode_limit: int
    trajectories: Sequence[Sequence[Move]]
    """The first few episodes, move by move."""
    name: str = "model"
    path: Path | None = None
    """The file that the model was read from, which no output may replace. It is not saved."""
    known_log: StepLog | Callable[[], StepLog] | None = None
    """It may be a function that plays the episodes again, so that it costs nothing until wanted."""
    known_estimate: Interval | Callable[[], Interval] | None = None
    """It may be a function too, since it solves the policy's equations."""

    @cached_property
    def log(self) -> StepLog | None:
        """Every step; None past 10 million of them."""
        if self.lengths.sum() > MAX_LOGGED_STEPS:
            return None
        return self.known_log() if callable(self.known_log) else self.known_log

    @property
    def totals(self) -> Floats:
        """The same as `undiscounted_returns`. A solution's `totals` are those of named rewards."""
        return self.undiscounted_returns

    @cached_property
    def estimate(self) -> Interval:
        """The `mean` with its `interval`."""
        if callable(self.known_estimate):
            return self.known_estimate()
        if self.known_estimate is not None:
            return self.known_estimate
        sampled = Estimate.of(self.returns)
        return Interval(sampled.mean, sampled.low, sampled.high)

    @property
    def mean(self) -> float:
        """The mean of `returns`; under average reward, with the effect of the start taken out."""
        return self.estimate.estimate if self.objective.average else float(self.returns.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval for the policy's value, with what the limit leaves out."""
        return self.estimate.low, self.estimate.high

    @property
    def quantiles(self) -> dict[float, float]:
        """The lowest return, those that 5, 25, 50, 75 and 95% do not exceed, and the highest."""
        return {share: self.quantile(share) for share in (0, 0.05, 0.25, 0.5, 0.75, 0.95, 1)}

    def quantile(self, share: Any) -> Any:
        """Return the least return that a `share` of the episodes do not exceed; or one for each."""
        shares = as_floats("a quantile's share", share)
        if not ((shares >= 0) & (shares <= 1)).all():
            raise BellmapError(f"a quantile's share is from 0 to 1, not {share}")
        found = np.quantile(self.returns, shares, method="inverted_cdf")
        return found if shares.ndim else float(found)

    def histogram(self, bins: int = 40) -> tuple[Ints, Floats]:
        """Return the count of returns in each of some equal bins, and the bins' edges."""
        # Returns that differ only by rounding get one bar.
        ends, reach = (
            (self.returns.min(), self.returns.max()),
            1e-6 * np.abs(self.returns).max() or 0.5,
        )
        ends = ends if ends[1] - ends[0] > reach else (ends[0] - reach, ends[1] + reach)
        return np.histogram(self.returns, require_count("bins", bins, 1, 10**6), ends)

    def columns(self) -> Columns:
        """Return a row for each step, which is a log as `improve` and `from_log` read them."""
        if self.log is None:
            raise BellmapError(
                f"a table holds up to {MAX_LOGGED_STEPS:,} steps, not {self.lengths.sum():,}; "
                "play fewer episodes, or give an episode_limit"
            )
        episode = np.repeat(np.arange(len(self.lengths)), self.lengths)
        step = np.arange(len(episode)) - (np.cumsum(self.lengths) - self.lengths)[episode]
        names = "state", "action", self.objective.noun, "next_state", "terminated"
        moves = dict(zip(names, self.log.columns(), strict=True))
        return {"episode": episode.tolist(), "step": step.tolist()} | moves

    def __repr__(self) -> str:
        cut = np.count_nonzero(self.cut_short)
        limit = f", {cut:,} cut short at {self.episode_limit:,} steps" if cut else ""
        return (
            f"<Simulation ({self.objective}): mean return {self.estimate} "
            f"over {len(self.returns):,} episodes{limit}>"
        )
