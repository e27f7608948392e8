"""The tree of tests mirrors the tree of the source, file by file."""

import ast

from tests.support.files import ROOT

SOURCE = ROOT / "src" / "bellmap"
TESTS = ROOT / "tests"
TEST_FILES = sorted(path.relative_to(TESTS) for path in TESTS.rglob("test_*.py"))
PROJECT_WIDE = {
    "test_docs.py",
    "test_doctests.py",
    "test_figures.py",
    "test_global_state.py",
    "test_imports.py",
    "test_lessons.py",
    "test_style.py",
    "test_tree.py",
}


def has_a_subject(path):
    """Whether `a/b/test_c.py` is named for the module `a/b/c.py`, or for the package `a/b`."""
    package = SOURCE.joinpath(*("_util" if part == "util" else part for part in path.parent.parts))
    subject = path.stem.removeprefix("test_")
    if (package / f"{subject}.py").exists():
        return True
    return subject == path.parent.name and (package / "__init__.py").exists()


def test_every_test_file_is_named_for_a_module_or_a_package():
    # The tests in browser/ are those of the pages' JavaScript.
    paths = [path for path in TEST_FILES if path.parts[0] != "browser"]
    assert {path.as_posix() for path in paths if not has_a_subject(path)} == PROJECT_WIDE


def test_every_test_file_says_what_it_checks():
    modules = {path: ast.parse((TESTS / path).read_text("utf-8")) for path in TEST_FILES}
    assert [path for path, module in modules.items() if not ast.get_docstring(module)] == []
