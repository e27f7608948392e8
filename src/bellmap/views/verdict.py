"""The public function `verdict`, which sums a result up in a few sentences."""

from bellmap._util.errors import BellmapError
from bellmap.results.result import Reportable
from bellmap.views.presenters.base import present


def verdict(result: Reportable) -> str:
    """Say what to do, what that is worth and over what period, and how firm it is.

    Args:
        result: Any result, such as a solution, a run or an audit.

    Returns:
        The few sentences that `show` prints after "Verdict:", without the last full stop.

    Raises:
        BellmapError: If `result` is not a result, or has no verdict until it is audited.

    Example:
        >>> import bellmap as bm
        >>> bm.verdict(bm.solve(bm.bandit([1, 2]))).split(". ")[:2]
        ['choose action 1', 'The advised policy is worth 2 from the start, in one step']
    """
    sentence = present(result).full_verdict()
    if sentence is None:
        raise BellmapError(f"a {type(result).__name__} has no verdict until it is audited")
    return sentence
