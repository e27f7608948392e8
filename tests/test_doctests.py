"""The examples in docstrings run as they stand, without any option or prepared name."""

import doctest
import importlib
import importlib.util
from pathlib import Path

import pytest

import bellmap as bm

PACKAGE = Path(bm.__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = [
    module_name(path) for path in sorted(PACKAGE.rglob("*.py")) if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, folder, needs):
    if name.startswith(("bellmap.deep", "bellmap.results.network")):
        needs(importlib.util.find_spec("torch"), "torch")
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted > 0
    assert failed == 0
    assert list(folder.iterdir()) == []
