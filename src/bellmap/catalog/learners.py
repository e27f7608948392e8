"""Learners by the names that the command line and result files use."""

from collections.abc import Iterable

from bellmap._util.errors import BellmapError, suggestion
from bellmap.deep.dqn import DQN
from bellmap.learning.learner import Learner
from bellmap.learning.learners import TABULAR_LEARNERS

LEARNERS: tuple[type[Learner], ...] = (*TABULAR_LEARNERS, DQN)


def learner_named(name: str, among: Iterable[type[Learner]] = LEARNERS) -> Learner:
    """Return a learner with its default settings."""
    kinds = {kind.name: kind for kind in among}
    key = name.casefold().replace("_", "").replace("-", "")
    for known, kind in kinds.items():
        if key == known.replace("-", ""):
            return kind()
    hint = suggestion(name, kinds)
    raise BellmapError(f"there is no learner {name!r}{hint}; it must be one of {', '.join(kinds)}")
