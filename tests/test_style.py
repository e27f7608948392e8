"""The rules of style in CONTRIBUTING.md that ruff has no check for."""

import ast
import collections
import inspect

import pytest

import bellmap as bm
from tests.support.files import ROOT

NODES = [
    (path.relative_to(ROOT), node)
    for path in sorted((ROOT / "src").rglob("*.py"))
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
]
PUBLIC = {
    name: getattr(module, name)
    for module in (bm, bm.extend)
    for name in module.__all__
    if name != "extend"
}


def does_several_things(node):
    if isinstance(node, ast.IfExp):
        return any(isinstance(part, ast.IfExp) for part in ast.iter_child_nodes(node))
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Tuple):
        target = node.targets[0]
        if isinstance(target, ast.Tuple):
            is_swap = set(map(ast.unparse, target.elts)) == set(map(ast.unparse, node.value.elts))
            return not is_swap
    return isinstance(node, ast.NamedExpr)


def test_a_line_takes_one_step():
    assert [f"{path}:{node.lineno}" for path, node in NODES if does_several_things(node)] == []


def test_no_two_classes_share_a_name():
    names = collections.Counter(node.name for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_docstring_has_its_arguments_and_an_example(name):
    docstring = inspect.getdoc(PUBLIC[name])
    assert ">>>" in docstring
    if inspect.isfunction(PUBLIC[name]):
        arguments = inspect.signature(PUBLIC[name]).parameters
        assert [argument for argument in arguments if f"{argument}:" not in docstring] == []
