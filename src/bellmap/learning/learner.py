"""The interface between `learn` and any learner, whether tabular or not.

`learn` hands a `Job` to the `train` method of a `Learner`, and gets a `Run` back. A caller that
wants to watch the run, as `compare` does, is shown a `Checkpoint` now and then.
"""

import dataclasses
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap._util.keywords import hint_for, refuse_unknown
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import Kind, Objective
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# The value of a setting, in a form that a result can print and save.
Setting = str | float | int | None
# A count of bins, or a count or a list of edges for each dimension.
BinsLike = Any

# The checkpoints cut a run into this many parts. More would give smoother learning curves, but
# each one costs a copy of the table, or the grading of a policy.
_CHECKPOINT_INTERVALS = 40


@dataclass(frozen=True)
class Checkpoint:
    """A moment of a run, at which its policy can be graded."""

    steps: int
    """The steps so far."""
    episodes: int
    """The episodes so far."""
    table: Callable[[], tuple[ValueTable, Ints]]
    """Returns what has been learned, and how often each of its pairs has been played."""
    play: Callable[[int], Floats]
    """Plays a number of greedy episodes in a live environment, and returns their returns."""


@dataclass(frozen=True)
class Job:
    """One run to carry out. `request.job_of` makes it from the arguments of `learn`.

    The fields mean what those arguments do. With neither `steps` nor `episodes`, the learner sets
    the budget. A learner is never given a horizon, which `horizon/training.py` unrolls first.
    """

    source: "MDP | Env"
    objective: Objective
    seed: int = 0
    steps: int | None = None
    episodes: int | None = None
    episode_limit: int | None = None
    bins: BinsLike = None
    state: Callable[[Any], Label] | None = None
    start_from: Any = None
    observe: Callable[[Checkpoint], None] | None = None
    """Is called at each of `observed_counts`. A run that is observed keeps no snapshots."""
    checkpoints: tuple[int, ...] | None = None
    """The steps or episodes at which to call `observe`, if they are not the usual ones."""
    exploring_starts: bool = False
    earlier_models: tuple[tuple[int, MDP], ...] = ()
    """In a world that changes, each model before `source`, after the count at which it ends."""
    cancel: threading.Event | None = None
    """Stops a run in another thread, as Ctrl-C does in the main one."""
    n_stages: int | None = None
    """If a horizon was unrolled: no episode is longer than this, or is in one state twice."""


def observed_counts(job: Job, budget: int) -> list[int]:
    """Return the steps or episodes, out of `budget`, at which a run is shown to its observer."""
    if job.checkpoints is not None:
        return list(job.checkpoints)
    return [round(share * budget) for share in checkpoint_shares().tolist()]


def checkpoint_shares(count: int = _CHECKPOINT_INTERVALS) -> Floats:
    """Return `count` + 1 shares of the budget, from 0 to 1, at which to look at a run.

    They are closest together at the start, when learning is fastest.
    """
    return np.linspace(0, 1, count + 1) ** 2


def as_setting(value: object) -> Setting:
    """Return a number or None as it is, and anything else, such as a schedule, as text."""
    if isinstance(value, float | int | None):
        return value
    return str(value)


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A learning algorithm with its settings, which are the fields of a frozen dataclass.

    Training does not change the settings, so one learner can serve any number of runs. A subclass
    defines `name` and `train`, and checks its settings in `__post_init__`.
    """

    name: ClassVar[str]
    """What the command line and the results call this learner."""
    serves: ClassVar[tuple[Kind, ...]] = ("discounted", "total")
    """The kinds of objective that it can learn."""
    lacks: ClassVar[tuple[str, ...]] = ()
    """The fields that are not among its settings, such as inherited ones that it has no use for."""
    continues: ClassVar[bool] = True
    """Whether it can take `start_from`, because Q-values are enough for it to go on from."""

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        """Refuse an unknown setting with a hint, before `__init__` can raise a bare TypeError."""
        field_names = [field.name for field in dataclasses.fields(cls)]
        refuse_unknown(cls.__name__, settings, field_names)
        return super().__new__(cls)

    @abstractmethod
    def train(self, job: Job) -> Run:
        """Carry out one run. `learn` calls this, once it has checked its own arguments.

        Args:
            job: The model or the environment, with the objective, the budget and the seed.

        Returns:
            What was learned, with the history of training.
        """

    @property
    def settings(self) -> dict[str, Setting]:
        """Every setting by name, with schedules as text. None stands for the default."""
        return {
            field.name: as_setting(getattr(self, field.name))
            for field in dataclasses.fields(self)
            if field.name not in self.lacks
        }

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the settings that are not left at None."""
        return tuple(name for name, value in self.settings.items() if value is not None)

    def replace(self, **changes: Any) -> Self:
        """Return a copy of this learner with some settings changed.

        Args:
            **changes: New values, by the names in `settings`.

        Returns:
            A new learner of the same class.

        Raises:
            BellmapError: If there is no such setting, or a value is not valid.

        Example:
            >>> import bellmap as bm
            >>> bm.NStepSarsa().replace(n=5).n
            5
        """
        for name in changes:
            if name not in self.settings:
                hint = hint_for(name, self.settings)
                raise BellmapError(
                    f"{self.name} has no setting {name}{hint}; it has {', '.join(self.settings)}"
                )
        return dataclasses.replace(self, **changes)

    def _set_attribute(self, name: str, value: object) -> None:
        """Set an attribute, such as a checked setting. A frozen dataclass refuses assignment."""
        object.__setattr__(self, name, value)
