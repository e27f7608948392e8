"""Learners by the names that the command line and result files use."""

from bellmap._util.errors import BellmapError, suggestion
from bellmap.deep.dqn import DQN
from bellmap.learning.learner import Learner
from bellmap.learning.learners import TABULAR_LEARNERS

_KINDS: list[type[Learner]] = [*TABULAR_LEARNERS, DQN]
LEARNERS = {kind.name: kind for kind in _KINDS}


def learner_named(name: str) -> Learner:
    """Return a learner with its default settings."""
    key = name.casefold().replace("_", "").replace("-", "")
    for known, kind in LEARNERS.items():
        if key == known.replace("-", ""):
            return kind()
    raise BellmapError(
        f"there is no learner {name!r}{suggestion(name, LEARNERS)}; use {', '.join(LEARNERS)}"
    )
