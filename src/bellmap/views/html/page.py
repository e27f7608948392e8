"""Putting styles, modules and data into one page that loads nothing else."""

import base64
import html
import json
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template
from typing import Any

from bellmap._util.spelling import visible

ASSETS = files(__package__) / "assets"


@dataclass(frozen=True, repr=False)
class Report:
    """A finished page. A notebook displays it."""

    html: str

    def _repr_html_(self) -> str:
        look = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'
        return f'<div><iframe {look} srcdoc="{html.escape(self.html)}"></iframe></div>'

    def __repr__(self) -> str:
        return "<Report: a notebook displays it; elsewhere, give report() a path>"


def report_page(scene: dict[str, Any]) -> Report:
    """Return the report that draws `scene`."""
    return Report(page_of("report.js", scene, scene["heading"], scene["verdict"]))


def page_of(
    main: str, data: Any, heading: str, verdict: str, *more: Traversable, connect: str = "'none'"
) -> str:
    """Return a page that runs the module `main`, from ASSETS or `more`, on `data`."""
    assets = [asset for folder in (ASSETS, *more) for asset in sorted(folder.iterdir(), key=str)]
    modules = {
        f"bellmap/{asset.name}": "data:text/javascript;base64,"
        + base64.b64encode(asset.read_bytes()).decode()
        for asset in assets
        if asset.name.endswith(".js")
    }
    return Template((ASSETS / "page.html").read_text("utf-8")).substitute(
        heading=html.escape(visible(heading)),
        verdict=html.escape(visible(verdict)),
        connect=connect,
        style="\n".join(
            asset.read_text("utf-8") for asset in assets if asset.name.endswith(".css")
        ),
        modules=json.dumps({"imports": modules}),
        # With no "<" in it, no label can close the script element.
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
        main=main,
    )
