"""The ways in which the planner runs, each pinned so that the clock decides nothing.

Tests run compiled unless they are inside one of these blocks. `conftest.py` has fixtures for them.
"""

import itertools
from contextlib import contextmanager

import pytest

from bellmap._util import lazy_jit


@contextmanager
def _with_own_switch():
    """Begin uncompiled, as a new process does, but never switch unless told to."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lazy_jit, "_switch", lazy_jit._SwitchState())
        patch.setattr(lazy_jit, "consider_switching", lambda forecast=None: None)
        patch.setattr(lazy_jit, "_switch_if_cached", lambda: None)
        yield patch


@contextmanager
def compiled():
    with _with_own_switch():
        lazy_jit.compile_from_now()
        yield


@contextmanager
def on_arrays():
    """Use NumPy and SciPy, however small the model."""
    with _with_own_switch() as patch:
        patch.setattr(lazy_jit, "uses_arrays", lambda n_entries: not lazy_jit.is_compiled())
        yield patch


@contextmanager
def as_plain_python():
    """Run the kernels uncompiled, however large the model."""
    with _with_own_switch() as patch:
        patch.setattr(lazy_jit, "uses_arrays", lambda n_entries: False)
        patch.setattr(lazy_jit, "_n_entries_in", lambda arguments: 0)
        yield


@contextmanager
def switching_after(n_rounds):
    """Begin on arrays, and switch after so many rounds or sweeps. Each of those has a forecast."""
    round_numbers = itertools.count(1)

    def consider_switching(forecast=None):
        if forecast is not None and next(round_numbers) >= n_rounds:
            lazy_jit.compile_from_now()

    with on_arrays() as patch:
        patch.setattr(lazy_jit, "consider_switching", consider_switching)
        yield


WAYS = {
    "compiled": compiled,
    "arrays": on_arrays,
    "python": as_plain_python,
    "switching": lambda: switching_after(2),
}
# Plain Python is too slow for a large model.
on_large_models = pytest.mark.parametrize("way", ["compiled", "arrays", "switching"], indirect=True)


def compiled_and_on_arrays(work):
    """Return what `work()` gives in each of the two ways."""
    with compiled():
        by_kernels = work()
    with on_arrays():
        by_arrays = work()
    return by_kernels, by_arrays
