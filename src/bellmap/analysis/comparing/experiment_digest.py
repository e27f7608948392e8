"""A digest of everything that decides the results of an experiment's runs.

It names the journal, so it must differ whenever a run might, and be the same in every process.
It leaves out the seeds and the workers, so that a comparison can resume with others.
"""

import hashlib
import importlib.metadata
import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import expand_user
from bellmap._util.fingerprint import fingerprint
from bellmap._util.introspection import (
    BELLMAP_FOLDER,
    file_of,
    is_installed,
    module_name_of,
    package_of,
)
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.own_code import custom_parts
from bellmap.analysis.comparing.prediction import TrueValues
from bellmap.learning.predictors import OffPolicyPredictor
from bellmap.model.mdp import MDP

# 20 hexadecimal digits are 80 bits: a short file name, and too many for two to agree by chance.
_DIGEST_LENGTH = 20
# These libraries are covered by their versions, and not by their files.
_VERSIONED_LIBRARIES = ("numpy", "numba", "gymnasium")
# cloudpickle tags each class that it pickles whole with a random UUID (version 4). In the pickle,
# its 32 digits follow the opcode for a short string, 0x8c, and their length, which reads as " ".
_RANDOM_CLASS_TAG = rb"(?<=\x8c )[0-9a-f]{12}4[0-9a-f]{19}"


def experiment_digest(experiment: Experiment) -> str:
    """Return a digest of an experiment's settings, its models and all the code that it runs."""
    parts = itertools.chain(
        _settings_parts(experiment), _model_parts(experiment), _code_parts(experiment)
    )
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _settings_parts(experiment: Experiment) -> Iterator[bytes]:
    """Yield the learners' settings, the objectives, the budgets and where the runs start from."""
    grading_objectives = [reference.model.objective for reference in experiment.references.values()]
    yield repr((experiment.entries, experiment.measure, grading_objectives)).encode()
    for job in experiment.jobs:
        is_live = not isinstance(job.source, MDP)
        options = (job.objective, job.steps, job.episodes, job.episode_limit, job.bins, is_live)
        change_counts = [count for count, _ in job.earlier_models]
        yield repr((options, job.checkpoints, job.exploring_starts, change_counts)).encode()
    for learner in experiment.learners:
        if isinstance(learner, OffPolicyPredictor):
            yield _repeatable_pickle((learner.ratios, learner.behavior_probabilities))
    start_from = experiment.jobs[0].start_from
    if start_from is not None:
        yield _start_from_bytes(start_from)


def _start_from_bytes(start_from: Any) -> bytes:
    """Return the contents of a file, the Q-values and visits of a result, or a whole Q-table."""
    if isinstance(start_from, str | os.PathLike):
        return expand_user(start_from).read_bytes()
    table = getattr(start_from, "table", None)
    if table is None:
        return _repeatable_pickle(start_from)
    visits = getattr(start_from, "visits", None)
    return _repeatable_pickle((table.pair_values, visits, table.stages))


def _model_parts(experiment: Experiment) -> Iterator[bytes]:
    """Yield the model that is learned from and the model that grades, where there are such."""
    source = experiment.jobs[0].source
    models = [source] if isinstance(source, MDP) else []
    models += [model for _, model in experiment.jobs[0].earlier_models]
    if experiment.references:
        # The references differ only in their objectives, so one of them stands for all.
        first_reference = next(iter(experiment.references.values()))
        models.append(first_reference.model)
        if isinstance(first_reference, TrueValues):
            yield first_reference.values.tobytes() + first_reference.weights.tobytes()
    for model in models:
        yield repr((model.fingerprint, model.step_limit)).encode()
        yield model.stored_dynamics.probability.tobytes()
        yield model.stored_dynamics.reward.tobytes()
        yield model.start.tobytes()
        if model.noise is not None:
            yield model.noise.tobytes()
        if model.final_values is not None:
            yield model.final_values.tobytes()


def _code_parts(experiment: Experiment) -> Iterator[bytes]:
    """Yield whatever code the runs depend on, so that runs made by other code are not mixed in."""
    for library in _VERSIONED_LIBRARIES:
        yield f"{library} {importlib.metadata.version(library)}".encode()

    parts = custom_parts(experiment)
    for part in parts:
        if isinstance(part, FunctionType):
            yield fingerprint(part).encode()

    files = sorted(Path(BELLMAP_FOLDER).rglob("*.py"))
    snapshot = experiment.snapshot
    if parts or snapshot is not None:
        environment = None
        if snapshot is not None:
            environment = (snapshot.contents, snapshot.constants)
        # The pickle covers arguments and wrappers, and the code of a script or a notebook.
        yield _repeatable_pickle((parts, environment))
        files += _files_behind([*parts, *_environment_layers(experiment)])
    for file in dict.fromkeys(files):
        if file.is_file():
            yield file.read_bytes()


def _environment_layers(experiment: Experiment) -> list[Any]:
    """Return the live environment and each of its wrappers, or nothing for a model."""
    source = experiment.jobs[0].source
    if isinstance(source, MDP):
        return []
    from bellmap.sources.gym.environment import wrappers_of

    return [*wrappers_of(source), source.unwrapped]


def _files_behind(objects: list[Any]) -> list[Path]:
    """Return the files of the loaded modules that the behaviour of `objects` may depend on.

    Any file that is not installed may have been edited, and may hold a constant that they read. Of
    the installed files, those count that are in the same package as one of the objects.
    """
    packages = {package_of(module_name_of(item)) for item in objects}
    packages -= {"gymnasium", "bellmap"}  # `_code_parts` covers these in any case.
    files = []
    for name, module in sorted(sys.modules.copy().items()):
        file = file_of(module)
        if file is not None and (not is_installed(file) or package_of(name) in packages):
            files.append(Path(file))
    return files


def _repeatable_pickle(item: object) -> bytes:
    """Return a pickle of `item` that is the same in every process. It is never loaded."""
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(item)
    except Exception as error:  # Anything may go wrong in copying a user's object.
        raise BellmapError(
            f"cannot copy the environment or the learner for each run: {error}"
        ) from None
    return re.sub(_RANDOM_CLASS_TAG, b"", pickled)
