"""Models from textbooks, written with the public builders.

`examples` lists them under their names. Where a model is made by `from_function`, an outcome is
`(probability, next_state, reward)`.
"""

import dataclasses
import itertools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, require_count, require_number
from bellmap.model.layout import DIRECTIONS, Direction, Mark
from bellmap.model.mdp import MDP
from bellmap.sources.bandit import bandit
from bellmap.sources.charts import pair_chart
from bellmap.sources.function import from_function
from bellmap.sources.maps.grid import grid_layout, gridworld
from bellmap.sources.variables import from_variables

# A cell is (row, column), counted from the top left.
Cell = tuple[int, int]

# Each of Jack's two lots holds at most this many cars.
_LOT_CAPACITY = 20
# A Poisson tail is summed over this many terms. With means of at most 4, the rest is far below the
# rounding error of the sum.
_POISSON_TAIL_TERMS = 60
# With this many quantiles, the chance of any range of rewards is within about 1% of the normal's.
_NORMAL_QUANTILES = 100


def _deterministic_grid(
    shape: tuple[int, int],
    move: Callable[[Cell, Direction], tuple[Cell, float]],
    gamma: float,
    goal: Cell | None = None,
) -> MDP:
    """Make a grid without walls, in which `move` gives the next cell and the reward."""

    def outcomes(cell: Cell, action: str) -> list[tuple[float, Cell, float]]:
        next_cell, reward = move(cell, DIRECTIONS[action])
        return [(1, next_cell, reward)]

    n_rows, n_columns = shape
    cells = list(itertools.product(range(n_rows), range(n_columns)))
    mdp = from_function(
        cells, list(DIRECTIONS), outcomes, terminal=lambda cell: cell == goal, gamma=gamma
    )
    marks = np.full(shape, Mark.FREE, np.int8)
    if goal is not None:
        marks[goal] = Mark.GOAL
    return mdp.displayed(layout=grid_layout(marks))


def _named(mdp: MDP, variable: str | None = None, action: str | None = None) -> MDP:
    """Name the states' one variable, and the actions by a template such as "stake ${}".

    The names are for display. The labels stay as they are.
    """
    if variable is not None:
        mdp = mdp.displayed(known_variable_names=(variable,))
    if action is not None:
        mdp = mdp.displayed(action_names=tuple(map(action.format, mdp.actions)))
    return mdp


def ten_armed_bandit() -> MDP:
    """Return a bandit like those of Sutton and Barto's section 2.3, whose best arm is 2."""
    return bandit([0.2, -0.8, 1.5, 0.4, 1.2, -1.5, -0.2, -1.0, 0.8, -0.5])


def jump_grid() -> MDP:
    """Return the grid of Sutton and Barto's figure 3.2.

    From two cells, any action jumps to another cell and pays. A move off the grid costs 1.
    """
    side = 5

    def move(cell: Cell, direction: Direction) -> tuple[Cell, float]:
        if cell == (0, 1):
            return (4, 1), 10
        if cell == (0, 3):
            return (2, 3), 5
        row = cell[0] + direction[0]
        col = cell[1] + direction[1]
        if 0 <= row < side and 0 <= col < side:
            return (row, col), 0
        return cell, -1

    return _deterministic_grid((side, side), move, gamma=0.9)


def windy_grid() -> MDP:
    """Return the grid of Sutton and Barto's example 6.5, where wind pushes each move upwards."""
    wind_in_column = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
    n_rows = 7
    n_columns = len(wind_in_column)

    def move(cell: Cell, direction: Direction) -> tuple[Cell, float]:
        row, col = cell
        next_row = row + direction[0] - wind_in_column[col]
        next_col = col + direction[1]
        next_row = min(max(next_row, 0), n_rows - 1)
        next_col = min(max(next_col, 0), n_columns - 1)
        return (next_row, next_col), -1

    mdp = _deterministic_grid((n_rows, n_columns), move, gamma=1, goal=(3, 7))
    return mdp.replace(start=(3, 0))


def corner_grid() -> MDP:
    """Return the grid of Sutton and Barto's figure 4.1."""
    rows = [
        "G...",
        "....",
        "....",
        "...G",
    ]
    return gridworld(rows, step_reward=-1, goal_reward=-1, gamma=1)


def dyna_maze() -> MDP:
    """Return the maze of Sutton and Barto's example 8.1."""
    rows = [
        ".......#G",
        "..#....#.",
        "S.#....#.",
        "..#......",
        ".....#...",
        ".........",
    ]
    return gridworld(rows, gamma=0.95)


def blocking_maze(changed: bool = False) -> MDP:
    """Return the maze of Sutton and Barto's example 8.2, before its gap moves or after."""
    return _changing_maze("########.", ".########", changed)


def shortcut_maze(changed: bool = False) -> MDP:
    """Return the maze of Sutton and Barto's example 8.3, before its second gap opens or after."""
    return _changing_maze(".########", ".#######.", changed)


def _changing_maze(wall_before: str, wall_after: str, changed: bool) -> MDP:
    """Make a maze with a wall across it, whose states are the same before and after a change.

    So a gap is a state even while it is closed. It cannot be entered then, but it can be left.
    """
    if changed not in (False, True):
        raise BellmapError(f"changed must be True or False, not {changed!r}")
    wall_row = 3
    start = (5, 3)
    goal = (0, 8)
    marks = np.full((6, 9), Mark.FREE, np.int8)
    marks[goal] = Mark.GOAL
    is_wall_before = np.array(list(wall_before)) == "#"
    is_wall_after = np.array(list(wall_after)) == "#"

    lasting_marks = marks.copy()
    lasting_marks[wall_row, is_wall_before & is_wall_after] = Mark.WALL
    marks[wall_row, is_wall_after if changed else is_wall_before] = Mark.WALL
    cells = [(row, col) for row, col in np.argwhere(lasting_marks != Mark.WALL).tolist()]
    open_cells = {cell for cell in cells if marks[cell] != Mark.WALL}

    def outcomes(cell: Cell, action: str) -> list[tuple[float, Cell, float]]:
        rows_down, columns_right = DIRECTIONS[action]
        next_cell = (cell[0] + rows_down, cell[1] + columns_right)
        if next_cell not in open_cells:
            return [(1, cell, 0)]
        return [(1, next_cell, 1 if next_cell == goal else 0)]

    mdp = from_function(cells, list(DIRECTIONS), outcomes, terminal=[goal], gamma=0.95)
    layout = dataclasses.replace(grid_layout(lasting_marks), marks=marks)
    return mdp.displayed(layout=layout).replace(start=start)


def random_walk(n: int = 5, jump: int = 1, left_reward: float = 0) -> MDP:
    """Return the random walk of Sutton and Barto's examples 6.2, 7.1 and 9.1.

    The states are 1 to `n`, and the walk starts in the middle. The only action, "walk", goes to one
    of the `jump` nearest states on either side, all equally likely. Passing the left end leads to
    the terminal state 0 for `left_reward`, and passing the right end to `n + 1` for 1.
    """
    n = require_count("n", n)
    jump = require_count("jump", jump)
    reward_at_end = {0: require_number("left_reward", left_reward), n + 1: 1}
    moves = [move for move in range(-jump, jump + 1) if move != 0]

    def outcomes(state: int, action: str) -> Iterator[tuple[float, int, float]]:
        for move in moves:
            next_state = min(max(state + move, 0), n + 1)
            yield 1 / len(moves), next_state, reward_at_end.get(next_state, 0)

    mdp = from_function((n + 1) // 2, ["walk"], outcomes, terminal=[0, n + 1], gamma=1)
    return _named(mdp, "position")


def infinite_variance() -> MDP:
    """Return the one state of Sutton and Barto's example 5.5. Always going left is worth 1."""

    def outcomes(state: str, action: str) -> list[tuple[float, str, float]]:
        if action == "right":
            return [(1, "end", 0)]
        return [(0.9, "s", 0), (0.1, "end", 1)]

    return from_function("s", ["left", "right"], outcomes, terminal=["end"], gamma=1)


def maximization_bias() -> MDP:
    """Return the two states of Sutton and Barto's example 6.7.

    From A, right ends the episode and left leads to B. Each of B's ten actions ends it, for a
    reward of mean -0.1 and variance 1. The book's normal distribution is represented by equally
    likely quantiles, which are scaled to have exactly that variance.
    """
    levels = (np.arange(_NORMAL_QUANTILES) + 0.5) / _NORMAL_QUANTILES
    quantiles = np.array([statistics.NormalDist().inv_cdf(level) for level in levels])
    rewards = -0.1 + quantiles / quantiles.std()
    actions = {"A": ["left", "right"], "B": [f"b{number}" for number in range(10)]}

    def outcomes(state: str, action: str) -> list[tuple[float, str, float]]:
        if state == "B":
            return [(1 / len(rewards), "end", reward) for reward in rewards.tolist()]
        return [(1, "B" if action == "left" else "end", 0)]

    return from_function("A", lambda state: actions[state], outcomes, terminal=["end"], gamma=1)


def mountain_car() -> MDP:
    """Return the mountain car of Sutton and Barto's example 10.1, on a grid.

        velocity' = velocity + 0.001 x throttle - 0.0025 x cos(3 x position)
        position' = position + velocity'

    Each is rounded to the grid point below or above, with the chances that keep its mean. A chance
    event says which way each is rounded. The functions below take whole arrays.
    """
    positions = np.linspace(-1.2, 0.5, 171).round(2)
    velocities = np.linspace(-0.07, 0.07, 141).round(3)

    def exact_places(car: Any, throttle: Any) -> tuple[Any, Any]:
        """Return the next position and velocity, as fractional places in their grids."""
        velocity = car.velocity + 0.001 * throttle - 0.0025 * np.cos(3 * car.position)
        velocity = np.clip(velocity, velocities[0], velocities[-1])
        position = car.position + velocity
        velocity = np.where(position <= positions[0], 0.0, velocity)
        position_place = np.interp(position, positions, np.arange(len(positions)))
        velocity_place = np.interp(velocity, velocities, np.arange(len(velocities)))
        return position_place, velocity_place

    def probability(car: Any, throttle: Any, rounds_up: Any) -> Any:
        chance = 1.0
        for place, is_up in zip(exact_places(car, throttle), rounds_up, strict=True):
            chance = chance * np.where(is_up, place % 1, 1 - place % 1)
        return chance

    def step(car: Any, throttle: Any, rounds_up: Any) -> tuple[Any, float]:
        next_car = []
        places = exact_places(car, throttle)
        for grid, place, is_up in zip((positions, velocities), places, rounds_up, strict=True):
            next_car.append(grid[np.where(is_up, np.ceil(place), np.floor(place)).astype(int)])
        return tuple(next_car), -1.0

    mdp = from_variables(
        {"position": positions.tolist(), "velocity": velocities.tolist()},
        [-1, 0, 1],
        itertools.product([0, 1], repeat=2),
        step,
        probability=probability,
        terminal=lambda car: car.position == positions[-1],
        start=[(position, 0.0) for position in positions.tolist() if -0.6 <= position < -0.4],
        gamma=1,
    )
    return _named(mdp, action="throttle {}")


def baird() -> MDP:
    """Return Baird's counterexample, Sutton and Barto's figure 11.1. Nothing is ever paid.

    "dashed" leads to any of the upper states 1 to 6, and "solid" to the lower state 7.
    """

    def outcomes(state: int, action: str) -> list[tuple[float, int, float]]:
        if action == "solid":
            return [(1, 7, 0)]
        return [(1 / 6, upper_state, 0) for upper_state in range(1, 7)]

    return from_function(range(1, 8), ["dashed", "solid"], outcomes, gamma=0.99)


def short_corridor() -> MDP:
    """Return the corridor from 0 to 3 of Sutton and Barto's example 13.1.

    In state 1 each action moves the other way. The book's learner cannot tell the states apart,
    whereas the model's optimum, -3, is that of a policy which can.
    """

    def outcomes(state: int, action: str) -> list[tuple[float, int, float]]:
        move = 1 if action == "right" else -1
        if state == 1:
            move = -move
        return [(1, max(state + move, 0), -1)]

    mdp = from_function(0, ["left", "right"], outcomes, terminal=[3], gamma=1)
    return _named(mdp, "position")


def russell_norvig() -> MDP:
    """Return Russell and Norvig's 4x3 world."""
    rows = [
        "...G",
        ".#.H",
        "S...",
    ]
    # The book charges 0.04 for the last move too, so the exits of +1 and -1 pay that much less.
    return gridworld(
        rows, slip=0.2, step_reward=-0.04, goal_reward=0.96, hole_reward=-1.04, gamma=1
    )


def gambler() -> MDP:
    """Return the gambler's problem of Sutton and Barto's example 4.3.

    A state is the gambler's capital, and an action is a stake. Only reaching the target pays.
    """
    target = 100

    def stakes(capital: int) -> range:
        return range(1, min(capital, target - capital) + 1)

    def outcomes(capital: int, stake: int) -> list[tuple[float, int, float]]:
        reward_for_win = 1 if capital + stake == target else 0
        return [(0.4, capital + stake, reward_for_win), (0.6, capital - stake, 0)]

    mdp = from_function(
        range(1, target),
        stakes,
        outcomes,
        terminal=lambda capital: capital in (0, target),
        gamma=1,
    )
    return _named(mdp, "dollars held", "stake ${}")


def forest() -> MDP:
    """Return the forest of three ages from INRA's MDP Toolbox.

    Cutting pays the forest's age. Waiting pays only at the oldest age, and risks a fire.
    """
    oldest_age = 2

    def outcomes(age: int, action: str) -> list[tuple[float, int, float]]:
        if action == "cut":
            return [(1, 0, age)]
        reward = 4 if age == oldest_age else 0
        fire = (0.1, 0, reward)
        growth = (0.9, min(age + 1, oldest_age), reward)
        return [fire, growth]

    return _named(from_function(0, ["wait", "cut"], outcomes, gamma=0.9), "age class")


def inventory() -> MDP:
    """Return the stock problem of Puterman's section 3.2.

    A state is the number of units in stock, and an action is the number to order.
    """
    capacity = 3
    chance_of_demand = {0: 0.25, 1: 0.5, 2: 0.25}
    price = 8
    cost_per_order = 4
    cost_per_unit_ordered = 2
    cost_per_unit_stored = 1

    def orders(stock: int) -> range:
        return range(capacity - stock + 1)

    def outcomes(stock: int, order: int) -> Iterator[tuple[float, int, float]]:
        available = stock + order
        cost = cost_per_unit_stored * available
        if order > 0:
            cost += cost_per_order + cost_per_unit_ordered * order
        for demand, chance in chance_of_demand.items():
            sold = min(demand, available)
            yield chance, available - sold, price * sold - cost

    return _named(from_function(0, orders, outcomes, horizon=3), "units in stock", "order {}")


def car_rental() -> MDP:
    """Return Jack's car rental, Sutton and Barto's example 4.2.

    A state is the number of cars at each lot in the evening. An action is the number moved
    overnight from the first lot to the second. The chance event is the next evening's state. The
    functions below take whole arrays of these, as `from_variables` calls them.
    """
    income_per_rental = 10
    cost_per_car_moved = 2
    max_moved = 5
    first_chances, first_rentals = _day_at_lot(mean_requests=3, mean_returns=3)
    second_chances, second_rentals = _day_at_lot(mean_requests=4, mean_returns=2)

    def has_enough_cars(lots: Any, moved: Any) -> Any:
        return (moved <= lots[0]) & (-moved <= lots[1])

    def cars_in_morning(lots: Any, moved: Any) -> tuple[Any, Any]:
        first_cars = np.minimum(lots[0] - moved, _LOT_CAPACITY)
        second_cars = np.minimum(lots[1] + moved, _LOT_CAPACITY)
        return first_cars, second_cars

    def probability(lots: Any, moved: Any, evening: Any) -> Any:
        first_cars, second_cars = cars_in_morning(lots, moved)
        return first_chances[first_cars, evening[0]] * second_chances[second_cars, evening[1]]

    def step(lots: Any, moved: Any, evening: Any) -> tuple[Any, Any]:
        first_cars, second_cars = cars_in_morning(lots, moved)
        expected_rentals = first_rentals[first_cars] + second_rentals[second_cars]
        reward = income_per_rental * expected_rentals - cost_per_car_moved * np.abs(moved)
        return evening, reward

    car_counts = range(_LOT_CAPACITY + 1)
    mdp = from_variables(
        {"first lot": car_counts, "second lot": car_counts},
        range(-max_moved, max_moved + 1),
        itertools.product(car_counts, repeat=2),
        step,
        allowed=has_enough_cars,
        probability=probability,
        gamma=0.9,
    )
    chart = pair_chart(
        mdp.states, "cars at the first lot", "cars at the second lot", car_counts, car_counts
    )
    return _named(mdp, action="move {} to second lot").displayed(chart=chart)


def _day_at_lot(mean_requests: float, mean_returns: float) -> tuple[Floats, Floats]:
    """Work out one day at a rental lot, where requests and returns are Poisson.

    Returns:
        The chance of each number of cars in the evening (a column) after each number in the
        morning (a row); and for each number in the morning, the expected number of rentals.
    """
    n_counts = _LOT_CAPACITY + 1
    evening_chances = np.zeros((n_counts, n_counts))
    expected_rentals = np.zeros(n_counts)
    for cars in range(n_counts):
        for rented, chance in enumerate(_capped_poisson(mean_requests, cars)):
            remaining = cars - rented
            return_chances = _capped_poisson(mean_returns, _LOT_CAPACITY - remaining)
            evening_chances[cars, remaining:] += chance * return_chances
            expected_rentals[cars] += chance * rented
    return evening_chances, expected_rentals


def _capped_poisson(mean: float, cap: int) -> Floats:
    """Return the Poisson chances of 0 to `cap`, where `cap` stands for that many or more.

    They follow from P(0) = exp(-mean) and P(k) = P(k - 1) * mean / k.
    """
    ratios = mean / np.arange(1, cap + _POISSON_TAIL_TERMS)
    chances = np.exp(-mean) * np.cumprod([1, *ratios])
    return np.append(chances[:cap], chances[cap:].sum())


def river_swim(n: int = 6) -> MDP:
    """Return RiverSwim with `n` states in a line.

    Left always works, and pays a little at its end. Right often fails, and pays 1 at its end.
    """
    n = require_count("n", n, 2)

    def outcomes(state: int, action: str) -> list[tuple[float, int, float]]:
        if action == "left":
            reward = 0.005 if state == 0 else 0.0
            return [(1, max(state - 1, 0), reward)]
        if state == 0:
            return [(0.6, 1, 0), (0.4, 0, 0)]
        if state == n - 1:
            return [(0.6, state, 1), (0.4, state - 1, 0)]
        return [(0.35, state + 1, 0), (0.6, state, 0), (0.05, state - 1, 0)]

    return _named(from_function(0, ["left", "right"], outcomes, gamma=0.99), "position")
