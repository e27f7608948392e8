"""The exact model of Gymnasium's Blackjack, which has no `P`. Cards come from an endless deck."""

from collections import Counter
from functools import cache
from typing import Any

from bellmap.model.labels import Label
from bellmap.model.outcomes import Pairs
from bellmap.sources.collector import Collector

# A dealt 21 is observed like a drawn soft 21, but can be worth more. It is a state of its own.
NATURAL = "natural"
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_STICK, _HIT = 0, 1
_BUST = 0

# A hand is its best total, and 1 if an ace in it counts as 11.
_Hand = tuple[int, int]


def blackjack(*, sab: bool, natural: bool) -> tuple[Pairs, dict[Label, float]]:
    """Return the outcomes over (player's total, dealer's card, usable ace), and the start."""
    start: dict[Label, float] = {}
    for first, second, dealer in ((a, b, c) for a in _CARDS for b in _CARDS for c in _CARDS):
        total, soft = _plus(_plus((0, 0), first), second)
        special = (NATURAL,) if total == 21 and (sab or natural) else ()
        state = (total, dealer, soft, *special)
        start[state] = start.get(state, 0) + _CARDS[first] * _CARDS[second] * _CARDS[dealer]

    hands = [(total, 0) for total in range(4, 22)] + [(total, 1) for total in range(12, 22)]
    states = {(total, dealer, soft) for total, soft in hands for dealer in _CARDS} | start.keys()

    def outcomes(state: Any, action: int) -> list[tuple[Any, ...]]:
        total, dealer, soft = state[:3]
        if action == _HIT:
            drawn = [(_plus((total, soft), card), chance) for card, chance in _CARDS.items()]
            return [
                (chance, state, -1, True) if new > 21 else (chance, (new, dealer, usable), 0)
                for (new, usable), chance in drawn
            ]
        payoffs: Counter[float] = Counter()
        for (score, dealt_21), chance in _dealer_results(dealer).items():
            payoff = float((total > score) - (total < score))
            if NATURAL in state and sab:
                payoff = 0.0 if dealt_21 else 1.0
            elif NATURAL in state and payoff == 1:
                payoff = 1.5
            payoffs[payoff] += chance  # type: ignore[assignment]
        return [(chance, state, pay, True) for pay, chance in payoffs.items()]

    collector = Collector()
    for state in sorted(states):
        collector.add(state, (_STICK, _HIT), outcomes)
    return collector.pairs(), start


def _plus(hand: _Hand, card: int) -> _Hand:
    hard = hand[0] - 10 * hand[1] + card
    return (hard + 10, 1) if (hand[1] or card == 1) and hard <= 11 else (hard, 0)


@cache
def _dealer_results(showing: int) -> dict[tuple[int, bool], float]:
    """Return the chance of each final score, and of whether it was 21 on two cards."""
    results: dict[tuple[int, bool], float] = {}
    for hidden, chance in _CARDS.items():
        hand = _plus(_plus((0, 0), showing), hidden)
        for score, further in _final_scores(hand).items():
            key = score, hand[0] == 21
            results[key] = results.get(key, 0) + chance * further
    return results


@cache
def _final_scores(hand: _Hand) -> dict[int, float]:
    if hand[0] >= 17:
        return {hand[0] if hand[0] <= 21 else _BUST: 1.0}
    scores: dict[int, float] = {}
    for card, chance in _CARDS.items():
        for score, further in _final_scores(_plus(hand, card)).items():
            scores[score] = scores.get(score, 0) + chance * further
    return scores
