"""Notices functions that turn a mask into positions, as `reward[np.nonzero(mask)] = 0` does.

With a row for each pair, the mask and the reward have one shape. With an axis for each variable,
the mask may be the smaller, and its positions then reach only a part of the reward. NumPy raises no
error, and if the mask is seldom true, a comparison of random states shows nothing either.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Ints
from bellmap.sources.variable_step import VectorisedStep

# These read a mask without broadcasting it. So does `np.where`, if it has only one argument.
_POSITIONAL_FUNCTIONS = (np.nonzero, np.flatnonzero, np.argwhere, np.putmask, np.place)


def positional_function_used(step: VectorisedStep, positions: Sequence[Ints]) -> str | None:
    """Call the user's functions, and name the first function that reads a mask by position."""
    used: list[str] = []

    class WatchedArray(np.ndarray):
        """An argument, or an array that was computed from one."""

        def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
            if function in _POSITIONAL_FUNCTIONS or (function is np.where and len(args) == 1):
                used.append(f"np.{function.__name__}(mask)")
            return watched(super().__array_function__(function, types, args, kwargs))

        def nonzero(self) -> Any:
            used.append("mask.nonzero()")
            return super().nonzero()

    def watched(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.view(WatchedArray)
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(watched, value))
        return value

    def watching(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: function(*watched(arguments))

    probability = None if step.probability is None else watching(step.probability)
    watched_step = dataclasses.replace(step, step=watching(step.step), probability=probability)
    # The functions may refuse a subclass of arrays. Any other failure shows in an ordinary call.
    with contextlib.suppress(Exception):
        watched_step.results_at(positions)
    return used[0] if used else None
