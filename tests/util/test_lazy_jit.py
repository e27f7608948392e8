"""When kernels switch to compiled code, by a clock that only the test moves."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from bellmap._util import lazy_jit
from bellmap._util.lazy_jit import _COMPILE_SECONDS, _LOAD_SECONDS, MAX_INTERPRETED_ENTRIES


class Machine:
    """A clock, and a cache that counts how often it is looked into."""

    def __init__(self):
        self.seconds = 0.0
        self.has_code = False
        self.n_looks = 0

    def is_cached(self):
        self.n_looks += 1
        return self.has_code

    @lazy_jit.on_arrays
    def work(self, seconds):
        self.seconds += seconds


@pytest.fixture
def machine(monkeypatch):
    machine = Machine()
    monkeypatch.setattr(lazy_jit, "_switch", lazy_jit._SwitchState())
    monkeypatch.setattr(lazy_jit, "time", SimpleNamespace(perf_counter=lambda: machine.seconds))
    monkeypatch.setattr(lazy_jit, "_telling_kernels", [machine])
    return machine


def switches(forecast=None):
    lazy_jit.consider_switching(forecast)
    return lazy_jit.is_compiled()


@pytest.mark.parametrize(("has_code", "cost"), [(True, _LOAD_SECONDS), (False, _COMPILE_SECONDS)])
def test_the_switch_comes_once_the_work_has_cost_as_much(machine, has_code, cost):
    machine.has_code = has_code
    machine.work(0.9 * cost)
    assert not switches()
    machine.work(0.2 * cost)
    assert switches()
    assert switches(forecast=0.0)
    assert machine.n_looks == 1


@pytest.mark.parametrize(("has_code", "cost"), [(True, _LOAD_SECONDS), (False, _COMPILE_SECONDS)])
def test_work_that_is_sure_to_come_counts_in_full(machine, has_code, cost):
    machine.has_code = has_code
    lazy_jit.expect_work(0.9 * cost)
    assert not lazy_jit.is_compiled()
    lazy_jit.expect_work(1.1 * cost)
    assert lazy_jit.is_compiled()


def test_a_short_job_does_not_look_into_the_cache(machine):
    machine.work(0.9 * _LOAD_SECONDS)
    assert not switches()
    assert machine.n_looks == 0


def test_time_outside_the_planner_is_not_counted(machine):
    machine.work(0.01)
    machine.seconds += 1000
    machine.work(0.01)
    assert not switches()


def test_work_under_way_is_counted_once(machine):
    @lazy_jit.on_arrays
    def job():
        machine.work(0.7 * _COMPILE_SECONDS)
        assert not switches()
        machine.work(0.4 * _COMPILE_SECONDS)
        assert switches()

    job()


def test_an_error_stops_the_count(machine):
    with pytest.raises(ZeroDivisionError):
        lazy_jit.on_arrays(lambda: 1 / 0)()
    machine.seconds += 1000
    assert not switches()


def test_a_forecast_counts_only_as_far_as_the_work_done_bears_it_out(machine):
    machine.work(0.4 * _COMPILE_SECONDS)
    assert not switches(forecast=np.inf)
    machine.work(0.2 * _COMPILE_SECONDS)
    assert switches(forecast=np.inf)


def test_a_job_that_is_nearly_done_does_not_switch(machine):
    machine.has_code = True
    machine.work(2 * _COMPILE_SECONDS)
    assert not switches(forecast=0.5 * _LOAD_SECONDS)


@pytest.mark.parametrize("has_code", [False, True])
def test_a_third_job_loads_compiled_code_but_does_not_compile(machine, has_code):
    machine.has_code = has_code
    lazy_jit.count_job()
    lazy_jit.count_job()
    assert (lazy_jit.is_compiled(), machine.n_looks) == (False, 0)
    lazy_jit.count_job()
    assert lazy_jit.is_compiled() == has_code


def test_arrays_serve_large_problems_until_the_switch(machine):
    assert not lazy_jit.uses_arrays(MAX_INTERPRETED_ENTRIES)
    assert lazy_jit.uses_arrays(MAX_INTERPRETED_ENTRIES + 1)
    lazy_jit.compile_from_now()
    assert not lazy_jit.uses_arrays(MAX_INTERPRETED_ENTRIES + 1)


class Entries(NamedTuple):
    items: np.ndarray


@pytest.mark.parametrize("has_code", [False, True])
def test_a_kernel_on_a_large_problem_is_compiled_by_itself(machine, has_code):
    machine.has_code = has_code
    kernel = lazy_jit.kernel(lambda entries: "python")
    kernel._dispatcher = lambda entries: "compiled"
    small = Entries(np.zeros(MAX_INTERPRETED_ENTRIES))
    assert kernel(small) == "python"
    assert kernel(Entries(np.zeros(MAX_INTERPRETED_ENTRIES + 1))) == "compiled"
    # Once Numba is loaded, code that is on disk costs next to nothing.
    assert kernel(small) == ("compiled" if has_code else "python")


def test_python_runs_an_expanded_function_itself(machine):
    lazy_jit.compile_from_now()
    assert lazy_jit.expanded(lambda: object)() is object


ASKING = """
from bellmap._util import lazy_jit
import amounts

@lazy_jit.kernel
def scaled(x):
    return amounts.FACTOR * x

print(scaled.is_cached())
lazy_jit.compile_from_now()
print(scaled(1.0))
"""


def test_only_sound_code_of_the_present_source_counts_as_cached(folder, python):
    (folder / "amounts.py").write_text("FACTOR = 2")
    assert python(ASKING).split() == ["False", "2.0"]
    assert python(ASKING).split() == ["True", "2.0"]

    (folder / "amounts.py").write_text("FACTOR = 3")
    assert python(ASKING).split() == ["False", "3.0"]

    (index,) = (folder / "cache").rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:100])
    assert python(ASKING).split() == ["False", "3.0"]
    assert python(ASKING).split() == ["True", "3.0"]
