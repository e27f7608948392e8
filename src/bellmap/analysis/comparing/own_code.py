"""The user's own code in an experiment, and sending it to workers that cannot import it."""

import sys
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

from bellmap._util.cluster import pickling_by_value
from bellmap._util.introspection import Origin, module_name_of, origin_of
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.learning.own_learners import OwnExploration, OwnLearner
from bellmap.learning.python_agent import AgentLearner
from bellmap.results.features import FunctionFeatures


def custom_parts(experiment: Experiment) -> list[Any]:
    """Return what is not built in: the user's functions, schemes, rules, agents and learners."""
    parts: list[Any] = [experiment.jobs[0].state]
    if experiment.seeded is not None:
        parts.append(experiment.seeded.function)
    for learner in experiment.learners:
        exploration = getattr(learner, "exploration", None)
        if isinstance(exploration, OwnExploration):
            parts.append(exploration.function)
        features = getattr(learner, "features", None)
        if isinstance(features, FunctionFeatures):
            parts.append(features.function)
        if isinstance(learner, OwnLearner):
            parts.append(type(learner).function)
            parts.append(type(learner).make_memory)
        elif isinstance(learner, AgentLearner):
            parts.append(learner.agent)
        elif origin_of(type(learner)) is not Origin.BELLMAP:
            parts.append(learner)
    return [part for part in parts if part is not None]


def pickling_user_code(experiment: Experiment) -> AbstractContextManager[None]:
    """Return a block within which the code of the user's learners is pickled whole."""
    return pickling_by_value(_modules_to_send(experiment))


def _modules_to_send(experiment: Experiment) -> set[ModuleType]:
    """Return the user's modules that define the custom parts of an experiment."""
    if experiment.snapshot is not None:
        # An environment's module must be imported, so that its constants can be restored.
        return set()
    modules = set()
    for part in custom_parts(experiment):
        module = sys.modules.get(module_name_of(part))
        if module is not None and origin_of(part) is Origin.USER:
            modules.add(module)
    return modules
