"""Sphinx's settings for the manual's site. CONTRIBUTING.md says how to build it.

The source folder is the root of the repository, so that a relative link works in both places.
"""

import shutil
import sys
from pathlib import Path

from pygments.lexers.special import TextLexer

import bellmap

sys.path.insert(0, str(Path(__file__).parent))

NAVIGATION = {
    "Students and teachers": [
        "docs/students",
        "docs/primer",
        "docs/lessons",
        "docs/course",
        "docs/grading",
    ],
    "Analysts": [
        "docs/analysts",
        "docs/models",
        "docs/time",
        "docs/large",
        "docs/budgets",
        "docs/logs",
        "docs/explaining",
        "docs/applying",
    ],
    "Researchers": [
        "docs/researchers",
        "docs/learners",
        "docs/features",
        "docs/comparisons",
        "docs/extending",
        "docs/moving",
    ],
    "For everyone": [
        "docs/gallery",
        "docs/fixes",
        "docs/views",
        "docs/objectives",
        "docs/formats",
        "docs/reference",
    ],
    "The project": ["docs/benchmarks", "CHANGELOG", "CONTRIBUTING", "docs/architecture"],
}

project = "bellmap"
release = bellmap.__version__
extensions = [
    "cyclopts.ext.sphinx",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "reference_pages",
]
root_doc = "README"
include_patterns = ["*.md", "docs", "docs/**", "examples", "examples/*.py"]
exclude_patterns = [".*", "docs/tools", "site"]
source_suffix = {".md": "markdown", ".py": "markdown", ".rst": "restructuredtext"}
myst_heading_anchors = 4
default_role = "literal"
highlight_language = "none"
# Smart quotes would turn the prime of s' into an apostrophe, and --gamma into a dash.
smartquotes = False

autodoc_member_order = "alphabetical"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_attr_annotations = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"bellmap {release}"
# This lets a line of 100 characters fit in the column.
html_theme_options = {"light_css_variables": {"code-font-size": "74%"}}
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False


def complete_page(app, name, source):
    """Add the navigation to the front page, and make a page of each script in examples/."""
    if name == "README":
        for caption, pages in NAVIGATION.items():
            entries = "\n".join(pages)
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"
    elif name.startswith("examples/"):
        source[0] = f"---\norphan: true\n---\n# `{name}.py`\n\n```python\n{source[0]}```\n"


def copy_front_page(app, error):
    """Give the front page the name that web servers look for."""
    if error is None and app.builder.format == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    for language in ("csv", "map"):
        app.add_lexer(language, TextLexer)
    app.connect("source-read", complete_page)
    app.connect("build-finished", copy_front_page)
