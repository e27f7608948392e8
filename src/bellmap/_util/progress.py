"""A progress bar that appears on stderr only on a terminal, and only once work proves slow."""

import math
import random
import sys
import threading
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich import progress

# Work that ends sooner shows no bar, which would only flicker, and does not pay to import rich.
_PATIENCE_SECONDS = 0.5


class Progress:
    """Use as a context manager, and call `update` as work goes on.

    No bar is shown if `quiet` is set, or from any thread but the main one.
    """

    def __init__(self, description: str, quiet: bool = False) -> None:
        self._description = description
        if quiet or threading.current_thread() is not threading.main_thread():
            self._show_time = math.inf
        else:
            self._show_time = time.monotonic() + _PATIENCE_SECONDS
        self._bar: progress.Progress | None = None

    def update(self, fraction: float | None, detail: str = "") -> None:
        """Report the share that is done, or None if that is unknown."""
        if self._bar is None:
            if time.monotonic() < self._show_time:
                return
            if not sys.stderr or not sys.stderr.isatty():
                return
            self._bar = self._start(total=None if fraction is None else 1.0)
        self._bar.update(self._bar.task_ids[0], completed=fraction, detail=detail)

    def _start(self, total: float | None) -> "progress.Progress":
        """Show the bar. Without a `total` it pulses, and does not fill."""
        # Importing rich draws from `random`, which would change a seeded run at a chance moment.
        random_state = random.getstate()
        from rich import console, progress

        random.setstate(random_state)
        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        bar.add_task(self._description, total=total, detail="")
        bar.start()
        return bar

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if self._bar is not None:
            self._bar.stop()
