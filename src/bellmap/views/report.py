"""The public function `report`, which makes an interactive page or an animation of a result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bellmap._util.errors import BellmapError
from bellmap._util.files import PathLike, replacing
from bellmap.model.mdp import MDP
from bellmap.views.html.page import Report, report_page
from bellmap.views.html.scene import scene_of
from bellmap.views.presenters.base import Presenter, present
from bellmap.views.presenters.parts import ChartSlice


def report(
    result: object,
    context: object = None,
    *,
    path: PathLike | None = None,
    dims: Sequence[int | str] | None = None,
    at: Mapping[int | str, Any] | None = None,
) -> Report | None:
    """Make a page that works offline, with the verdict, a replay and every state explained.

    Args:
        result: Any result, an agent, or a model that has not been solved.
        context: The audit of the result, or the model that an agent acts in. A run or an agent
            whose model is at hand is audited anyway.
        path: An .html file for the page, or a .gif file for an animation. That shows an episode
            for an explanation or a simulation, and the replay for other results.
        dims: For states of several variables, the two that give the rows and the columns.
        at: The values of other variables at which the page opens, as for `plot`. The reader can
            choose others. Under a horizon, `{"stage": 3}` opens it at that stage.

    Returns:
        None if `path` is given. Otherwise the page, which a notebook displays, and whose
        attribute `html` holds its text.

    Raises:
        BellmapError: If the file has another extension or cannot be written, if a .gif is asked
            of a result that has nothing to animate, or if `dims` or `at` does not suit the states.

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
    section = ChartSlice(dims, at)
    if isinstance(result, MDP):
        stage, section = section.split_stage(result.space)
        presenter = presenter if stage is None else presenter.at_stage(stage)
    if path is None:
        return report_page(scene_of(presenter, section=section))
    if suffix == ".gif":
        _save_gif(presenter, path, section)
    else:
        _save_page(presenter, path, section)
    return None


def _save_page(presenter: Presenter[Any], path: PathLike, section: ChartSlice) -> None:
    with replacing(path) as scratch:
        page = report_page(scene_of(presenter, section=section))
        scratch.write_text(page.html, encoding="utf-8", errors="backslashreplace")


def _save_gif(presenter: Presenter[Any], path: PathLike, section: ChartSlice) -> None:
    # These load matplotlib, which a page does not need.
    from bellmap.views.figures import animation, episode

    moves = presenter.episode()
    if moves is None:
        animation.save_animation(presenter, path, section)
    else:
        episode.save_episode(moves, path)
