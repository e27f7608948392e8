"""Charts for states that are tuples, and for the environments that have a customary one."""

from collections.abc import Sequence

import numpy as np

from bellmap.model.labels import Labels
from bellmap.model.layout import Chart


def pair_chart(
    states: Labels, row_name: str, column_name: str, rows: Sequence[int], columns: Sequence[int]
) -> Chart:
    """Set out states (row, column), with the first of `rows` at the bottom."""
    state_at = [[_position(states, (row, column)) for column in columns] for row in rows[::-1]]
    return Chart(
        np.array([state_at]), ("",), row_name, _texts(rows[::-1]), column_name, _texts(columns)
    )


def blackjack_chart(states: Labels) -> Chart:
    """Return the usual strategy chart, with a panel each for hard and soft hands."""
    totals, cards = range(21, 10, -1), [*range(2, 11), 1]
    state_at = [
        [
            [
                _position(states, (total, card, soft) if total > 10 + soft else None)
                for card in cards
            ]
            for total in totals
        ]
        for soft in (0, 1)
    ]
    return Chart(
        np.array(state_at),
        ("No usable ace", "Usable ace"),
        "player's total",
        _texts(totals),
        "dealer shows",
        (*_texts(cards[:-1]), "A"),
        symbols=("S", "H"),
    )


def taxi_chart() -> Chart:
    """One panel for each place of the passenger and each other destination."""
    stands = "red", "green", "yellow", "blue"
    states = np.arange(500).reshape(5, 5, 5, 4)
    trips = [(at, to) for to in range(4) for at in range(5) if at != to]
    return Chart(
        np.array([states[:, :, at, to] for at, to in trips]),
        tuple(
            f"{'in taxi' if at == 4 else 'at ' + stands[at]}, to {stands[to]}" for at, to in trips
        ),
        "row",
        _texts(range(5)),
        "column",
        _texts(range(5)),
        symbols=("↓", "↑", "→", "←", "P", "D"),
        fences=((0, 1), (1, 1), (3, 0), (4, 0), (3, 2), (4, 2)),
    )


def _position(states: Labels, label: object) -> int:
    position = states.find(label)
    return -1 if position is None else position


def _texts(numbers: Sequence[int]) -> tuple[str, ...]:
    return tuple(map(str, numbers))
