"""Each module is known as the user's, as bellmap's or as a library's."""

import json
import sys
from types import ModuleType

import numba
import numpy as np
import pytest

import bellmap as bm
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
