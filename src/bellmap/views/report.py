"""`report`: an interactive page, or an animation, of a result."""

from pathlib import Path

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.views.html.page import Report, report_page
from bellmap.views.html.scene import scene_of
from bellmap.views.presenters.base import present


def report(
    result: object, context: object = None, *, path: PathLike | None = None
) -> Report | None:
    """Make a page that works offline, with the verdict, a replay and every state explained.

    Args:
        context: The audit of the result, or the world of an agent. A run or an agent whose
            model is at hand is audited anyway.
        path: An .html file, or a .gif of the replay, or of an explanation's or a simulation's
            episode. Without it the page is returned,
            and a notebook displays it.
    """
    suffix = ".html" if path is None else Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".gif"):
        raise BellmapError(f"cannot write a report to {path}: end the name in .html or .gif")
    presenter = present(result, context).graded()
    if path is None:
        return report_page(scene_of(presenter))
    if suffix == ".gif":
        from bellmap.views.figures import animation, episode

        if (moves := presenter.episode()) is None:
            animation.save_animation(presenter, path)
        else:
            episode.save_episode(moves, path)
        return None
    with replacing(path) as scratch:
        scratch.write_text(report_page(scene_of(presenter)).html, "utf-8", "backslashreplace")
    return None
