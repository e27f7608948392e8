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
from bellmap.learning.learner import Learner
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
    settings = ["-D", "root_doc=docs/reference", "-D", "exclude_patterns=.*,*.md,examples"]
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


def test_the_gallery_has_every_script_with_a_small_picture():
    gallery = (ROOT / "docs" / "gallery.md").read_text("utf-8")
    names = {script.stem for script in (ROOT / "examples").glob("*.py")}
    assert set(re.findall(r"\(\.\./examples/(\w+)\.py\)", gallery)) == names
    assert set(re.findall(r"\(pictures/(\w+)\.webp\)", gallery)) == names
    sizes = {path.stem: path.stat().st_size for path in (ROOT / "docs" / "pictures").glob("*.webp")}
    assert set(sizes) == names
    assert max(sizes.values()) < 50_000


def test_the_primer_has_every_learner():
    primer = (ROOT / "docs" / "primer.md").read_text("utf-8")
    classes = [item for _, item in inspect.getmembers(bm, inspect.isclass)]
    learners = [item.__name__ for item in classes if issubclass(item, Learner)]
    assert "QLearning" in learners
    assert [name for name in learners if f"`{name}`" not in primer] == []


def test_the_fixes_quote_real_messages():
    fixes = (ROOT / "docs" / "fixes.md").read_text("utf-8")
    mistakes = [
        lambda: bm.from_table([("s", "a", "s", 1, 1)]),
        lambda: bm.from_table([("s", "a", "s", 0.9, 1)], gamma=0.9),
        lambda: bm.from_table([("s", "a", "t", 1, 1)], gamma=0.9),
        lambda: bm.solve(bm.from_table([("s", "a", "s", 1, 1)], gamma=1)),
        lambda: bm.load("CartPole-v1"),
        lambda: bm.solve(bm.gridworld("S.G")).value(1),
    ]
    quotations = re.findall(r"^\| `([^`]+)` \|", fixes, re.MULTILINE)
    for quotation, mistake in zip(quotations, mistakes, strict=True):
        with pytest.raises(bm.BellmapError, match=re.escape(quotation)):
            mistake()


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
