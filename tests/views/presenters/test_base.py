"""Each presenter is found from its result's type, without importing the others."""

import importlib
import pkgutil

import pytest

from bellmap.views import presenters
from bellmap.views.presenters import base

for module in pkgutil.iter_modules(presenters.__path__):
    importlib.import_module(f"{presenters.__name__}.{module.name}")
REGISTERED = [
    (kind, presenter)
    for dispatcher in (base._present_result, base._present_in_context)
    for kind, presenter in dispatcher.registry.items()
    if kind.__module__.startswith("bellmap.")
]


def modules_imported_for(kind, monkeypatch):
    names = []
    with monkeypatch.context() as patch:
        patch.setattr(importlib, "import_module", names.append)
        base._import_presenters(kind)
    return names


@pytest.mark.parametrize(("kind", "presenter"), REGISTERED)
def test_a_type_and_its_subclasses_lead_to_their_presenter(kind, presenter, monkeypatch):
    assert presenter.__module__ in modules_imported_for(kind, monkeypatch)
    assert presenter.__module__ in modules_imported_for(type("Own", (kind,), {}), monkeypatch)


def test_an_agent_is_known_by_its_method(monkeypatch):
    class OwnAgent:
        def to_table(self, world=None):
            raise NotImplementedError

    assert modules_imported_for(OwnAgent, monkeypatch) == ["bellmap.views.presenters.value_table"]
    assert modules_imported_for(dict, monkeypatch) == []
