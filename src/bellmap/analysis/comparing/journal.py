"""Keeping finished runs as they arrive, so that a comparison that is stopped can resume."""

import contextlib
import errno
import hashlib
import importlib.metadata
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, expanded
from bellmap._util.fingerprint import fingerprint
from bellmap.analysis.comparing.experiment import Experiment, Finished, Key
from bellmap.analysis.comparing.own_code import own_parts
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Trial


class Journal:
    """One JSON line for each run, in a file named after everything that decides the results."""

    def __init__(self, experiment: Experiment, folder: PathLike | None) -> None:
        import platformdirs

        base = expanded(folder) if folder else platformdirs.user_cache_path("bellmap")
        self.path = base / f"compare-{_digest(experiment)}.jsonl"
        with self._writing():
            if str(base).startswith("~"):
                raise OSError(errno.ENOENT, "there is no such user")
            base.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)

    def finished(self) -> dict[Key, Finished]:
        """Return the runs of an earlier attempt at the same experiment."""
        trials = {}
        for line in self.path.read_bytes().splitlines():
            # A process that is killed can leave half a line.
            with contextlib.suppress(ValueError, TypeError):
                fields, settings = json.loads(line)
                trial = Trial(**fields)
                trials[trial.entry, trial.seed] = trial, settings
        return trials

    def add(self, trials: Iterable[Finished]) -> None:
        """Keep the runs that succeeded; the others are tried again."""
        kept = ([vars(trial), dict(settings)] for trial, settings in trials if trial.error is None)
        lines = "".join(f"\n{json.dumps(each)}" for each in kept)
        with self._writing(), self.path.open("a") as file:
            file.write(lines)

    def discard(self) -> None:
        """Delete the file, once it has nothing more to give."""
        self.path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BellmapError(
                f"cannot keep finished runs in {self.path.parent}: {error.strerror}; "
                "make room there, or choose another journal"
            ) from None


def _digest(experiment: Experiment) -> str:
    digest = hashlib.sha256(repr((experiment.entries, experiment.measure)).encode())
    for part in _code_of(experiment):
        digest.update(part)
    for job in experiment.jobs:
        live = not isinstance(job.source, MDP)
        digest.update(
            repr(
                (job.objective, job.steps, job.episodes, job.episode_limit, job.bins, live)
            ).encode()
        )
    if (start := experiment.jobs[0].start_from) is not None:
        table = getattr(start, "table", None)
        named = isinstance(start, str | os.PathLike)
        held = (table.pair_values, getattr(start, "visits", None)) if table else start
        digest.update(expanded(start).read_bytes() if named else _pickled(held))
    for model in [each.model for each in experiment.references.values()][:1]:
        digest.update(repr((model.fingerprint, model.step_limit)).encode())
        for array in model.dynamics.probability, model.dynamics.reward, model.start:
            digest.update(array.tobytes())
    return digest.hexdigest()[:20]


def _code_of(experiment: Experiment) -> Iterator[bytes]:
    """Yield whatever code the runs depend on, so that runs made by other code are not mixed in."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    yield " ".join(map(importlib.metadata.version, ("numpy", "numba", "gymnasium"))).encode()
    own = own_parts(experiment)
    yield " ".join(fingerprint(each) for each in own if isinstance(each, FunctionType)).encode()
    if experiment.snapshot or own:
        from bellmap.sources.gym.environment import wrappers_of
        from bellmap.sources.gym.snapshot import is_users

        snapshot = experiment.snapshot
        yield _pickled((own, snapshot and (snapshot.contents, snapshot.constants)))
        env = experiment.jobs[0].source
        parts = [*own, *([] if isinstance(env, MDP) else [*wrappers_of(env), env.unwrapped])]
        packages = {str(getattr(part, "__module__", "")).partition(".")[0] for part in parts} - {
            "gymnasium",
            "bellmap",
        }
        # Any of the user's modules may hold a constant that the environment or a learner reads.
        for name, module in sorted(sys.modules.copy().items()):
            if is_users(module) or name.partition(".")[0] in packages:
                files.append(Path(getattr(module, "__file__", None) or ""))
    yield from (file.read_bytes() for file in dict.fromkeys(files) if file.is_file())


def _pickled(item: object) -> bytes:
    """This only writes. It covers arguments and wrappers, and a script's or notebook's code."""
    import cloudpickle

    try:
        data = cloudpickle.dumps(item)
    except Exception as error:  # Anything may go wrong in copying a user's object.
        raise BellmapError(
            f"cannot copy the environment or the learner for each run: {error}"
        ) from None
    # Each process gives a script's classes new random names.
    return re.sub(rb"(?<=\x8c )[0-9a-f]{12}4[0-9a-f]{19}", b"", data)
