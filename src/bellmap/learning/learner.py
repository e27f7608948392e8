"""What `learn` asks of a learner, and what it hands over."""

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

Setting = str | float | int | None
# A count of bins, or a count or a list of edges for each dimension.
BinsLike = Any


@dataclass(frozen=True)
class Checkpoint:
    """A moment of a run, at which its policy can be graded."""

    steps: int
    episodes: int
    table: Callable[[], tuple[ValueTable, Ints]]
    """Returns what has been learned, and how often each of its pairs has been played."""
    play: Callable[[int], Floats]
    """Returns the totals of so many greedy episodes in a live environment."""


@dataclass(frozen=True)
class Job:
    """One run to carry out. With neither `steps` nor `episodes`, the learner sets the budget."""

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
    """Called at each of `checkpoints()`. A run that is observed keeps no snapshots."""
    cancel: threading.Event | None = None
    """Stops a run in another thread, as Ctrl-C does in the main one."""


def checkpoints(count: int = 40) -> Floats:
    """Return shares of the budget from 0 to 1, close together early, when learning is fast."""
    return np.linspace(0, 1, count + 1) ** 2


def as_setting(value: object) -> Setting:
    """Return a value as results keep it: a number, or else in its printed form."""
    return value if isinstance(value, float | int | None) else str(value)


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """A frozen set of settings that knows how to train with them."""

    name: ClassVar[str]
    serves: ClassVar[tuple[Kind, ...]] = ("discounted", "total")
    lacks: ClassVar[tuple[str, ...]] = ()
    """The inherited settings that mean nothing to it."""
    continues: ClassVar[bool] = True
    """Whether Q-values are enough for it to start from."""

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        refuse_unknown(cls.__name__, settings, [field.name for field in dataclasses.fields(cls)])
        return super().__new__(cls)

    @abstractmethod
    def train(self, job: Job) -> Run:
        """Carry out one run."""

    @property
    def settings(self) -> dict[str, Setting]:
        """Every setting, with schedules in their printed form. None means the default."""
        names = (field.name for field in dataclasses.fields(self) if field.name not in self.lacks)
        return {name: as_setting(getattr(self, name)) for name in names}

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the settings that are not left at None."""
        return tuple(name for name, value in self.settings.items() if value is not None)

    def replace(self, **changes: Any) -> Self:
        """Return a learner with other settings, refusing names that it does not have."""
        for name in changes:
            if name not in self.settings:
                raise BellmapError(
                    f"{self.name} has no setting {name}{hint_for(name, self.settings)}; "
                    f"it has {', '.join(self.settings)}"
                )
        return dataclasses.replace(self, **changes)

    def _keep(self, name: str, value: object) -> None:
        """Store a validated setting, which a frozen dataclass cannot do by assignment."""
        object.__setattr__(self, name, value)
