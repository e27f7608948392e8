"""The second form of a model's dynamics, which is not a list of outcomes.

`sources/factored/` makes it from the functions of `from_variables`, and `planning/factored/` solves
it. There are two cases:

- A model that fits in memory lists its outcomes when some code first reads them. It is in every
  way an ordinary model, which can be solved sooner.
- A model that does not fit is *unlisted*. Code that reads its outcomes or pairs gets an error.
  So whatever has not been taught about such a model refuses it at once, and cannot misread it.
"""

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.dynamics import Dynamics
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.space import Space

_LISTED_FIELDS = frozenset(each.name for each in dataclasses.fields(Dynamics))


def needs_every_outcome(job: str = "this") -> ModelError:
    """Return the error for a job that an unlisted model cannot do."""
    return ModelError(
        f"{job} needs a list of every outcome, and the model has over {MAX_OUTCOMES:,}, which is "
        "too large to list. Such a model can be solved under a gamma below 1, a horizon or average "
        "reward, and its policies evaluated, audited, simulated, explained and applied. For the "
        "rest, make a smaller version of it"
    )


class PairOutcomes(NamedTuple):
    """The outcomes of some pairs, as arrays of pairs x events. Some may have the probability 0."""

    probability: Floats
    next_state: Ints
    terminated: Flags
    """Whether the episode ends, which it does on entering a terminal state too."""
    reward: Floats
    """What is optimised, in the model's own sign."""
    parts: dict[str, Floats]
    """Each named reward."""


class FactoredDynamics(Dynamics, ABC):
    """Dynamics that work out what is asked of them. Their arrays are those of `listed`."""

    @property
    @abstractmethod
    def listed(self) -> Dynamics:
        """The same dynamics as arrays. An unlisted model raises a ModelError."""

    def __getattr__(self, name: str) -> Any:
        if name in _LISTED_FIELDS:
            return getattr(self.listed, name)
        raise AttributeError(name)


class UnlistedDynamics(FactoredDynamics):
    """What an unlisted model can tell. `stage` is ignored unless the model varies by stage."""

    n_outcomes: int
    """The number of outcomes of all stages, counted as if every action were allowed."""
    n_stages: int | None
    """If the model varies by stage, the number of stages."""

    @property
    def listed(self) -> Dynamics:
        raise needs_every_outcome()

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of the labels and of some outcomes."""

    @abstractmethod
    def allowed(self, states: Ints, stage: int = 0) -> Flags:
        """Return whether each of some states has each action, as an array of states x actions."""

    @abstractmethod
    def outcomes(self, state: Ints, action: Ints, stage: int = 0) -> PairOutcomes:
        """Return all the outcomes of some pairs, which must be allowed."""

    @abstractmethod
    def q_values(self, state: int, next_values: Floats, gamma: float, stage: int = 0) -> Floats:
        """Return r + gamma x E V for each action of a state, or NaN if the state lacks it."""


@dataclass(frozen=True, eq=False, repr=False)
class UnlistedSpace(Space):
    """The states and actions of an unlisted model, whose pairs may be too many to list too."""

    pair_offsets: Ints = field(init=False)
    pair_action: Ints = field(init=False)
    is_terminal: Flags = field(kw_only=True)

    @property
    def terminal(self) -> Flags:
        return self.is_terminal

    def __getattr__(self, name: str) -> Any:
        if name in ("pair_offsets", "pair_action"):
            raise needs_every_outcome()
        raise AttributeError(name)
