"""The fixtures that the tests of DQN share."""

import importlib.util

import pytest


@pytest.fixture
def torch(needs):
    needs(importlib.util.find_spec("torch"), "the deep extra")
    return importlib.import_module("torch")
