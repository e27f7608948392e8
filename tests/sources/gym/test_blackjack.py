"""The model of Blackjack agrees with known values and with real play."""

import gymnasium as gym
import pytest

import bellmap as bm
from tests.support.environments import return_in_real_play


def test_blackjack_values():
    best = bm.solve(bm.load("Blackjack-v1", gamma=1))
    assert best.start_value == pytest.approx(-0.043113, abs=1e-6)
    natural, drawn = best.value((21, 10, 1, "natural")), best.value((21, 10, 1))
    assert (natural, drawn) == pytest.approx((0.923, 0.889), abs=1e-3)


@pytest.mark.parametrize(("sab", "natural"), [(True, True), (False, True), (False, False)])
def test_blackjack_rules_match_real_play(sab, natural):
    env = gym.make("Blackjack-v1", sab=sab, natural=natural)
    mdp = bm.from_gymnasium(env, gamma=1)
    best = bm.solve(mdp)
    assert best.start_value == return_in_real_play(env, best.action, 20_000)
    if natural and not sab:
        assert best.value((21, 10, 1, "natural")) == pytest.approx(1.5 * best.value((21, 10, 1)))
