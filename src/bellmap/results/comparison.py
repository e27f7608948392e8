"""What comparing learners, or solver methods, returns: plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bellmap._util.arrays import Floats
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.result import Reportable

# A bootstrap over fewer seeds is far too sure of itself.
FEWEST_TO_TELL = 5


@dataclass(frozen=True)
class Entry:
    """A learner with one choice of settings."""

    label: str
    learner: str
    settings: Mapping[str, Any]
    """Those that are not left at None, and gamma if it was varied."""
    used: Mapping[str, Any] = field(default_factory=dict)
    """Every setting as its first run really had it."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One entry's run with one seed. What was not measured is None."""

    entry: int
    seed: int
    steps: int | None = None
    episodes: int | None = None
    loss: float | None = None
    relative_loss: float | None = None
    policy_value: float | None = None
    optimal_value: float | None = None
    greedy_return: float | None = None
    steps_to_near: int | None = None
    """The first checkpoint from which the policy stayed within 1% of the optimum."""
    seconds: float | None = None
    error: str | None = None
    curve: Sequence[float] = ()
    """At each checkpoint: the comparison's measure of the greedy policy."""
    online: Sequence[float] = ()
    """At each checkpoint: the mean return of the episodes since the one before."""
    normalized_loss: float | None = None
    """The loss as a share of the uniform policy's."""
    online_return: float | None = None
    """The mean return of the later half of the episodes, exploration included."""
    regrets: Sequence[float] = ()
    """At each checkpoint: the sum of V*(s) - Q*(s, a) over the steps so far."""

    @property
    def regret(self) -> float | None:
        """The cumulative regret of the whole run."""
        return self.regrets[-1] if self.regrets else None


@dataclass(frozen=True, eq=False)
class EntrySummary:
    """An entry's results over all seeds. Intervals are 95%, by the bootstrap."""

    entry: Entry
    runs: int
    mean: float
    mean_interval: tuple[float, float]
    iqm: float
    """The interquartile mean, which a few bad seeds do not move."""
    iqm_interval: tuple[float, float]
    share_near: float | None
    steps_to_near: float | None
    """The median, among the seeds that got there."""
    seconds: float
    tied_with: tuple[int, ...]
    """The ranks of the entries whose mean cannot be told apart from this one's."""
    curve: Floats
    """Three rows over the checkpoints: the mean, and the ends of its interval."""
    online: Floats
    regrets: Floats | None = None
    online_return: Floats | None = None
    """The mean over seeds, and the ends of its interval."""
    median_curve: Floats | None = None
    """Like `curve`, for the median seed; kept where some loss is infinite."""

    @property
    def regret(self) -> float | None:
        """The mean cumulative regret."""
        return None if self.regrets is None else float(self.regrets[0, -1])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reportable):
    """Learners and settings, ranked over many seeds."""

    name: str
    objective: Objective
    measure: str
    """What is ranked: "loss", "relative loss" if gamma varies, or else "greedy return"."""
    unit: str
    """What the budget counts: "steps" or "episodes"."""
    checkpoints: Floats
    varied: Mapping[str, Sequence[Any]]
    entries: Sequence[Entry]
    runs: Sequence[Trial]
    summary: Sequence[EntrySummary]
    """Best first."""
    planned: int
    """The number of runs asked for. There are fewer if Ctrl-C stopped the comparison."""
    resumed: int = 0
    """How many runs were taken from an earlier, unfinished attempt."""
    path: Path | None = None
    """The file that the model was read from, which no output may replace. It is not saved."""

    @property
    def failures(self) -> list[Trial]:
        """The runs that raised an error."""
        return [run for run in self.runs if run.error is not None]

    def columns(self) -> Columns:
        entries = [self.entries[run.entry] for run in self.runs]
        used = [{**entry.settings, **entry.used} for entry in entries]
        settings = dict.fromkeys(name for each in used for name in each)
        measured = (
            *("seed", "steps", "episodes", "loss", "relative_loss", "normalized_loss", "regret"),
            *("online_return", "policy_value", "optimal_value", "greedy_return", "steps_to_near"),
            *("seconds", "error"),
        )
        return {
            "learner": [entry.learner for entry in entries],
            "gamma": [self.objective.gamma] * len(entries),
            **{name: [each.get(name) for each in used] for name in settings},
            **{name: [getattr(run, name) for run in self.runs] for name in measured},
        }

    def __repr__(self) -> str:
        best = f", best {self.summary[0].entry.label}" if self.summary else ""
        return f"<Comparison on {self.name} ({self.objective}): {len(self.runs):,} runs{best}>"


@dataclass(frozen=True, eq=False)
class MethodTrial:
    """One solve by one method."""

    method: str
    gamma: float
    tol: float
    iterations: int
    seconds: float
    error: float
    """The largest difference from a solution proved far more tightly."""
    error_bound: float | None
    note: str | None
    residuals: Floats
    noise: float = 0.0
    """By how many seconds a typical repeat was slower than `seconds`, which is the quickest."""


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison(Reportable):
    """Solver methods, side by side."""

    name: str
    objective: Objective
    runs: Sequence[MethodTrial]
    path: Path | None = None

    def columns(self) -> Columns:
        names = "method", "gamma", "tol", "iterations", "seconds", "error", "error_bound", "note"
        return {name: [getattr(run, name) for run in self.runs] for name in names}

    def __repr__(self) -> str:
        return f"<MethodComparison on {self.name} ({self.objective}): {len(self.runs)} solves>"
