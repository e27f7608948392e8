"""`report`: an interactive page, or an animation, of a result."""

from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.analysis.audit import audit
from bellmap.analysis.replay import replay_of
from bellmap.model.mdp import MDP
from bellmap.results.comparison import Compared
from bellmap.results.solution import Audit
from bellmap.views.html.page import Report, report_page
from bellmap.views.html.scene import comparison_scene, scene_of
from bellmap.views.presenters.view_data import Viewable, ViewData


def report(
    result: Viewable | Compared, context: MDP | Audit | None = None, *, path: PathLike | None = None
) -> Report | None:
    """Make a page that works offline, with the verdict, a replay and every state explained.

    Args:
        context: The audit of the result, or the world of an agent. A run or an agent whose
            model is at hand is audited anyway.
        path: An .html file, or a .gif for the replay alone. Without it the page is returned,
            and a notebook displays it.
    """
    suffix = ".html" if path is None else Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".gif"):
        raise BellmapError(f"cannot write a report to {path}: end the name in .html or .gif")
    if isinstance(result, Compared):
        if suffix == ".gif":
            raise BellmapError("a comparison has no animation; write .html or .png")
        page = report_page(comparison_scene(result))
    else:
        view = ViewData.of(result, context)
        model = view.table.model
        if model and view.audit is None and (view.run or view.result is None):
            view = ViewData.of(result, audit(model, view.run or view.table))
        if path is not None and suffix == ".gif":
            from bellmap.views.figures.animation import save_animation

            save_animation(view, replay_of(view), path)
            return None
        page = report_page(scene_of(view, replay_of(view)))
    if path is None:
        return page
    with replacing(path) as scratch:
        scratch.write_text(page.html, "utf-8", "backslashreplace")
    return None
