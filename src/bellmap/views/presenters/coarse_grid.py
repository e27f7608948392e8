"""What a solution says of the same problem on a grid half as fine."""

from typing import Any

from bellmap.results.solution import Solution
from bellmap.views.presenters.wording import number

# A move only shows the size of an error, so more digits would mean nothing.
_MOVE_DIGITS = 2


def move_clause(solution: Solution) -> str:
    """Say how far the answer moves, in words that go on from a clause about the grid."""
    coarse = solution.coarse_grid
    if coarse is None:
        return ""
    text = ""
    if coarse.move is not None:
        text = f": on a grid half as fine, the answer moves by {_move_text(solution, coarse.move)}"
    if coarse.note:
        text += f"; {coarse.note}"
    return text


def _move_text(solution: Solution, move: float) -> str:
    """Spell a move. One within the errors of the two solves may be only their noise."""
    noise = 2 * (solution.error_bound or 0)
    if 0 < move < noise:
        return f"less than {number(2 * noise, 1)}"
    return number(move, _MOVE_DIGITS)


def coarse_grid_notes(solution: Solution) -> list[str]:
    """Say how far the state that moves most does, since the start may hide that."""
    coarse = solution.coarse_grid
    if coarse is None or coarse.largest_move is None:
        return []
    noun = "gain" if solution.objective.average else solution.objective.value_noun
    move = _move_text(solution, coarse.largest_move)
    return [f"on a grid half as fine, the largest move in a state's {noun} is {move}"]


def coarse_grid_facts(solution: Solution) -> dict[str, Any]:
    """Return the coarse grid's answers as facts for an export."""
    coarse = solution.coarse_grid
    if coarse is None or coarse.start_value is None:
        return {}
    facts = {"start_value on a grid half as fine": coarse.start_value}
    for name, total in coarse.totals.items():
        facts[f"total {name} on a grid half as fine"] = total
    return facts
