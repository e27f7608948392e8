"""What `compare` and `compare_methods` return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bellmap._util.arrays import Floats
from bellmap.model.objective import Objective
from bellmap.results.columns import Columns
from bellmap.results.result import Reportable

# An entry with fewer seeds than this counts as tied with every other, since a bootstrap over so few
# gives intervals that are far too narrow.
MIN_SEEDS_TO_SEPARATE = 5

# The attributes of `Trial` and of `MethodTrial` that are exported, in the order of their columns.
_TRIAL_HEADINGS = (
    "seed",
    "steps",
    "episodes",
    "loss",
    "relative_loss",
    "normalized_loss",
    "regret",
    "online_return",
    "policy_value",
    "optimal_value",
    "greedy_return",
    "steps_to_near",
    "seconds",
    "error",
)
_METHOD_TRIAL_HEADINGS = (
    "method",
    "gamma",
    "tol",
    "iterations",
    "seconds",
    "error",
    "error_bound",
    "note",
)


@dataclass(frozen=True)
class Entry:
    """One of the things that are compared: a learner with one choice of settings.

    Attributes:
        label: The entry's name in tables and legends.
        learner: The learner's name.
        settings: The settings that were not left at None, and gamma if it was varied.
        used: Every setting as the entry's first run had it, defaults included.
    """

    label: str
    learner: str
    settings: Mapping[str, Any]
    used: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Trial:
    """One entry's run with one seed. Whatever was not measured is None or empty.

    Attributes:
        entry: The entry's position in `Comparison.entries`.
        seed: The run's seed.
        steps: How many steps it took.
        episodes: How many episodes it finished.
        loss: The value that its final greedy policy gives up from the start.
        relative_loss: The loss as a share of the absolute optimal value.
        policy_value: The exact value of the start under that policy.
        optimal_value: The optimal value of the start.
        greedy_return: After learning live, the mean return of fresh episodes without exploration.
        steps_to_near: The steps up to the first checkpoint from which the policy stayed within 1%
            of the optimum.
        seconds: The time spent learning, without the grading at checkpoints.
        error: The type and the message of the exception, if the run failed.
        curve: At each checkpoint, the comparison's `measure` of the greedy policy, or of an
            estimate.
        online: At each checkpoint, the mean return of the episodes since the one before.
        normalized_loss: The loss as a share of what uniformly random play loses.
        online_return: The mean return of the later half of the episodes, exploration included.
        regrets: At each checkpoint, the sum of V*(s) - Q*(s, a) over the steps so far.
        optimal_shares: At each checkpoint, the share of the steps since the one before that took an
            optimal action.
        lengths: At each checkpoint, the mean length of the episodes since the one before.
        totals: At each checkpoint, the sum of the returns of all the episodes so far.
    """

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
    seconds: float | None = None
    error: str | None = None
    curve: Sequence[float] = ()
    online: Sequence[float] = ()
    normalized_loss: float | None = None
    online_return: float | None = None
    regrets: Sequence[float] = ()
    optimal_shares: Sequence[float] = ()
    lengths: Sequence[float] = ()
    totals: Sequence[float] = ()

    @property
    def regret(self) -> float | None:
        """The cumulative regret of the whole run."""
        return self.regrets[-1] if self.regrets else None


@dataclass(frozen=True, eq=False)
class EntrySummary:
    """One entry's results over all its seeds. Intervals are 95%.

    Each curve has three rows over the checkpoints: the statistic, and the low and high ends of its
    interval.

    Attributes:
        entry: The learner and its settings.
        runs: How many of its runs finished without an error.
        mean: The mean of the comparison's `measure` at the end of training.
        mean_interval: The interval of that mean.
        iqm: The interquartile mean of the measure, which a few bad seeds do not move.
        iqm_interval: The interval of the interquartile mean.
        share_near: The share of the seeds that ended within 1% of the optimum, if that is known.
        steps_to_near: The median of `Trial.steps_to_near`, among the seeds that got there.
        seconds: The median time of a run.
        tied_with: The ranks, from 1, of the entries whose mean cannot be told from this one's.
        curve: The curve of the mean measure.
        online: The curve of the mean return earned while learning.
        regrets: The curve of the mean cumulative regret, if that is known.
        online_return: The mean of `Trial.online_return`, and the two ends of its interval.
        median_curve: The curve of the median measure. It is kept only if some loss in the
            comparison is infinite, which makes a mean useless.
        optimal_shares: The curve of the mean share of optimal actions, if that is known.
        lengths: The curve of the mean length of an episode.
        totals: The curve of the mean cumulative return.
    """

    entry: Entry
    runs: int
    mean: float
    mean_interval: tuple[float, float]
    iqm: float
    iqm_interval: tuple[float, float]
    share_near: float | None
    steps_to_near: float | None
    seconds: float
    tied_with: tuple[int, ...]
    curve: Floats
    online: Floats
    regrets: Floats | None = None
    online_return: Floats | None = None
    median_curve: Floats | None = None
    optimal_shares: Floats | None = None
    lengths: Floats | None = None
    totals: Floats | None = None

    @property
    def regret(self) -> float | None:
        """The mean cumulative regret of a whole run."""
        if self.regrets is None:
            return None
        mean_regrets = self.regrets[0]
        return float(mean_regrets[-1])


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reportable):
    """Learners and their settings, ranked over many seeds. `compare` returns one.

    Attributes:
        name: The name of the model or the environment.
        objective: What the runs are graded by.
        measure: What is ranked. It is "loss", or "relative loss" if gamma varies, or
            "greedy return" if there is no model to grade by, or "RMS error" for predictors.
        unit: What the budget counts, which is "steps" or "episodes".
        checkpoints: The moments at which each run was graded, in that unit.
        varied: The values that were tried for each varied setting.
        entries: Each learner with each choice of settings.
        runs: A `Trial` for each entry and seed.
        summary: An `EntrySummary` for each entry with a successful run, the best first.
        planned: The number of runs asked for. `runs` has fewer if Ctrl-C stopped the comparison.
        resumed: How many runs were taken from an earlier, unfinished attempt.
        path: The file that the model was read from, which no output may replace. It is not saved.

    Example:
        >>> import bellmap as bm
        >>> line = bm.lineworld(3, gamma=0.9)
        >>> ranking = bm.compare(line, seeds=2, steps=1000, workers=1, journal=False)
        >>> best = ranking.summary[0]
        >>> best.entry.learner, best.runs, ranking.measure, round(best.mean, 2)
        ('q-learning', 2, 'loss', 0.0)
    """

    name: str
    objective: Objective
    measure: str
    unit: str
    checkpoints: Floats
    varied: Mapping[str, Sequence[Any]]
    entries: Sequence[Entry]
    runs: Sequence[Trial]
    summary: Sequence[EntrySummary]
    planned: int
    resumed: int = 0
    path: Path | None = None

    @property
    def failures(self) -> list[Trial]:
        """The runs that raised an error."""
        return [run for run in self.runs if run.error is not None]

    def columns(self) -> Columns:
        """Give a row for each run, as the table that `save` exports.

        Returns:
            A dictionary from headings to lists. It has `learner`, `gamma` and every setting as it
            was used, and then `seed`, `steps`, `episodes`, `loss`, `relative_loss`,
            `normalized_loss`, `regret`, `online_return`, `policy_value`, `optimal_value`,
            `greedy_return`, `steps_to_near`, `seconds` and `error`. A cell is None if the learner
            has no such setting, or if nothing was measured. Named entries also have `label`, and
            predictors `rms_error`.

        Example:
            >>> import bellmap as bm
            >>> line = bm.lineworld(3, gamma=0.9)
            >>> columns = bm.compare(line, seeds=2, steps=1000, workers=1, journal=False).columns()
            >>> columns["seed"], columns["steps"]
            ([0, 1], [1000, 1000])
        """
        entries = [self.entries[run.entry] for run in self.runs]
        settings_by_run = [{**entry.settings, **entry.used} for entry in entries]
        # A dictionary drops repeated names, and keeps the order in which they first appear.
        setting_names = dict.fromkeys(name for settings in settings_by_run for name in settings)

        columns: Columns = {}
        if not all(entry.label.startswith(entry.learner) for entry in self.entries):
            columns["label"] = [entry.label for entry in entries]
        columns["learner"] = [entry.learner for entry in entries]
        # If gamma was varied, it is among the settings, which then replace this column.
        columns["gamma"] = [self.objective.gamma] * len(entries)
        for name in setting_names:
            columns[name] = [settings.get(name) for settings in settings_by_run]
        for name in _TRIAL_HEADINGS:
            columns[name] = [getattr(run, name) for run in self.runs]
        if self.measure == "RMS error":
            columns["rms_error"] = [run.curve[-1] if run.curve else None for run in self.runs]
        return columns

    def __repr__(self) -> str:
        outcome = f"{len(self.runs):,} runs"
        if self.summary and not self.summary[0].tied_with and "gamma" not in self.varied:
            outcome += f", best {self.summary[0].entry.label}"
        return f"<Comparison on {self.name} ({self.objective}): {outcome}>"


@dataclass(frozen=True, eq=False)
class MethodTrial:
    """One solve by one method.

    Attributes:
        method: The method's name.
        gamma: The discount.
        tol: The tolerance that was asked for.
        iterations: How many iterations the method took.
        seconds: The time of the quickest repeat.
        error: The largest difference from the values of a far more accurate solve.
        error_bound: The bound on that error which was proved, if any was.
        note: The solution's `note`.
        residuals: The solution's `residuals`.
        noise: By how many seconds the upper quartile of the repeats was slower than the quickest.
    """

    method: str
    gamma: float
    tol: float
    iterations: int
    seconds: float
    error: float
    error_bound: float | None
    note: str | None
    residuals: Floats
    noise: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class MethodComparison(Reportable):
    """The iterations, times and true errors of solver methods. `compare_methods` returns one.

    Attributes:
        name: The model's name.
        objective: The model's objective.
        runs: A `MethodTrial` for each gamma, method and tolerance.
        path: The file that the model was read from, which no output may replace. It is not saved.

    Example:
        >>> import bellmap as bm
        >>> methods = bm.compare_methods(bm.lineworld(3, gamma=0.9), ["value-iteration"])
        >>> [(run.method, run.iterations, round(run.error, 6)) for run in methods.runs]
        [('value-iteration', 3, 0.0)]
    """

    name: str
    objective: Objective
    runs: Sequence[MethodTrial]
    path: Path | None = None

    def columns(self) -> Columns:
        """Give a row for each solve, as the table that `save` exports.

        Returns:
            A dictionary from headings to lists, with `method`, `gamma`, `tol`, `iterations`,
            `seconds`, `error`, `error_bound` and `note`.

        Example:
            >>> import bellmap as bm
            >>> methods = bm.compare_methods(bm.lineworld(3, gamma=0.9), ["value-iteration"])
            >>> methods.columns()["method"]
            ['value-iteration']
        """
        columns = {}
        for name in _METHOD_TRIAL_HEADINGS:
            columns[name] = [getattr(run, name) for run in self.runs]
        return columns

    def __repr__(self) -> str:
        return f"<MethodComparison on {self.name} ({self.objective}): {len(self.runs)} solves>"
