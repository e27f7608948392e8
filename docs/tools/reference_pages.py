"""A Sphinx extension that writes the reference from the docstrings of all the public names."""

import dataclasses
import inspect
import re

import bellmap as bm
from bellmap.learning.learner import Learner

FOLDER = "docs/generated"
# Each page has a title, and the packages of bellmap whose public names it describes.
PAGES = {
    "models": ("Models", ("catalog", "model", "sources")),
    "computing": ("Solving and analysing", ("analysis", "offline", "planning")),
    "learning": ("Learning", ("deep", "learning")),
    "results": ("Results", ("results",)),
    "presenting": ("Showing, saving and reading", ("storage", "views")),
    "errors": ("Errors", ("_util",)),
}
# A reader would look for these on another page than that of their package.
PAGE_BY_NAME = {
    "DivergenceError": "errors",
    "from_log": "models",
    "read_policy": "presenting",
    "read_q": "presenting",
}
# An indented paragraph that follows an unindented one is an equation or a listing.
INDENTED_PARAGRAPH = re.compile(r"^(\S.*\n\n)(?= {4})", re.MULTILINE)


def page_of(name):
    """Return the page that describes a public name."""
    if name in PAGE_BY_NAME:
        return PAGE_BY_NAME[name]
    package = getattr(bm, name).__module__.split(".")[1]
    for page, (_, packages) in PAGES.items():
        if package in packages:
            return page
    raise LookupError(f"no page of the reference takes {name}, from the package {package}")


def settings_of(learner):
    """Return a learner's parameters. Its own signature takes any, so as to explain a wrong one."""
    fields = [field for field in dataclasses.fields(learner) if field.name not in learner.lacks]
    return ", ".join(["*", *(f"{field.name}={field.default!r}" for field in fields)])


def entry(module, name):
    """Return the directive that describes a function, or a class and its methods."""
    item = getattr(module, name)
    path = f"{module.__name__}.{name}"
    if not inspect.isclass(item):
        return f".. autofunction:: {path}\n"
    if issubclass(item, Exception):
        return f".. autoexception:: {path}\n"
    if issubclass(item, Learner):
        # All learners have `replace`, which is described once.
        members = "   :members: replace\n" if item is bm.QLearning else ""
        return f".. autoclass:: {path}({settings_of(item)})\n{members}"

    # Users do not construct these, and the class's own docstring describes its fields.
    if item is bm.MDP or item.__module__.startswith("bellmap.results"):
        path += "()"
    directive = f".. autoclass:: {path}\n   :members:\n   :inherited-members: tuple\n"
    if dataclasses.is_dataclass(item):
        fields = ", ".join(field.name for field in dataclasses.fields(item))
        directive += f"   :exclude-members: {fields}\n"
    return directive


def page_text(title, parts):
    """Return a page of reStructuredText."""
    return "\n".join([f"{title}\n{'=' * len(title)}\n", *parts])


def page_texts():
    """Return the text of each page of the reference, by its name."""
    # Functions come before classes.
    names = sorted(set(bm.__all__) - {"extend"}, key=lambda name: (not name.islower(), name))
    texts = {}
    for page, (title, _) in PAGES.items():
        texts[page] = page_text(title, [entry(bm, name) for name in names if page_of(name) == page])
    entries = [entry(bm.extend, name) for name in bm.extend.__all__]
    texts["extend"] = page_text("Writing a learner", entries)
    commands = ".. cyclopts:: bellmap.cli.main:app\n   :skip-preamble:\n"
    texts["commands"] = page_text("The command line", [commands])
    return texts


def write_pages(app):
    """Write the pages among the sources, where git ignores them."""
    folder = app.srcdir / FOLDER
    folder.mkdir(exist_ok=True)
    for page, text in page_texts().items():
        (folder / f"{page}.rst").write_text(text, "utf-8")


def list_pages(app, name, source):
    """Put the links to the pages in docs/reference.md, in place of its comment."""
    if name == "docs/reference":
        entries = "\n".join(f"/{FOLDER}/{page}" for page in page_texts())
        toctree = f"```{{toctree}}\n:maxdepth: 1\n\n{entries}\n```"
        source[0] = source[0].replace("<!-- The site lists the generated pages here. -->", toctree)


def prepare_docstring(app, kind, name, item, options, lines):
    """Have a docstring's indented equations and its first line shown as they were typed."""
    if lines and kind in ("attribute", "property"):
        # Napoleon takes whatever comes before the first colon for a type.
        lines[0] = f": {lines[0]}"
    lines[:] = INDENTED_PARAGRAPH.sub(r"\1::\n\n", "\n".join(lines)).split("\n")


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_pages)
    # This must see a docstring before Napoleon does, whose priority is 500.
    app.connect("autodoc-process-docstring", prepare_docstring, priority=400)
    return {"parallel_read_safe": True}
