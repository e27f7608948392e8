"""Putting styles, JavaScript modules and data into one page that loads nothing else.

The template is assets/page.html. Each module goes into the page's import map as a data URL, so
that the modules can import one another as "bellmap/NAME.js" without a server or a build step.
"""

import base64
import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template
from typing import Any

from bellmap._util.spelling import escape_controls

_SHARED_ASSETS = files(__package__) / "assets"
# A JSDoc comment that starts a line. These are for the project's readers, and only add to a page.
_DOC_COMMENT = re.compile(rb"^ */\*\*.*?\*/", re.MULTILINE | re.DOTALL)
_IFRAME_ATTRIBUTES = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'


@dataclass(frozen=True, repr=False)
class Report:
    """A finished page. A notebook displays it."""

    html: str
    """The text of the whole page."""

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        source = html.escape(self.html)
        return f'<div><iframe {_IFRAME_ATTRIBUTES} srcdoc="{source}"></iframe></div>'

    def __repr__(self) -> str:
        return "<Report: a notebook displays it; elsewhere, give report() a path>"


def report_page(scene: dict[str, Any]) -> Report:
    """Return the report that draws `scene`."""
    page = build_page("report.js", scene, heading=scene["heading"], verdict=scene["verdict"])
    return Report(page)


def build_page(
    main_module: str,
    data: Any,
    *,
    heading: str,
    verdict: str,
    extra_folders: Sequence[Traversable] = (),
    connect_src: str = "'none'",
) -> str:
    """Return the HTML of a page that runs one module on some data.

    Args:
        main_module: The file name of the module to run.
        data: What that module reads, which must be expressible as JSON.
        heading: The page's title.
        verdict: The line under the title.
        extra_folders: Folders of modules and styles to include besides the shared ones.
        connect_src: Where the page may send requests, as its Content Security Policy spells it.
    """
    assets: list[Traversable] = []
    for folder in (_SHARED_ASSETS, *extra_folders):
        assets.extend(sorted(folder.iterdir(), key=str))

    module_urls = {}
    styles = []
    for asset in assets:
        if asset.name.endswith(".js"):
            code = _DOC_COMMENT.sub(b"", asset.read_bytes())
            source = base64.b64encode(code).decode()
            module_urls[f"bellmap/{asset.name}"] = f"data:text/javascript;base64,{source}"
        elif asset.name.endswith(".css"):
            styles.append(asset.read_text("utf-8"))

    # With no "<" in the data, no label can close the script element that holds it.
    data_json = json.dumps(data, allow_nan=False).replace("<", "\\u003c")
    template = Template((_SHARED_ASSETS / "page.html").read_text("utf-8"))
    return template.substitute(
        heading=html.escape(escape_controls(heading)),
        verdict=html.escape(escape_controls(verdict)),
        connect=connect_src,
        style="\n".join(styles),
        modules=json.dumps({"imports": module_urls}),
        data=data_json,
        main=main_module,
    )
