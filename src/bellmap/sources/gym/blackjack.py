"""Makes the exact model of Gymnasium's Blackjack, which has no `P`.

The game is Example 5.1 of Sutton and Barto, and its cards come from an endless deck. A state is
(the player's total, the dealer's card, 1 if the player has a usable ace and else 0).
"""

import itertools
from functools import cache, partial
from typing import Any, NamedTuple

from bellmap.model.labels import Label
from bellmap.model.outcomes import Pairs
from bellmap.sources.collector import Collector

# A dealt 21 is observed like a drawn soft 21, but can be worth more. So it is a state of its own,
# whose label has this as a fourth item.
NATURAL = "natural"

_STICK = 0
_HIT = 1

_ACE = 1
# An ace counts as 1, or as this much more if that does not make the hand go bust.
_USABLE_ACE_BONUS = 10
# Of the 13 ranks, the ten, jack, queen and king all count as 10.
_CARD_PROBABILITIES = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_BEST_TOTAL = 21
_DEALER_STICKS_AT = 17
# A dealer who goes bust scores less than any hand.
_BUST_SCORE = 0
_NATURAL_PAYOFF = 1.5

# An outcome is (probability, next state, reward, terminated).
_BlackjackOutcome = tuple[float, Label, float, bool]


class _BlackjackHand(NamedTuple):
    """All that matters about some cards."""

    total: int
    usable_ace: int
    """This is 1 if an ace counts as 11 in the total, and else 0, as in Gymnasium's observations."""


def blackjack(*, sab: bool, natural: bool) -> tuple[Pairs, dict[Label, float]]:
    """Return the outcomes of all pairs, and the probability of starting in each state.

    Args:
        sab: Whether Sutton and Barto's rule holds: a dealt 21 wins, unless the dealer was dealt 21
            too. It overrides `natural`, as in Gymnasium.
        natural: Whether winning with a dealt 21 pays 1.5.
    """
    start = _start_distribution(naturals_matter=sab or natural)
    # The least hard hand is two twos, and the least soft hand is two aces.
    hands = [_BlackjackHand(total, 0) for total in range(4, _BEST_TOTAL + 1)]
    hands += [_BlackjackHand(total, 1) for total in range(12, _BEST_TOTAL + 1)]
    states = set(start)
    for hand, dealer_card in itertools.product(hands, _CARD_PROBABILITIES):
        states.add((hand.total, dealer_card, hand.usable_ace))

    collector = Collector()
    outcomes = partial(_outcomes, sab=sab)
    for state in sorted(states):
        collector.add(state, (_STICK, _HIT), outcomes)
    return collector.pairs(), start


def _start_distribution(naturals_matter: bool) -> dict[Label, float]:
    """Return the probability of each state after two cards to the player and one to the dealer."""
    start: dict[Label, float] = {}
    for first, second, dealer_card in itertools.product(_CARD_PROBABILITIES, repeat=3):
        hand = _deal(first, second)
        state: Label = (hand.total, dealer_card, hand.usable_ace)
        if naturals_matter and hand.total == _BEST_TOTAL:
            state = (*state, NATURAL)
        hand_probability = _CARD_PROBABILITIES[first] * _CARD_PROBABILITIES[second]
        start[state] = start.get(state, 0) + hand_probability * _CARD_PROBABILITIES[dealer_card]
    return start


def _outcomes(state: Any, action: int, sab: bool) -> list[_BlackjackOutcome]:
    if action == _HIT:
        return _outcomes_of_hitting(state)
    return _outcomes_of_sticking(state, sab)


def _outcomes_of_hitting(state: Any) -> list[_BlackjackOutcome]:
    """Return an outcome for each card that the player may draw."""
    total, dealer_card, usable_ace = state[:3]
    hand = _BlackjackHand(total, usable_ace)
    outcomes: list[_BlackjackOutcome] = []
    for card, probability in _CARD_PROBABILITIES.items():
        new_hand = _add_card(hand, card)
        if new_hand.total > _BEST_TOTAL:
            outcomes.append((probability, state, -1, True))
        else:
            next_state = (new_hand.total, dealer_card, new_hand.usable_ace)
            outcomes.append((probability, next_state, 0, False))
    return outcomes


def _outcomes_of_sticking(state: Any, sab: bool) -> list[_BlackjackOutcome]:
    """Return an outcome for each payoff that the dealer's play may bring."""
    total, dealer_card = state[:2]
    has_natural = NATURAL in state
    probability_of_payoff: dict[float, float] = {}
    for (dealer_score, dealer_has_natural), probability in _dealer_results(dealer_card).items():
        if has_natural and sab:
            payoff = 0.0 if dealer_has_natural else 1.0
        elif total > dealer_score:
            payoff = _NATURAL_PAYOFF if has_natural else 1.0
        elif total == dealer_score:
            payoff = 0.0
        else:
            payoff = -1.0
        probability_of_payoff[payoff] = probability_of_payoff.get(payoff, 0) + probability
    return [(chance, state, payoff, True) for payoff, chance in probability_of_payoff.items()]


@cache
def _deal(first: int, second: int) -> _BlackjackHand:
    """Return the hand of two cards."""
    empty_hand = _BlackjackHand(total=0, usable_ace=0)
    return _add_card(_add_card(empty_hand, first), second)


@cache
def _add_card(hand: _BlackjackHand, card: int) -> _BlackjackHand:
    """Return the hand with one more card, counting an ace as 11 wherever that is safe."""
    hard_total = hand.total + card
    if hand.usable_ace:
        hard_total -= _USABLE_ACE_BONUS
    soft_total = hard_total + _USABLE_ACE_BONUS
    if (hand.usable_ace or card == _ACE) and soft_total <= _BEST_TOTAL:
        return _BlackjackHand(soft_total, usable_ace=1)
    return _BlackjackHand(hard_total, usable_ace=0)


@cache
def _dealer_results(shown_card: int) -> dict[tuple[int, bool], float]:
    """Return the probability of each (final score, whether the dealer was dealt 21)."""
    results: dict[tuple[int, bool], float] = {}
    for hidden_card, card_probability in _CARD_PROBABILITIES.items():
        hand = _deal(shown_card, hidden_card)
        has_natural = hand.total == _BEST_TOTAL
        for score, score_probability in _final_scores(hand).items():
            result = (score, has_natural)
            results[result] = results.get(result, 0) + card_probability * score_probability
    return results


@cache
def _final_scores(hand: _BlackjackHand) -> dict[int, float]:
    """Return the probability of each score with which a dealer who holds `hand` ends."""
    if hand.total > _BEST_TOTAL:
        return {_BUST_SCORE: 1.0}
    if hand.total >= _DEALER_STICKS_AT:
        return {hand.total: 1.0}
    scores: dict[int, float] = {}
    for card, card_probability in _CARD_PROBABILITIES.items():
        for score, score_probability in _final_scores(_add_card(hand, card)).items():
            scores[score] = scores.get(score, 0) + card_probability * score_probability
    return scores
