"""Everything that a worker needs to carry out any run of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bellmap.analysis.comparing.cases import RunCase, SeededModels
from bellmap.analysis.comparing.grading import Reference
from bellmap.analysis.comparing.prediction import TrueValues
from bellmap.analysis.comparing.trials import Measure, RunKey
from bellmap.learning.learner import Job, Learner
from bellmap.results.comparison import Entry

if TYPE_CHECKING:
    from bellmap.sources.gym.snapshot import Snapshot


@dataclass(frozen=True)
class Experiment:
    """What is to be run, and how it is graded. It is sent to each worker once."""

    entries: Sequence[Entry]
    learners: Sequence[Learner]
    """The learner of each entry."""
    jobs: Sequence[Job]
    """The job of each entry, to which a run adds its seed."""
    references: Mapping[float, Reference | TrueValues]
    """What to grade against, by each job's gamma. This is empty if there is no model."""
    measure: Measure
    snapshot: "Snapshot | None" = None
    """The live environment, if the source is one. Each run gets a copy."""
    seeded: SeededModels | None = None
    """The maker of each seed's model, if there is one. The fields above are the first seed's."""
    short_entries: frozenset[int] = frozenset()
    """The entries whose runs are carried out and graded in batches, by `short_runs.py`."""
    latest_worlds: dict[Any, Any] = field(default_factory=dict)
    """What `short_runs.py` keeps from one batch for the next."""

    def case(self, key: RunKey) -> RunCase:
        """Return the learner, the job and the reference of one run."""
        if self.seeded is not None:
            return self.seeded.case(key.entry, key.seed)
        job = self.jobs[key.entry]
        return RunCase(self.learners[key.entry], job, self.references.get(job.objective.gamma))
