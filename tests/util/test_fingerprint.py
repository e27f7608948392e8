"""A function's fingerprint changes with any constant or option that it depends on."""

import enum
import importlib.util
import sys
from types import ModuleType

import numba
import numpy as np
import pytest

from bellmap._util.fingerprint import fingerprint


def test_a_users_module_may_have_a_name_from_the_standard_library(folder, monkeypatch):
    (folder / "sched.py").write_text("RATE = 1")
    spec = importlib.util.spec_from_file_location("sched", folder / "sched.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "sched", module)

    def rate():
        return module.RATE

    before = fingerprint(rate)
    module.RATE = 2
    assert fingerprint(rate) != before


def reader_of(value):
    return lambda: value.inner.RATE


def modules_holding(rate):
    outer = ModuleType("outer")
    outer.inner = ModuleType("inner")
    outer.inner.inner = outer
    outer.inner.RATE = rate
    return outer


@pytest.mark.parametrize(
    "holding",
    [
        lambda rate: rate,
        lambda rate: (0, (rate,)),
        lambda rate: np.array([rate]),
        lambda rate: frozenset([rate]),
        lambda rate: type("Settings", (), {"RATE": rate}),
        lambda rate: enum.IntEnum("Code", {"OTHER": rate}),
        lambda rate: lambda: rate,
        lambda rate: lambda default=rate: default,
        lambda rate: numba.njit(lambda: rate),
        modules_holding,
    ],
)
def test_a_fingerprint_follows_a_constant_wherever_it_is_held(holding):
    first, again, changed = (fingerprint(reader_of(holding(rate))) for rate in (1, 1, 2))
    assert first == again != changed


def test_a_solver_kernel_follows_the_rounding_constants(python):
    code = """
from bellmap.planning import rounding
rounding.UNDERFLOW = {}
from bellmap._util.fingerprint import fingerprint
from bellmap.planning.kernels import proof
print(fingerprint(proof.examine))
"""
    first, again, edited = (python(code.format(value)) for value in (1e-300, 1e-300, 1e-200))
    assert first == again != edited


def test_the_key_covers_the_options_of_a_users_compiled_helper():
    def rule_with(**options):
        helper = numba.njit(**options)(lambda value: value + 1)
        return lambda value: helper(value)

    assert fingerprint(rule_with()) == fingerprint(rule_with())
    assert fingerprint(rule_with()) != fingerprint(rule_with(fastmath=True))
