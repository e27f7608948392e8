"""Learners by the names that the command line and result files use."""

from collections.abc import Iterable

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import object_named
from bellmap.deep.dqn import DQN
from bellmap.learning.learner import Learner
from bellmap.learning.learners import TABULAR_LEARNERS, DifferentialQ, QLearning
from bellmap.learning.request import learner_of
from bellmap.learning.settings import Exploration

LEARNERS: tuple[type[Learner], ...] = (*TABULAR_LEARNERS, DifferentialQ, DQN)


def learner_named(name: str, among: Iterable[type[Learner]] = LEARNERS) -> Learner:
    """Return a built-in learner with its default settings."""
    kinds = {kind.name: kind for kind in among}
    key = name.casefold().replace("_", "").replace("-", "")
    for known, kind in kinds.items():
        if key == known.replace("-", ""):
            return kind()
    hint = suggestion(name, kinds)
    raise BellmapError(f"there is no learner {name!r}{hint}; it must be one of {', '.join(kinds)}")


def any_learner_named(name: str | None, average: bool) -> Learner:
    """Return the usual learner, a built-in one, or what `module:Name` is in the user's code."""
    if name is None or ":" not in name:
        return learner_of(name and learner_named(name), average)
    found = object_named(name)
    if isinstance(found, Exploration):
        return QLearning(exploration=found)
    return learner_of(found)
