"""The public function `report`, which makes an interactive page or an animation of a result."""

from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.views.html.page import Report, report_page
from bellmap.views.html.scene import scene_of
from bellmap.views.presenters.base import Presenter, present


def report(
    result: object, context: object = None, *, path: PathLike | None = None
) -> Report | None:
    """Make a page that works offline, with the verdict, a replay and every state explained.

    Args:
        result: Any result, an agent, or a model that has not been solved.
        context: The audit of the result, or the model that an agent acts in. A run or an agent
            whose model is at hand is audited anyway.
        path: An .html file for the page, or a .gif file for an animation. That shows an episode
            for an explanation or a simulation, and the replay for other results.

    Returns:
        None if `path` is given. Otherwise the page, which a notebook displays, and whose
        attribute `html` holds its text.

    Raises:
        BellmapError: If the file has another extension or cannot be written, or if a .gif is
            asked of a result that has nothing to animate.

    Example:
        >>> import bellmap as bm
        >>> solution = bm.solve(bm.gridworld("S.G", gamma=0.9))
        >>> page = bm.report(solution)
        >>> "Optimal values" in page.html
        True
    """
    suffix = ".html" if path is None else Path(path).suffix.lower()
    if suffix not in (".html", ".htm", ".gif"):
        raise BellmapError(f"cannot write a report to {path}: end the name in .html or .gif")
    presenter = present(result, context).graded()
    if path is None:
        return report_page(scene_of(presenter))
    if suffix == ".gif":
        _save_gif(presenter, path)
    else:
        _save_page(presenter, path)
    return None


def _save_page(presenter: Presenter[Any], path: PathLike) -> None:
    with replacing(path) as scratch:
        page = report_page(scene_of(presenter))
        scratch.write_text(page.html, encoding="utf-8", errors="backslashreplace")


def _save_gif(presenter: Presenter[Any], path: PathLike) -> None:
    # These load matplotlib, which a page does not need.
    from bellmap.views.figures import animation, episode

    moves = presenter.episode()
    if moves is None:
        animation.save_animation(presenter, path)
    else:
        episode.save_episode(moves, path)
