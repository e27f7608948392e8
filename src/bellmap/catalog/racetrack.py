"""The racetrack of Sutton and Barto's exercise 5.12, on a track that is drawn as text."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bellmap._util.errors import ModelError, require_probability
from bellmap.model.mdp import MDP
from bellmap.sources.function import from_function
from bellmap.sources.maps.map_source import text_of_map

_START = "S"
_FINISH = "G"
_ROAD = "."
_OFF_TRACK = "#"
_MAX_SPEED = 4

_RIGHT_TURN = """
####..........G
##............G
#.............G
#.............G
........#######
.......########
.......########
.......########
#......########
#......########
#......########
##.....########
##.....########
###SSSS########
"""

# A cell is (y, x), counted from the bottom left, which is how states are drawn.
_Track = dict[tuple[int, int], str]
# An action is what to add to the speed upwards, and to the speed to the right.
_Acceleration = tuple[int, int]


class Car(NamedTuple):
    """A car's cell, and how many cells it moves upwards and to the right in a step."""

    y: int
    x: int
    up: int = 0
    right: int = 0


def racetrack(
    track: str | Sequence[str] | os.PathLike[str] = _RIGHT_TURN, noise: float = 0.1
) -> MDP:
    """Return the race from the starting line to the finish, at -1 a step.

    An action changes each of the two speeds by -1, 0 or 1, and the car then moves at its new
    speeds. They stay from 0 to 4, and no action may leave both at 0. A car that leaves the track
    goes back to a random cell of the starting line, at rest.

    Args:
        track: The track as text, a list of rows or a `Path`. `S` is the starting line, `G` the
            finish, `.` the road and `#` off the track.
        noise: The chance that an action has no effect on the speeds.
    """
    noise = require_probability("noise", noise)
    cells = _read_track(track)
    starts = [Car(*cell) for cell, character in cells.items() if character == _START]

    def outcomes(car: Car, action: _Acceleration) -> Iterator[tuple[float, Car, float]]:
        accelerated = car._replace(up=car.up + action[0], right=car.right + action[1])
        for chance, moving_car in ((1 - noise, accelerated), (noise, car)):
            if chance == 0:
                continue
            moved = _drive(cells, moving_car)
            next_cars = starts if moved is None else [moved]
            for next_car in next_cars:
                yield chance / len(next_cars), next_car, -1

    def has_finished(car: Car) -> bool:
        return cells[car.y, car.x] == _FINISH

    mdp = from_function(starts, _accelerations, outcomes, terminal=has_finished, gamma=1)
    if not mdp.space.terminal.any():
        raise ModelError(
            "no car can reach the finish: it moves only up and to the right, so draw the G above "
            "or to the right of the S, with road between them"
        )
    names = tuple(f"accelerate {up} up, {right} right" for up, right in mdp.actions)
    return mdp.displayed(action_names=names)


def _read_track(track: str | Sequence[str] | os.PathLike[str]) -> _Track:
    """Return the character of each cell that is on the track."""
    rows = text_of_map(track, None).split()
    if len(set(map(len, rows))) > 1:
        raise ModelError("the track's rows differ in length; fill them with #, and use no spaces")
    cells = {}
    for row, characters in enumerate(rows):
        for column, character in enumerate(characters):
            if character in (_START, _FINISH, _ROAD):
                cells[len(rows) - 1 - row, column] = character
            elif character != _OFF_TRACK:
                raise ModelError(
                    f"the track has {character!r} in its row {row + 1}; draw it with S for the "
                    "start, G for the finish, . for the road and # for the rest"
                )
    if not {_START, _FINISH} <= set(cells.values()):
        raise ModelError("the track needs a starting line, drawn as S, and a finish, drawn as G")
    return cells


def _accelerations(car: Car) -> Iterator[_Acceleration]:
    """Yield the actions that keep both speeds in range, and the car moving."""
    for up, right in itertools.product((-1, 0, 1), repeat=2):
        speeds = (car.up + up, car.right + right)
        if min(speeds) >= 0 and 0 < max(speeds) <= _MAX_SPEED:
            yield up, right


def _drive(cells: _Track, car: Car) -> Car | None:
    """Return the car after a step at its speeds, or None if it leaves the track before the finish.

    The path has a cell for each unit of the greater speed: the one that is nearest to the straight
    line. A car that finishes stops on the line.
    """
    n_cells = max(car.up, car.right)
    for n_passed in range(1, n_cells + 1):
        y = car.y + int(car.up * n_passed / n_cells + 0.5)
        x = car.x + int(car.right * n_passed / n_cells + 0.5)
        if (y, x) not in cells:
            return None
        if cells[y, x] == _FINISH:
            return Car(y, x)
    return car._replace(y=car.y + car.up, x=car.x + car.right)
