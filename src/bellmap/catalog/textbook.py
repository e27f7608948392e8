"""Models from textbooks, written with the public builders."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.model.layout import DIRECTIONS, Mark
from bellmap.model.mdp import MDP
from bellmap.sources.charts import pair_chart
from bellmap.sources.function import from_function
from bellmap.sources.maps.grid import grid_layout, gridworld
from bellmap.sources.variables import from_variables

Cell = tuple[int, int]


def _on_grid(
    shape: Cell,
    move: Callable[[Cell, Cell], tuple[Cell, float]],
    gamma: float,
    goal: Cell | None = None,
) -> MDP:
    """Make a grid in which `move(cell, direction)` gives the next cell and the reward."""
    marks = np.full(shape, Mark.FREE, np.int8)
    if goal:
        marks[goal] = Mark.GOAL
    mdp = from_function(
        list(itertools.product(range(shape[0]), range(shape[1]))),
        list(DIRECTIONS),
        lambda cell, action: [(1, *move(cell, DIRECTIONS[action]))],
        terminal=lambda cell: cell == goal,
        gamma=gamma,
    )
    return mdp.displayed(layout=grid_layout(marks))


def jump_grid() -> MDP:
    """Return the grid of Sutton and Barto's figure 3.2."""
    jumps = {(0, 1): ((4, 1), 10), (0, 3): ((2, 3), 5)}

    def move(cell: Cell, direction: Cell) -> tuple[Cell, float]:
        row, col = cell[0] + direction[0], cell[1] + direction[1]
        return jumps.get(cell) or (((row, col), 0) if 0 <= row < 5 and 0 <= col < 5 else (cell, -1))

    return _on_grid((5, 5), move, gamma=0.9)


def windy_grid() -> MDP:
    """Return the grid of Sutton and Barto's example 6.5."""
    wind = 0, 0, 0, 1, 1, 1, 2, 2, 1, 0

    def move(cell: Cell, direction: Cell) -> tuple[Cell, float]:
        row, col = cell[0] + direction[0] - wind[cell[1]], cell[1] + direction[1]
        return (min(max(row, 0), 6), min(max(col, 0), 9)), -1

    return _on_grid((7, 10), move, gamma=1, goal=(3, 7)).replace(start=(3, 0))


def corner_grid() -> MDP:
    """Return the grid of Sutton and Barto's figure 4.1."""
    return gridworld(["G...", "....", "....", "...G"], step_reward=-1, goal_reward=-1, gamma=1)


def dyna_maze() -> MDP:
    """Return the maze of Sutton and Barto's example 8.1."""
    rows = ".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."
    return gridworld(rows, gamma=0.95)


def russell_norvig() -> MDP:
    """Return Russell and Norvig's 4x3 world."""
    # The book charges 0.04 for the last move too.
    rows = "...G", ".#.H", "S..."
    return gridworld(
        rows, slip=0.2, step_reward=-0.04, goal_reward=0.96, hole_reward=-1.04, gamma=1
    )


def gambler() -> MDP:
    """Return the gambler's problem of Sutton and Barto's example 4.3."""
    return from_function(
        range(1, 100),
        lambda money: range(1, min(money, 100 - money) + 1),
        lambda money, stake: [(0.4, money + stake, money + stake == 100), (0.6, money - stake, 0)],
        terminal=lambda money: money in (0, 100),
        gamma=1,
    )


def forest() -> MDP:
    """Return the forest of three ages from INRA's MDP Toolbox."""

    def outcomes(age: int, action: str) -> list[tuple[float, int, float]]:
        if action == "cut":
            return [(1, 0, age)]
        return [(0.1, 0, 4 * (age == 2)), (0.9, min(age + 1, 2), 4 * (age == 2))]

    return from_function(0, ["wait", "cut"], outcomes, gamma=0.9)


def inventory() -> MDP:
    """Return the stock problem of Puterman's section 3.2."""

    def outcomes(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
        held = stock + order
        for demand, chance in enumerate([0.25, 0.5, 0.25]):
            sold = min(demand, held)
            yield chance, held - sold, 8 * sold - held - (4 + 2 * order if order else 0)

    return from_function(0, lambda stock: range(4 - stock), outcomes, horizon=3)


def car_rental() -> MDP:
    """Return Jack's car rental, Sutton and Barto's example 4.2."""

    def poisson(mean: float, cap: int) -> Floats:
        """Return the chances of 0 to `cap`, where `cap` stands for that many or more."""
        chances = np.exp(-mean) * np.cumprod([1, *(mean / np.arange(1, cap + 60))])
        return np.append(chances[:cap], chances[cap:].sum())

    def day(requests: float, returns: float) -> tuple[Floats, Floats]:
        """Return, for each morning's cars, the chances of the evening's and the mean rentals."""
        evening, rentals = np.zeros((21, 21)), np.zeros(21)
        for cars in range(21):
            for rented, chance in enumerate(poisson(requests, cars)):
                evening[cars, cars - rented :] += chance * poisson(returns, 20 - cars + rented)
                rentals[cars] += chance * rented
        return evening, rentals

    (first, first_rentals), (second, second_rentals) = day(3, 3), day(4, 2)

    def morning(lots: Any, moved: Any) -> tuple[Any, Any]:
        return np.minimum(lots[0] - moved, 20), np.minimum(lots[1] + moved, 20)

    def probability(lots: Any, moved: Any, evening: Any) -> Any:
        a, b = morning(lots, moved)
        return first[a, evening[0]] * second[b, evening[1]]

    def step(lots: Any, moved: Any, evening: Any) -> tuple[Any, Any]:
        a, b = morning(lots, moved)
        return evening, 10 * (first_rentals[a] + second_rentals[b]) - 2 * np.abs(moved)

    mdp = from_variables(
        {"first lot": range(21), "second lot": range(21)},
        range(-5, 6),
        itertools.product(range(21), repeat=2),
        step,
        allowed=lambda lots, moved: (moved <= lots[0]) & (-moved <= lots[1]),
        probability=probability,
        gamma=0.9,
    )
    names = "cars at the first lot", "cars at the second lot"
    chart = pair_chart(mdp.states, *names, range(21), range(21))
    return mdp.displayed(chart=chart)


def river_swim(n: int = 6) -> MDP:
    """Left always works, and pays a little at its end. Right often fails, and pays 1 at its end."""

    def outcomes(state: int, action: str) -> list[tuple[float, int, float]]:
        if action == "left":
            return [(1, max(state - 1, 0), 0.005 * (state == 0))]
        if state == 0:
            return [(0.6, 1, 0), (0.4, 0, 0)]
        if state == n - 1:
            return [(0.6, state, 1), (0.4, state - 1, 0)]
        return [(0.35, state + 1, 0), (0.6, state, 0), (0.05, state - 1, 0)]

    return from_function(0, ["left", "right"], outcomes, gamma=0.99)
