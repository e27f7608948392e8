"""`verdict`: what a result comes to, in one sentence."""

from bellmap._util.errors import BellmapError
from bellmap.results.result import Reportable
from bellmap.views.presenters.base import present


def verdict(result: Reportable) -> str:
    """Return one sentence that says how good a result is."""
    found = present(result).full_verdict()
    if found is None:
        raise BellmapError(f"a {type(result).__name__} has no verdict until it is audited")
    return found
