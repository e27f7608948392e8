"""The public function `verdict`, which sums a result up in one sentence."""

from bellmap._util.errors import BellmapError
from bellmap.results.result import Reportable
from bellmap.views.presenters.base import present


def verdict(result: Reportable) -> str:
    """Say in one sentence how good a result is.

    Args:
        result: Any result, such as a solution, a run or an audit.

    Returns:
        The sentence that `show` prints after "Verdict:", without its full stop.

    Raises:
        BellmapError: If `result` is not a result, or has no verdict until it is audited.

    Example:
        >>> import bellmap as bm
        >>> solution = bm.solve(bm.gridworld("S.G", gamma=0.9, goal_reward=1))
        >>> bm.verdict(solution).split("; ")[1]
        'the best policy is worth 0.9 from the start, proved to within 1e-9'
    """
    sentence = present(result).full_verdict()
    if sentence is None:
        raise BellmapError(f"a {type(result).__name__} has no verdict until it is audited")
    return sentence
