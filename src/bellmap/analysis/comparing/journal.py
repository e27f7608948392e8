"""Keeping finished runs as they arrive, so that a comparison that is stopped can resume."""

import contextlib
import errno
import json
import time
from collections.abc import Iterator, Sequence

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, expand_user
from bellmap.analysis.comparing.experiment import Experiment
from bellmap.analysis.comparing.experiment_digest import experiment_digest
from bellmap.analysis.comparing.trials import FinishedRun, RunKey
from bellmap.results.comparison import Trial

# A process that is killed outright loses at most this much work on short runs.
_SECONDS_BETWEEN_FLUSHES = 30


class Journal:
    """One JSON line for each run, in a file named after everything that decides the results.

    The file lies in `folder`, or by default in the user's cache. Only its owner can read it.
    """

    def __init__(self, experiment: Experiment, folder: PathLike | None) -> None:
        import platformdirs

        self._short_entries = experiment.short_entries
        self._waiting: list[FinishedRun] = []
        self._last_flush = time.monotonic()
        directory = expand_user(folder) if folder else platformdirs.user_cache_path("bellmap")
        self.path = directory / f"compare-{experiment_digest(experiment)}.jsonl"
        with self._explaining_write_errors():
            # `expand_user` leaves ~name as it is if the user is unknown.
            if str(directory).startswith("~"):
                raise OSError(errno.ENOENT, "there is no such user")
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)

    def read(self) -> dict[RunKey, FinishedRun]:
        """Return the runs of an earlier attempt at the same experiment."""
        runs = {}
        for line in self.path.read_bytes().splitlines():
            # A process that is killed can leave half a line.
            with contextlib.suppress(ValueError, TypeError):
                fields, settings = json.loads(line)
                finished = FinishedRun(Trial(**fields), settings)
                runs[finished.key] = finished
        return runs

    def add(self, runs: Sequence[FinishedRun]) -> None:
        """Keep a batch. Short runs take about as long to write as to repeat, so they wait."""
        self._waiting.extend(runs)
        are_short = runs[0].trial.entry in self._short_entries
        if not are_short or time.monotonic() > self._last_flush + _SECONDS_BETWEEN_FLUSHES:
            self.flush()

    def flush(self) -> None:
        """Write the runs that succeeded. The others will be tried again."""
        runs = self._waiting
        self._waiting = []
        self._last_flush = time.monotonic()
        lines = []
        for trial, settings in runs:
            if trial.error is None:
                # The line break comes first, so that it ends any half line before it.
                lines.append("\n" + json.dumps([vars(trial), dict(settings)]))
        with self._explaining_write_errors(), self.path.open("a") as file:
            file.write("".join(lines))

    def discard(self) -> None:
        """Delete the file, once there is nothing to resume."""
        self.path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _explaining_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BellmapError(
                f"cannot keep finished runs in {self.path.parent}: {error.strerror}; "
                "make room there, or choose another journal"
            ) from None
