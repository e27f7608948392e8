"""The examples in the README and the docs run, and print what their comments say.

A comment before a block can say `file: NAME` to save it, `needs: MODULE`, or `not run`.
"""

import contextlib
import importlib.util
import inspect
import pkgutil
import re
import shlex
import subprocess
import sys

import pytest

import bellmap as bm
from bellmap.cli import commands
from tests.support.files import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
OPTION = re.compile(r"--[a-z][a-z-]*")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, run_cli, folder, capsys, needs):
    text, names, latest = page.read_text("utf-8"), {}, ""
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for instruction, language, code in BLOCK.findall(text):
        verb, _, subject = instruction.partition(": ")
        if verb == "needs":
            needs(importlib.util.find_spec(subject), subject)
        if verb == "file":
            (folder / subject).write_text(code, "utf-8")
        elif verb == "not run":
            continue
        elif language == "python":
            exec(code, names)
            printed = capsys.readouterr().out.splitlines()
            assert set(re.findall(r"print\(.*\)  # (.*)", code)) <= set(printed), printed
        elif language == "sh":
            for line in re.findall(r"^bellmap (.*)", code.replace("\\\n", ""), re.MULTILINE):
                status, latest, error = run_cli("", *shlex.split(line, comments=True))
                assert status == 0, (line, error)
        elif language == "text":
            assert " ".join(code.split()) in " ".join(latest.split()), latest


def test_the_reference_describes_every_public_name_and_option(run_cli, folder, needs):
    for module in ("sphinx", "myst_parser"):
        needs(importlib.util.find_spec(module), module)
    # This builds only the reference, as text. `.ci/run` builds the whole site.
    settings = ["-D", "root_doc=docs/reference", "-D", "exclude_patterns=*.md,examples"]
    settings += ["-D", "include_patterns=docs,docs/reference.md,docs/generated,docs/generated/*"]
    places = ["-c", ROOT / "docs" / "tools", ROOT, folder]
    subprocess.run(
        [sys.executable, "-m", "sphinx", "-Q", "-b", "text", *settings, *places], check=True
    )
    pages = {path.stem: path.read_text("utf-8") for path in folder.glob("docs/generated/*.txt")}

    names = {f"bellmap.{name}" for name in bm.__all__ if name != "extend"}
    names |= {f"bellmap.extend.{name}" for name in bm.extend.__all__}
    described = re.findall(r"^(?:class |exception )?(bellmap[.\w]+)", "".join(pages.values()), re.M)
    assert names - set(described) == set()
    assert "Q(s, a) += alpha x (r + gamma x Q(s', a') - Q(s, a))" in pages["learning"]

    sections = re.split(r"^([a-z-]+)\n=+$", pages["commands"], flags=re.M)
    for command in commands.ALL:
        name = command.__name__.replace("_", "-")
        options = set(OPTION.findall(run_cli(f"{name} --help")[1]))
        assert options - set(OPTION.findall(sections[sections.index(name) + 1])) == set(), name


def test_everything_public_has_a_docstring():
    def undocumented(owner, prefix):
        for name, item in vars(owner).items():
            item = (
                getattr(item, "fget", None)
                or getattr(item, "func", None)
                or getattr(item, "__func__", item)
            )
            item = getattr(item, "py_func", item)
            ours = inspect.isfunction(item) or inspect.isclass(item)
            if name.startswith("_") or not ours or not prefix.startswith(item.__module__):
                continue
            bases = getattr(owner, "__mro__", ())[1:]
            inherited = any(name in vars(base) for base in bases)
            if not (item.__doc__ or inherited) or str(item.__doc__).startswith(f"{name}("):
                yield f"{prefix}.{name}"
            if inspect.isclass(item):
                yield from undocumented(item, f"{prefix}.{name}")

    missing = []
    for module in pkgutil.walk_packages(bm.__path__, "bellmap."):
        with contextlib.suppress(ImportError):  # An extra may be missing.
            missing += undocumented(importlib.import_module(module.name), module.name)
    assert not missing, " ".join(missing)
