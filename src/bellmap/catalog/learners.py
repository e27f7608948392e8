"""Learners by the names that the command line and result files use."""

from collections.abc import Iterable

from bellmap._util.errors import BellmapError, suggestion
from bellmap._util.user_modules import import_user_object
from bellmap.deep.dqn import DQN
from bellmap.learning.estimate import PREDICTORS
from bellmap.learning.learner import Learner
from bellmap.learning.learners import (
    TABULAR_LEARNERS,
    UCB,
    DifferentialQ,
    GradientBandit,
    QLearning,
)
from bellmap.learning.request import learner_of
from bellmap.learning.settings import Exploration

LEARNERS: tuple[type[Learner], ...] = (*TABULAR_LEARNERS, DifferentialQ, UCB, GradientBandit, DQN)


def learner_named(
    name: str, among: Iterable[type[Learner]] = LEARNERS, noun: str = "learner"
) -> Learner:
    """Return a built-in learner with its default settings.

    Letter case, hyphens and underscores in the name make no difference.
    """
    class_of_name = {learner_class.name: learner_class for learner_class in among}
    bare_name = name.casefold().replace("_", "").replace("-", "")
    for known_name, learner_class in class_of_name.items():
        if bare_name == known_name.replace("-", ""):
            return learner_class()
    hint = suggestion(name, class_of_name)
    known_names = ", ".join(class_of_name)
    raise BellmapError(f"there is no {noun} {name!r}{hint}; it must be one of {known_names}")


def predictor_named(name: str) -> Learner:
    """Return a method of `estimate` with its default settings. Its name is read as a learner's."""
    return learner_named(name, among=PREDICTORS.values(), noun="method of estimating a policy")


def any_learner_named(name: str) -> Learner:
    """Return a built-in learner, or the one that `module:Name` refers to in the user's code.

    If the user's object is a way to explore, Q-learning explores with it.
    """
    if name in PREDICTORS and all(name != learner.name for learner in LEARNERS):
        raise BellmapError(
            f"{name} estimates a given policy; run it by compare with --policy, a file or uniform"
        )
    if ":" not in name:
        return learner_named(name)
    user_object = import_user_object(name)
    if isinstance(user_object, Exploration):
        return QLearning(exploration=user_object)
    return learner_of(user_object)
