"""Making what one entry of a comparison needs on one source: its learner, its job and its grades.

A fixed source needs this once for each entry. A function that makes a model from each seed needs it
for every run.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from bellmap._util.errors import BellmapError
from bellmap.analysis.comparing.grading import Reference
from bellmap.analysis.comparing.prediction import TrueValues
from bellmap.learning.learner import Job, Learner
from bellmap.learning.prediction_task import prediction_task
from bellmap.learning.predictors import Predictor
from bellmap.learning.request import check_learner_suits_job, check_optimum, job_of, with_objective
from bellmap.model.mdp import MDP, refuse_unlisted

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env

# The arguments of `learn` that change a model's objective.
_OBJECTIVE_OPTIONS = ("gamma", "horizon", "average", "minimize")


class RunCase(NamedTuple):
    """A run without its seed."""

    learner: Learner
    job: Job
    reference: Reference | TrueValues | None
    """What it is graded against, if there is a model."""


@dataclass(frozen=True, eq=False)
class Requests:
    """What was asked of each entry, apart from the source."""

    learners: Sequence[Learner]
    options: Sequence[Mapping[str, Any]]
    """For each entry, the arguments of `learn`."""
    checkpoints: tuple[int, ...] | None
    policy: Any
    """The policy whose values are estimated, or None if the entries learn policies."""
    state_weights: Any

    def job(self, entry: int, source: "MDP | Env") -> Job:
        """Check an entry on a source, and return its job."""
        job = job_of(source, **self.options[entry])
        check_learner_suits_job(self.learners[entry], job)
        return dataclasses.replace(job, checkpoints=self.checkpoints)

    def training(self, entry: int, job: Job) -> tuple[Learner, Job]:
        """Return the learner and the job to train with. A predictor plays the policy's chain."""
        learner = self.learners[entry]
        if not isinstance(learner, Predictor):
            return learner, job
        assert isinstance(job.source, MDP)
        task = prediction_task(job.source, self.policy, learner)
        return task.predictor, dataclasses.replace(job, source=task.source)

    def reference(self, model: MDP) -> Reference | TrueValues:
        """Return what runs are graded against on a model."""
        if self.policy is None:
            return Reference.of(model)
        return TrueValues.of(model, self.policy, self.state_weights)


@dataclass(frozen=True, eq=False)
class SeededModels:
    """A user's function from a seed to a model, with what is to be run on each model."""

    function: Callable[[int], MDP]
    requests: Requests

    def model(self, entry: int, seed: int) -> MDP:
        """Return a seed's model, under an entry's objective."""
        options = self.requests.options[entry]
        changes = {name: options[name] for name in _OBJECTIVE_OPTIONS}
        return with_objective(model_from_seed(self.function, seed), **changes)

    def case(self, entry: int, seed: int) -> RunCase:
        """Return an entry's case on a seed's model, which grades its own runs."""
        job = self.requests.job(entry, model_from_seed(self.function, seed))
        assert isinstance(job.source, MDP)
        if self.requests.policy is None:
            check_optimum(job)
        reference = self.requests.reference(job.source)
        return RunCase(*self.requests.training(entry, job), reference)


def model_from_seed(function: Callable[[int], Any], seed: int) -> MDP:
    """Call the user's function, and refuse anything but a model."""
    model = function(seed)
    if not isinstance(model, MDP):
        raise BellmapError(
            f"a function as the source must make a model from a seed, not a {type(model).__name__}"
        )
    refuse_unlisted(model, "compare")
    return model
