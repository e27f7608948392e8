"""The user's own code in an experiment, and sending it to workers that cannot import it."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from bellmap.analysis.comparing.experiment import Experiment
from bellmap.learning.own_learners import OwnExploration, OwnLearner
from bellmap.learning.python_agent import AgentLearner


def own_parts(experiment: Experiment) -> list[Any]:
    """Return the user's rules, schemes, agents, other learners and state function."""
    found: list[Any] = [experiment.jobs[0].state]
    for learner in experiment.learners:
        scheme = getattr(learner, "exploration", None)
        found.append(scheme.function if isinstance(scheme, OwnExploration) else None)
        if isinstance(learner, OwnLearner):
            found += [type(learner).function, type(learner).make_memory]
        elif isinstance(learner, AgentLearner):
            found.append(learner.agent)
        elif not type(learner).__module__.startswith("bellmap."):
            found.append(learner)
    return [each for each in found if each is not None]


@contextlib.contextmanager
def sent_by_value(experiment: Experiment) -> Iterator[None]:
    """Have the code of the user's modules travel with their learners, as a script's does."""
    import cloudpickle

    from bellmap.sources.gym.snapshot import is_users

    homes = {sys.modules.get(getattr(each, "__module__", "")) for each in own_parts(experiment)}
    known = cloudpickle.list_registry_pickle_by_value()
    modules = [each for each in homes if each and is_users(each) and each.__name__ not in known]
    # An environment's module is imported, so that what the user has set in it can be restored.
    modules = [] if experiment.snapshot else modules
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
