"""Whose code something is, and what a function reads."""

import enum
import importlib.util
import json
import sys
from types import ModuleType

import numba
import numpy as np
import pytest

import bellmap as bm
from bellmap._util.fingerprint import fingerprint
from bellmap._util.introspection import Origin, origin_of, origin_of_file, origin_of_module


@pytest.mark.parametrize(
    ("module", "origin"),
    [
        (json, Origin.RUNTIME),
        (np.random, Origin.RUNTIME),
        (numba, Origin.RUNTIME),
        (bm, Origin.BELLMAP),
        (pytest, Origin.THIRD_PARTY),
        (sys.modules[__name__], Origin.USER),
    ],
)
def test_a_module_and_its_file_have_the_same_origin(module, origin):
    assert origin_of(module) is origin
    assert origin_of_file(module.__file__) is origin


def test_modules_without_a_file(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    assert origin_of_module("__main__") is Origin.USER
    assert origin_of(sys) is Origin.RUNTIME
    assert origin_of(ModuleType("made_at_run_time")) is Origin.THIRD_PARTY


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
