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
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.errors import BellmapError, ModelError, require_count
from bellmap.model.dynamics import Dynamics
from bellmap.model.labels import Label
from bellmap.model.limits import MAX_OUTCOMES
from bellmap.model.space import Space

_LISTED_FIELDS = frozenset(each.name for each in dataclasses.fields(Dynamics))
# The states are taken in chunks of this many pairs, whose arrays take 16 MB each.
_PAIRS_PER_CHUNK = 2_000_000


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
    restricts_actions: bool
    """Whether a state that is not terminal may lack an action."""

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

    @abstractmethod
    def q_table(self, next_values: Floats, gamma: float) -> Floats:
        """Return the `q_values` of every state at the first stage, as states x actions."""

    @abstractmethod
    def draw(
        self, state: Ints, action: Ints, rng: np.random.Generator, stage: int = 0
    ) -> tuple[Ints, Floats, Flags]:
        """Draw for each of some pairs the next state, the reward and whether the episode ends."""

    def actions_of(self, state: int, stage: int | None) -> Ints:
        """Return a state's actions at a stage, or with None, those that it has at any stage."""
        if self.n_stages is None:
            stages = range(1)
        elif stage is None:
            stages = range(self.n_stages)
        else:
            stages = range(require_count("stage", stage, 0, self.n_stages - 1), stage + 1)
        flags = [self.allowed(np.array([state]), each)[0] for each in stages]
        return np.flatnonzero(np.any(flags, axis=0))

    def locate_action(self, space: Space, state: int, action: Label, stage: int) -> int:
        """Return the position of an action, refusing one that the state lacks at that stage."""
        available = self.actions_of(state, stage).tolist()
        return int(available[space.locate_among(available, state, action)])

    def possible_outcomes(
        self, space: Space, state: int, action: Label, stage: int | None
    ) -> tuple[Floats, Ints, Floats, Flags]:
        """Return one pair's probabilities above 0, and their next states, rewards and endings."""
        if stage is None and self.n_stages is not None:
            raise BellmapError("the model varies by stage, so give stage= for its outcomes")
        position = self.locate_action(space, state, action, stage or 0)
        outcomes = self.outcomes(np.array([state]), np.array([position]), stage or 0)
        is_possible = outcomes.probability > 0
        return (
            outcomes.probability[is_possible],
            outcomes.next_state[is_possible],
            outcomes.reward[is_possible],
            outcomes.terminated[is_possible],
        )

    def allowed_bits(self, space: "UnlistedSpace", n_stages: int) -> Any:
        """Return `allowed` as stages x states x packed bits. One stage serves if all are alike."""
        if self.n_stages is None:
            n_stages = 1
        bits = np.zeros((n_stages, len(space.states), (len(space.actions) + 7) // 8), np.uint8)
        for stage in range(n_stages):
            for states in space.acting_chunks():
                bits[stage, states] = np.packbits(self.allowed(states, stage), axis=1)
        return freeze(bits)


@dataclass(frozen=True, eq=False, repr=False)
class UnlistedSpace(Space):
    """The states and actions of an unlisted model, whose pairs may be too many to list too."""

    pair_offsets: Ints = field(init=False)
    pair_action: Ints = field(init=False)
    is_terminal: Flags = field(kw_only=True)

    @property
    def terminal(self) -> Flags:
        return self.is_terminal

    def acting_chunks(self) -> Iterator[Ints]:
        """Yield the states that are not terminal, so few at a time that their pairs fit."""
        states = np.flatnonzero(~self.terminal)
        size = max(1, _PAIRS_PER_CHUNK // len(self.actions))
        for first in range(0, len(states), size):
            yield states[first : first + size]

    def with_pairs(self, pair_offsets: Ints, pair_action: Ints) -> Space:
        """Return an ordinary space with the same states and actions, and only some pairs."""
        appearance = {
            each.name: getattr(self, each.name)
            for each in dataclasses.fields(Space)
            if not each.name.startswith("pair_")
        }
        return Space(
            pair_offsets=freeze(pair_offsets.astype(np.int32, copy=False)),
            pair_action=freeze(pair_action.astype(np.int32, copy=False)),
            **appearance,
        )

    def __getattr__(self, name: str) -> Any:
        if name in ("pair_offsets", "pair_action"):
            raise needs_every_outcome()
        raise AttributeError(name)
