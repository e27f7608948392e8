"""Keeping finished runs as they arrive, so that a comparison that is stopped can resume."""

import contextlib
import hashlib
import inspect
import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from bellmap.analysis.comparing.study import Key, Study
from bellmap.core.comparisons import Trial
from bellmap.core.errors import BellmapError
from bellmap.core.files import PathLike
from bellmap.core.model import MDP


class Journal:
    """One JSON line for each run, in a file named after everything that decides the results."""

    def __init__(self, study: Study, folder: PathLike | None) -> None:
        import platformdirs

        base = Path(folder).expanduser() if folder else platformdirs.user_cache_path("bellmap")
        self.path = base / f"compare-{_digest(study)}.jsonl"
        try:
            base.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        except OSError as error:
            raise BellmapError(
                f"cannot keep finished runs in {base}: {error.strerror}; choose another journal"
            ) from None

    def finished(self) -> dict[Key, Trial]:
        trials = {}
        for line in self.path.read_bytes().splitlines():
            # A process that is killed can leave half a line.
            with contextlib.suppress(ValueError, TypeError):
                trial = Trial(**json.loads(line))
                trials[trial.entry, trial.seed] = trial
        return trials

    def add(self, trials: Iterable[Trial]) -> None:
        """Keep the runs that succeeded; the others are tried again."""
        lines = "".join(f"\n{json.dumps(asdict(trial))}" for trial in trials if trial.error is None)
        with self.path.open("a") as file:
            file.write(lines)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


def _digest(study: Study) -> str:
    digest = hashlib.sha256(repr((study.entries, study.measure)).encode())
    if not isinstance(source := study.jobs[0].source, MDP):
        import cloudpickle

        # This only writes. It covers an environment's arguments and wrappers, and a script's code.
        try:
            digest.update(cloudpickle.dumps(source))
        except Exception as error:  # Anything may go wrong in copying a user's object.
            raise BellmapError(f"cannot copy the environment for each run: {error}") from None
        with contextlib.suppress(OSError, TypeError):
            digest.update(inspect.getsource(type(source.unwrapped)).encode())
    for job in study.jobs:
        live = not isinstance(job.source, MDP)
        digest.update(
            repr(
                (job.objective, job.steps, job.episodes, job.episode_limit, job.bins, live)
            ).encode()
        )
    if model := study.model:
        digest.update(repr((model.fingerprint, model.step_limit)).encode())
        for array in model.dynamics.probability, model.dynamics.reward, model.start:
            digest.update(array.tobytes())
    # Runs made by another version of bellmap must not be mixed in.
    for module in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()[:20]
