"""`sensitivity`: where the optimal policy changes, as one parameter does.

`parameters.py` reads what is to vary, and `parameter_scan.py` solves and compares the models. This
module chooses the points at which values are reported, and assembles the result.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from bellmap._util.errors import require_count, require_number
from bellmap._util.progress import Progress
from bellmap._util.threads import using_threads
from bellmap.analysis.parameter_scan import ParameterScan
from bellmap.analysis.parameters import Family, family_of
from bellmap.model.mdp import MDP
from bellmap.planning.solve import solve
from bellmap.results.sensitivity import Change, Sensitivity
from bellmap.sources.policies.policy import PolicyLike

# This makes 64 intervals. More would miss fewer narrow stretches, and take a solve each.
_DEFAULT_POINTS = 65
# This only guards against a slip that would run for hours.
_MAX_POINTS = 100_000


def sensitivity(
    source: MDP | Callable[..., MDP],
    *,
    between: Sequence[float] | None = None,
    policy: PolicyLike = None,
    today: float | None = None,
    points: int | None = None,
    threads: int | None = None,
    **ranges: Sequence[float],
) -> Sensitivity:
    """Find where the optimal policy changes over a range, and what keeping one policy is worth.

    The model is solved at evenly spaced points, and by bisection between two whose policies differ.
    Give exactly one range, either as `between` or under the parameter's name.

    Args:
        source: A model, or a function from a number to models with the same states and actions.
        between: The two ends of the range of the function's first parameter. A `range` or a longer
            list gives the only values to try, as for a whole number.
        policy: The policy to keep, as any that `evaluate` takes. By default it is the optimum at
            `today`.
        today: The parameter's present value. By default it is the model's own value, the
            function's default, or else the low end of the range.
        points: How many even points to start from. By default it is 65, or fewer for a large model.
        threads: The most threads to use, as for `solve`.
        **ranges: A range by name, in the forms of `between`. The name is `gamma`, a map's option as
            in `slip=(0, 0.5)`, a named reward whose weight is to vary, or a parameter of the
            function.

    Returns:
        A `Sensitivity`, with the changes of the optimal policy, the range over which the kept
        policy stays optimal, and the value of both at each point.

    Raises:
        BellmapError: If there is not exactly one range, if the range is empty or its parameter is
            unknown, or if the models differ in their states, actions or horizon.
        ModelError: If the model is malformed or has no answer at some value.

    Example:
        >>> import bellmap as bm
        >>> rows = [
        ...     ("young", "fell", "young", 1, 1),
        ...     ("young", "wait", "old", 1, 0),
        ...     ("old", "fell", "young", 1, 3),
        ... ]
        >>> orchard = bm.from_table(rows, start="young", gamma=0.9)
        >>> result = bm.sensitivity(orchard, gamma=(0.1, 0.95))
        >>> [round(gamma, 3) for gamma in result.breakpoints]
        [0.5]
        >>> result.changes[0].switches[0].wording
        'young: fell to wait'
    """
    family = family_of(source, between, ranges)
    is_given = policy is not None
    chosen = family.parameter.today
    if today is not None:
        require_number("today", today)
        chosen = today
    elif chosen is not None:
        today = chosen
    else:
        today = family.values[0]
        if policy is None and isinstance(source, MDP):
            # A model of average reward has no gamma, but it does have an optimal policy.
            policy = solve(source, threads=threads)

    with using_threads(threads), Progress("Varying") as progress:
        scan = ParameterScan(family, today, policy, progress)
        n_points = _count_points(points, scan.budget)
        grid = _first_grid(family, today, n_points)
        curve = [scan.curve_point_at(value) for value in grid]
        changes = scan.find_changes()
        resolution = 0.0
        if not family.is_discrete:
            resolution = max(high - low for low, high in itertools.pairwise(grid))
            for value in _points_in_narrow_stretches(changes, grid, resolution, n_points):
                curve.append(scan.curve_point_at(value))

    curve.sort(key=lambda point: point.parameter_value)
    optimal_at = today if policy is None else None
    return Sensitivity(
        name=scan.model.name,
        objective=scan.model.objective,
        parameter=family.parameter.name,
        changes=changes,
        resolution=resolution,
        points=np.array([point.parameter_value for point in curve], np.float64),
        optimal_values=np.array([point.optimal_value for point in curve]),
        kept_values=np.array([point.kept_value for point in curve]),
        today=optimal_at,
        holds=scan.range_where_optimal(around=optimal_at),
        path=scan.model.path,
        is_given=is_given,
        chosen=optimal_at if chosen is None else chosen,
        weight=family.parameter.today if family.parameter.is_weight else None,
        switch_names=scan.switch_names,
    )


def _count_points(points: int | None, solve_budget: int) -> int:
    """Return the user's number of even points, or else one that the model's size allows."""
    if points is None:
        return min(_DEFAULT_POINTS, solve_budget // 2 + 1)
    return require_count("points", points, 2, _MAX_POINTS)


def _first_grid(family: Family, today: float, n_points: int) -> list[float]:
    """Return the rising values to solve at first. They include `today` if it is in the range."""
    low = family.values[0]
    high = family.values[-1]
    grid = family.values
    if not family.is_discrete:
        grid = np.linspace(low, high, n_points).tolist()
    if low < today < high:
        return sorted({*grid, today})
    return grid


def _points_in_narrow_stretches(
    changes: list[Change], grid: list[float], spacing: float, n_points: int
) -> list[float]:
    """Return the middles between changes that lie so close together that the grid hardly sees them.

    Such a stretch may be where today's policy does worst. But if there are so many that they would
    add over a third to the `n_points` of the grid, none is returned.
    """
    middles = set()
    for change, next_change in itertools.pairwise(changes):
        if next_change.at - change.at < 2 * spacing:
            middles.add((change.at + next_change.at) / 2)
    new_points = sorted(middles.difference(grid))
    return new_points if len(new_points) <= n_points // 3 else []
