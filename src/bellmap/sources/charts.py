"""Makes charts for states that are pairs, and for the environments that have a customary one."""

from collections.abc import Sequence

import numpy as np

from bellmap.model.labels import Labels
from bellmap.model.layout import Chart

# Gymnasium's Taxi drives on a square grid with four stands.
TAXI_GRID_SIDE = 5
TAXI_STANDS = ("red", "green", "yellow", "blue")
TAXI_PASSENGER_PLACES = (*TAXI_STANDS, "in taxi")
# Its states count through the taxi's row and column, the passenger's place and the destination.
TAXI_SHAPE = (TAXI_GRID_SIDE, TAXI_GRID_SIDE, len(TAXI_PASSENGER_PLACES), len(TAXI_STANDS))

# This marks a cell of a chart that has no state.
_EMPTY_CELL = -1
_ACE = 1


def pair_chart(
    states: Labels, row_name: str, column_name: str, rows: Sequence[int], columns: Sequence[int]
) -> Chart:
    """Set out states (row, column) in one panel, with the first of `rows` at the bottom."""
    rows_from_top = rows[::-1]
    panel = []
    for row in rows_from_top:
        panel.append([_position(states, (row, column)) for column in columns])
    return Chart(
        state_at=np.array([panel]),
        titles=("",),
        row_name=row_name,
        rows=_texts(rows_from_top),
        column_name=column_name,
        columns=_texts(columns),
    )


def blackjack_chart(states: Labels) -> Chart:
    """Return the usual strategy chart, with a panel each for hard and soft hands."""
    totals = range(21, 10, -1)
    number_cards = range(2, 11)
    dealer_cards = [*number_cards, _ACE]
    panels = []
    for usable_ace in (0, 1):
        panel = []
        for total in totals:
            if usable_ace and total == 11:
                # The least soft hand is two aces, which count as 12.
                row = [_EMPTY_CELL] * len(dealer_cards)
            else:
                row = [_position(states, (total, card, usable_ace)) for card in dealer_cards]
            panel.append(row)
        panels.append(panel)
    return Chart(
        state_at=np.array(panels),
        titles=("No usable ace", "Usable ace"),
        row_name="player's total",
        rows=_texts(totals),
        column_name="dealer shows",
        columns=(*_texts(number_cards), "A"),
        symbols=("S", "H"),
    )


def taxi_chart() -> Chart:
    """Return Taxi's grid, in a panel for each place of the passenger and each other destination."""
    states = np.arange(np.prod(TAXI_SHAPE)).reshape(TAXI_SHAPE)
    panels = []
    titles = []
    for destination, destination_name in enumerate(TAXI_STANDS):
        for passenger, place_name in enumerate(TAXI_PASSENGER_PLACES):
            if passenger == destination:
                continue
            whereabouts = f"at {place_name}" if place_name in TAXI_STANDS else place_name
            panels.append(states[:, :, passenger, destination])
            titles.append(f"{whereabouts}, to {destination_name}")
    return Chart(
        state_at=np.array(panels),
        titles=tuple(titles),
        row_name="row",
        rows=_texts(range(TAXI_GRID_SIDE)),
        column_name="column",
        columns=_texts(range(TAXI_GRID_SIDE)),
        symbols=("↓", "↑", "→", "←", "P", "D"),
        fences=((0, 1), (1, 1), (3, 0), (4, 0), (3, 2), (4, 2)),
    )


def _position(states: Labels, label: object) -> int:
    position = states.find(label)
    return _EMPTY_CELL if position is None else position


def _texts(numbers: Sequence[int]) -> tuple[str, ...]:
    return tuple(map(str, numbers))
